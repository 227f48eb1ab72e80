/* Reading, writing and half-closing: the rules that hold for every kind of stream. */
#include "net/stream/stream.h"

#include "core/base/detail.h"
#include "core/scope/scope.h"
#include "core/scope/wait.h"
#include "rouse/race.h"

typedef struct {
    enum { READ, WRITE, WRITE_SOME, SHUTDOWN } action;
    const char *name;
    void *into;
    const void *from;
    size_t size;
    size_t *count;
} stream_call;

int rouse_stream_refuse(const char *call, int status) {
    return rouse_fail(status, "%s: %s", call, rouse_strerror(status));
}

static inline int call_kind(rouse_stream *stream, const stream_call *call) {
    const rouse_stream_kind *kind = stream->kind;
    if (call->action == READ) return kind->read(stream, call->into, call->size, call->count);
    if (call->action == SHUTDOWN) return kind->shutdown(stream);
    rouse_stream_writer write =
        call->action == WRITE && kind->write ? kind->write : kind->write_some;
    return write(stream, call->from, call->size, call->count);
}

static int call_kind_in_scope(rouse_stream *stream, rouse_stream_side *side,
                              const stream_call *call) {
    rouse_scope *scope;
    int status = rouse_race_open(&scope, rouse_never());
    if (status) return status;
    side->scope = scope;
    status = call_kind(stream, call);
    side->scope = NULL;
    bool cancelled_outside = rouse_race_close(scope, status) == ROUSE_ECANCELED;
    if (status != ROUSE_ECANCELED || cancelled_outside || !stream->closed) return status;
    return rouse_stream_refuse(call->name, ROUSE_ECLOSED);
}

static inline int perform(rouse_stream *stream, rouse_stream_side *side, const stream_call *call) {
    int status =
        stream->kind->interrupt ? call_kind(stream, call) : call_kind_in_scope(stream, side, call);
    if (status == ROUSE_ECONNRESET) stream->was_reset = true;
    return status;
}

static inline int begin(rouse_stream *stream, const char *call) {
    int status = rouse_resident_claim(&stream->resident, call);
    if (!status) status = rouse_call_begin(call);
    return !status && stream->closed ? rouse_stream_refuse(call, ROUSE_ECLOSED) : status;
}

static bool ends_reading(int status) {
    return status == ROUSE_EOF || status == ROUSE_ECONNRESET || status == ROUSE_ETRUNCATED;
}

int rouse_stream_begin_next_part(rouse_stream *stream, const char *call) {
    rouse_call_end(0);
    return begin(stream, call);
}

int rouse_stream_enter_reader(rouse_stream *stream, const char *call) {
    int status = begin(stream, call);
    if (status) return status;
    if (stream->reader.busy) return rouse_stream_refuse(call, ROUSE_EBUSY);
    stream->reader.busy = true;
    return 0;
}

int rouse_stream_receive(rouse_stream *stream, const char *call, void *buffer, size_t capacity,
                         size_t *count) {
    const stream_call read = {READ, call, .into = buffer, .size = capacity, .count = count};
    int status = stream->read_end ? rouse_stream_refuse(call, stream->read_end)
                                  : perform(stream, &stream->reader, &read);
    if (!status) return 0;
    *count = 0;
    if (stream->read_end) return status;
    if (status == ROUSE_EOF && stream->was_reset)
        status = rouse_stream_refuse(call, ROUSE_ECONNRESET);
    if (ends_reading(status)) stream->read_end = status;
    return status;
}

int rouse_read(rouse_stream *stream, void *buffer, size_t capacity, size_t *count) {
    static const char call[] = "rouse_read";
    if (!count) return rouse_fail_null(call, "count");
    *count = 0;
    if (!stream || !buffer) return rouse_fail_null(call, stream ? "buffer" : "stream");
    if (!capacity) return rouse_fail(ROUSE_EINVAL, "rouse_read: the capacity is 0");
    int status = rouse_stream_enter_reader(stream, call);
    if (status) return rouse_call_end(status);
    if (rouse_lookahead_size(stream->lookahead))
        *count = rouse_lookahead_take(&stream->lookahead, buffer, capacity);
    else
        status = rouse_stream_receive(stream, call, buffer, capacity, count);
    rouse_stream_leave(stream, &stream->reader);
    return rouse_call_end(status);
}

/* 0 if the write may start. A refusal that counts as the latest write cuts the stream off. */
static inline int begin_write(rouse_stream *stream, const stream_call *call) {
    int status = begin(stream, call->name);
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
    bool whole = call->action == WRITE;
    if (!stream->kind->write_some && !(whole && stream->kind->write))
        return rouse_fail(ROUSE_ENOTSUP, "%s: not on this kind of stream", call->name);
    int status = begin_write(stream, call);
    if (status || !call->size) return rouse_call_end(status);
    stream->writer.busy = true;
    status = whole ? write_all(stream, call) : perform(stream, &stream->writer, call);
    if (status) {
        *call->count = 0;
        stream->cut_off = true;
        if (whole && status != ROUSE_ECONNRESET) stream->broken = true;
    }
    rouse_stream_leave(stream, &stream->writer);
    return rouse_call_end(status);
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

int rouse_stream_try_write(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    *count = 0;
    if (stream->closed || stream->shutdown) return ROUSE_ECLOSED;
    if (stream->broken) return ROUSE_EBROKEN;
    if (stream->writer.busy || !stream->kind->try_write) return ROUSE_EAGAIN;
    int status = stream->kind->try_write(stream, data, size, count);
    if (!status) stream->cut_off = false;
    return status;
}

static int shut_down(rouse_stream *stream, const stream_call *call) {
    if (stream->closed) return rouse_stream_refuse(call->name, ROUSE_ECLOSED);
    if (stream->shutdown == SHUTDOWN_DONE) return 0;
    if (stream->writer.busy) return rouse_stream_refuse(call->name, ROUSE_EBUSY);
    if (stream->cut_off) return rouse_stream_refuse(call->name, ROUSE_EBROKEN);
    if (stream->was_reset) return rouse_stream_refuse(call->name, ROUSE_ECONNRESET);
    stream->writer.busy = true;
    stream->shutdown = SHUTDOWN_BEGUN;
    int status = stream->kind->shutdown_can_wait ? perform(stream, &stream->writer, call)
                                                 : call_kind(stream, call);
    if (!status) stream->shutdown = SHUTDOWN_DONE;
    if (status == ROUSE_ECONNRESET) {
        stream->was_reset = true;
        stream->shutdown = SHUTDOWN_NONE;
    }
    rouse_stream_leave(stream, &stream->writer);
    return status;
}

int rouse_shutdown(rouse_stream *stream) {
    const stream_call call = {SHUTDOWN, .name = "rouse_shutdown"};
    if (!stream) return rouse_fail_null(call.name, "stream");
    bool can_wait = stream->kind->shutdown_can_wait;
    int status =
        can_wait ? begin(stream, call.name) : rouse_resident_claim(&stream->resident, call.name);
    if (!status) status = shut_down(stream, &call);
    return can_wait ? rouse_call_end(status) : status;
}

int rouse_finish(rouse_stream *stream) {
    if (!stream) return 0;
    int status = begin(stream, "rouse_finish");
    if (!status) {
        for (rouse_stream *layer = stream; layer; layer = layer->transport)
            layer->finishing = true;
        status = rouse_shutdown(stream);
    }
    if (!status) {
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
