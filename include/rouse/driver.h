/** @file
 * Streams of your own kind: a filter over another stream, a tunnel, a fake for a test.
 *
 * The driver only moves bytes. The library checks arguments, admits one reader and one writer,
 * remembers the end and a reset, tracks whether the stream is cut off, and keeps the lookahead.
 *
 * The driver's functions run on the calling task and may wait in any call of rouse. rouse_close
 * and rouse_abort wake them by a cancel, so they need only pass ROUSE_ECANCELED on. A read may be
 * in progress beside one write or shutdown.
 */
#ifndef ROUSE_DRIVER_H
#define ROUSE_DRIVER_H

#include "stream.h"

ROUSE_BEGIN_DECLS

/** What a kind of stream does. Each function gets the `state` given to rouse_stream_create, and
 * any may be NULL. The struct grows only at its end. */
typedef struct {
    /** Gives from 1 to `capacity` bytes, or ROUSE_EOF, or a failure. If it gives ROUSE_ECANCELED
     * it must have lost nothing. Without it, reads give ROUSE_ENOTSUP. */
    int (*read)(void *state, void *buffer, size_t capacity, size_t *count);
    /** Writes all `size` bytes, of which there is at least one. If it is cancelled the stream is
     * broken. Without it, rouse_write repeats `write_some`. */
    int (*write)(void *state, const void *data, size_t size);
    /** Writes from 1 to `size` bytes. If it gives ROUSE_ECANCELED it must have written nothing.
     * Without it, rouse_write_some gives ROUSE_ENOTSUP. */
    int (*write_some)(void *state, const void *data, size_t size, size_t *count);
    /** Tells the peer that no more will come. Without it the transport, if there is one, is shut
     * down. */
    int (*shutdown)(void *state);
    /** Ends the connection and frees `state`, without waiting. With `reset` the peer must not see
     * an orderly end. It is called once, after rouse_abort or rouse_close of the stream or its
     * transport, as soon as no other function of the driver is in progress. It may be called
     * outside a task. If the connection cannot end whole, it may call rouse_abort on the transport.
     */
    void (*close)(void *state, bool reset);
} rouse_stream_driver;

/** rouse_stream_create for callers that cannot use an inline function. `driver_size` is their
 * `sizeof(rouse_stream_driver)`, by which a program keeps working as the struct grows. */
ROUSE_API ROUSE_MUST_USE int rouse_stream_create_sized(rouse_stream **stream,
                                                       const rouse_stream_driver *driver,
                                                       size_t driver_size, void *state,
                                                       rouse_stream *transport);

/** Makes a stream that `driver`, which is copied, works.
 *
 * `transport` is the stream that the driver reads and writes, or NULL. It is taken over: the new
 * stream has its addresses, changes thread with it, and after the driver's `close` closes or resets
 * it. A close or abort of `transport` ends the new stream too, which still needs its own close. A
 * stream can be the transport of only one other: a second gives ROUSE_EMISUSE.
 *
 * After a failure `transport` is closed, but none of the driver's functions has been called,
 * and `state` is still the caller's. */
ROUSE_MUST_USE static inline int rouse_stream_create(rouse_stream **stream,
                                                     const rouse_stream_driver *driver, void *state,
                                                     rouse_stream *transport) {
    return rouse_stream_create_sized(stream, driver, sizeof *driver, state, transport);
}

ROUSE_END_DECLS

#endif
