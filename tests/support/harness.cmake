# The harness as a library, and the functions that make suites from it. See ../README.md.
set(sources allocations.c case.c child.c clock.c expect.c fixtures.c main.c pattern_file.c
            peer.c pipes.c process.c supervisor.c)
if(WIN32)
  list(APPEND sources system_win32.c)
else()
  list(APPEND sources system_posix.c)
endif()
list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_LIST_DIR}/")
add_library(rouse_test_support OBJECT ${sources})
rouse_own_target(rouse_test_support)
target_include_directories(rouse_test_support PUBLIC "${CMAKE_CURRENT_LIST_DIR}" "${PROJECT_SOURCE_DIR}")
target_link_libraries(rouse_test_support PUBLIC rouse::rouse rouse_check rouse_libuv)
if(WIN32)
  target_link_libraries(rouse_test_support PUBLIC ws2_32)
endif()

string(COMPARE NOTEQUAL "${ROUSE_SANITIZE}" "" sanitized)
target_compile_definitions(rouse_test_support PUBLIC TEST_SANITIZED=${sanitized})

# Under a sanitizer or an emulator, starting a process takes longer than most cases do. A build for
# gcov does not share, since a skip would lose the counts of the cases before it.
set(sharing "")
if((ROUSE_SANITIZE OR CMAKE_CROSSCOMPILING_EMULATOR) AND NOT ROUSE_COVERAGE)
  set(sharing --share)
endif()
set(rouse_test_sharing "${sharing}" CACHE INTERNAL "")

# Allocations are counted through the linker's --wrap, which cannot reach into a shared library.
if(NOT MSVC AND NOT APPLE AND NOT BUILD_SHARED_LIBS)
  target_compile_definitions(rouse_test_support PRIVATE TEST_WRAPS_ALLOCATOR)
  foreach(symbol malloc calloc realloc free)
    target_link_options(rouse_test_support INTERFACE "LINKER:--wrap=${symbol}")
  endforeach()
endif()

# rouse_add_suite_run(<test> <suite> [ARGUMENTS ...] [ENVIRONMENT NAME=value ...])
# Registers one more run of a suite with CTest.
function(rouse_add_suite_run test suite)
  cmake_parse_arguments(PARSE_ARGV 2 run "" "" "ARGUMENTS;ENVIRONMENT")
  if(CMAKE_CROSSCOMPILING_EMULATOR AND NOT WIN32)
    # A program under qemu-user needs qemu again to start a copy of itself.
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "|" launcher)
    list(APPEND run_ENVIRONMENT "ROUSE_TEST_LAUNCHER=${launcher}")
  endif()
  list(APPEND run_ENVIRONMENT "ROUSE_WINE_ERRORS=${PROJECT_BINARY_DIR}/wine-errors.log")
  add_test(NAME ${test} COMMAND rouse_test_${suite} ${rouse_test_sharing} ${run_ARGUMENTS})
  # The summary decides, not the exit status: under Wine a crash can exit with 0. It must start a
  # line, since a failed case's output, which is indented, may quote another summary.
  set_tests_properties(${test} PROPERTIES
    ENVIRONMENT "${run_ENVIRONMENT}" TIMEOUT 900
    PASS_REGULAR_EXPRESSION "\n[1-9][0-9]* passed, 0 failed, [0-9]+ skipped")
endfunction()

# rouse_add_suite(<name> [CONFORMANCE] [NO_RUN] [SOURCES ...] [LIBRARIES ...] [WRAP symbol ...]
#                 [ARGUMENTS ...] [ENVIRONMENT NAME=value ...])
# Builds the program rouse_test_<name> from the cases in SOURCES, and with CONFORMANCE from those
# of the conformance suite too, and but for NO_RUN registers it with CTest as <name>.
function(rouse_add_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "CONFORMANCE;NO_RUN" ""
    "SOURCES;LIBRARIES;WRAP;ARGUMENTS;ENVIRONMENT")
  set(target rouse_test_${name})
  set(scanned)
  foreach(source IN LISTS suite_SOURCES)
    get_filename_component(source "${source}" ABSOLUTE)
    list(APPEND scanned "${source}")
  endforeach()
  if(suite_CONFORMANCE)
    get_target_property(conformance_sources rouse_conformance_cases SOURCES)
    list(APPEND scanned ${conformance_sources})
    list(APPEND suite_LIBRARIES rouse_conformance_cases)
  endif()

  set(registry "${CMAKE_CURRENT_BINARY_DIR}/${name}_registry.c")
  set(scanner "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/scan_cases.cmake")
  add_custom_command(OUTPUT "${registry}" DEPENDS ${scanned} "${scanner}" VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DSOURCES=${scanned}" "-DOUTPUT=${registry}" -P "${scanner}")

  add_executable(${target} ${suite_SOURCES} "${registry}")
  rouse_own_target(${target})
  target_link_libraries(${target} PRIVATE rouse_test_support ${suite_LIBRARIES})
  foreach(symbol IN LISTS suite_WRAP)
    target_link_options(${target} PRIVATE "LINKER:--wrap=${symbol}")
  endforeach()
  if(NOT suite_NO_RUN)
    rouse_add_suite_run(${name} ${name} ARGUMENTS ${suite_ARGUMENTS} ENVIRONMENT ${suite_ENVIRONMENT})
  endif()
endfunction()
