#include "system/sockets.h"

#include <mswsock.h>
#include <string.h>

static uv_os_sock_t open_in(int family) {
    return WSASocketW(family, SOCK_STREAM, 0, NULL, 0,
                      WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
}

uv_os_sock_t socket_open(void) {
    return open_in(AF_INET);
}

/* What accept() returns is inheritable, at least under Wine, and a child that another thread starts
   just then would keep the peer's FIN from ever leaving. AcceptEx takes a socket of our making. */
uv_os_sock_t socket_accept(uv_os_sock_t listener, struct sockaddr_in *remote) {
    enum { ADDRESS_SIZE = sizeof(struct sockaddr_in) + 16, WAIT_LIMIT_MS = 1000 };
    if (!socket_wait(listener, true, false, 0)) return NO_SOCKET;
    uv_os_sock_t socket = socket_open();
    OVERLAPPED operation = {.hEvent = WSACreateEvent()};
    char addresses[2 * ADDRESS_SIZE];
    DWORD size = 0;
    DWORD flags = 0;
    bool accepted =
        AcceptEx(listener, socket, addresses, 0, ADDRESS_SIZE, ADDRESS_SIZE, &size, &operation);
    if (!accepted && WSAGetLastError() == WSA_IO_PENDING) {
        if (WaitForSingleObject(operation.hEvent, WAIT_LIMIT_MS) == WAIT_TIMEOUT)
            (void)CancelIoEx((HANDLE)listener, &operation);
        accepted = WSAGetOverlappedResult(listener, &operation, &size, TRUE, &flags);
    }
    (void)WSACloseEvent(operation.hEvent);
    if (!accepted) {
        socket_close(socket);
        return NO_SOCKET;
    }
    struct sockaddr *ends[2];
    int sizes[2];
    GetAcceptExSockaddrs(addresses, 0, ADDRESS_SIZE, ADDRESS_SIZE, &ends[0], &sizes[0], &ends[1],
                         &sizes[1]);
    memcpy(remote, ends[1], sizeof *remote);
    (void)setsockopt(socket, SOL_SOCKET, SO_UPDATE_ACCEPT_CONTEXT, (const char *)&listener,
                     sizeof listener);
    return socket;
}

void socket_close(uv_os_sock_t socket) {
    (void)closesocket(socket);
}

void socket_half_close(uv_os_sock_t socket) {
    (void)shutdown(socket, SD_SEND);
}

void socket_set_blocking(uv_os_sock_t socket, bool blocking) {
    u_long non_blocking = !blocking;
    (void)ioctlsocket(socket, (long)FIONBIO, &non_blocking);
}

void socket_allow_rebinding(uv_os_sock_t socket) {
    (void)socket; /* Winsock allows it unasked, and SO_REUSEADDR would take over a live port. */
}

void socket_withhold_answers(uv_os_sock_t socket) {
    BOOL on = TRUE;
    (void)setsockopt(socket, SOL_SOCKET, SO_CONDITIONAL_ACCEPT, (const char *)&on, sizeof on);
}

bool socket_wait(uv_os_sock_t socket, bool to_receive, bool to_send, int timeout_ms) {
    WSAPOLLFD watch = {socket, (SHORT)((to_receive ? POLLRDNORM : 0) | (to_send ? POLLWRNORM : 0)),
                       0};
    return WSAPoll(&watch, 1, timeout_ms) != 0;
}

int socket_send(uv_os_sock_t socket, const char *data, size_t size, bool hold) {
    (void)hold;
    int count = send(socket, data, (int)size, 0);
    return count < 0 ? socket_last_error() : count;
}

int socket_receive(uv_os_sock_t socket, char *buffer, size_t capacity) {
    int count = recv(socket, buffer, (int)capacity, 0);
    return count < 0 ? socket_last_error() : count;
}

int socket_unread(uv_os_sock_t socket) {
    u_long count = 0;
    return ioctlsocket(socket, FIONREAD, &count) == 0 ? (int)count : 0;
}

int socket_last_error(void) {
    return uv_translate_sys_error(WSAGetLastError());
}

int socket_start_connect(uv_os_sock_t *socket, const struct sockaddr *address) {
    bool is_v6 = address->sa_family == AF_INET6;
    *socket = open_in(address->sa_family);
    if (*socket == NO_SOCKET) return socket_last_error();
    socket_set_blocking(*socket, false);
    int size = is_v6 ? (int)sizeof(struct sockaddr_in6) : (int)sizeof(struct sockaddr_in);
    if (connect(*socket, address, size) == 0 || WSAGetLastError() == WSAEWOULDBLOCK) return 0;
    int error = socket_last_error();
    socket_close(*socket);
    return error;
}

bool socket_has_failed(uv_os_sock_t socket) {
    WSAPOLLFD watch = {socket, POLLRDNORM, 0};
    return WSAPoll(&watch, 1, 0) > 0 && (watch.revents & POLLERR);
}

int socket_unacknowledged(uv_os_sock_t socket) {
    (void)socket;
    return 0;
}

void socket_wait_for_any(const struct socket_watch *watches, size_t count, int timeout_ms) {
    WSAPOLLFD items[SOCKET_WATCH_LIMIT];
    for (size_t index = 0; index < count; index++) {
        const struct socket_watch *watch = &watches[index];
        int events = (watch->to_receive ? POLLRDNORM : 0) | (watch->to_send ? POLLWRNORM : 0);
        items[index] = (WSAPOLLFD){watch->socket, (SHORT)events, 0};
    }
    if (count)
        (void)WSAPoll(items, (ULONG)count, timeout_ms);
    else
        uv_sleep((unsigned)timeout_ms); /* WSAPoll refuses an empty list */
}
