if(NOT ROUSE_WITH_OPENSSL)
  message(STATUS "ROUSE_WITH_OPENSSL is off, so the soak of TCP and TLS traffic is left out")
  return()
endif()

rouse_add_suite(soak NO_RUN SOURCES traffic.c conversation.c ../../support/tls_fixtures.c
                LIBRARIES rouse_openssl)

# A test for each back end, so that they soak side by side; and by --case, so that the figures show.
foreach(backend IN LISTS rouse_backends)
  add_test(NAME traffic.${backend} COMMAND rouse_test_soak
           --case traffic/every_byte_arrives_and_nothing_piles_up)
  set_tests_properties(traffic.${backend} PROPERTIES LABELS soak
                       ENVIRONMENT "ROUSE_BACKEND=${backend};ROUSE_TEST_THREADS=2"
                       PASS_REGULAR_EXPRESSION "100%: Checks: 1," FAIL_REGULAR_EXPRESSION "Sanitizer")
endforeach()
