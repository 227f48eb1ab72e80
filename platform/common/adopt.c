/* Taking over a socket that someone else opened. */
#include "platform/common/sockets.h"

static int read_option(native_socket handle, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(handle, SOL_SOCKET, name, (char *)&value, &size) ? -1 : value;
}

static const char *check_state(native_socket handle, os_socket_kind kind, native_address *local) {
    socklen_t size = sizeof *local;
    /* Windows has no name for a socket that is not bound, where others give port 0. */
    bool named = !getsockname(handle, &local->any, &size);
    if (named && local->any.sa_family != AF_INET && local->any.sa_family != AF_INET6)
        return "is not an IPv4 or IPv6 socket";
    if (kind == OS_DATAGRAM) return local->ipv4.sin_port ? NULL : "is neither bound nor connected";
    if (kind == OS_LISTENER)
        return read_option(handle, SO_ACCEPTCONN) > 0 ? NULL : "is not listening";
    native_address peer;
    size = sizeof peer;
    return getpeername(handle, &peer.any, &size) ? "is not connected" : NULL;
}

const char *rouse_os_socket_inspect(os_socket *socket, intptr_t handle, os_socket_kind kind) {
    native_socket native = (native_socket)handle;
    int type = (intptr_t)native == handle ? read_option(native, SO_TYPE) : -1;
    if (type < 0) return "is not a socket";
    if (kind == OS_DATAGRAM && type != SOCK_DGRAM) return "is not a UDP socket";
    if (kind != OS_DATAGRAM && type != SOCK_STREAM) return "is not a TCP socket";
    native_address local = {0};
    const char *wrong = check_state(native, kind, &local);
    *socket = (os_socket){.handle = (uintptr_t)handle,
                          .kind = kind,
                          .family = local.any.sa_family == AF_INET6 ? OS_IPV6 : OS_IPV4};
    return wrong;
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
