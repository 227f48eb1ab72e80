/* What a kind of stream supplies, and what it gets for free. stream.c keeps the rules that hold for
 * every stream, so a kind sees valid arguments, an uncancelled scope at the start of a call, at
 * most one read and one write or shutdown at a time, and no call once it has been closed. */
#ifndef ROUSE_NET_STREAM_STREAM_H
#define ROUSE_NET_STREAM_STREAM_H

#include "core/threads/handle.h"
#include "net/stream/lookahead.h"
#include "platform/relay.h"
#include "rouse/stream.h"

typedef int (*rouse_stream_writer)(rouse_stream *stream, const void *data, size_t size,
                                   size_t *count);

/* Failures carry a detail. A count is at least 1 on success. */
typedef struct {
    int (*read)(rouse_stream *stream, void *buffer, size_t capacity, size_t *count);
    /* Optional: waits until a read would not, and takes nothing. Without it, rouse_wait_readable
       reads into the lookahead. */
    int (*await_input)(rouse_stream *stream);
    /* If it is interrupted, it wrote nothing. Without it, rouse_write_some is not supported. */
    rouse_stream_writer write_some;
    /* Optional, for rouse_write: as write_some, but an interruption may leave any amount written.
     */
    rouse_stream_writer write;
    /* Optional: as write_some, but ROUSE_EAGAIN in place of a wait. It may be outside a task. */
    rouse_stream_writer try_write;
    /* Optional, each: as `write`, for IO_SEND_PARTS and IO_SEND_FILE of platform/backend.h. */
    int (*write_parts)(rouse_stream *stream, const rouse_part *parts, size_t part_count,
                       size_t *count);
    int (*write_file)(rouse_stream *stream, const struct os_file_place *place, size_t size,
                      size_t *count);
    /* Optional, both or neither: as `read` and `write_some`, for a copy. ROUSE_EOF has no detail.
     */
    int (*relay_read)(rouse_stream *stream, os_relay *relay, void *buffer, size_t capacity,
                      size_t *count);
    int (*relay_write)(rouse_stream *stream, os_relay *relay, const void *data, size_t size,
                       size_t *count);
    /* Optional, and not for a wrapper: the handle that it reads or writes, or NULL. */
    const os_socket *(*native_handle)(rouse_stream *stream, bool writing);
    int (*shutdown)(rouse_stream *stream);
    bool shutdown_can_wait;
    /* Optional: the platform error that has ended the connection, or 0. It takes no data and never
       waits, and may be outside a task. */
    int (*find_loss)(rouse_stream *stream);
    /* Optional: how many written bytes it holds that a reset would keep from the peer, not counting
       those of its transport, or OS_COUNT_UNKNOWN. It never waits, and may be outside a task. */
    size_t (*undelivered)(rouse_stream *stream);

    /* Optional: makes the calls in progress return ROUSE_ECLOSED. Without it each call runs in a
       scope of its own, which a close cancels, so that it may wait on anything. */
    void (*interrupt)(rouse_stream *stream);
    /* Optional, and not for a wrapper: leaves the back end. The next call may be another thread's.
     */
    void (*detach)(rouse_stream *stream);
    /* Once, when no call is in progress. It must not wait, and may be outside a task. A wrapper's
       transport is closed straight after it. */
    void (*close)(rouse_stream *stream, bool reset);
    /* After close: frees the memory. */
    void (*destroy)(rouse_stream *stream);
} rouse_stream_kind;

/* One direction of a stream. */
typedef struct {
    bool busy;          /* a second call in this direction gets ROUSE_EBUSY */
    rouse_scope *scope; /* around the call, for a kind without `interrupt` */
} rouse_stream_side;

/* The first member of a kind's own struct. Its owner and its end are the handle's business. */
struct rouse_stream {
    const rouse_stream_kind *kind;
    rouse_stream_side reader, writer;
    rouse_lookahead *lookahead;

    /* The kind sets these. Without resets the directions are separate: a write that finds no reader
       says nothing about what there is to read, nor the reverse. */
    bool cannot_reset, cannot_half_close;

    int read_end;   /* what every further read gives, once it is known */
    bool was_reset; /* in either direction */
    bool finishing; /* rouse_finish is throwing the rest of the input away */
    bool cut_off;   /* the latest write is unfinished, so an orderly end would deceive the peer */
    bool broken;    /* nobody knows how much of a write has left, so no other may follow */
    enum { SHUTDOWN_NONE, SHUTDOWN_BEGUN, SHUTDOWN_DONE } shutdown;

    rouse_handle handle;
};

/* NULL gives NULL. */
static inline rouse_stream *rouse_stream_of(rouse_handle *handle) {
    return handle ? ROUSE_CONTAINER(handle, rouse_stream, handle) : NULL;
}

/* The stream that this one wraps, or NULL. */
static inline rouse_stream *rouse_stream_transport(const rouse_stream *stream) {
    return rouse_stream_of(stream->handle.inner);
}

/* The stream beneath all wrappers. */
static inline rouse_stream *rouse_stream_innermost(const rouse_stream *stream) {
    return ROUSE_CONTAINER(rouse_handle_innermost(&stream->handle), rouse_stream, handle);
}

/* Whether it has been aborted or closed. Only its owner may ask, as in any function of a kind. */
static inline bool rouse_stream_has_ended(const rouse_stream *stream) {
    return stream->handle.state != HANDLE_OPEN;
}

/* Both are for zeroed memory. Once a stream wraps another, a close of that one may reach its kind
   at any moment, so the kind's own fields must be ready first. A failed wrap changes nothing. */
void rouse_stream_init(rouse_stream *stream, const rouse_stream_kind *kind);
int rouse_stream_wrap(rouse_stream *stream, const rouse_stream_kind *kind, rouse_stream *transport,
                      const char *call);

/* Runs a new wrapper's `set_up`, such as a handshake, as a call in both directions of the stream.
   If anyone closes the transport meanwhile, that cancels it and this gives ROUSE_ECLOSED. */
int rouse_stream_set_up(rouse_stream *stream, const char *call, rouse_task_fn set_up, void *arg);

/* For a wrapper's transport: a write that never waits. It gives ROUSE_EAGAIN if there is no room,
   or if the transport has no such write. */
int rouse_stream_try_write(rouse_stream *stream, const void *data, size_t size, size_t *count);

/* rouse_close for a caller that has decided on the reset. `stream` may be NULL. */
void rouse_stream_end(rouse_stream *stream, bool reset);

/* The rest is for the files of this folder, not for kinds. */

/* Fails with the status's own words as the detail. */
int rouse_stream_refuse(const char *call, int status);

/* Begins a call, and on success makes it the stream's one reader until it leaves. */
int rouse_stream_enter_reader(rouse_stream *stream, const char *call);

/* Ends that call and gives `status`. It may free the stream. */
int rouse_stream_leave_reader(rouse_stream *stream, int status);

/* One read from the kind, past the lookahead, by the stream's reader. */
int rouse_stream_receive(rouse_stream *stream, const char *call, void *buffer, size_t capacity,
                         size_t *count);

/* rouse_read and rouse_write_some, with a relay for a kind that has a use for it. */
int rouse_stream_relay_read(rouse_stream *stream, os_relay *relay, void *buffer, size_t capacity,
                            size_t *count);
int rouse_stream_relay_write(rouse_stream *stream, os_relay *relay, const void *data, size_t size,
                             size_t *count);

/* Runs `send(arg)` as one whole write, under all the rules of rouse_write. */
int rouse_stream_write_by(rouse_stream *stream, const char *call, bool is_empty, rouse_task_fn send,
                          void *arg);

/* For such a function: writes all `size` bytes, of which there is at least one, to the kind. */
int rouse_stream_send(rouse_stream *stream, const char *call, const void *data, size_t size);

/* A fast peer can take or give a huge amount without one wait, so each part of a call counts as a
   call of its own: other tasks get their turn, and a cancel or a close is noticed. */
int rouse_stream_begin_next_part(rouse_stream *stream, const char *call);

#endif
