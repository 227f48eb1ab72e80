if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING OR ROUSE_SANITIZE OR ROUSE_COVERAGE)
  message(STATUS "The tests of rouse-gdb.py need a native Linux build with no sanitizer: left out")
  return()
endif()

# The subject gets the library as a release has it: optimised, and with no debug information. It is
# built from the sources of `rouse`, less the layers above streams.
get_target_property(sources rouse SOURCES)
get_target_property(libraries rouse LINK_LIBRARIES)
list(FILTER sources INCLUDE REGEX "/(core/[^/]+|platform/[^/]+|net/address|net/stream)/[^/]+$")
list(FILTER sources EXCLUDE REGEX "/core/patterns/[^/]+$")
add_library(rouse_release ${sources})
rouse_own_target(rouse_release)
target_compile_definitions(rouse_release PRIVATE NDEBUG $<TARGET_PROPERTY:rouse,COMPILE_DEFINITIONS>)
target_compile_options(rouse_release PRIVATE -O2 -g0)
target_include_directories(rouse_release PUBLIC $<TARGET_PROPERTY:rouse,INCLUDE_DIRECTORIES>)
target_link_libraries(rouse_release PRIVATE ${libraries})

add_executable(rouse_gdb_subject subject.c)
rouse_own_target(rouse_gdb_subject)
target_compile_options(rouse_gdb_subject PRIVATE -O2 -g)
target_link_libraries(rouse_gdb_subject PRIVATE rouse_release Threads::Threads)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME gdb COMMAND "${Python3_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/test_gdb.py"
         "${PROJECT_SOURCE_DIR}/tools/gdb/rouse-gdb.py" $<TARGET_FILE:rouse_gdb_subject>)
set_tests_properties(gdb PROPERTIES TIMEOUT 240)
