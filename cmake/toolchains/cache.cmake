# Where ./dev keeps what it builds and fetches once. scripts/common.sh names the same place.
set(rouse_cache "$ENV{XDG_CACHE_HOME}")
if(NOT rouse_cache)
  set(rouse_cache "$ENV{HOME}/.cache")
endif()
string(APPEND rouse_cache /rouse)

# Makes a cross build look for libraries only where scripts/cross-dependencies puts them.
function(rouse_find_only_in_cache target)
  set(CMAKE_FIND_ROOT_PATH ${CMAKE_FIND_ROOT_PATH} "${rouse_cache}/${target}" PARENT_SCOPE)
  foreach(kind LIBRARY INCLUDE PACKAGE)
    set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY PARENT_SCOPE)
  endforeach()
  set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER PARENT_SCOPE)
  set(ENV{PKG_CONFIG_LIBDIR} "${rouse_cache}/${target}/lib/pkgconfig")
endfunction()
