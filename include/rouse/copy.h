/** @file
 * Copying between streams of any kinds. Each direction holds at most 64 KiB, so a slow reader
 * slows the sender down and costs no memory.
 *
 * A copy is a call in progress on both streams. Another task may close either, and the copy then
 * gives ROUSE_ECLOSED when it next uses that one.
 */
#ifndef ROUSE_COPY_H
#define ROUSE_COPY_H

#include "clock.h"
#include "stream.h"

ROUSE_BEGIN_DECLS

/** Writes all that `from` gives to `to`, which may be the same stream, and gives 0 at its end.
 *
 * It neither shuts down nor closes a stream. A copy that fails cannot be resumed, since it may
 * have read more than it wrote: abort `to`. `count`, which may be NULL, is the bytes copied. */
ROUSE_API ROUSE_MUST_USE int rouse_copy(rouse_stream *from, rouse_stream *to, uint64_t *count);

/** Joins two streams as a proxy does, and gives 0 when both directions have ended in good order.
 *
 * The end of one stream becomes a shutdown of the other, and the opposite direction goes on. A
 * reset, any other failure and a cancel abort both streams, so that neither peer takes a part for
 * the whole. A peer that refuses a write has 250 ms more for its last words to be passed on. The
 * caller closes both streams in every case.
 *
 * If nothing is read or written in either direction for `idle_timeout`, the result is
 * ROUSE_EDEADLINE; INT64_MAX is no limit. A write counts once the stream has taken all of it, and
 * a full socket may take no more until a third of its buffer is free: allow for the slowest reader.
 *
 * A stream is not being read once it has ended, nor while the other takes no more. If there is a
 * socket beneath it, its reset, abort or close then shows within two seconds of the last progress.
 *
 * `from_left` and `from_right`, which may be NULL, are the bytes copied from each stream. */
ROUSE_API ROUSE_MUST_USE int rouse_copy_both_ways(rouse_stream *left, rouse_stream *right,
                                                  rouse_duration idle_timeout, uint64_t *from_left,
                                                  uint64_t *from_right);

ROUSE_END_DECLS

#endif
