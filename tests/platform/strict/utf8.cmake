# Gives the tools arguments and paths that no ANSI code page can hold.
# Needs LAUNCHER (Wine, or nothing), REPRO, HEAD, and FOLDER for its files.
set(ENV{LC_ALL} C.UTF-8) # how Wine reads its own arguments and file names
set(word "größe-размер-大小-🙂")
file(REMOVE_RECURSE "${FOLDER}")
file(MAKE_DIRECTORY "${FOLDER}/${word}")

function(expect text)
  execute_process(COMMAND ${LAUNCHER} ${ARGN} WORKING_DIRECTORY "${FOLDER}" TIMEOUT 120
                  OUTPUT_VARIABLE output ERROR_VARIABLE output ENCODING UTF-8
                  RESULT_VARIABLE status)
  if(NOT output MATCHES "${text}")
    message(SEND_ERROR "${ARGN}\ndid not say \"${text}\", but ended with ${status} after:\n${output}")
  endif()
endfunction()

# A program, a script and a report, all in such a folder.
file(COPY_FILE "${HEAD}" "${FOLDER}/${word}/${word}.exe")
get_filename_component(programs "${HEAD}" DIRECTORY)
file(GLOB libraries "${programs}/*.dll")
file(COPY ${libraries} DESTINATION "${FOLDER}/${word}")
file(WRITE "${FOLDER}/${word}/${word}.peer" "expect \"${word}\"\nsend \"x\"\nclose\n")
expect("\n1 passed, 0 failed," "${REPRO}" client --script "${word}/${word}.peer"
       --format json --output "${word}/${word}.json"
       -- "${word}/${word}.exe" --timeout 60s --send "${word}" "{host}:{port}")
file(READ "${FOLDER}/${word}/${word}.json" report)
if(NOT report MATCHES "${word}")
  message(SEND_ERROR "The report does not name the script:\n${report}")
endif()

expect("${word}.absent" "${REPRO}" serve "${word}.absent")
if(HAS_TLS)
  # Only a file that was opened can be found to hold no certificate.
  expect("${word}.peer\": no certificate" "${HEAD}" --ca "${word}/${word}.peer" 127.0.0.1:0)
endif()
