if(NOT TARGET rouse-repro)
  message(STATUS "ROUSE_BUILD_TOOLS is off, so the tests of the sweep are left out")
  return()
endif()

rouse_add_suite(sweep_parts SOURCES likeness.c points.c LIBRARIES rouse_repro_objects)

if(NOT CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux" OR (CMAKE_CROSSCOMPILING_EMULATOR AND NOT WIN32))
  message(STATUS "Whole sweeps need a Linux host and no emulator but Wine, and are left out")
  return()
endif()

if(WIN32)
  add_executable(sweep_windows_client windows_client.c)
  rouse_own_target(sweep_windows_client)
  target_link_libraries(sweep_windows_client PRIVATE ws2_32)
  set(groups windows)
else()
  add_executable(sweep_client client.c)
  rouse_own_target(sweep_client)
  set(groups relay verdicts saving)
  if(NOT ROUSE_SANITIZE AND NOT BUILD_SHARED_LIBS) # there they would only repeat the default build's
    list(APPEND groups results commands real)
  endif()
endif()

# The servers run on the host. Python goes by its path, since CMake would put a target under Wine.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "|" launcher)
set(suppressions "${PROJECT_SOURCE_DIR}/tests/repro/tsan-suppressions.txt")
set(environment "ROUSE_REPRO=$<TARGET_FILE:rouse-repro>" "ROUSE_TEST_LAUNCHER=${launcher}"
                "TSAN_OPTIONS=halt_on_error=1:atexit_sleep_ms=0:suppressions='${suppressions}'")
foreach(group IN LISTS groups)
  add_test(NAME sweep.${group} COMMAND "${Python3_EXECUTABLE}" -B -m unittest test_${group}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(sweep.${group} PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
endforeach()
