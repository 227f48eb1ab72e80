include(support/harness.cmake)

set(ROUSE_CONFORMANCE_FILES "*.c" CACHE STRING
    "Patterns of the files in tests/conformance to build; narrow them for a quicker build")
mark_as_advanced(ROUSE_CONFORMANCE_FILES)
list(TRANSFORM ROUSE_CONFORMANCE_FILES PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/conformance/"
     OUTPUT_VARIABLE patterns)
file(GLOB conformance_sources CONFIGURE_DEPENDS ${patterns})

# Objects, so that other folders can link the same cases again without compiling them again.
add_library(rouse_conformance_cases OBJECT ${conformance_sources})
rouse_own_target(rouse_conformance_cases)
target_link_libraries(rouse_conformance_cases PUBLIC rouse_test_support)
if(ROUSE_WITH_OPENSSL)
  target_link_libraries(rouse_conformance_cases PUBLIC rouse_openssl)
endif()

rouse_add_suite(conformance CONFORMANCE ENVIRONMENT "ROUSE_TEST_THREADS=1,2,8")
rouse_add_suite(harness SOURCES support/self_test.c ARGUMENTS "!faulty_")
