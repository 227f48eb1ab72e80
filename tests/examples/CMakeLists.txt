# The network examples as whole programs, against real peers.
if(NOT CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux" OR NOT TARGET rouse-repro)
  message(STATUS "The tests of the network examples need Linux and rouse-repro, and are left out")
  return()
endif()
if(CMAKE_CROSSCOMPILING_EMULATOR AND NOT WIN32)
  message(STATUS "rouse-repro cannot start programs under an emulator: network examples left out")
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)

function(add_example_tests group backend)
  add_test(NAME streams.${group}.${backend} COMMAND "${Python3_EXECUTABLE}" -B
           "${CMAKE_CURRENT_SOURCE_DIR}/examples.py" ${group} $<TARGET_FILE:rouse-repro>
           ${CMAKE_CROSSCOMPILING_EMULATOR})
  set_tests_properties(streams.${group}.${backend} PROPERTIES
                       ENVIRONMENT ROUSE_BACKEND=${backend} TIMEOUT 300)
endfunction()

foreach(backend IN LISTS rouse_backends)
  foreach(group Echo Proxy LineClient FetchHead FileServer Netcat Timeout)
    add_example_tests(${group} ${backend})
  endforeach()
endforeach()
if(NOT WIN32 AND NOT ROUSE_SANITIZE) # Wine's or a sanitizer's memory would drown the proxy's
  add_example_tests(Gigabyte epoll)
  add_example_tests(OtherNetcats epoll)
endif()
