file(GLOB sources CONFIGURE_DEPENDS *.c)
rouse_add_suite(patterns SOURCES ${sources} ENVIRONMENT "ROUSE_TEST_THREADS=1,4")
