# Finds what the options ask for, and offers it to our own programs as rouse_libuv, rouse_openssl and
# rouse_check. A dependency that is asked for and missing is an error, never a smaller build.
if(WIN32)
  set(rouse_windows_libraries ws2_32 mswsock)
else()
  set(THREADS_PREFER_PTHREAD_FLAG ON)
  find_package(Threads REQUIRED)
endif()

set(rouse_oldest_libuv 1.44)

# rouse-repro starts and watches its child processes with libuv, whatever the back end.
if(ROUSE_WITH_LIBUV OR ROUSE_BUILD_TOOLS OR ROUSE_BUILD_TESTS)
  find_package(LibUV ${rouse_oldest_libuv} REQUIRED)
  add_library(rouse_libuv INTERFACE)
  target_link_libraries(rouse_libuv INTERFACE LibUV::LibUV)
  if(ROUSE_BUILD_TESTS AND ROUSE_SANITIZE STREQUAL "thread" AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    target_sources(rouse_libuv INTERFACE "${PROJECT_SOURCE_DIR}/tests/support/tsan_close.c")
  endif()
endif()

if(ROUSE_WITH_OPENSSL)
  find_package(OpenSSL 3 REQUIRED)
  if(WIN32)
    list(APPEND rouse_windows_libraries crypt32)
  endif()
  set(rouse_openssl_libraries OpenSSL::SSL OpenSSL::Crypto ${rouse_windows_libraries})
  add_library(rouse_openssl INTERFACE)
  target_link_libraries(rouse_openssl INTERFACE ${rouse_openssl_libraries})
endif()

if(ROUSE_BUILD_TESTS)
  add_library(rouse_check INTERFACE)
  if(MSVC)
    find_package(check CONFIG REQUIRED)
    target_link_libraries(rouse_check INTERFACE
                          $<IF:$<TARGET_EXISTS:Check::check>,Check::check,Check::checkShared>)
  else()
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(Check REQUIRED IMPORTED_TARGET check)
    target_link_libraries(rouse_check INTERFACE PkgConfig::Check)
  endif()
endif()
