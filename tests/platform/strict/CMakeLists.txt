# The IOCP back end under the strict layer. See docs/windows.md.
if(NOT WIN32)
  message(STATUS "The strict layer and the other tests for Windows are left out")
  return()
endif()

rouse_add_suite(handover SOURCES handover.c ENVIRONMENT ROUSE_TEST_THREADS=1,2)

if(TARGET rouse-head)
  add_test(NAME utf8 COMMAND "${CMAKE_COMMAND}" "-DLAUNCHER=${CMAKE_CROSSCOMPILING_EMULATOR}"
           "-DREPRO=$<TARGET_FILE:rouse-repro>" "-DHEAD=$<TARGET_FILE:rouse-head>"
           "-DHAS_TLS=${ROUSE_WITH_OPENSSL}" "-DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/utf8"
           -P "${CMAKE_CURRENT_SOURCE_DIR}/utf8.cmake")
endif()

if(NOT MINGW OR BUILD_SHARED_LIBS OR NOT ROUSE_WITH_LIBUV)
  message(STATUS "The strict layer is left out: it needs MinGW, a static library and libuv")
  return()
endif()

file(GLOB layer_sources CONFIGURE_DEPENDS layer/*.c)
add_library(rouse_strict_layer OBJECT ${layer_sources})
rouse_own_target(rouse_strict_layer)
target_include_directories(rouse_strict_layer PUBLIC layer PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(rouse_strict_layer PUBLIC rouse_libuv ws2_32)
target_link_options(rouse_strict_layer INTERFACE "LINKER:--wrap=main")

# Makes the target NAME: a copy of LIBRARY's object code whose system calls go to the layer. The
# calls of the tests, their peers and libuv stay as they are, which --wrap could not arrange.
function(add_rerouted_library name library)
  set(copy "${CMAKE_CURRENT_BINARY_DIR}/lib${name}.a")
  add_custom_command(OUTPUT "${copy}" DEPENDS ${library} ${layer_sources} reroute.cmake VERBATIM
    COMMAND "${CMAKE_COMMAND}" "-DOBJCOPY=${CMAKE_OBJCOPY}" "-DSOURCES=${layer_sources}"
            "-DINPUT=$<TARGET_FILE:${library}>" "-DOUTPUT=${copy}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/reroute.cmake")
  add_custom_target(${name}_copy DEPENDS "${copy}")
  add_library(${name} STATIC IMPORTED)
  set_target_properties(${name} PROPERTIES IMPORTED_LOCATION "${copy}")
  add_dependencies(${name} ${name}_copy)
  # The original follows its copy on the command line, and has nothing left to give.
  target_link_libraries(${name} INTERFACE ${library})
endfunction()
add_rerouted_library(rouse_strict rouse)

# The test "strict" is for what needs few seeds: libuv's back end, which has no overlapped call.
set(socket_cases tcp fetch_ serve/ thread_streams/ udp/ poll/ handover/ hazards/ !ten_thousand)
set(own_sources handover.c hazards.c ../../net/socket/udp.c)
rouse_add_suite(strict CONFORMANCE SOURCES ${own_sources}
                LIBRARIES rouse_strict_layer rouse_strict ARGUMENTS ${socket_cases}
                ENVIRONMENT ROUSE_BACKEND=libuv)
if(ROUSE_WITH_OPENSSL)
  rouse_add_suite_run(strict.tls strict ARGUMENTS /tls13/ ENVIRONMENT ROUSE_BACKEND=iocp)
endif()
rouse_add_suite_run(strict.pipes strict ARGUMENTS /overlapped/ stream_close/pipes/ stream_read/pipes/
                    local/ stdio/ process_life/ ENVIRONMENT ROUSE_BACKEND=iocp)
rouse_add_suite_run(strict.race strict ARGUMENTS ten_thousand
                    ENVIRONMENT ROUSE_BACKEND=iocp ROUSE_TEST_THREADS=2)

if(TARGET rouse-repro)
  add_executable(rouse_strict_repro "${PROJECT_SOURCE_DIR}/repro/main.c")
  rouse_own_target(rouse_strict_repro)
  target_link_libraries(rouse_strict_repro PRIVATE rouse_repro_objects rouse_strict_layer
                        rouse_strict)
endif()

if(CMAKE_CROSSCOMPILING_EMULATOR)
  set(launcher "\"${CMAKE_CROSSCOMPILING_EMULATOR}\"")
endif()
file(READ seeds.cmake.in seeded_tests)
string(CONFIGURE "${seeded_tests}" seeded_tests @ONLY)
file(GENERATE OUTPUT seeds.cmake CONTENT "${seeded_tests}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS seeds.cmake.in)
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_BINARY_DIR}/seeds.cmake")

# The same program on a library with deliberate faults, and a test for each that it is caught.
set(patched_files "")
function(patch file)
  set(patched_files ${patched_files} ${file} PARENT_SCOPE)
endfunction()
function(fault name file)
  cmake_parse_arguments(PARSE_ARGV 4 fault "" "CASE;SAYS;BACKEND" "")
  if(NOT fault_BACKEND)
    set(fault_BACKEND iocp)
  endif()
  set(patched_files ${patched_files} ${file} PARENT_SCOPE)
  # As many runs as the harness allows, since a fault may need a certain throw of the dice.
  string(REPEAT "1," 31 runs)
  add_test(NAME strict.catches.${name} COMMAND rouse_test_faulty --case ${fault_CASE})
  set_tests_properties(strict.catches.${name} PROPERTIES TIMEOUT 120
    PASS_REGULAR_EXPRESSION "${fault_SAYS}" ENVIRONMENT
    "ROUSE_STRICT_FAULT=${name};ROUSE_BACKEND=${fault_BACKEND};ROUSE_TEST_THREADS=${runs}1")
endfunction()
include(faults.cmake)

list(REMOVE_DUPLICATES patched_files)
list(TRANSFORM patched_files PREPEND "${PROJECT_SOURCE_DIR}/" OUTPUT_VARIABLE originals)
list(TRANSFORM patched_files PREPEND "${CMAKE_CURRENT_BINARY_DIR}/" OUTPUT_VARIABLE copies)
add_custom_command(OUTPUT ${copies} DEPENDS ${originals} faults.cmake patch.cmake VERBATIM
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}"
          "-DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}" -P "${CMAKE_CURRENT_SOURCE_DIR}/patch.cmake")
list(JOIN patched_files "|" replaced)
add_library(rouse_patched STATIC ${copies}
            "$<FILTER:$<TARGET_OBJECTS:rouse>,EXCLUDE,/(${replaced})>")
rouse_own_target(rouse_patched)
target_compile_options(rouse_patched PRIVATE -Wno-misleading-indentation -Wno-use-after-free)
target_compile_definitions(rouse_patched PRIVATE $<TARGET_PROPERTY:rouse,COMPILE_DEFINITIONS>)
target_include_directories(rouse_patched PRIVATE layer $<TARGET_PROPERTY:rouse,INCLUDE_DIRECTORIES>)
target_link_libraries(rouse_patched PRIVATE rouse::rouse)
add_rerouted_library(rouse_faulty rouse_patched)
# With no fault chosen it passes, so it is the faults that the tests above catch.
rouse_add_suite(faulty CONFORMANCE SOURCES ${own_sources} LIBRARIES rouse_strict_layer rouse_faulty
                ARGUMENTS hazards/ ENVIRONMENT ROUSE_BACKEND=iocp)
