add_test(NAME everywhere.table
         COMMAND "${CMAKE_COMMAND}" "-DHEADERS=${PROJECT_SOURCE_DIR}/include/rouse"
                 -P "${CMAKE_CURRENT_SOURCE_DIR}/check_table.cmake")

set(sources trial.c steps.c core.c foreign.c patterns.c streams.c sockets.c)
set(libraries)
if(ROUSE_WITH_OPENSSL)
  list(APPEND sources tls.c ../conformance/tls_fixtures.c)
  set(libraries rouse_openssl)
endif()
include(../network/fake_system.cmake)
if(fake_system_wraps)
  list(APPEND sources stalled.c ../network/fake_system.c)
else()
  message(STATUS "everywhere/stalled.c is left out: it needs a static library and --wrap")
endif()
rouse_add_suite(everywhere SOURCES ${sources} LIBRARIES ${libraries} WRAP ${fake_system_wraps})
target_include_directories(rouse_test_everywhere PRIVATE ../conformance ../network)
set_tests_properties(everywhere PROPERTIES LABELS soak)
