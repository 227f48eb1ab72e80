/* The few places where Winsock and POSIX sockets differ. */
#ifndef REPRO_SOCKETS_H
#define REPRO_SOCKETS_H

#include <stdbool.h>
#include <stddef.h>
#include <uv.h>

#ifdef _WIN32
#define NO_SOCKET INVALID_SOCKET
#else
#define NO_SOCKET (-1)
#endif

/* Children inherit neither of these sockets. */
uv_os_sock_t socket_open(void);
uv_os_sock_t socket_accept(uv_os_sock_t listener, struct sockaddr_in *remote);

void socket_close(uv_os_sock_t socket);
void socket_half_close(uv_os_sock_t socket);
void socket_set_blocking(uv_os_sock_t socket, bool blocking);
void socket_allow_rebinding(uv_os_sock_t socket);
/* Before a listen: where a full queue would refuse a connect, makes it go unanswered. */
void socket_withhold_answers(uv_os_sock_t socket);
/* False if the time ran out. */
bool socket_wait(uv_os_sock_t socket, bool to_receive, bool to_send, int timeout_ms);
/* A count, or a libuv error code. `hold` keeps the bytes back for a FIN, where the OS can. */
int socket_send(uv_os_sock_t socket, const char *data, size_t size, bool hold);
int socket_receive(uv_os_sock_t socket, char *buffer, size_t capacity);
/* How many bytes have arrived and wait to be read. */
int socket_unread(uv_os_sock_t socket);
int socket_last_error(void);

/* For the relay, whose upstream may be any address. The socket does not block, and the connect has
   come to an end once it has room to send. Returns 0 or a libuv error code. */
int socket_start_connect(uv_os_sock_t *socket, const struct sockaddr *address);
/* Whether a reset or another error waits to be reported. It takes nothing from the socket. */
bool socket_has_failed(uv_os_sock_t socket);
/* The bytes that were sent and that the other side has yet to acknowledge; 0 if unknown. */
int socket_unacknowledged(uv_os_sock_t socket);

enum { SOCKET_WATCH_LIMIT = 1024 };
struct socket_watch {
    uv_os_sock_t socket;
    bool to_receive;
    bool to_send;
};
/* Waits until any of the sockets is ready, or the time is up. `count` may be 0. */
void socket_wait_for_any(const struct socket_watch *watches, size_t count, int timeout_ms);

#endif
