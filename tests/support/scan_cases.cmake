# Writes to OUTPUT the table of every case that the files in SOURCES define. Preprocessor
# conditions are copied along, so that a case may sit inside `#ifdef _WIN32`.
set(macros "TASK_CASE|VIRTUAL_CASE|PLAIN_CASE|STREAM_CASE|STREAM_KIND|CHILD_PROCESS")
set(definitions "")
set(entries "")
foreach(source IN LISTS SOURCES)
  if(NOT source MATCHES "\\.c$")
    continue()
  endif()
  get_filename_component(group "${source}" NAME_WE)
  file(STRINGS "${source}" lines REGEX "^((${macros})\\(|#(if|el|endif))")
  foreach(line IN LISTS lines)
    if(line MATCHES "^[A-Z_]+\\(([A-Za-z0-9_]+)\\)")
      string(APPEND definitions "extern const test_entry test_entry_${CMAKE_MATCH_1};\n"
                                "const char test_group_${CMAKE_MATCH_1}[] = \"${group}\";\n")
      string(APPEND entries "    &test_entry_${CMAKE_MATCH_1},\n")
    elseif(line MATCHES "^#")
      string(APPEND definitions "${line}\n")
      string(APPEND entries "${line}\n")
    endif()
  endforeach()
endforeach()
file(WRITE "${OUTPUT}" "#include \"harness.h\"\n\n${definitions}\n"
                       "const test_entry *const test_entries[] = {\n${entries}    NULL};\n")
