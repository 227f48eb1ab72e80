# cmake -DROOT=CHECKOUT -P check_excerpts.cmake
# Fails unless every ```c block of the manual is a run of whole lines from a file under examples/.
cmake_minimum_required(VERSION 3.21)

function(read_unindented path result)
  file(READ "${path}" text)
  string(REGEX REPLACE "\r?\n[ \t]*" "\n" text "\n${text}\n")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE examples "${ROOT}/examples/*.[ch]")
set(code "")
foreach(example IN LISTS examples)
  read_unindented("${example}" text)
  string(APPEND code "${text}```") # no block holds a fence, so none can span two files
endforeach()

file(GLOB_RECURSE pages "${ROOT}/docs/*.md")
file(GLOB top_pages "${ROOT}/*.md")
foreach(page IN LISTS top_pages pages)
  read_unindented("${page}" rest)
  while(rest MATCHES "\n```[cC] *(\n.*)")
    set(rest "${CMAKE_MATCH_1}")
    string(FIND "${rest}" "\n```" block_size)
    string(SUBSTRING "${rest}" 0 ${block_size} block)
    string(FIND "${code}" "${block}\n" position)
    if(position EQUAL -1)
      string(REPLACE "\n" "\n  " block "${block}")
      message(SEND_ERROR "${page} shows code that is in no file under examples/:${block}")
    endif()
  endwhile()
endforeach()
