/** @file
 * Calls that block, such as file access, run on a pool of threads while other tasks go on.
 *
 * Each run has a pool, which starts threads as they are needed and ends those that it has not
 * needed for a second, all but one.
 * Calls that find all ROUSE_BLOCKING_THREADS busy wait for one, first come, first served. Name
 * lookups do not use this pool.
 *
 * The function is not a task: there the calls of rouse that can wait give ROUSE_EMISUSE, while
 * rouse_fail and tokens work. It sees what the caller wrote before, and the caller what it wrote.
 */
#ifndef ROUSE_BLOCKING_H
#define ROUSE_BLOCKING_H

#include "task.h"

ROUSE_BEGIN_DECLS

/** The most threads that the pool of one run has. */
#define ROUSE_BLOCKING_THREADS 64

/** Runs `fn(arg)` on the pool and gives its status, with the detail that it set by rouse_fail.
 *
 * A cancel that comes before a thread has taken the call gives ROUSE_ECANCELED, and `fn` never
 * runs. A later cancel does not interrupt `fn`: the call waits for it, even past the deadline, and
 * gives its status, and the next call sees the cancel. So `fn` may borrow the caller's locals. To
 * stop early, it asks rouse_blocking_is_cancelled and returns ROUSE_ECANCELED. */
ROUSE_API ROUSE_MUST_USE int rouse_call_blocking(rouse_task_fn fn, void *arg);

/** rouse_call_blocking for a function that may never return: a cancel ends the wait at once.
 *
 * If `fn` has started it runs on, and keeps its place in the pool; its status is dropped, and not
 * even rouse_run waits for it. So it must not borrow the caller's locals.
 *
 * When this call gives ROUSE_ECANCELED, `arg` is no longer the caller's: `release(arg)` is called
 * once, as soon as `fn` is not using it, on either thread. After any other status `arg` is the
 * caller's again. `release` may be NULL, and must not wait. */
ROUSE_API ROUSE_MUST_USE int rouse_call_abandonable(rouse_task_fn fn, void *arg,
                                                    void (*release)(void *arg));

/** Inside a function on the pool, whether its caller has been cancelled. False anywhere else. */
ROUSE_API bool rouse_blocking_is_cancelled(void);

ROUSE_END_DECLS

#endif
