# Included by the presets that try another compiler or processor. What its optimiser does to the
# library matters, while optimising the tests and tools would only double the time of the build.
include("${CMAKE_CURRENT_LIST_DIR}/ccache.cmake")
cmake_language(DEFER CALL target_compile_options rouse PRIVATE -O2)
