/** @file
 * Trying again, inside the deadline in force.
 */
#ifndef ROUSE_RETRY_H
#define ROUSE_RETRY_H

#include "task.h"

ROUSE_BEGIN_DECLS

/** A `first_delay` that turns back-off off, since 0 means the default. */
#define ROUSE_NO_DELAY ((rouse_duration)-1)

/** Says whether the failure `status`, whose detail is rouse_error_detail(), is worth another
 * attempt. `arg` is the attempt's. */
typedef bool (*rouse_retryable_fn)(int status, void *arg);

/** How to retry. Zero means the default, and a negative time is ROUSE_EINVAL. The struct grows only
 * at its end. */
typedef struct {
    /** The most time that one attempt gets; by default, all that remains. An attempt that this
     * cuts short has failed with ROUSE_EDEADLINE. */
    rouse_duration attempt_timeout;
    /** No attempt starts with less than this left before the deadline in force. */
    rouse_duration min_remaining;
    /** The pause after the first failure: 100 ms by default, or ROUSE_NO_DELAY. Each later pause is
     * twice the one before. */
    rouse_duration first_delay;
    /** The longest pause: by default 10 s, or `first_delay` if that is longer. */
    rouse_duration max_delay;
    /** Makes each pause exact. By default it is drawn evenly from half its length to all of it. */
    bool no_jitter;
    /** One seed always gives the same pauses. By default each call has pauses of its own, which
     * on the virtual clock are the same in each replay of the run. */
    uint64_t jitter_seed;
} rouse_retry_options;

/** A rouse_retryable_fn for network calls: true for ROUSE_EDEADLINE, ROUSE_ECONNREFUSED,
 * ROUSE_ECONNRESET, ROUSE_EUNREACHABLE, ROUSE_ETIMEDOUT and ROUSE_ERESOLVER. The peer may have
 * acted on a request that ended so, so use it only for work that is safe to do twice. */
ROUSE_API bool rouse_is_transient(int status, void *arg);

/** rouse_retry for callers that cannot use an inline function. `options_size` is their
 * `sizeof(rouse_retry_options)`. */
ROUSE_API ROUSE_MUST_USE int rouse_retry_sized(rouse_task_fn fn, void *arg, size_t attempts,
                                               rouse_retryable_fn retryable,
                                               const rouse_retry_options *options,
                                               size_t options_size);

/** Calls `fn(arg)` on the calling task, at most `attempts` times, until it returns 0.
 *
 * It gives the last failure, with its detail, when `retryable` refuses it, when the attempts are
 * used up, and at once when too little time would be left after the pause. With too little for even
 * the first attempt it gives ROUSE_EDEADLINE. A cancel is never retried: the enclosing deadline
 * shows as ROUSE_ECANCELED here, as in any call.
 *
 * `attempts` must not be 0, nor `retryable` NULL. `options` may be NULL. */
ROUSE_MUST_USE static inline int rouse_retry(rouse_task_fn fn, void *arg, size_t attempts,
                                             rouse_retryable_fn retryable,
                                             const rouse_retry_options *options) {
    return rouse_retry_sized(fn, arg, attempts, retryable, options, sizeof *options);
}

ROUSE_END_DECLS

#endif
