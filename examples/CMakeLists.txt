# Each NAME.c here is the program example-NAME, and a test runs it. One whose head comment says
# "Usage:" needs arguments or a peer, so a test under tests/ runs it instead.
file(GLOB examples CONFIGURE_DEPENDS *.c)
if(NOT ROUSE_WITH_LIBUV)
  list(FILTER examples EXCLUDE REGEX "/guest[.]c$")
endif()
foreach(source IN LISTS examples)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(example-${name} "${source}")
  target_link_libraries(example-${name} PRIVATE rouse::rouse)
  rouse_own_target(example-${name})

  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${source}")
  file(READ "${source}" head)
  if(head MATCHES "#include <uv[.]h>")
    target_link_libraries(example-${name} PRIVATE rouse_libuv)
  endif()
  if(head MATCHES "#include <check[.]h>")
    target_link_libraries(example-${name} PRIVATE rouse_check)
  endif()
  string(FIND "${head}" "\n#" head_size)
  string(SUBSTRING "${head}" 0 ${head_size} head)
  if(NOT head MATCHES "Usage:")
    add_test(NAME example.${name} COMMAND example-${name})
    # Under Wine a crash can exit with 0.
    set_tests_properties(example.${name} PROPERTIES TIMEOUT 60 FAIL_REGULAR_EXPRESSION "Unhandled")
  endif()
endforeach()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(libraries)
endif()

add_test(NAME docs.excerpts COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}"
         -P "${PROJECT_SOURCE_DIR}/cmake/check_excerpts.cmake")
