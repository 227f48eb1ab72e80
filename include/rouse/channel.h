/** @file
 * Channels: queues of fixed-size items between tasks, on one thread or many.
 *
 * Items are copied, and leave in the order they came. Waiting tasks are served first come, first
 * served, and no later call overtakes them. An interrupted send or receive either reports success
 * or had no effect, so no cancel or close loses or doubles an item. Neither allocates.
 *
 * The calls that never wait work in a cancelled scope, on any thread, and outside rouse_run.
 */
#ifndef ROUSE_CHANNEL_H
#define ROUSE_CHANNEL_H

#include "status.h"

ROUSE_BEGIN_DECLS

/** A queue of items that all have one size. */
typedef struct rouse_channel rouse_channel;

/** Makes a channel that holds up to `capacity` items of `item_size` bytes each.
 *
 * With a capacity of 0 a send waits for a receiver. With an `item_size` of 0 items carry nothing,
 * and NULL may be given for one. Sizes whose product overflows give ROUSE_EINVAL. */
ROUSE_API ROUSE_MUST_USE int rouse_channel_create(rouse_channel **channel, size_t item_size,
                                                  size_t capacity);

/** Waits until the channel or a receiver has taken a copy of `item`.
 *
 * After any failure, such as ROUSE_ECLOSED, the item was not sent, and what it points to is still
 * the caller's. A thread that is not in a task sends through a rouse_feeder. */
ROUSE_API ROUSE_MUST_USE int rouse_channel_send(rouse_channel *channel, const void *item);

/** Waits for the next item and copies it to `item`, which a failure leaves as it was.
 *
 * It gives ROUSE_ECLOSED once the channel is closed and drained. */
ROUSE_API ROUSE_MUST_USE int rouse_channel_recv(rouse_channel *channel, void *item);

/** rouse_channel_send that gives ROUSE_EAGAIN instead of waiting. */
ROUSE_API ROUSE_MUST_USE int rouse_channel_try_send(rouse_channel *channel, const void *item);

/** rouse_channel_recv that gives ROUSE_EAGAIN instead of waiting. */
ROUSE_API ROUSE_MUST_USE int rouse_channel_try_recv(rouse_channel *channel, void *item);

/** Ends sending for good. Waiting senders and receivers get ROUSE_ECLOSED, and the items that the
 * channel holds can still be received. It never waits, and a second close does nothing. */
ROUSE_API void rouse_channel_close(rouse_channel *channel);

/** Closes and frees the channel, with any items in it: take those that own something out first,
 * with rouse_channel_try_recv. Parked calls wake safely, but no call may start after it. */
ROUSE_API void rouse_channel_destroy(rouse_channel *channel);

/** A plain thread's way into a channel. While a channel has one, a task that waits to receive from
 * it is never taken for a deadlock. */
typedef struct rouse_feeder rouse_feeder;

/** Makes a feeder. Do so before starting the thread, or the run may find a deadlock meanwhile.
 *
 * When a channel gains its first feeder or loses its last, its waiting receivers queue anew. */
ROUSE_API ROUSE_MUST_USE int rouse_feeder_create(rouse_feeder **feeder, rouse_channel *channel);

/** rouse_channel_send for a thread that is not in a task; in a task it gives ROUSE_EMISUSE.
 *
 * It blocks the thread while the channel is full. No scope covers it: to end the wait, close the
 * channel. A feeder may outlive its channel, and then gives ROUSE_ECLOSED. */
ROUSE_API ROUSE_MUST_USE int rouse_feeder_send(rouse_feeder *feeder, const void *item);

/** Frees the feeder, on any thread, once no call is using it. The channel stays open. */
ROUSE_API void rouse_feeder_destroy(rouse_feeder *feeder);

ROUSE_END_DECLS

#endif
