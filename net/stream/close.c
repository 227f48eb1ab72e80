/* A stream's life: whose it is, and how it ends. A close only marks it and wakes its calls. The
 * last call to leave closes the transport, since until then the OS may hold their buffers. */
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/scope.h"
#include "net/stream/stream.h"

enum { END_FREE = 1, END_RESET = 2, END_WHILE_CANCELLED = 4 };

static rouse_stream *stream_of(rouse_resident *resident) {
    return ROUSE_CONTAINER(resident, rouse_stream, resident);
}

static void finish_closing(rouse_stream *stream) {
    if (stream->reader.busy || stream->writer.busy) return;
    if (!stream->transport_closed) {
        stream->transport_closed = true;
        stream->kind->close(stream, stream->resets);
    }
    if (!stream->abandoned || stream->holds) return;
    rouse_resident_destroy(&stream->resident);
    free(stream->lookahead);
    stream->kind->destroy(stream);
}

void rouse_stream_leave(rouse_stream *stream, rouse_stream_side *side) {
    side->busy = false;
    if (stream->closed) finish_closing(stream);
}

int rouse_stream_hold(rouse_stream *stream, const char *call) {
    int status = rouse_resident_claim(&stream->resident, call);
    if (!status) stream->holds++;
    return status;
}

void rouse_stream_let_go(rouse_stream *stream) {
    stream->holds--;
    if (stream->closed) finish_closing(stream);
}

static bool must_reset(const rouse_stream *stream, unsigned how) {
    if (how & END_RESET) return true;
    if (stream->shutdown == SHUTDOWN_DONE) return false;
    return stream->cut_off || stream->writer.busy || (how & END_WHILE_CANCELLED);
}

static void end(rouse_resident *resident, unsigned how) {
    rouse_stream *stream = stream_of(resident);
    if (how & END_FREE) stream->abandoned = true;
    if (!stream->closed) {
        stream->closed = true;
        stream->resets = must_reset(stream, how);
        if (stream->kind->interrupt) stream->kind->interrupt(stream);
        rouse_scope_cancel(stream->reader.scope);
        rouse_scope_cancel(stream->writer.scope);
    }
    finish_closing(stream);
}

static void move_out(rouse_resident *resident) {
    rouse_stream *stream = stream_of(resident);
    if (stream->transport_closed) return;
    if (stream->kind->move_out) stream->kind->move_out(stream);
    if (stream->transport) rouse_resident_release(&stream->transport->resident);
}

void rouse_stream_init(rouse_stream *stream, const rouse_stream_kind *kind) {
    static const rouse_resident_type resident_type = {move_out, end};
    stream->kind = kind;
    rouse_resident_init(&stream->resident, &resident_type);
}

static void give_up(rouse_stream *stream, unsigned how) {
    if (stream->forget_on_close) *stream->forget_on_close = NULL;
    rouse_resident_end(&stream->resident, END_FREE | how);
}

void rouse_stream_end(rouse_stream *stream, bool reset) {
    if (stream) give_up(stream, reset ? END_RESET : 0);
}

void rouse_abort(rouse_stream *stream) {
    if (stream) rouse_resident_end(&stream->resident, END_RESET);
}

void rouse_close(rouse_stream *stream) {
    if (!stream) return;
    rouse_task *task = rouse_current_task();
    if (task) rouse_scheduler_read_mail(task->scheduler);
    bool cancelled = task && task->scope->cause;
    give_up(stream, cancelled ? END_WHILE_CANCELLED : 0);
}

int rouse_stream_hand_over(rouse_stream *stream) {
    static const char call[] = "rouse_stream_hand_over";
    if (!stream) return rouse_fail_null(call, "stream");
    int status = rouse_resident_claim(&stream->resident, call);
    if (status) return status;
    rouse_scheduler_read_mail(rouse_here); /* an abort must not arrive after it has left */
    if (stream->reader.busy || stream->writer.busy || stream->holds)
        return rouse_fail(ROUSE_EBUSY, "%s: a call is in progress on the stream", call);
    rouse_resident_release(&stream->resident);
    return 0;
}
