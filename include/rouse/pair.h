/** @file
 * A connection in memory, for testing protocols without sockets.
 */
#ifndef ROUSE_PAIR_H
#define ROUSE_PAIR_H

#include "stream.h"

ROUSE_BEGIN_DECLS

/** Makes two streams of which each reads what the other writes. Close both.
 *
 * Each direction holds `capacity` bytes, 64 KiB if that is 0, and a writer waits for room. With a
 * capacity of 1 every read gives a single byte. The ends behave as TCP does on Linux: a close with
 * unread input resets, and the bytes that came before a reset are delivered. But a write to an end
 * that has closed is refused at once, where TCP accepts the first.
 *
 * No wait on a pair involves the OS. So the virtual clock jumps at once, and two ends that wait
 * for each other end the run with ROUSE_EDEADLOCK. An end may be handed over to another thread of
 * the run. */
ROUSE_API ROUSE_MUST_USE int rouse_stream_pair(rouse_stream **left, rouse_stream **right,
                                               size_t capacity);

ROUSE_END_DECLS

#endif
