# Gives a target of ours the dialect, warnings and sanitizers that we build with. None of it reaches
# a program that links rouse::rouse, but for the run-time library of a sanitizer that was asked for.
function(rouse_own_target target)
  set_target_properties(${target} PROPERTIES C_STANDARD 11 C_STANDARD_REQUIRED ON C_EXTENSIONS OFF)

  if(WIN32)
    target_compile_definitions(${target} PRIVATE _WIN32_WINNT=0x0a00 WIN32_LEAN_AND_MEAN)
  else()
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  endif()

  if(MSVC)
    target_compile_definitions(${target} PRIVATE _CRT_SECURE_NO_WARNINGS _CRT_NONSTDC_NO_WARNINGS)
    target_compile_options(${target} PRIVATE /W3 /utf-8 $<$<BOOL:${ROUSE_WERROR}>:/WX>
                           $<$<C_COMPILER_ID:MSVC>:/experimental:c11atomics>)
  else()
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wshadow -Wvla
                           -Wstrict-prototypes -Wmissing-prototypes
                           $<$<BOOL:${ROUSE_WERROR}>:-Werror>)
  endif()

  if(ROUSE_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${ROUSE_SANITIZE}
                           -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_link_options(${target} PUBLIC -fsanitize=${ROUSE_SANITIZE})
  endif()

  # So that an .exe can be copied to any Windows machine without MinGW's own DLLs.
  if(MINGW)
    target_link_options(${target} PRIVATE -static)
  endif()

  # Programs lie side by side, and on Windows that is also where they look for rouse's DLL.
  if(rouse_IS_TOP_LEVEL)
    set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${rouse_BINARY_DIR}/bin")
  endif()
endfunction()
