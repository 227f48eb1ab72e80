/* Reads that fill the lookahead until it holds what they want, and only then take from it. */
#include "core/base/detail.h"
#include "core/scope/wait.h"
#include "net/stream/stream.h"

typedef struct {
    const char *name;
    void *buffer;
    size_t capacity;
    const void *delimiter; /* NULL if it is `capacity` bytes that are wanted */
    size_t delimiter_size;
} message_request;

static int receive_more(rouse_stream *stream, const char *call, size_t goal) {
    size_t room, count;
    if (stream->read_end) return rouse_stream_refuse(call, stream->read_end);
    char *end = rouse_lookahead_make_room(&stream->lookahead, goal, &room);
    if (!end) return rouse_fail(ROUSE_ENOMEM, "%s: no memory for the lookahead", call);
    int status = rouse_stream_receive(stream, call, end, room, &count);
    stream->lookahead->size += count;
    return status;
}

static size_t whole_message_size(rouse_stream *stream, const message_request *request) {
    if (request->delimiter)
        return rouse_lookahead_find(stream->lookahead, request->delimiter, request->delimiter_size,
                                    request->capacity);
    return rouse_lookahead_size(stream->lookahead) >= request->capacity ? request->capacity : 0;
}

static int await_message(rouse_stream *stream, const message_request *request, size_t *size) {
    for (bool first = true; !(*size = whole_message_size(stream, request)); first = false) {
        size_t held = rouse_lookahead_size(stream->lookahead);
        if (held >= request->capacity)
            return rouse_fail(ROUSE_ETOOBIG, "%s: no delimiter within the limit of %zu bytes",
                              request->name, request->capacity);
        int status = first ? 0 : rouse_stream_begin_next_part(stream, request->name);
        if (!status)
            status =
                receive_more(stream, request->name, request->delimiter ? 0 : request->capacity);
        if (status == ROUSE_EOF && held)
            return rouse_fail(ROUSE_ETRUNCATED, "%s: the stream ended after %zu bytes of a message",
                              request->name, held);
        if (status) return status;
    }
    return 0;
}

static int read_message(rouse_stream *stream, const message_request *request, size_t *count) {
    int status = rouse_stream_enter_reader(stream, request->name);
    if (status) return rouse_call_end(status);
    if (request->capacity) status = await_message(stream, request, count);
    if (*count) rouse_lookahead_take(&stream->lookahead, request->buffer, *count);
    return rouse_stream_leave_reader(stream, status);
}

int rouse_read_exactly(rouse_stream *stream, void *buffer, size_t size) {
    const message_request request = {"rouse_read_exactly", buffer, .capacity = size};
    if (!stream) return rouse_fail_null(request.name, "stream");
    if (!buffer && size) return rouse_fail_null(request.name, "buffer");
    size_t count = 0;
    return read_message(stream, &request, &count);
}

int rouse_read_until(rouse_stream *stream, const void *delimiter, size_t delimiter_size,
                     void *buffer, size_t capacity, size_t *count) {
    const message_request request = {"rouse_read_until", buffer, capacity, delimiter,
                                     delimiter_size};
    if (!count) return rouse_fail_null(request.name, "count");
    *count = 0;
    if (!stream || !buffer) return rouse_fail_null(request.name, stream ? "buffer" : "stream");
    if (!delimiter) return rouse_fail_null(request.name, "delimiter");
    size_t longest = capacity < ROUSE_DELIMITER_LIMIT ? capacity : ROUSE_DELIMITER_LIMIT;
    if (!delimiter_size || delimiter_size > longest)
        return rouse_fail(ROUSE_EINVAL, "%s: the delimiter has %zu bytes, not from 1 to %zu",
                          request.name, delimiter_size, longest);
    return read_message(stream, &request, count);
}

int rouse_wait_readable(rouse_stream *stream) {
    static const char call[] = "rouse_wait_readable";
    if (!stream) return rouse_fail_null(call, "stream");
    int status = rouse_stream_enter_reader(stream, call);
    if (status) return rouse_call_end(status);
    if (!rouse_lookahead_size(stream->lookahead) && !stream->read_end)
        status = stream->kind->await_input ? stream->kind->await_input(stream)
                                           : receive_more(stream, call, 0);
    if (stream->read_end) status = 0; /* the next read reports it */
    return rouse_stream_leave_reader(stream, status);
}
