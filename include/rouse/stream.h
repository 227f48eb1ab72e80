/** @file
 * Byte streams: the same calls and rules for TCP, TLS and every other kind.
 *
 * One reader and one writer may wait on a stream together; a second of either gets ROUSE_EBUSY.
 *
 * The peer must never take a cut-off stream for a whole one, as far as rouse_stream_can_reset. A
 * stream is cut off while its latest write is in progress, has failed, or was refused by a cancel.
 * (Empty writes, and those refused as invalid, busy or after a shutdown, do not count.) Then
 * rouse_shutdown gives ROUSE_EBROKEN and rouse_close resets.
 *
 * A stream belongs to the thread that made it until rouse_stream_hand_over. On another thread its
 * calls give ROUSE_EMISUSE. But rouse_close and rouse_abort work from any thread, in a run or
 * outside one, and are passed to the stream's own.
 *
 * A stream that wraps another, as TLS does, has taken that transport over. The two change thread
 * together, and end together: a close or abort of either ends the wrapper first and then the
 * transport. Only the close of the outermost wrapper frees them, so that one is always needed, and
 * the transport may be named in a call until then.
 */
#ifndef ROUSE_STREAM_H
#define ROUSE_STREAM_H

#include "status.h"

ROUSE_BEGIN_DECLS

/** A connection that carries bytes both ways. */
typedef struct rouse_stream rouse_stream;

/** Waits for at least one byte and reads up to `capacity`, which must not be 0.
 *
 * An interrupted read either reports its bytes or had no effect, and the stream works as before.
 * ROUSE_EOF is only a real end of stream. It and ROUSE_ECONNRESET, whichever direction met the
 * reset, are remembered and repeat, and neither turns into the other. Linux delivers the bytes
 * that came before a reset; Windows discards them. */
ROUSE_API ROUSE_MUST_USE int rouse_read(rouse_stream *stream, void *buffer, size_t capacity,
                                        size_t *count);

/** Waits until a read would not: gives 0 when there is data, or the end or a reset to report.
 *
 * It buffers: on a socket it reads up to 8 KiB into the stream's lookahead, where the next read of
 * any kind finds them. So it cannot wait on behalf of a library that reads the socket itself; use
 * rouse_poll for that. While it waits it is the stream's one reader. Any other failure is that of
 * rouse_read. */
ROUSE_API ROUSE_MUST_USE int rouse_wait_readable(rouse_stream *stream);

/** Writes all `size` bytes. `data` is the caller's again on return, whatever the status.
 *
 * A write that is interrupted after it began breaks the stream, because Windows cannot say how
 * much of it left: later writes give ROUSE_EBROKEN, and reads may fail. One that a cancelled scope
 * refused at its start sent nothing, and later writes work. */
ROUSE_API ROUSE_MUST_USE int rouse_write(rouse_stream *stream, const void *data, size_t size);

/** Waits until at least one of `size` bytes can be written, and says how many were.
 *
 * If it is interrupted it wrote nothing, and the stream is not broken: write the rest later. Until
 * a later write succeeds, the stream counts as cut off. Any other failure wrote nothing too, or
 * else has broken the stream. */
ROUSE_API ROUSE_MUST_USE int rouse_write_some(rouse_stream *stream, const void *data, size_t size,
                                              size_t *count);

/** Half-closes: the peer sees the end of the stream, and reading goes on.
 *
 * On TCP it never waits, so it works in a cancelled scope. During a write it gives ROUSE_EBUSY. A
 * second shutdown gives 0, and a write after one ROUSE_ECLOSED. */
ROUSE_API ROUSE_MUST_USE int rouse_shutdown(rouse_stream *stream);

/** Ends the stream gracefully: shuts it down, reads and drops input until the peer has ended its
 * side too, and closes it. So no unread input makes the OS reset what was written.
 *
 * It frees the stream whatever the result, as rouse_close does, and gives the first failure on the
 * way. The peer decides how long it takes, so call it under a deadline. NULL gives 0. */
ROUSE_API ROUSE_MUST_USE int rouse_finish(rouse_stream *stream);

/** Resets the connection and wakes the calls parked on it. Until rouse_close, which is still
 * needed, calls give ROUSE_ECLOSED. Use it to stop a task that will call again. */
ROUSE_API void rouse_abort(rouse_stream *stream);

/** Closes and frees the stream. It never waits or switches tasks. No call may start after it.
 *
 * It resets the connection if the stream is cut off, or if the calling task's scope is cancelled
 * and no shutdown has succeeded. Otherwise it ends the stream in good order, though with unread
 * input the OS resets: to be sure of delivery, use rouse_finish.
 *
 * Parked calls wake with their result if they had won, else with ROUSE_ECLOSED. The socket is
 * closed by the time the last of them has returned; at once, if there is none. */
ROUSE_API void rouse_close(rouse_stream *stream);

/** Whether the peer can tell a cut-off stream from a whole one. It can on TCP, in memory and under
 * TLS. A pipe or a local socket has no reset, so there the peer may see an ordinary end. A stream
 * of your own driver answers as its transport does, and true if it has none. */
ROUSE_API bool rouse_stream_can_reset(const rouse_stream *stream);

/** Whether rouse_shutdown can end the output while the input goes on. On a Windows named pipe it
 * cannot, and gives ROUSE_ENOTSUP; rouse_finish then closes without waiting for the peer. */
ROUSE_API bool rouse_stream_can_half_close(const rouse_stream *stream);

/** Lets the stream go, so that it belongs to the thread whose task next uses it.
 *
 * It gives ROUSE_EBUSY while a call is in progress on the stream. Pass the stream on through
 * rouse_spawn_on or a channel. The end of rouse_run lets all its streams go in this way. */
ROUSE_API ROUSE_MUST_USE int rouse_stream_hand_over(rouse_stream *stream);

ROUSE_END_DECLS

#endif
