/* The other side of a connection, on plain blocking sockets and with no rouse code in it. On
   loopback, a call that needs nothing from the code under test returns at once, so a task may
   make it. A call that would wait for that code belongs on a test_peer's thread. */
#ifndef TEST_PEER_H
#define TEST_PEER_H

#include <rouse.h>

typedef struct {
    intptr_t handle; /* a descriptor or a SOCKET; -1 once closed */
    int port;        /* its own */
    char address[32];
} test_socket;

/* A listener on a free port of 127.0.0.1. */
test_socket test_socket_listen(void);
/* The same, with the shortest queue that the system allows. */
test_socket test_socket_listen_narrowly(void);
/* The same, bound but not listening. */
test_socket test_socket_bind(void);
/* A port of 127.0.0.1 that refuses connections. But for macOS, it is held until it is closed. */
test_socket test_socket_refuse(void);
test_socket test_socket_accept(const test_socket *listener);
test_socket test_socket_connect(int port);
/* Whether this machine has [::1]. */
bool test_has_ipv6(void);

/* Sends all of it. False if the connection has gone. */
bool test_socket_send(const test_socket *connection, const void *data, size_t size);
bool test_socket_send_text(const test_socket *connection, const char *text);
/* Gives 0, ROUSE_EOF or ROUSE_ECONNRESET. */
int test_socket_receive(const test_socket *connection, void *buffer, size_t capacity,
                        size_t *count);
/* Receives to the end. Gives ROUSE_EOF or ROUSE_ECONNRESET, and in `total`, if any, the bytes. */
int test_socket_drain(const test_socket *connection, size_t *total);
/* Whether data, an end or a connection is waiting, or comes within the timeout. */
bool test_socket_is_ready(const test_socket *connection, int timeout_ms);

/* Whether TCP_NODELAY is on at the other end, which must be a socket of this process. */
bool test_other_end_has_no_delay(const test_socket *connection);

void test_socket_half_close(const test_socket *connection);
void test_socket_reset(test_socket *connection);
void test_socket_close(test_socket *connection);

/* A thread that accepts one connection, gives it to `script`, and closes it if that has not. */
typedef struct test_peer test_peer;
typedef void (*test_peer_script)(test_socket *connection, void *arg);
test_peer *test_peer_start(test_peer_script script, void *arg);
const char *test_peer_address(const test_peer *peer);
/* Blocks until the script has ended, and frees the peer. */
void test_peer_join(test_peer *peer);

#endif
