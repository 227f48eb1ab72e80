# The stand-ins cannot reach into a shared rouse. They must not reach into libuv, which aborts on many
# failures, and which a cross build links statically.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR BUILD_SHARED_LIBS OR CMAKE_CROSSCOMPILING)
  message(STATUS "The suite \"faults\" is left out: it needs a native, static build on Linux")
  return()
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS system_calls.c)
file(READ system_calls.c text)
string(REGEX MATCHALL " CALL\\([a-z0-9_]+" wrapped "${text}")
list(TRANSFORM wrapped REPLACE " CALL\\(" "")

set(sources walk.c system_calls.c tasks.c streams.c)
set(libraries)
if(ROUSE_WITH_OPENSSL)
  list(APPEND sources tls.c ../conformance/tls_fixtures.c)
  set(libraries rouse_openssl)
endif()
rouse_add_suite(faults SOURCES ${sources} LIBRARIES ${libraries} WRAP ${wrapped})
target_include_directories(rouse_test_faults PRIVATE ../conformance)
set_tests_properties(faults PROPERTIES LABELS soak)
string(COMPARE EQUAL "${ROUSE_SANITIZE}" thread costly)
target_compile_definitions(rouse_test_faults PRIVATE WALKS_ARE_COSTLY=${costly})
