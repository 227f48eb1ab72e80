/* Each operation as one non-blocking system call. */
#include "platform/common/sockets.h"

static native_size chunk_size(const io_operation *operation) {
    return (native_size)(operation->size < SOCKET_CHUNK_SIZE ? operation->size : SOCKET_CHUNK_SIZE);
}

/* Linux reports a lost connection once, as whichever ICMP error it got last, and from then on a
   recv gives 0. So on a stream every failure is final, but for those known to pass. */
static int note_failure(os_socket *socket, int error) {
    if (error == NATIVE_WOULD_BLOCK || error == NATIVE_INTERRUPTED) return error;
    if (socket->kind != OS_STREAM || rouse_os_status(error) == ROUSE_ENOMEM) return error;
    if (!socket->lost) socket->lost = native_stream_error(error);
    return socket->lost;
}

static int moved(io_operation *operation, ptrdiff_t result) {
    if (result < 0) return note_failure(operation->socket, native_error());
    operation->transferred = (size_t)result;
    return 0;
}

static int receive(io_operation *operation) {
    os_socket *socket = operation->socket;
    native_socket handle = rouse_socket_handle(socket);
    if (operation->relay && operation->relay->pool) {
        int error = rouse_native_relay_receive(operation);
        if (error != ROUSE_ENOTSUP) return error ? note_failure(socket, error) : 0;
    }
    ptrdiff_t result = recv(handle, operation->into, chunk_size(operation), 0);
    if (result != 0) return moved(operation, result);
    if (!socket->lost) socket->lost = native_hidden_reset(handle);
    return socket->lost ? socket->lost : ROUSE_EOF;
}

static int send_some(io_operation *operation) {
    if (operation->socket->lost) return operation->socket->lost;
    const os_relay *relay = operation->relay;
    if (relay && relay->in_pipe) {
        int error = rouse_native_relay_send(operation);
        return error ? note_failure(operation->socket, error) : 0;
    }
    int flags = NATIVE_SEND_FLAGS | (relay && relay->shutdown_follows ? NATIVE_SEND_LATER : 0);
    return moved(operation, send(rouse_socket_handle(operation->socket), operation->from,
                                 chunk_size(operation), flags));
}

static int send_parts(io_operation *operation) {
    if (operation->socket->lost) return operation->socket->lost;
    return moved(operation, rouse_native_send_parts(operation));
}

static int send_file(io_operation *operation) {
    if (operation->socket->lost) return operation->socket->lost;
    return rouse_native_send_file(operation, (size_t)chunk_size(operation));
}

static int receive_from(io_operation *operation) {
    native_address sender = {0};
    int error = rouse_native_receive_from(rouse_socket_handle(operation->socket), operation->into,
                                          chunk_size(operation), &sender.any, sizeof sender,
                                          &operation->transferred);
    if ((!error || error == ROUSE_ETRUNCATED) && operation->address)
        rouse_address_from_native(&sender, operation->address);
    return error;
}

static int send_to(io_operation *operation) {
    if (operation->size > SOCKET_CHUNK_SIZE) return ROUSE_ETOOBIG;
    native_address peer;
    socklen_t size = operation->address ? rouse_address_to_native(operation->address, &peer) : 0;
    return moved(operation,
                 sendto(rouse_socket_handle(operation->socket), operation->from,
                        chunk_size(operation), NATIVE_SEND_FLAGS, size ? &peer.any : NULL, size));
}

static int accept_one(io_operation *operation) {
    native_socket handle;
    native_address peer = {0};
    int error;
    for (;;) {
        error = rouse_native_accept(rouse_socket_handle(operation->socket), &handle, &peer.any,
                                    sizeof peer);
        if (rouse_native_concerns_one_client(error)) continue;
        if (error || peer.any.sa_family != AF_UNSPEC) break;
        native_close(handle); /* macOS gives no address for a client that has already reset */
    }
    if (!error) rouse_address_from_native(&peer, operation->address);
    if (!error)
        rouse_socket_init(operation->accepted, handle, OS_STREAM, operation->socket->family);
    return error;
}

static int finish_connect(io_operation *operation) {
    native_socket handle = rouse_socket_handle(operation->socket);
    /* Readiness can be spurious, and a connect that is still under way has no error either. */
    if (!rouse_native_connect_has_ended(handle)) return NATIVE_WOULD_BLOCK;
    int error = 0;
    socklen_t size = sizeof error;
    if (getsockopt(handle, SOL_SOCKET, SO_ERROR, (char *)&error, &size)) return native_error();
    if (rouse_os_status(error) != ROUSE_ECONNRESET) return error;
    /* It did connect. How soon the reset followed must not decide which call reports it. */
    rouse_socket_note(operation->socket, error);
    return 0;
}

static int call(io_operation *operation) {
    if (!rouse_os_is_ip_socket(operation->socket)) return rouse_native_handle_attempt(operation);
    switch (operation->kind) {
    case IO_RECEIVE: return receive(operation);
    case IO_SEND:
    case IO_SEND_SOME: return send_some(operation);
    case IO_SEND_PARTS: return send_parts(operation);
    case IO_SEND_FILE: return send_file(operation);
    case IO_ACCEPT: return accept_one(operation);
    case IO_CONNECT: return finish_connect(operation);
    case IO_COLLECT: return operation->collect(operation);
    case IO_RECEIVE_FROM: return receive_from(operation);
    case IO_SEND_TO: return send_to(operation);
    case IO_AWAIT_INPUT: break;
    }
    return ROUSE_EINVAL;
}

bool rouse_socket_attempt(io_operation *operation) {
    int error;
    do
        error = call(operation);
    while (error == NATIVE_INTERRUPTED);
    if (error == NATIVE_WOULD_BLOCK) return false;
    operation->error = error;
    return true;
}

bool rouse_socket_start_connect(io_operation *operation) {
    native_address peer;
    socklen_t size = rouse_address_to_native(operation->address, &peer);
    int error = native_result(connect(rouse_socket_handle(operation->socket), &peer.any, size));
    if (error == NATIVE_CONNECTING || error == NATIVE_INTERRUPTED) return false;
    operation->error = error;
    return true;
}
