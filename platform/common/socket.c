/* Addresses, and the socket calls that never wait. */
#include <string.h>

#include "platform/common/sockets.h"
#include "platform/simulator.h"

static int native_family(os_family family) {
    return family == OS_IPV6 ? AF_INET6 : AF_INET;
}

socklen_t rouse_address_to_native(const os_address *address, native_address *native) {
    memset(native, 0, sizeof *native);
    if (address->family == OS_IPV4) {
        native->ipv4.sin_family = AF_INET;
        native->ipv4.sin_port = htons(address->port);
        memcpy(&native->ipv4.sin_addr, address->bytes, 4);
        return sizeof native->ipv4;
    }
    native->ipv6.sin6_family = AF_INET6;
    native->ipv6.sin6_port = htons(address->port);
    native->ipv6.sin6_scope_id = address->zone;
    memcpy(&native->ipv6.sin6_addr, address->bytes, 16);
    return sizeof native->ipv6;
}

void rouse_address_from_native(const native_address *native, os_address *address) {
    if (native->any.sa_family == AF_INET) {
        *address = (os_address){.family = OS_IPV4, .port = ntohs(native->ipv4.sin_port)};
        memcpy(address->bytes, &native->ipv4.sin_addr, 4);
        return;
    }
    *address = (os_address){.family = OS_IPV6,
                            .port = ntohs(native->ipv6.sin6_port),
                            .zone = (uint32_t)native->ipv6.sin6_scope_id};
    memcpy(address->bytes, &native->ipv6.sin6_addr, 16);
}

bool rouse_os_parse_host(const char *text, os_family family, os_address *address) {
    address->family = family;
    return inet_pton(native_family(family), text, address->bytes) == 1;
}

void rouse_os_format_host(const os_address *address, char text[OS_HOST_TEXT_SIZE]) {
    inet_ntop(native_family(address->family), address->bytes, text, OS_HOST_TEXT_SIZE);
}

int rouse_socket_set_option(const os_socket *socket, int level, int name, int value) {
    return native_result(
        setsockopt(rouse_socket_handle(socket), level, name, (const char *)&value, sizeof value));
}

void rouse_socket_init(os_socket *socket, native_socket handle, os_socket_kind kind,
                       os_family family) {
    *socket = (os_socket){.handle = (uintptr_t)handle, .kind = kind, .family = family};
    /* This fails only on a connection that is already lost, which its first read will say. */
    if (kind == OS_STREAM) rouse_socket_set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    if (kind == OS_DATAGRAM) rouse_native_ignore_icmp(handle);
}

int rouse_os_socket_open(os_socket *socket, os_socket_kind kind, os_family family) {
    native_socket handle;
    int type = kind == OS_DATAGRAM ? SOCK_DGRAM : SOCK_STREAM;
    int error = rouse_native_open(native_family(family), type, &handle);
    if (!error) rouse_socket_init(socket, handle, kind, family);
    return error;
}

int rouse_os_socket_bind(os_socket *socket, const os_address *address) {
    if (socket->simulated) return rouse_simnet_bind(socket->simulated, address);
    int error = 0;
    if (socket->kind == OS_LISTENER && NATIVE_REBIND_NEEDS_REUSEADDR)
        error = rouse_socket_set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    /* The default differs between systems. Off, "[::]" takes IPv4 clients too, everywhere. */
    if (!error && socket->family == OS_IPV6)
        error = rouse_socket_set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (error) return error;
    native_address native;
    socklen_t size = rouse_address_to_native(address, &native);
    return native_result(bind(rouse_socket_handle(socket), &native.any, size));
}

int rouse_os_socket_listen(os_socket *socket, int backlog) {
    if (socket->simulated) return rouse_simnet_listen(socket->simulated, backlog);
    return native_result(listen(rouse_socket_handle(socket), native_backlog(backlog)));
}

int rouse_os_socket_local_address(const os_socket *socket, os_address *address) {
    if (socket->simulated) return rouse_simnet_address(socket->simulated, false, address);
    native_address native = {0};
    socklen_t size = sizeof native;
    int error = native_result(getsockname(rouse_socket_handle(socket), &native.any, &size));
    if (!error) rouse_address_from_native(&native, address);
    return error;
}

int rouse_os_socket_peer_address(const os_socket *socket, os_address *address) {
    if (socket->simulated) return rouse_simnet_address(socket->simulated, true, address);
    native_address native = {0};
    socklen_t size = sizeof native;
    int error = native_result(getpeername(rouse_socket_handle(socket), &native.any, &size));
    if (!error) rouse_address_from_native(&native, address);
    return error;
}

int rouse_os_socket_set_peer(os_socket *socket, const os_address *address) {
    if (socket->simulated) return rouse_simnet_set_peer(socket->simulated, address);
    native_address native;
    socklen_t size = rouse_address_to_native(address, &native);
    return native_result(connect(rouse_socket_handle(socket), &native.any, size));
}

int rouse_os_socket_keep_alive(os_socket *socket, const os_keep_alive *keep_alive) {
    if (socket->simulated) return rouse_simnet_keep_alive(socket->simulated, keep_alive);
    int seconds = keep_alive->acknowledge_seconds;
    int error = seconds ? rouse_native_time_acknowledgements(socket, seconds) : 0;
    if (error || !keep_alive->idle_seconds) return error;
    error = rouse_socket_set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    return error ? error : rouse_native_time_keep_alive(socket, keep_alive);
}

int rouse_socket_note(os_socket *socket, int error) {
    int status = rouse_os_status(error);
    bool fatal =
        status == ROUSE_ECONNRESET || status == ROUSE_ETIMEDOUT || status == ROUSE_EUNREACHABLE;
    if (!fatal || socket->kind != OS_STREAM) return error;
    if (!socket->lost) socket->lost = error;
    return socket->lost;
}

int rouse_os_socket_shutdown(os_socket *socket) {
    if (socket->simulated) return rouse_simnet_shutdown(socket->simulated);
    if (socket->lost) return socket->lost;
    int error = native_result(shutdown(rouse_socket_handle(socket), NATIVE_SHUT_WRITE));
    return rouse_socket_note(socket, error);
}

int rouse_os_socket_find_loss(os_socket *socket) {
    if (socket->simulated) return rouse_simnet_find_loss(socket->simulated);
    if (!socket->lost) socket->lost = native_pending_error(rouse_socket_handle(socket));
    return socket->lost;
}

void rouse_os_socket_close(os_socket *socket, bool reset) {
    if (!rouse_os_is_ip_socket(socket)) {
        rouse_native_handle_close(socket, reset);
        return;
    }
    if (socket->simulated) {
        rouse_simnet_close(socket->simulated, reset);
        return;
    }
    native_socket handle = rouse_socket_handle(socket);
    if (reset) {
        struct linger abortive = {.l_onoff = 1, .l_linger = 0};
        setsockopt(handle, SOL_SOCKET, SO_LINGER, (const char *)&abortive, sizeof abortive);
    }
    native_close(handle);
}
