# Finds libuv, whose packages mostly ship no CMake file, and defines LibUV::LibUV.
find_path(LibUV_INCLUDE_DIR uv.h)
find_library(LibUV_LIBRARY NAMES uv libuv uv_a)
mark_as_advanced(LibUV_INCLUDE_DIR LibUV_LIBRARY)

set(LibUV_VERSION 0) # for one so old that it has no such header
if(EXISTS "${LibUV_INCLUDE_DIR}/uv/version.h")
  file(STRINGS "${LibUV_INCLUDE_DIR}/uv/version.h" LibUV_VERSION
       REGEX "^#define UV_VERSION_(MAJOR|MINOR|PATCH) ")
  list(TRANSFORM LibUV_VERSION REPLACE "[^0-9]" "")
  list(JOIN LibUV_VERSION . LibUV_VERSION)
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibUV REQUIRED_VARS LibUV_LIBRARY LibUV_INCLUDE_DIR
  VERSION_VAR LibUV_VERSION
  REASON_FAILURE_MESSAGE "Install libuv ${LibUV_FIND_VERSION} or later, or build rouse with \
ROUSE_WITH_LIBUV, ROUSE_BUILD_TOOLS and ROUSE_BUILD_TESTS all OFF.")

if(LibUV_FOUND AND NOT TARGET LibUV::LibUV)
  add_library(LibUV::LibUV UNKNOWN IMPORTED)
  set_target_properties(LibUV::LibUV PROPERTIES IMPORTED_LOCATION "${LibUV_LIBRARY}"
                        INTERFACE_INCLUDE_DIRECTORIES "${LibUV_INCLUDE_DIR}")
  if(WIN32)
    target_link_libraries(LibUV::LibUV INTERFACE
                          psapi user32 advapi32 iphlpapi userenv ws2_32 dbghelp ole32 shell32)
  else()
    target_link_libraries(LibUV::LibUV INTERFACE ${CMAKE_DL_LIBS})
  endif()
endif()
