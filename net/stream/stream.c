/* Reading, writing and half-closing: the rules that hold for every kind of stream. */
#include "net/stream/stream.h"

#include "core/base/detail.h"
#include "core/scope/scope.h"
#include "core/scope/wait.h"
#include "rouse/race.h"

typedef struct {
    enum { READ, WRITE, WRITE_SOME, SHUTDOWN, RUN } action;
    const char *name;
    void *into;
    const void *from;
    size_t size;
    size_t *count;
    rouse_task_fn run; /* it gets `into` */
    os_relay *relay;   /* or NULL */
} stream_call;

int rouse_stream_refuse(const char *call, int status) {
    return rouse_fail(status, "%s: %s", call, rouse_strerror(status));
}

static inline int call_kind(rouse_stream *stream, const stream_call *call) {
    const rouse_stream_kind *kind = stream->kind;
    if (call->relay && kind->relay_read)
        return call->action == READ
                   ? kind->relay_read(stream, call->relay, call->into, call->size, call->count)
                   : kind->relay_write(stream, call->relay, call->from, call->size, call->count);
    if (call->action == READ) return kind->read(stream, call->into, call->size, call->count);
    if (call->action == SHUTDOWN) return kind->shutdown(stream);
    if (call->action == RUN) return call->run(call->into);
    rouse_stream_writer write =
        call->action == WRITE && kind->write ? kind->write : kind->write_some;
    return write(stream, call->from, call->size, call->count);
}

/* A kind with no `interrupt` may wait on anything, so its calls run in a scope that the end of the
   stream cancels. */
static int call_kind_in_scope(rouse_stream *stream, rouse_stream_side *side,
                              const stream_call *call) {
    rouse_scope *scope;
    int status = rouse_race_open(&scope, rouse_never());
    if (status) return status;
    side->scope = scope;
    /* The open has read the mail, which may have brought the end before there was this scope. */
    status = rouse_stream_has_ended(stream) ? ROUSE_ECANCELED : call_kind(stream, call);
    side->scope = NULL;
    bool cancelled_outside = rouse_race_close(scope, status) == ROUSE_ECANCELED;
    if (status != ROUSE_ECANCELED || cancelled_outside || !rouse_stream_has_ended(stream))
        return status;
    return rouse_stream_refuse(call->name, ROUSE_ECLOSED);
}

static inline int perform(rouse_stream *stream, rouse_stream_side *side, const stream_call *call) {
    int status =
        stream->kind->interrupt ? call_kind(stream, call) : call_kind_in_scope(stream, side, call);
    if (status == ROUSE_ECONNRESET && (side == &stream->writer || !stream->cannot_reset))
        stream->was_reset = true;
    return status;
}

/* For a call that has entered the handle: 0 if neither its scope nor the stream has ended. */
static inline int check(rouse_stream *stream, const char *call) {
    int status = rouse_call_begin(call);
    if (status || !rouse_stream_has_ended(stream)) return status;
    return rouse_stream_refuse(call, ROUSE_ECLOSED);
}

static inline int leave(rouse_stream *stream, int status) {
    rouse_handle_leave(&stream->handle);
    return rouse_call_end(status);
}

static bool ends_reading(int status) {
    return status == ROUSE_EOF || status == ROUSE_ECONNRESET || status == ROUSE_ETRUNCATED;
}

int rouse_stream_begin_next_part(rouse_stream *stream, const char *call) {
    rouse_call_end(0);
    return check(stream, call);
}

int rouse_stream_enter_reader(rouse_stream *stream, const char *call) {
    int status = rouse_handle_enter(&stream->handle, call);
    if (status) return status;
    status = check(stream, call);
    if (!status && stream->reader.busy) status = rouse_stream_refuse(call, ROUSE_EBUSY);
    if (status)
        rouse_handle_leave(&stream->handle);
    else
        stream->reader.busy = true;
    return status;
}

int rouse_stream_leave_reader(rouse_stream *stream, int status) {
    stream->reader.busy = false;
    return leave(stream, status);
}

int rouse_stream_set_up(rouse_stream *stream, const char *call, rouse_task_fn set_up, void *arg) {
    int status = rouse_stream_enter_reader(stream, call);
    if (status) return status;
    stream->writer.busy = true;
    status = perform(stream, &stream->reader, &(stream_call){RUN, call, arg, .run = set_up});
    stream->writer.busy = stream->reader.busy = false;
    rouse_handle_leave(&stream->handle);
    return status;
}

static inline int receive(rouse_stream *stream, const stream_call *read) {
    const char *call = read->name;
    if (!stream->kind->read) return rouse_fail(ROUSE_ENOTSUP, "%s: the stream has no input", call);
    /* Each connection that is served ends here, and nobody would read the detail. */
    if (stream->finishing && stream->read_end == ROUSE_EOF) return ROUSE_EOF;
    int status = stream->read_end ? rouse_stream_refuse(call, stream->read_end)
                                  : perform(stream, &stream->reader, read);
    if (!status) return 0;
    *read->count = 0;
    if (stream->read_end) return status;
    if (status == ROUSE_EOF && stream->was_reset && !stream->cannot_reset)
        status = rouse_stream_refuse(call, ROUSE_ECONNRESET);
    if (ends_reading(status)) stream->read_end = status;
    return status;
}

int rouse_stream_receive(rouse_stream *stream, const char *call, void *buffer, size_t capacity,
                         size_t *count) {
    return receive(stream, &(stream_call){READ, call, buffer, .size = capacity, .count = count});
}

static inline int read_once(rouse_stream *stream, const stream_call *read) {
    *read->count = 0;
    int status = rouse_stream_enter_reader(stream, read->name);
    if (status) return rouse_call_end(status);
    if (rouse_lookahead_size(stream->lookahead))
        *read->count = rouse_lookahead_take(&stream->lookahead, read->into, read->size);
    else
        status = receive(stream, read);
    return rouse_stream_leave_reader(stream, status);
}

int rouse_read(rouse_stream *stream, void *buffer, size_t capacity, size_t *count) {
    static const char call[] = "rouse_read";
    if (!count) return rouse_fail_null(call, "count");
    *count = 0;
    if (!stream || !buffer) return rouse_fail_null(call, stream ? "buffer" : "stream");
    if (!capacity) return rouse_fail(ROUSE_EINVAL, "rouse_read: the capacity is 0");
    return read_once(stream, &(stream_call){READ, call, buffer, .size = capacity, .count = count});
}

int rouse_stream_relay_read(rouse_stream *stream, os_relay *relay, void *buffer, size_t capacity,
                            size_t *count) {
    return read_once(stream, &(stream_call){READ, "rouse_read", buffer, .size = capacity,
                                            .count = count, .relay = relay});
}

/* 0 if the write may start. A refusal that counts as the latest write cuts the stream off. */
static inline int begin_write(rouse_stream *stream, const stream_call *call) {
    int status = check(stream, call->name);
    if (status && status != ROUSE_ECANCELED) return status;
    if (!status && stream->shutdown)
        return rouse_fail(ROUSE_ECLOSED, "%s: the stream was shut down", call->name);
    if (!status && stream->writer.busy) return rouse_stream_refuse(call->name, ROUSE_EBUSY);
    if (!status && stream->broken) status = rouse_stream_refuse(call->name, ROUSE_EBROKEN);
    if (!status && stream->was_reset) status = rouse_stream_refuse(call->name, ROUSE_ECONNRESET);
    if (call->size && !stream->shutdown) stream->cut_off = status != 0;
    return status;
}

static inline int write_all(rouse_stream *stream, stream_call *call) {
    for (;;) {
        int status = perform(stream, &stream->writer, call);
        if (status || *call->count >= call->size) return status;
        call->from = (const char *)call->from + *call->count;
        call->size -= *call->count;
        status = rouse_stream_begin_next_part(stream, call->name);
        if (status) return status;
    }
}

static inline int write_checked(rouse_stream *stream, stream_call *call) {
    if (!stream) return rouse_fail_null(call->name, "stream");
    if (!call->from && call->size) return rouse_fail_null(call->name, "data");
    bool whole = call->action != WRITE_SOME;
    if (!stream->kind->write_some && !(whole && stream->kind->write))
        return rouse_fail(ROUSE_ENOTSUP, "%s: not on this kind of stream", call->name);
    int status = rouse_handle_enter(&stream->handle, call->name);
    if (status) return rouse_call_end(status);
    status = begin_write(stream, call);
    if (status || !call->size) return leave(stream, status);
    stream->writer.busy = true;
    status = whole ? write_all(stream, call) : perform(stream, &stream->writer, call);
    if (status) {
        *call->count = 0;
        stream->cut_off = true;
        if (whole && status != ROUSE_ECONNRESET) stream->broken = true;
    }
    stream->writer.busy = false;
    return leave(stream, status);
}

int rouse_write(rouse_stream *stream, const void *data, size_t size) {
    size_t count = 0;
    stream_call call = {WRITE, "rouse_write", .from = data, .size = size, .count = &count};
    return write_checked(stream, &call);
}

int rouse_write_some(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    stream_call call = {WRITE_SOME, "rouse_write_some", .from = data, .size = size, .count = count};
    if (!count) return rouse_fail_null(call.name, "count");
    *count = 0;
    return write_checked(stream, &call);
}

int rouse_stream_relay_write(rouse_stream *stream, os_relay *relay, const void *data, size_t size,
                             size_t *count) {
    *count = 0;
    return write_checked(stream, &(stream_call){WRITE_SOME, "rouse_write_some", .from = data,
                                                .size = size, .count = count, .relay = relay});
}

int rouse_stream_write_by(rouse_stream *stream, const char *call, bool is_empty, rouse_task_fn send,
                          void *arg) {
    /* The rules ask of a size only whether it is 0, and `send` has written all when it returns. */
    size_t size = is_empty ? 0 : 1;
    return write_checked(stream, &(stream_call){RUN, call, arg, arg, size, &size, send, NULL});
}

int rouse_stream_send(rouse_stream *stream, const char *call, const void *data, size_t size) {
    size_t count = 0;
    return write_all(stream,
                     &(stream_call){WRITE, call, .from = data, .size = size, .count = &count});
}

int rouse_stream_try_write(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    *count = 0;
    if (rouse_stream_has_ended(stream) || stream->shutdown) return ROUSE_ECLOSED;
    if (stream->broken) return ROUSE_EBROKEN;
    if (stream->writer.busy || !stream->kind->try_write) return ROUSE_EAGAIN;
    int status = stream->kind->try_write(stream, data, size, count);
    if (!status) stream->cut_off = false;
    return status;
}

static int shut_down(rouse_stream *stream, const stream_call *call) {
    if (rouse_stream_has_ended(stream)) return rouse_stream_refuse(call->name, ROUSE_ECLOSED);
    if (stream->shutdown == SHUTDOWN_DONE) return 0;
    if (stream->writer.busy) return rouse_stream_refuse(call->name, ROUSE_EBUSY);
    if (stream->cut_off) return rouse_stream_refuse(call->name, ROUSE_EBROKEN);
    if (stream->was_reset) return rouse_stream_refuse(call->name, ROUSE_ECONNRESET);
    if (stream->cannot_half_close)
        return rouse_fail(ROUSE_ENOTSUP, "%s: this stream cannot end one direction alone",
                          call->name);
    stream->writer.busy = true;
    stream->shutdown = SHUTDOWN_BEGUN;
    int status = stream->kind->shutdown_can_wait ? perform(stream, &stream->writer, call)
                                                 : call_kind(stream, call);
    if (!status) stream->shutdown = SHUTDOWN_DONE;
    if (status == ROUSE_ECONNRESET) {
        stream->was_reset = true;
        stream->shutdown = SHUTDOWN_NONE;
    }
    stream->writer.busy = false;
    return status;
}

int rouse_shutdown(rouse_stream *stream) {
    const stream_call call = {SHUTDOWN, .name = "rouse_shutdown"};
    if (!stream) return rouse_fail_null(call.name, "stream");
    bool can_wait = stream->kind->shutdown_can_wait;
    /* One that cannot wait works in a cancelled scope, so only the claim may refuse it. */
    int status = can_wait ? 0 : rouse_handle_claim(&stream->handle, call.name);
    if (!status) status = rouse_handle_enter(&stream->handle, call.name);
    if (!status) {
        if (can_wait) status = check(stream, call.name);
        if (!status) status = shut_down(stream, &call);
        rouse_handle_leave(&stream->handle);
    }
    return can_wait ? rouse_call_end(status) : status;
}

bool rouse_stream_can_reset(const rouse_stream *stream) {
    return stream && !stream->cannot_reset;
}

bool rouse_stream_can_half_close(const rouse_stream *stream) {
    return stream && !stream->cannot_half_close;
}

static int begin_finishing(rouse_stream *stream) {
    static const char call[] = "rouse_finish";
    int status = rouse_handle_enter(&stream->handle, call);
    if (status) return status;
    status = check(stream, call);
    for (rouse_stream *layer = stream; layer && !status; layer = rouse_stream_transport(layer))
        layer->finishing = true;
    rouse_handle_leave(&stream->handle);
    return status;
}

int rouse_finish(rouse_stream *stream) {
    if (!stream) return 0;
    int status = begin_finishing(stream);
    if (!status) status = rouse_shutdown(stream);
    if (status == ROUSE_ENOTSUP && stream->cannot_half_close) {
        /* Only the close tells the peer of the end, so waiting for the peer's would never end. */
        status = 0;
    } else if (!status && stream->kind->read) {
        char unwanted[4096];
        size_t count;
        do
            status = rouse_read(stream, unwanted, sizeof unwanted, &count);
        while (!status);
        if (status == ROUSE_EOF) status = 0;
    }
    rouse_close(stream);
    return status;
}
