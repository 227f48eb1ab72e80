rouse_add_suite(network SOURCES addresses.c adopt.c blocking.c signals.c udp.c
                ENVIRONMENT "ROUSE_TEST_THREADS=1,2")

# These stand in for system calls at link time, which cannot reach into a DLL, and must never fall
# through to a real name server.
if(MSVC OR APPLE OR BUILD_SHARED_LIBS)
  message(STATUS "The suite \"names\" is left out: it needs a static library and --wrap")
  return()
endif()
set(wrapped getaddrinfo freeaddrinfo bind connect setsockopt)
if(WIN32)
  list(APPEND wrapped WSAIoctl)
  list(TRANSFORM wrapped PREPEND __imp_)
else()
  list(APPEND wrapped sendto recv send)
endif()
rouse_add_suite(names SOURCES fake_system.c lookup.c race.c options.c losses.c WRAP ${wrapped}
                ENVIRONMENT "ROUSE_TEST_THREADS=1,2")
