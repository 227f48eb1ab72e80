if(NOT TARGET rouse-head OR NOT CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux")
  message(STATUS "The tests against nginx and openssl need rouse-head and a Linux host: left out")
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(groups test_head)
if(ROUSE_WITH_OPENSSL)
  list(APPEND groups test_nginx test_openssl)
endif()
# A sanitizer would see little in libcurl and libpq, and ThreadSanitizer has a thread of its own.
if(NOT CMAKE_CROSSCOMPILING AND NOT ROUSE_SANITIZE)
  list(APPEND groups test_libraries)
endif()

# The peers run on the host, and rouse's programs under Wine or qemu if the build needs that.
# Python goes by its path, since CMake would put a target under the emulator too.
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "|" launcher)
list(JOIN rouse_backends " " backends)
foreach(group IN LISTS groups)
  string(REPLACE test_ interop. test ${group})
  add_test(NAME ${test} COMMAND "${Python3_EXECUTABLE}" -B -m unittest ${group}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${test} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "ROUSE_HEAD=$<TARGET_FILE:rouse-head>;ROUSE_TEST_LAUNCHER=${launcher};ROUSE_TEST_BACKENDS=${backends};ROUSE_TEST_SANITIZE=${ROUSE_SANITIZE}")
endforeach()
