# Builds for 64-bit Arm Linux, and runs the programs under qemu-user.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)

include("${CMAKE_CURRENT_LIST_DIR}/cache.cmake")
rouse_find_only_in_cache(aarch64)
