# The examples that drive other libraries. tests/tools/test_libraries.py runs them, and fails if they
# are missing, so nobody needs these two libraries merely to build.
find_package(CURL)
find_package(PostgreSQL)
if(CURL_FOUND)
  add_executable(example-curl curl.c)
  target_link_libraries(example-curl PRIVATE rouse::rouse CURL::libcurl)
  rouse_own_target(example-curl)
endif()
if(PostgreSQL_FOUND)
  add_executable(example-postgres postgres.c)
  target_link_libraries(example-postgres PRIVATE rouse::rouse PostgreSQL::PostgreSQL)
  rouse_own_target(example-postgres)
endif()
