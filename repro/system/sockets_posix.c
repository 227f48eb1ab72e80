#include "system/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#ifdef __linux__
#define HOLD_FLAG MSG_MORE

uv_os_sock_t socket_open(void) {
    return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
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

uv_os_sock_t socket_open(void) {
    return keep_from_children(socket(AF_INET, SOCK_STREAM, 0));
}

uv_os_sock_t socket_accept(uv_os_sock_t listener, struct sockaddr_in *remote) {
    socklen_t size = sizeof *remote;
    return keep_from_children(accept(listener, (struct sockaddr *)remote, &size));
}
#endif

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
