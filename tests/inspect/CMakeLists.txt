if(NOT TARGET rouse-repro OR NOT CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux"
   OR (CMAKE_CROSSCOMPILING_EMULATOR AND NOT WIN32))
  message(STATUS "The tests of 'rouse-repro inspect' need that tool, on Linux or Wine: left out")
  return()
endif()
if(ROUSE_SANITIZE MATCHES thread)
  message(STATUS "'rouse-repro inspect' has one thread, so TSan leaves its tests out")
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "|" launcher)
set(environment "ROUSE_REPRO=$<TARGET_FILE:rouse-repro>" "ROUSE_TEST_LAUNCHER=${launcher}"
                "ROUSE_TEST_SANITIZED=${ROUSE_SANITIZE}")
if(WIN32)
  set(groups windows)
  add_executable(rouse_inspect_client windows_client.c)
  rouse_own_target(rouse_inspect_client)
  target_link_libraries(rouse_inspect_client PRIVATE ws2_32)
  list(APPEND environment "ROUSE_CLIENT=$<TARGET_FILE:rouse_inspect_client>")
else()
  set(groups hangs healthy command)
endif()

# Python goes by its path, since CMake would put a target under the emulator too.
foreach(group IN LISTS groups)
  add_test(NAME inspect.${group}
           COMMAND "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${group}.py")
  set_tests_properties(inspect.${group} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
endforeach()
if(WIN32)
  # While Wine looks for the owners of sockets, no other program can read its table of them.
  set_tests_properties(inspect.windows PROPERTIES RUN_SERIAL ON)
endif()
