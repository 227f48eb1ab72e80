# Builds for the system that ROUSE_ZIG_TARGET names, such as aarch64-macos, with the zig that
# scripts/cross-link fetches. Nothing that it builds can run here.
include("${CMAKE_CURRENT_LIST_DIR}/cache.cmake")
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ROUSE_ZIG_TARGET)
rouse_find_only_in_cache(${ROUSE_ZIG_TARGET})

string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR "${ROUSE_ZIG_TARGET}")
if(ROUSE_ZIG_TARGET MATCHES macos)
  set(CMAKE_SYSTEM_NAME Darwin)
  set(CMAKE_INSTALL_NAME_TOOL false) # CMake insists on one, and only installing would run it
elseif(ROUSE_ZIG_TARGET MATCHES freebsd)
  set(CMAKE_SYSTEM_NAME FreeBSD)
elseif(ROUSE_ZIG_TARGET MATCHES windows)
  set(CMAKE_SYSTEM_NAME Windows)
else()
  set(CMAKE_SYSTEM_NAME Linux)
endif()

set(zig "${rouse_cache}/zig/bin/zig")
set(CMAKE_C_COMPILER "${zig}" cc -target ${ROUSE_ZIG_TARGET})
# zig takes ten seconds to build each of its own run-time libraries, which these systems can do without.
set(CMAKE_C_FLAGS_INIT "-g0 -fno-sanitize=undefined")
if(CMAKE_SYSTEM_NAME MATCHES "Darwin|FreeBSD")
  string(APPEND CMAKE_C_FLAGS_INIT " -rtlib=none") # here, so that CMake's first trial has it too
endif()
set(CMAKE_C_ARCHIVE_CREATE "\"${zig}\" ar qcs <TARGET> <OBJECTS>")
set(CMAKE_C_ARCHIVE_FINISH "")
