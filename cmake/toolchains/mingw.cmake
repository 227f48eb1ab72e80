# Builds for 64-bit Windows with MinGW-w64, and runs the programs under Wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)
get_filename_component(CMAKE_CROSSCOMPILING_EMULATOR
                       "${CMAKE_CURRENT_LIST_DIR}/../../scripts/wine" ABSOLUTE)
set(OPENSSL_USE_STATIC_LIBS ON)

# windows.h brings in GCC's 200 headers of vector instructions, which none of these projects uses.
# Without them a file compiles in a third of the time, to the same object.
if(PROJECT_NAME MATCHES "^(rouse|libuv|check)$")
  set(CMAKE_C_FLAGS_INIT -D_X86INTRIN_H_INCLUDED)
endif()

include("${CMAKE_CURRENT_LIST_DIR}/cache.cmake")
rouse_find_only_in_cache(mingw)
