#include "peer/wire.h"

#include "system/sockets.h"

static enum wire_status to_status(int result, size_t *count) {
    *count = result > 0 ? (size_t)result : 0;
    if (result >= 0) return result ? WIRE_OK : WIRE_EOF;
    return result == UV_EAGAIN ? WIRE_AGAIN : WIRE_RESET;
}

static enum wire_status plain_send(struct wire *wire, const char *data, size_t size, bool last,
                                   size_t *count) {
    return to_status(socket_send(wire->socket, data, size, last), count);
}

static enum wire_status plain_receive(struct wire *wire, char *buffer, size_t capacity,
                                      size_t *count) {
    return to_status(socket_receive(wire->socket, buffer, capacity), count);
}

static void plain_wait(struct wire *wire, bool to_receive, bool to_send, int timeout_ms) {
    (void)socket_wait(wire->socket, to_receive, to_send, timeout_ms);
}

static void plain_half_close(struct wire *wire) {
    socket_half_close(wire->socket);
}

static void plain_close(struct wire *wire) {
    if (wire->is_open) socket_close(wire->socket);
    wire->is_open = false;
}

static void plain_reset(struct wire *wire) {
    struct linger at_once = {.l_onoff = 1, .l_linger = 0};
    (void)setsockopt(wire->socket, SOL_SOCKET, SO_LINGER, (const char *)&at_once, sizeof at_once);
    plain_close(wire);
}

const struct wire_operations plain_wire_operations = {
    plain_send, plain_receive, plain_wait, plain_half_close, plain_close, plain_reset, plain_close};

static bool adopt(struct wire *wire, uv_os_sock_t socket) {
    *wire = (struct wire){
        .operations = plain_wire_operations, .socket = socket, .is_open = socket != NO_SOCKET};
    return wire->is_open;
}

static void prepare(struct wire *wire, int remote_port) {
    struct sockaddr_in local = {0};
    socklen_t size = sizeof local;
    int on = 1;
    (void)getsockname(wire->socket, (struct sockaddr *)&local, &size);
    (void)setsockopt(wire->socket, IPPROTO_TCP, TCP_NODELAY, (const char *)&on, sizeof on);
    socket_set_blocking(wire->socket, false); /* a thread blocked in `wait` can be told to stop */
    wire->local_port = ntohs(local.sin_port);
    wire->remote_port = remote_port;
}

static int listen_with_queue(struct wire *listener, int port, int queue_size, bool rebinds) {
    struct sockaddr_in address;
    (void)uv_ip4_addr(WIRE_HOST, port, &address);
    if (!adopt(listener, socket_open())) return socket_last_error();
    if (rebinds) socket_allow_rebinding(listener->socket);
    if (!queue_size) socket_withhold_answers(listener->socket);
    if (bind(listener->socket, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener->socket, queue_size) != 0) {
        int error = socket_last_error();
        plain_close(listener);
        return error;
    }
    prepare(listener, 0);
    return 0;
}

int wire_listen(struct wire *listener, int port) {
    return listen_with_queue(listener, port, SOMAXCONN, port != 0);
}

bool wire_port_is_free(int port) {
    struct wire listener;
    if (listen_with_queue(&listener, port, 1, false)) return false;
    plain_close(&listener);
    return true;
}

int wire_listen_without_room(struct wire *listener) {
    return listen_with_queue(listener, 0, 0, false);
}

bool wire_begin_connect(struct wire *wire, int port) {
    struct sockaddr_in address;
    (void)uv_ip4_addr(WIRE_HOST, port, &address);
    if (!adopt(wire, socket_open())) return false;
    socket_set_blocking(wire->socket, false);
    (void)connect(wire->socket, (struct sockaddr *)&address, sizeof address);
    return true;
}

bool wire_accept(struct wire *listener, struct wire *wire) {
    struct sockaddr_in remote = {0};
    if (!adopt(wire, socket_accept(listener->socket, &remote))) return false;
    prepare(wire, ntohs(remote.sin_port));
    return true;
}

bool wire_connect(struct wire *wire, int port) {
    struct sockaddr_in address;
    (void)uv_ip4_addr(WIRE_HOST, port, &address);
    if (!adopt(wire, socket_open())) return false;
    if (connect(wire->socket, (struct sockaddr *)&address, sizeof address) == 0) {
        prepare(wire, port);
        if (wire->local_port != port) return true; /* TCP lets a socket connect to itself */
    }
    plain_reset(wire);
    return false;
}
