/* What the life of a handle means for a stream: how its calls are woken, and when its end resets.
 */
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/cancel.h"
#include "net/stream/stream.h"

static bool must_reset(const rouse_stream *stream, unsigned how) {
    if (how & END_RESET) return true;
    if (stream->shutdown == SHUTDOWN_DONE) return false;
    return stream->cut_off || stream->writer.busy || (how & END_WHILE_CANCELLED);
}

static void cancel_call(const rouse_stream_side *side) {
    if (side->scope) rouse_scope_cancel_here(side->scope, ROUSE_CAUSE_CANCEL);
}

static bool interrupt_stream(rouse_handle *handle, unsigned how) {
    rouse_stream *stream = ROUSE_CONTAINER(handle, rouse_stream, handle);
    if (stream->kind->interrupt) stream->kind->interrupt(stream);
    cancel_call(&stream->reader);
    cancel_call(&stream->writer);
    return must_reset(stream, how);
}

static void close_stream(rouse_handle *handle, bool reset) {
    rouse_stream *stream = ROUSE_CONTAINER(handle, rouse_stream, handle);
    stream->kind->close(stream, reset);
}

static void detach_stream(rouse_handle *handle) {
    rouse_stream *stream = ROUSE_CONTAINER(handle, rouse_stream, handle);
    if (stream->kind->detach) stream->kind->detach(stream);
}

static void destroy_stream(rouse_handle *handle) {
    rouse_stream *stream = ROUSE_CONTAINER(handle, rouse_stream, handle);
    free(stream->lookahead);
    stream->kind->destroy(stream);
}

static const rouse_handle_type stream_type = {interrupt_stream, close_stream, detach_stream,
                                              destroy_stream};

void rouse_stream_init(rouse_stream *stream, const rouse_stream_kind *kind) {
    stream->kind = kind;
    rouse_handle_init(&stream->handle, &stream_type);
}

int rouse_stream_wrap(rouse_stream *stream, const rouse_stream_kind *kind, rouse_stream *transport,
                      const char *call) {
    stream->kind = kind;
    return rouse_handle_wrap(&stream->handle, &stream_type, &transport->handle, call);
}

void rouse_stream_end(rouse_stream *stream, bool reset) {
    if (stream) rouse_handle_end(&stream->handle, reset ? END_CLOSE | END_RESET : END_CLOSE);
}

void rouse_abort(rouse_stream *stream) {
    if (stream) rouse_handle_end(&stream->handle, END_RESET);
}

void rouse_close(rouse_stream *stream) {
    if (!stream) return;
    rouse_task *task = rouse_current_task();
    if (task) rouse_scheduler_read_mail(task->scheduler);
    bool cancelled = task && task->scope->cause;
    rouse_handle_end(&stream->handle, cancelled ? END_CLOSE | END_WHILE_CANCELLED : END_CLOSE);
}

int rouse_stream_hand_over(rouse_stream *stream) {
    static const char call[] = "rouse_stream_hand_over";
    return stream ? rouse_handle_hand_over(&stream->handle, call) : rouse_fail_null(call, "stream");
}
