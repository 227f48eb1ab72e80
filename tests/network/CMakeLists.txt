rouse_add_suite(network SOURCES addresses.c adopt.c blocking.c signals.c udp.c urgent.c
                ENVIRONMENT "ROUSE_TEST_THREADS=1,2")

include(fake_system.cmake)
if(NOT fake_system_wraps)
  message(STATUS "The suite \"names\" is left out: it needs a static library and --wrap")
  return()
endif()
rouse_add_suite(names SOURCES fake_system.c lookup.c race.c options.c losses.c WRAP ${fake_system_wraps}
                ENVIRONMENT "ROUSE_TEST_THREADS=1,2")
