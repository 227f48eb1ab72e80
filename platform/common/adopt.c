/* Taking over a socket that someone else opened. */
#include "platform/common/sockets.h"

static int read_option(native_socket handle, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(handle, SOL_SOCKET, name, (char *)&value, &size) ? -1 : value;
}

/* Any other failure to give an address says something about the socket. */
static int shortage(int error) {
    return rouse_os_status(error) == ROUSE_ENOMEM ? error : 0;
}

/* macOS cannot be asked. There the first accept finds the mistake. */
static bool may_be_listening(native_socket handle) {
    return read_option(handle, SO_ACCEPTCONN) != 0;
}

static int check_state(os_socket *socket, const char **wrong) {
    native_socket handle = rouse_socket_handle(socket);
    native_address local = {0};
    socklen_t size = sizeof local;
    /* Windows has no name for a socket that is not bound, where others give port 0. */
    int error = native_result(getsockname(handle, &local.any, &size));
    if (shortage(error)) return error;
    socket->family = local.any.sa_family == AF_INET6 ? OS_IPV6 : OS_IPV4;
    os_address peer;
    if (!error && local.any.sa_family != AF_INET && local.any.sa_family != AF_INET6)
        *wrong = "is not an IPv4 or IPv6 socket";
    else if (socket->kind == OS_DATAGRAM && !local.ipv4.sin_port)
        *wrong = "is neither bound nor connected";
    else if (socket->kind == OS_LISTENER && !may_be_listening(handle))
        *wrong = "is not listening";
    else if (socket->kind == OS_STREAM && (error = rouse_os_socket_peer_address(socket, &peer)))
        *wrong = "is not connected";
    else if (!rouse_native_allows_waits(handle))
        *wrong = "does not allow overlapped I/O; make it with WSA_FLAG_OVERLAPPED";
    return shortage(error);
}

int rouse_os_socket_inspect(os_socket *socket, intptr_t handle, os_socket_kind kind,
                            const char **wrong) {
    native_socket native = (native_socket)handle;
    int type = (intptr_t)native == handle ? read_option(native, SO_TYPE) : -1;
    *socket = (os_socket){.handle = (uintptr_t)handle, .kind = kind};
    *wrong = NULL;
    if (type == (kind == OS_DATAGRAM ? SOCK_DGRAM : SOCK_STREAM)) return check_state(socket, wrong);
    *wrong = kind == OS_DATAGRAM ? "is not a UDP socket" : "is not a TCP socket";
    if (type < 0) *wrong = "is not a socket";
    return 0;
}

int rouse_os_socket_adopt(os_socket *socket) {
    native_socket handle = rouse_socket_handle(socket);
    int error = rouse_native_adopt(handle);
    if (error) return error;
    /* With it a close would block, or reset a whole stream. A listener would pass it on. */
    const struct linger off = {0};
    if (socket->kind != OS_DATAGRAM)
        setsockopt(handle, SOL_SOCKET, SO_LINGER, (const char *)&off, sizeof off);
    rouse_socket_init(socket, handle, socket->kind, socket->family);
    return 0;
}
