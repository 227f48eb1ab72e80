/* A connected TCP socket as a stream. */
#include <stdlib.h>

#include "core/detail.h"
#include "net/address.h"
#include "net/tcp.h"

static rouse_tcp_stream *tcp_of(rouse_stream *stream) {
    return ROUSE_CONTAINER(stream, rouse_tcp_stream, stream);
}

static int fail(const rouse_tcp_stream *tcp, const char *call, int error) {
    if (error == ROUSE_ECANCELED || error == ROUSE_EAGAIN) return error;
    char address[ROUSE_ADDRESS_TEXT_SIZE];
    return rouse_fail_os(error, "%s: connection %s %s", call, tcp->accepted ? "accepted on" : "to",
                         rouse_address_format(&tcp->address, address));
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

static void tcp_interrupt(rouse_stream *stream) {
    rouse_endpoint_interrupt(&tcp_of(stream)->endpoint);
}

static void tcp_move_out(rouse_stream *stream) {
    rouse_endpoint_detach(&tcp_of(stream)->endpoint);
}

static void tcp_close(rouse_stream *stream, bool reset) {
    rouse_endpoint_close(&tcp_of(stream)->endpoint, reset);
}

static void tcp_destroy(rouse_stream *stream) {
    free(tcp_of(stream));
}

rouse_stream *rouse_tcp_stream_init(rouse_tcp_stream *tcp, const os_address *address,
                                    bool accepted) {
    static const rouse_stream_kind kind = {
        .read = tcp_read,
        .write_some = tcp_write_some,
        .write = tcp_write,
        .try_write = tcp_try_write,
        .shutdown = tcp_shutdown,
        .interrupt = tcp_interrupt,
        .move_out = tcp_move_out,
        .close = tcp_close,
        .destroy = tcp_destroy,
    };
    tcp->address = *address;
    tcp->accepted = accepted;
    rouse_stream_init(&tcp->stream, &kind);
    return &tcp->stream;
}
