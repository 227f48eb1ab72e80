# Races of send, cancel, close and deadline. ROUSE_SOAK gives their number.
rouse_add_suite(races SOURCES races.c)
set_tests_properties(races PROPERTIES LABELS soak)

if(ROUSE_WITH_LIBUV)
  rouse_add_suite(guest SOURCES guest.c ENVIRONMENT ROUSE_BACKEND=libuv ROUSE_TEST_THREADS=1,2)
endif()

if(ROUSE_SANITIZE STREQUAL "thread")
  rouse_add_suite(data_races SOURCES data_races.c)
endif()
