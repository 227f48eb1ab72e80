/* What a kind of stream supplies, and what it gets for free. stream.c keeps the rules that hold for
 * every stream, so a kind sees valid arguments, an uncancelled scope at the start of a call, at
 * most one read and one write or shutdown at a time, and no call once it has been closed. */
#ifndef ROUSE_NET_STREAM_STREAM_H
#define ROUSE_NET_STREAM_STREAM_H

#include "core/threads/handle.h"
#include "net/stream/lookahead.h"
#include "rouse/stream.h"

typedef int (*rouse_stream_writer)(rouse_stream *stream, const void *data, size_t size,
                                   size_t *count);

/* Failures carry a detail. A count is at least 1 on success. */
typedef struct {
    int (*read)(rouse_stream *stream, void *buffer, size_t capacity, size_t *count);
    /* If it is interrupted, it wrote nothing. Without it, rouse_write_some is not supported. */
    rouse_stream_writer write_some;
    /* Optional, for rouse_write: as write_some, but an interruption may leave any amount written.
     */
    rouse_stream_writer write;
    /* Optional: as write_some, but ROUSE_EAGAIN in place of a wait. It may be outside a task. */
    rouse_stream_writer try_write;
    int (*shutdown)(rouse_stream *stream);
    bool shutdown_can_wait;
    /* Optional: the platform error that has ended the connection, or 0. It takes no data and never
       waits, and may be outside a task. */
    int (*find_loss)(rouse_stream *stream);

    /* Optional: makes the calls in progress return ROUSE_ECLOSED. Without it each call runs in a
       scope of its own, which a close cancels, so that it may wait on anything. */
    void (*interrupt)(rouse_stream *stream);
    /* Optional: lets go of the scheduler. The next call may come from another thread. */
    void (*move_out)(rouse_stream *stream);
    /* Once, when no call is in progress. It must not wait, and may be outside a task. */
    void (*close)(rouse_stream *stream, bool reset);
    /* After close: frees the memory. */
    void (*destroy)(rouse_stream *stream);
} rouse_stream_kind;

typedef struct {
    bool busy;
    rouse_scope *scope; /* around the call, for a kind without `interrupt` */
} rouse_stream_side;

/* The first member of a kind's own struct. */
struct rouse_stream {
    const rouse_stream_kind *kind;
    rouse_resident resident;
    rouse_stream *transport; /* the stream that this one wraps, or NULL; the kind sets it */
    rouse_stream_side reader, writer;
    rouse_lookahead *lookahead;
    rouse_stream **forget_on_close; /* if not NULL, a close sets this pointer to NULL */

    int read_end;   /* what every further read gives, once it is known */
    bool was_reset; /* in either direction */
    bool finishing; /* rouse_finish is throwing the rest of the input away */
    bool cut_off, broken;
    enum { SHUTDOWN_NONE, SHUTDOWN_BEGUN, SHUTDOWN_DONE } shutdown;

    bool closed; /* by an abort or a close */
    bool resets, transport_closed, abandoned;
    unsigned holds;
};

/* For zeroed memory. */
void rouse_stream_init(rouse_stream *stream, const rouse_stream_kind *kind);

/* For a kind's close, on its transport: a write that never waits (ROUSE_EAGAIN if there is no room
   or the transport cannot), and a close whose caller has decided on the reset. */
int rouse_stream_try_write(rouse_stream *stream, const void *data, size_t size, size_t *count);
void rouse_stream_end(rouse_stream *stream, bool reset);

/* For a call that is made of other calls: until it lets go, a close leaves the memory, so that the
   next of those gives ROUSE_ECLOSED. The hold fails on another thread than the stream's. */
int rouse_stream_hold(rouse_stream *stream, const char *call);
void rouse_stream_let_go(rouse_stream *stream);

/* The stream beneath all wrappers, or the first on the way there that is closed. */
static inline rouse_stream *rouse_stream_innermost(rouse_stream *stream) {
    while (!stream->closed && stream->transport)
        stream = stream->transport;
    return stream;
}

/* The rest is for the stream*.c files, not for kinds. */

/* Fails with the status's own words as the detail. */
int rouse_stream_refuse(const char *call, int status);

/* Begins a call, and on success makes it the stream's one reader until rouse_stream_leave. */
int rouse_stream_enter_reader(rouse_stream *stream, const char *call);

/* One read from the kind, past the lookahead, by the stream's reader. */
int rouse_stream_receive(rouse_stream *stream, const char *call, void *buffer, size_t capacity,
                         size_t *count);

/* A fast peer can take or give a huge amount without one wait, so each part of a call counts as a
   call of its own: other tasks get their turn, and a cancel or a close is noticed. */
int rouse_stream_begin_next_part(rouse_stream *stream, const char *call);

/* A call has left `side`. It may free the stream. */
void rouse_stream_leave(rouse_stream *stream, rouse_stream_side *side);

#endif
