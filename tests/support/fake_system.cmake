# Sets fake_system_wraps to the calls that fake_system.c stands in for at link time. That cannot reach
# into a shared library, and must never fall through to a real name server, so there it is empty.
if(MSVC OR APPLE OR BUILD_SHARED_LIBS)
  set(fake_system_wraps "")
  return()
endif()
set(fake_system_wraps getaddrinfo freeaddrinfo bind connect setsockopt)
if(WIN32)
  list(APPEND fake_system_wraps WSAIoctl)
  list(TRANSFORM fake_system_wraps PREPEND __imp_)
else()
  list(APPEND fake_system_wraps sendto recv send accept4)
endif()
