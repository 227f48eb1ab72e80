# libFuzzer needs clang, whatever compiles the rest. So clang compiles the targets and a second copy
# of the parsers alone, and those are linked ahead of the library.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR CMAKE_CROSSCOMPILING OR ROUSE_SANITIZE
   OR BUILD_SHARED_LIBS OR NOT TARGET rouse-repro OR ROUSE_COVERAGE)
  message(STATUS "The fuzzers need a plain static build for Linux with the tools, and are left out")
  return()
endif()
find_program(ROUSE_FUZZ_COMPILER clang REQUIRED)

file(GLOB targets CONFIGURE_DEPENDS *.c)
# fiber.c is among them because it tells ASan of each switch.
set(parsers core/patterns/grpc_timeout.c net/address/address.c net/address/parse.c net/stream/lookahead.c
            net/stream/buffered.c platform/posix/fiber.c tools/common/options.c tools/common/text.c
            repro/report/*.c repro/script/cursor.c repro/script/script.c repro/script/words.c)
list(TRANSFORM parsers PREPEND "${PROJECT_SOURCE_DIR}/")
file(GLOB parsers CONFIGURE_DEPENDS ${parsers})

# Never built: it holds the flags, for the commands below and for clang-tidy.
add_library(rouse_fuzz_targets OBJECT EXCLUDE_FROM_ALL ${targets})
rouse_own_target(rouse_fuzz_targets)
target_include_directories(rouse_fuzz_targets PRIVATE $<TARGET_PROPERTY:rouse,INCLUDE_DIRECTORIES>)
target_link_libraries(rouse_fuzz_targets PRIVATE rouse_repro_objects)
set(flags -std=c11 -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
    "-I$<JOIN:$<TARGET_PROPERTY:rouse_fuzz_targets,INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>"
    "-D$<JOIN:$<TARGET_PROPERTY:rouse_fuzz_targets,COMPILE_DEFINITIONS>,$<SEMICOLON>-D>"
    "$<TARGET_PROPERTY:rouse_fuzz_targets,COMPILE_OPTIONS>")

set(objects "")
foreach(source IN LISTS targets parsers)
  file(RELATIVE_PATH name "${PROJECT_SOURCE_DIR}" "${source}")
  string(MAKE_C_IDENTIFIER "${name}" name)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
  add_custom_command(OUTPUT "${object}" DEPENDS "${source}" DEPFILE "${object}.d"
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} "${ROUSE_FUZZ_COMPILER}" "${flags}" -MD -MF "${object}.d"
            -c "${source}" -o "${object}" COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND objects "${object}")
endforeach()

# As an archive, the rest of rouse-repro lends only what the parsers call.
add_library(rouse_repro_archive STATIC)
target_link_libraries(rouse_repro_archive PUBLIC rouse_repro_objects)

set(libraries $<TARGET_FILE:rouse_repro_archive> $<TARGET_FILE:rouse_tools_common>
              $<TARGET_FILE:rouse> $<TARGET_LINKER_FILE:LibUV::LibUV> -lexpat -ljansson)
set(program "${PROJECT_BINARY_DIR}/bin/rouse_fuzz")
add_custom_command(OUTPUT "${program}" DEPENDS ${objects} rouse rouse_repro_archive VERBATIM
  COMMAND "${ROUSE_FUZZ_COMPILER}" -fsanitize=fuzzer,address,undefined ${objects} ${libraries}
          -o "${program}")
add_custom_target(fuzzers ALL DEPENDS "${program}")

function(add_fuzz_test target runs)
  add_test(NAME fuzz.${target} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run" "${program}" ${target}
           -seed=1 -runs=${runs})
  set_tests_properties(fuzz.${target} PROPERTIES TIMEOUT 300)
endfunction()
add_fuzz_test(address 50000)
add_fuzz_test(delimiter 1000)
add_fuzz_test(duration 30000)
add_fuzz_test(grpc-timeout 30000)
add_fuzz_test(report 600)
add_fuzz_test(script 20000)
