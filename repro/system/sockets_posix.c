#include "system/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#ifdef __linux__
#define HOLD_FLAG MSG_MORE

static uv_os_sock_t open_in(int family) {
    return socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
}

uv_os_sock_t socket_accept(uv_os_sock_t listener, struct sockaddr_in *remote) {
    socklen_t size = sizeof *remote;
    return accept4(listener, (struct sockaddr *)remote, &size, SOCK_CLOEXEC);
}
#else
#define HOLD_FLAG 0

static int keep_from_children(int descriptor) {
    if (descriptor >= 0) (void)fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    return descriptor;
}

static uv_os_sock_t open_in(int family) {
    return keep_from_children(socket(family, SOCK_STREAM, 0));
}

uv_os_sock_t socket_accept(uv_os_sock_t listener, struct sockaddr_in *remote) {
    socklen_t size = sizeof *remote;
    return keep_from_children(accept(listener, (struct sockaddr *)remote, &size));
}
#endif

uv_os_sock_t socket_open(void) {
    return open_in(AF_INET);
}

void socket_close(uv_os_sock_t socket) {
    (void)close(socket);
}

void socket_half_close(uv_os_sock_t socket) {
    (void)shutdown(socket, SHUT_WR);
}

void socket_set_blocking(uv_os_sock_t socket, bool blocking) {
    (void)fcntl(socket, F_SETFL, blocking ? 0 : O_NONBLOCK);
}

void socket_allow_rebinding(uv_os_sock_t socket) {
    int on = 1;
    (void)setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
}

void socket_withhold_answers(uv_os_sock_t socket) {
    (void)socket; /* a full queue already drops the SYN */
}

bool socket_wait(uv_os_sock_t socket, bool to_receive, bool to_send, int timeout_ms) {
    struct pollfd watch = {socket, (short)((to_receive ? POLLIN : 0) | (to_send ? POLLOUT : 0)), 0};
    return poll(&watch, 1, timeout_ms) != 0;
}

int socket_send(uv_os_sock_t socket, const char *data, size_t size, bool hold) {
    ssize_t count = send(socket, data, size, hold ? HOLD_FLAG : 0);
    return count < 0 ? socket_last_error() : (int)count;
}

int socket_receive(uv_os_sock_t socket, char *buffer, size_t capacity) {
    ssize_t count = recv(socket, buffer, capacity, 0);
    return count < 0 ? socket_last_error() : (int)count;
}

int socket_unread(uv_os_sock_t socket) {
    int count = 0;
    return ioctl(socket, FIONREAD, &count) == 0 ? count : 0;
}

int socket_last_error(void) {
    return uv_translate_sys_error(errno == EINTR ? EAGAIN : errno);
}

int socket_start_connect(uv_os_sock_t *socket, const struct sockaddr *address) {
    bool is_v6 = address->sa_family == AF_INET6;
    *socket = open_in(address->sa_family);
    if (*socket == NO_SOCKET) return socket_last_error();
    socket_set_blocking(*socket, false);
    socklen_t size = is_v6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
    if (connect(*socket, address, size) == 0 || errno == EINPROGRESS) return 0;
    int error = socket_last_error();
    socket_close(*socket);
    return error;
}

bool socket_has_failed(uv_os_sock_t socket) {
    struct pollfd watch = {socket, 0, 0};
    return poll(&watch, 1, 0) > 0 && (watch.revents & POLLERR);
}

int socket_unacknowledged(uv_os_sock_t socket) {
    int count = 0;
    return ioctl(socket, TIOCOUTQ, &count) == 0 ? count : 0;
}

void socket_wait_for_any(const struct socket_watch *watches, size_t count, int timeout_ms) {
    struct pollfd items[SOCKET_WATCH_LIMIT];
    for (size_t index = 0; index < count; index++) {
        const struct socket_watch *watch = &watches[index];
        int events = (watch->to_receive ? POLLIN : 0) | (watch->to_send ? POLLOUT : 0);
        items[index] = (struct pollfd){watch->socket, (short)events, 0};
    }
    (void)poll(items, (nfds_t)count, timeout_ms);
}
