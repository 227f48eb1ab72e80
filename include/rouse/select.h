/** @file
 * Waiting for the first of several things. Exactly one takes effect, and none starves.
 *
 * There is no timeout arm: the scope's deadline covers a select like any other wait.
 */
#ifndef ROUSE_SELECT_H
#define ROUSE_SELECT_H

#include "channel.h"
#include "event.h"
#include "stream.h"
#include "task.h"

ROUSE_BEGIN_DECLS

/** One thing that a select may do. Make it with a rouse_arm_ function; it can be copied and used
 * again. An arm that is all zeros is off: it is never chosen. */
typedef struct {
    int kind;           /**< Private. */
    void *object;       /**< Private. */
    void *item;         /**< Private. */
    rouse_task_fn wait; /**< Private. */
} rouse_arm;

/** What a select puts in `chosen` when no arm was. */
#define ROUSE_NO_ARM SIZE_MAX

/** An arm that does rouse_channel_send. The item is read during the select, not now. */
ROUSE_API rouse_arm rouse_arm_send(rouse_channel *channel, const void *item);

/** An arm that does rouse_channel_recv. */
ROUSE_API rouse_arm rouse_arm_recv(rouse_channel *channel, void *item);

/** An arm that does rouse_event_wait. */
ROUSE_API rouse_arm rouse_arm_event(rouse_event *event);

/** An arm that does rouse_wait_readable: it reads nothing, and is chosen when a read would not
 * have to wait. It counts as the stream's one reader, and is a kind of rouse_arm_wait. */
ROUSE_API rouse_arm rouse_arm_readable(rouse_stream *stream);

/** An arm that is chosen when `wait(arg)` returns, with that status and its detail.
 *
 * The select runs `wait` in a task of its own on the same thread, and cancels and joins it before
 * returning. It may run it more than once or not at all, and may choose another arm although it
 * has returned. So `wait` must have no effect but to wait, as a sleep has and a read has not. */
ROUSE_API rouse_arm rouse_arm_wait(rouse_task_fn wait, void *arg);

/** An arm that is never chosen, to put in place of one that has ended. */
ROUSE_API rouse_arm rouse_arm_off(void);

/** Waits until one of the `count` arms can go on, does that one alone, and returns its status.
 *
 * `*chosen` is that arm's index, also if it failed: a closed channel is chosen and gives
 * ROUSE_ECLOSED. It is ROUSE_NO_ARM if the select itself failed or was cancelled, and then no arm
 * had any effect. Each arm that is ready has the same chance, though the choice is the same in each
 * replay on the virtual clock. If every arm is off, the result is ROUSE_EINVAL.
 *
 * A select of up to 8 channel and event arms does not allocate. */
ROUSE_API ROUSE_MUST_USE int rouse_select(const rouse_arm *arms, size_t count, size_t *chosen);

/** rouse_select that gives ROUSE_EAGAIN instead of waiting, and works in a cancelled scope.
 *
 * A stream arm is ready if data, an end or a reset has arrived. So on an idle connection from a
 * pool, ROUSE_EAGAIN means that it is still alive as far as this side knows. A driver's `read` is
 * called, and is cancelled at its first wait. So is its `write_some`, if a TLS stream above it has
 * bytes left to send.
 *
 * It needs a task, and refuses the arms of rouse_arm_wait with ROUSE_EINVAL. */
ROUSE_API ROUSE_MUST_USE int rouse_try_select(const rouse_arm *arms, size_t count, size_t *chosen);

ROUSE_END_DECLS

#endif
