/* The system's sockets, for cases that go behind the library's back. */
#ifndef TEST_SYSTEM_H
#define TEST_SYSTEM_H

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>
typedef SOCKET raw_socket;
typedef char option_value;
#else
#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>
typedef int raw_socket;
typedef void option_value;
#endif

#include "harness.h"

/* Waits until `condition` holds, letting other tasks run. The case's timeout is its limit. */
#define AWAIT(condition)                                                                           \
    while (!(condition))                                                                           \
    REQUIRE_OK(rouse_sleep(ROUSE_MS(1)))

#endif
