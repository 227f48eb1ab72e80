#include "net/pipe/pipe_stream.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/sched/scheduler.h"

static rouse_pipe_stream *pipe_of(rouse_stream *stream) {
    return ROUSE_CONTAINER(stream, rouse_pipe_stream, stream);
}

static int fail(const rouse_pipe_stream *pipe, const char *call, int error) {
    if (error == ROUSE_ECANCELED || error == ROUSE_EAGAIN) return error;
    return rouse_fail_os(error, "%s: %s", call, pipe->name);
}

/* The two ends of a pipe share one lock, which is held while bytes are copied. A task that moved
   one large piece after another would keep meeting its peer there, while the opposite direction
   stood. */
static size_t note_moved(size_t count) {
    enum { LARGE_PIECE = 64 * 1024 };
    if (count >= LARGE_PIECE) rouse_pace_use_up_slice(rouse_here);
    return count;
}

static int pipe_read(rouse_stream *stream, void *buffer, size_t capacity, size_t *count) {
    rouse_pipe_stream *pipe = pipe_of(stream);
    io_operation receive = {.kind = IO_RECEIVE, .into = buffer, .size = capacity};
    int error = rouse_endpoint_perform(pipe->input, &receive, "rouse_read");
    /* A standard stream may be a TCP socket. If a write was told of its reset, a read is not. */
    if (error == ROUSE_EOF && pipe->output && pipe->output->socket.lost)
        error = pipe->output->socket.lost;
    *count = note_moved(receive.transferred);
    return fail(pipe, "rouse_read", error);
}

static int pipe_await_input(rouse_stream *stream) {
    static const char call[] = "rouse_wait_readable";
    io_operation await = {.kind = IO_AWAIT_INPUT};
    return fail(pipe_of(stream), call,
                rouse_endpoint_perform(pipe_of(stream)->input, &await, call));
}

static int send_by(rouse_pipe_stream *pipe, io_operation *send, const char *call, size_t *count) {
    int status = fail(pipe, call, rouse_endpoint_perform(pipe->output, send, call));
    *count = note_moved(send->transferred);
    /* The system has one error for a full disk and for full tables of its own. */
    if (status == ROUSE_ENOMEM && pipe->output->socket.kind == OS_FILE) return ROUSE_EIO;
    return status;
}

static int pipe_write(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    io_operation send = {.kind = IO_SEND, .from = data, .size = size};
    return send_by(pipe_of(stream), &send, "rouse_write", count);
}

static int pipe_write_some(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    static const char call[] = "rouse_write_some";
    io_operation send = {.kind = IO_SEND_SOME, .from = data, .size = size};
    int status = send_by(pipe_of(stream), &send, call, count);
    /* On Windows an interrupted one succeeds, since its bytes go on leaving. A close stops them. */
    if (!status && rouse_stream_has_ended(stream))
        return fail(pipe_of(stream), call, ROUSE_ECLOSED);
    return status;
}

static int pipe_try_write(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    io_operation send = {.kind = IO_SEND_SOME, .from = data, .size = size};
    int error = rouse_endpoint_try(pipe_of(stream)->output, &send);
    *count = send.transferred;
    return fail(pipe_of(stream), "rouse_write", error);
}

static const os_socket *pipe_native_handle(rouse_stream *stream, bool writing) {
    const rouse_endpoint *end = writing ? pipe_of(stream)->output : pipe_of(stream)->input;
    return end ? &end->socket : NULL;
}

static int pipe_shutdown(rouse_stream *stream) {
    rouse_pipe_stream *pipe = pipe_of(stream);
    if (!pipe->output) return 0;
    os_socket *handle = &pipe->output->socket;
    int error = pipe->ends_standard ? rouse_os_standard_end(pipe->ends_standard) : 0;
    if (!error && handle->kind == OS_LOCAL_STREAM) error = rouse_os_socket_shutdown(handle);
    if (error || pipe->output == pipe->input) return fail(pipe, "rouse_shutdown", error);
    rouse_endpoint_close(pipe->output, false);
    pipe->output = NULL;
    return 0;
}

static void on_each_end(rouse_pipe_stream *pipe, void (*action)(rouse_endpoint *end)) {
    if (pipe->input) action(pipe->input);
    if (pipe->output && pipe->output != pipe->input) action(pipe->output);
}

static void pipe_interrupt(rouse_stream *stream) {
    on_each_end(pipe_of(stream), rouse_endpoint_interrupt);
}

static void pipe_detach(rouse_stream *stream) {
    on_each_end(pipe_of(stream), rouse_endpoint_detach);
}

bool rouse_pipe_stream_give_away(rouse_endpoint **direction, os_socket *handle) {
    if (!*direction) return false;
    rouse_endpoint_detach(*direction);
    *handle = (*direction)->socket;
    *direction = NULL;
    return true;
}

void rouse_pipe_stream_close(rouse_pipe_stream *pipe, bool reset) {
    if (pipe->input) rouse_endpoint_close(pipe->input, reset);
    if (pipe->output && pipe->output != pipe->input) rouse_endpoint_close(pipe->output, reset);
    pipe->input = pipe->output = NULL;
}

static void pipe_close(rouse_stream *stream, bool reset) {
    rouse_pipe_stream *pipe = pipe_of(stream);
    (pipe->on_close ? pipe->on_close : rouse_pipe_stream_close)(pipe, reset);
}

static void pipe_destroy(rouse_stream *stream) {
    free(pipe_of(stream));
}

#define READING .read = pipe_read, .await_input = pipe_await_input
#define WRITING .write = pipe_write, .write_some = pipe_write_some, .try_write = pipe_try_write
#define ENDING                                                                                     \
    .native_handle = pipe_native_handle, .shutdown = pipe_shutdown, .interrupt = pipe_interrupt,   \
    .detach = pipe_detach, .close = pipe_close, .destroy = pipe_destroy

static const rouse_stream_kind *kind_for(bool reads, bool writes) {
    static const rouse_stream_kind both_ways = {READING, WRITING, ENDING};
    static const rouse_stream_kind input_only = {READING, ENDING};
    static const rouse_stream_kind output_only = {WRITING, ENDING};
    if (!reads) return &output_only;
    return writes ? &both_ways : &input_only;
}

static rouse_endpoint *take(rouse_endpoint *end, const os_socket *handle) {
    if (!handle) return NULL;
    rouse_endpoint_init(end, handle);
    return end;
}

rouse_stream *rouse_pipe_stream_init(rouse_pipe_stream *pipe, const os_socket *input,
                                     const os_socket *output) {
    assert(input || output);
    pipe->input = take(&pipe->ends[0], input);
    pipe->output = output == input ? pipe->input : take(&pipe->ends[1], output);
    pipe->stream.cannot_reset = true;
    pipe->stream.cannot_half_close = input && output == input && input->kind != OS_LOCAL_STREAM;
    rouse_stream_init(&pipe->stream, kind_for(input != NULL, output != NULL));
    return &pipe->stream;
}
