if(ROUSE_SANITIZE STREQUAL "thread")
  message(STATUS "A simulated run has one thread, so TSan leaves the simulator's tests out")
  return()
endif()

set(sources network.c)
if(epoll IN_LIST rouse_backends)
  list(APPEND sources likeness.c)
else()
  message(STATUS "The comparison of the simulator with real sockets needs Linux, and is left out")
endif()
rouse_add_suite(sim SOURCES ${sources} ENVIRONMENT ROUSE_BACKEND=sim)
set_tests_properties(sim PROPERTIES LABELS soak)

# The conformance cases that need neither real time nor other threads. One of them that asks for a peer,
# a pipe or anything else of the system's reports a skip. A reader that takes nothing is left out
# because its case needs a connection that holds a mebibyte.
rouse_add_suite_run(conformance.sim conformance ENVIRONMENT ROUSE_BACKEND=sim ARGUMENTS
  stream_ buffered/ copy/ copy_delivery/ driver/ pair/ select handle/ serve/ tcp_ fetch_ scope_ shield/ race_scope/
  channel/ locks/ misuse/ spawn_with/
  !/local/ !/pipes/ !/overlapped/ !native/ !bursts/ !poll/ !tasks_that_only_talk !nothing_had_noticed_the_deadline !raises_no_sigpipe !one_tcp_segment
  !a_reader_that_takes_nothing)
