/** @file
 * Copying between streams of any kinds. Each direction holds at most 64 KiB, so a slow reader
 * slows the sender down and costs no memory.
 *
 * On Linux a heavy flow from one TCP socket to another stays in the kernel, and passes through a
 * pipe of 256 KiB. The copies of one thread share at most 16 such pipes, which take two descriptors
 * each, and do without them when descriptors are short.
 *
 * A copy is a call in progress on both streams. Another task may close either, and the copy then
 * gives ROUSE_ECLOSED when it next uses that one.
 *
 * A copy makes progress when it reads or writes a byte, and when the send queue of a socket that it
 * has written to shrinks. Windows does not show that queue, so there only reads and writes count.
 * A copy whose thread was busy past its idle limit gets up to a second to find what came meanwhile.
 *
 * A reset throws away what a socket has not sent yet. So when the peer that a copy reads from is
 * lost, the copy first delivers that peer's last words, and only then fails: see
 * rouse_copy_options.delivery_timeout. A cancel, a close and an abort end it without that wait.
 *
 * Unlike other results, the counts are kept after a failure. They are the bytes that the target
 * stream took, which its peer may not all have received.
 */
#ifndef ROUSE_COPY_H
#define ROUSE_COPY_H

#include "clock.h"
#include "stream.h"

ROUSE_BEGIN_DECLS

/** When a copy gives up. Zero means the default, and a negative time is ROUSE_EINVAL. The struct
 * grows only at its end. */
typedef struct {
    /** A copy that makes no progress for this long gives ROUSE_EDEADLINE. By default there is no
     * limit. */
    rouse_duration idle_timeout;
    /** The same, but only once a scope around the copy has been asked to stop (see stop.h), so
     * that an idle connection does not hold a server's drain. The time before the request counts
     * too. By default a stop request changes nothing. */
    rouse_duration stopping_idle_timeout;
    /** How long the delivery of a lost peer's last words may take. By default it is 30 s, and ends
     * sooner if the receiver takes nothing for 2 s, or for 250 ms if no socket holds bytes for it.
     * On Windows the copy cannot tell when they have arrived, and allows 1 s after its last write.
     * The idle timeouts apply meanwhile. */
    rouse_duration delivery_timeout;
} rouse_copy_options;

/** Writes all that `from` gives to `to`, which may be the same stream, and gives 0 at its end.
 *
 * It neither shuts down nor closes a stream. A copy that fails cannot be resumed, since it may
 * have read more than it wrote: abort `to`. `count`, which may be NULL, is the bytes copied. */
ROUSE_API ROUSE_MUST_USE int rouse_copy(rouse_stream *from, rouse_stream *to, uint64_t *count);

/** Joins two streams as a proxy does, and gives 0 when both directions have ended in good order.
 *
 * The end of one stream becomes a shutdown of the other, and the opposite direction goes on. A
 * reset, any other failure and a cancel abort both streams, so that neither peer takes a part for
 * the whole. A peer that refuses a write and hangs up has its last words read and passed on first.
 * The caller closes both streams in every case.
 *
 * If neither direction makes progress for `idle_timeout`, the result is ROUSE_EDEADLINE; INT64_MAX
 * is no limit.
 *
 * A stream is not being read once it has ended, nor while the other takes no more. If there is a
 * socket beneath it, its reset, abort or close then shows about two seconds after the last progress
 * at the latest.
 *
 * `from_left` and `from_right`, which may be NULL, are the bytes copied from each stream. */
ROUSE_API ROUSE_MUST_USE int rouse_copy_both_ways(rouse_stream *left, rouse_stream *right,
                                                  rouse_duration idle_timeout, uint64_t *from_left,
                                                  uint64_t *from_right);

/** rouse_copy_with for callers that cannot use an inline function. `options_size` is their
 * `sizeof(rouse_copy_options)`. */
ROUSE_API ROUSE_MUST_USE int rouse_copy_sized(rouse_stream *from, rouse_stream *to,
                                              const rouse_copy_options *options,
                                              size_t options_size, uint64_t *count);

/** The same for rouse_copy_both_ways_with. */
ROUSE_API ROUSE_MUST_USE int rouse_copy_both_ways_sized(rouse_stream *left, rouse_stream *right,
                                                        const rouse_copy_options *options,
                                                        size_t options_size, uint64_t *from_left,
                                                        uint64_t *from_right);

/** rouse_copy with `options`, which may be NULL. */
ROUSE_MUST_USE static inline int rouse_copy_with(rouse_stream *from, rouse_stream *to,
                                                 const rouse_copy_options *options,
                                                 uint64_t *count) {
    return rouse_copy_sized(from, to, options, sizeof *options, count);
}

/** rouse_copy_both_ways with `options`, which may be NULL. */
ROUSE_MUST_USE static inline int rouse_copy_both_ways_with(rouse_stream *left, rouse_stream *right,
                                                           const rouse_copy_options *options,
                                                           uint64_t *from_left,
                                                           uint64_t *from_right) {
    return rouse_copy_both_ways_sized(left, right, options, sizeof *options, from_left, from_right);
}

ROUSE_END_DECLS

#endif
