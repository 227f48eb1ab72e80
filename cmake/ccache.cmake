# Included by the presets. With paths taken relative to the checkout, all checkouts share one cache.
find_program(ROUSE_CCACHE ccache)
if(ROUSE_CCACHE AND CMAKE_HOST_UNIX)
  set(CMAKE_C_COMPILER_LAUNCHER
      env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_NOHASHDIR=1 "${ROUSE_CCACHE}")
endif()
