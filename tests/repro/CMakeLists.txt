if(NOT TARGET rouse-repro)
  message(STATUS "ROUSE_BUILD_TOOLS is off, so the tests of rouse-repro are left out")
  return()
endif()

rouse_add_suite(repro_parts SOURCES script.c diagnosis.c LIBRARIES rouse_repro_objects)

if(CMAKE_CROSSCOMPILING_EMULATOR AND NOT WIN32)
  message(STATUS "rouse-repro cannot start itself under an emulator, so the matrix is left out")
  return()
endif()

set(suppressions "${CMAKE_CURRENT_SOURCE_DIR}/tsan-suppressions.txt")
set(environment "TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0:suppressions='${suppressions}'")

# The summary decides, not the exit status: under Wine a crash can exit with 0.
function(add_repro_run name)
  add_test(NAME ${name} COMMAND rouse-repro ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS matrix TIMEOUT 600 ENVIRONMENT "${environment}"
                       PASS_REGULAR_EXPRESSION "\n[1-9][0-9]* passed, 0 failed,"
                       FAIL_REGULAR_EXPRESSION "Sanitizer")
endfunction()
add_repro_run(matrix)
add_repro_run(matrix.jitter --seed 1 --filter part.half-close.*/body/* --filter *.silence/body/*)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(STATUS "The tests of rouse-repro's commands need Linux, and are left out")
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(groups CommandLine Clients Servers Reports Processes Serve)
if(NOT ROUSE_SANITIZE) # these test the examples, which a sanitizer does not reach
  list(APPEND groups Examples)
endif()
foreach(group IN LISTS groups)
  add_test(NAME repro.${group} COMMAND "${Python3_EXECUTABLE}" -B
           "${CMAKE_CURRENT_SOURCE_DIR}/commands.py" $<TARGET_FILE:rouse-repro> ${group})
  set_tests_properties(repro.${group} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
endforeach()

set(groups Verdicts Connections Http)
if(ROUSE_WITH_OPENSSL)
  list(APPEND groups Tls)
endif()
foreach(group IN LISTS groups)
  add_test(NAME repro.${group} COMMAND "${Python3_EXECUTABLE}" -B
           "${CMAKE_CURRENT_SOURCE_DIR}/contract.py" $<TARGET_FILE:rouse-repro> ${group})
  set_tests_properties(repro.${group} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
endforeach()
