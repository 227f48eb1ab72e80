# Refuses a system on which rouse cannot work, in words and not by an error of the compiler or linker.
include(CheckCSourceCompiles)
include(CheckFunctionExists)

if(CMAKE_SYSTEM_NAME STREQUAL "OpenBSD")
  message(FATAL_ERROR "rouse does not work on OpenBSD, which has neither keep-alive times for each "
                      "socket nor sockets that take both IPv4 and IPv6.")
endif()

if(NOT WIN32)
  check_c_source_compiles([[
    #if !defined(__x86_64__) && !defined(__aarch64__)
    #error platform/posix/switch.c has no assembly for this processor
    #endif
    int main(void) { return 0; }]] ROUSE_HAS_ASSEMBLY_SWITCH)
  if(ROUSE_USE_UCONTEXT OR NOT ROUSE_HAS_ASSEMBLY_SWITCH)
    check_function_exists(makecontext ROUSE_HAS_MAKECONTEXT)
    if(NOT ROUSE_HAS_MAKECONTEXT)
      message(FATAL_ERROR "This C library has no makecontext, as musl has none. Without it rouse can "
                          "switch tasks only on x86-64 and AArch64, and with ROUSE_USE_UCONTEXT=OFF.")
    endif()
  endif()
endif()
