/* A connected TCP socket as a stream. */
#include <stdlib.h>

#include "core/base/detail.h"
#include "net/socket/bound.h"
#include "net/socket/tcp.h"

static rouse_tcp_stream *tcp_of(rouse_stream *stream) {
    return ROUSE_CONTAINER(stream, rouse_tcp_stream, stream);
}

static int fail(const rouse_tcp_stream *tcp, const char *call, int error) {
    if (error == ROUSE_ECANCELED || error == ROUSE_EAGAIN || error == ROUSE_ENOTSUP) return error;
    char address[ROUSE_ADDRESS_TEXT_SIZE];
    return rouse_fail_os(error, "%s: connection %s %s", call, tcp->accepted ? "from" : "to",
                         rouse_address_describe(&tcp->peer, address));
}

static int transfer(rouse_stream *stream, io_operation *operation, const char *call,
                    size_t *count) {
    int error = rouse_endpoint_perform(&tcp_of(stream)->endpoint, operation, call);
    if (error) return fail(tcp_of(stream), call, error);
    *count = operation->transferred;
    return 0;
}

static int tcp_read(rouse_stream *stream, void *buffer, size_t capacity, size_t *count) {
    io_operation receive = {.kind = IO_RECEIVE, .into = buffer, .size = capacity};
    return transfer(stream, &receive, "rouse_read", count);
}

static int tcp_write(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    io_operation send = {.kind = IO_SEND, .from = data, .size = size};
    return transfer(stream, &send, "rouse_write", count);
}

static int tcp_write_some(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    io_operation send = {.kind = IO_SEND_SOME, .from = data, .size = size};
    return transfer(stream, &send, "rouse_write_some", count);
}

static int tcp_relay_read(rouse_stream *stream, os_relay *relay, void *buffer, size_t capacity,
                          size_t *count) {
    static const char call[] = "rouse_read";
    io_operation receive = {.kind = IO_RECEIVE, .into = buffer, .size = capacity, .relay = relay};
    int error = rouse_endpoint_perform(&tcp_of(stream)->endpoint, &receive, call);
    *count = receive.transferred;
    return error && error != ROUSE_EOF ? fail(tcp_of(stream), call, error) : error;
}

static int tcp_relay_write(rouse_stream *stream, os_relay *relay, const void *data, size_t size,
                           size_t *count) {
    io_operation send = {.kind = IO_SEND_SOME, .from = data, .size = size, .relay = relay};
    return transfer(stream, &send, "rouse_write_some", count);
}

static int tcp_write_parts(rouse_stream *stream, const rouse_part *parts, size_t part_count,
                           size_t *count) {
    io_operation send = {.kind = IO_SEND_PARTS, .parts = parts, .size = part_count};
    return transfer(stream, &send, "rouse_write_parts", count);
}

static int tcp_write_file(rouse_stream *stream, const struct os_file_place *place, size_t size,
                          size_t *count) {
    io_operation send = {.kind = IO_SEND_FILE, .place = place, .size = size};
    return transfer(stream, &send, "rouse_write_file", count);
}

static const os_socket *tcp_native_handle(rouse_stream *stream, bool writing) {
    (void)writing;
    return &tcp_of(stream)->endpoint.socket;
}

static int tcp_try_write(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    io_operation send = {.kind = IO_SEND_SOME, .from = data, .size = size};
    int error = rouse_endpoint_try(&tcp_of(stream)->endpoint, &send);
    *count = send.transferred;
    return error ? fail(tcp_of(stream), "rouse_write", error) : 0;
}

static int tcp_shutdown(rouse_stream *stream) {
    int error = rouse_os_socket_shutdown(&tcp_of(stream)->endpoint.socket);
    return error ? fail(tcp_of(stream), "rouse_shutdown", error) : 0;
}

static int tcp_find_loss(rouse_stream *stream) {
    return rouse_os_socket_find_loss(&tcp_of(stream)->endpoint.socket);
}

static size_t tcp_undelivered(rouse_stream *stream) {
    return rouse_os_socket_unacknowledged(&tcp_of(stream)->endpoint.socket);
}

static void tcp_interrupt(rouse_stream *stream) {
    rouse_endpoint_interrupt(&tcp_of(stream)->endpoint);
}

static void tcp_detach(rouse_stream *stream) {
    rouse_endpoint_detach(&tcp_of(stream)->endpoint);
}

static void tcp_close(rouse_stream *stream, bool reset) {
    rouse_endpoint_close(&tcp_of(stream)->endpoint, reset);
}

static void tcp_destroy(rouse_stream *stream) {
    free(tcp_of(stream));
}

rouse_stream *rouse_tcp_stream_init(rouse_tcp_stream *tcp, const os_address *peer, bool accepted) {
    static const rouse_stream_kind kind = {
        .read = tcp_read,
        .write_some = tcp_write_some,
        .write = tcp_write,
        .try_write = tcp_try_write,
        .write_parts = tcp_write_parts,
        .write_file = tcp_write_file,
        .relay_read = tcp_relay_read,
        .relay_write = tcp_relay_write,
        .native_handle = tcp_native_handle,
        .shutdown = tcp_shutdown,
        .find_loss = tcp_find_loss,
        .undelivered = tcp_undelivered,
        .interrupt = tcp_interrupt,
        .detach = tcp_detach,
        .close = tcp_close,
        .destroy = tcp_destroy,
    };
    tcp->peer = *peer;
    tcp->accepted = accepted;
    rouse_stream_init(&tcp->stream, &kind);
    return &tcp->stream;
}

int rouse_tcp_adopt(rouse_stream **stream, intptr_t socket) {
    static const char call[] = "rouse_tcp_adopt";
    if (!stream) return rouse_fail_null(call, "stream");
    *stream = NULL;
    if (!rouse_current_task()) return rouse_fail_outside(call);
    rouse_tcp_stream *tcp = calloc(1, sizeof *tcp);
    if (!tcp) return rouse_fail_os(ROUSE_ENOMEM, "%s", call);
    os_socket adopted;
    int status = rouse_adopt_socket(&adopted, socket, OS_STREAM, call);
    os_address peer;
    if (!status) status = rouse_fail_os(rouse_os_socket_peer_address(&adopted, &peer), "%s", call);
    if (status) {
        free(tcp);
        return status;
    }
    rouse_endpoint_init(&tcp->endpoint, &adopted);
    *stream = rouse_tcp_stream_init(tcp, &peer, false);
    return 0;
}

static int find_address(rouse_stream *stream, rouse_address *address, const char *call,
                        bool local) {
    if (!address) return rouse_fail_null(call, "address");
    *address = (rouse_address){0};
    if (!stream) return rouse_fail_null(call, "stream");
    int status = rouse_handle_claim(&stream->handle, call);
    if (status) return status;
    if (rouse_stream_has_ended(stream)) return rouse_fail_os(ROUSE_ECLOSED, "%s", call);
    stream = rouse_stream_innermost(stream);
    if (stream->kind->read != tcp_read)
        return rouse_fail(ROUSE_ENOTSUP,
                          "%s: there is no socket with an IP address beneath this stream", call);
    os_address found = tcp_of(stream)->peer;
    int error = local ? rouse_os_socket_local_address(&tcp_of(stream)->endpoint.socket, &found) : 0;
    if (error) return fail(tcp_of(stream), call, error);
    *address = rouse_address_export(&found);
    return 0;
}

int rouse_stream_local_address(rouse_stream *stream, rouse_address *address) {
    return find_address(stream, address, "rouse_stream_local_address", true);
}

int rouse_stream_peer_address(rouse_stream *stream, rouse_address *address) {
    return find_address(stream, address, "rouse_stream_peer_address", false);
}
