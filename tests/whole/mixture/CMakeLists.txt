if(NOT ROUSE_WITH_OPENSSL)
  message(STATUS "ROUSE_WITH_OPENSSL is off, so the random mixture of features is left out")
  return()
endif()

rouse_add_suite(mixture SOURCES rounds.c servers.c partners.c conversation.c errands.c
                ../../support/tls_fixtures.c LIBRARIES rouse_openssl ENVIRONMENT ROUSE_TEST_THREADS=3)
set_tests_properties(mixture PROPERTIES LABELS soak)
if(ROUSE_SANITIZE STREQUAL "thread" OR CMAKE_CROSSCOMPILING)
  set(rounds QUICK_ROUNDS=25 SOAK_ROUNDS=600)
else()
  set(rounds QUICK_ROUNDS=60 SOAK_ROUNDS=2000)
endif()
target_compile_definitions(rouse_test_mixture PRIVATE ${rounds})
