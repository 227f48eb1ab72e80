/** @file
 * Waiting on any callback-style operation, under the scope's deadline.
 */
#ifndef ROUSE_AWAIT_H
#define ROUSE_AWAIT_H

#include "status.h"

ROUSE_BEGIN_DECLS

/** A task's wait for one operation. It is valid until it is completed or withdrawn. */
typedef struct rouse_completion rouse_completion;

/** Starts the operation and keeps `completion` for its callback. A non-zero status means that it
 * did not start and that nothing will complete it. */
typedef int (*rouse_start_fn)(rouse_completion *completion, void *arg);

/** Tries to call the operation off, on the waiting task's thread but in no task, so it cannot wait.
 *
 * True means withdrawn: rouse_complete has not been called and never will be. False means that
 * the completion will still come, and the task stays parked until it has. */
typedef bool (*rouse_withdraw_fn)(void *arg);

/** Calls `start`, then waits for rouse_complete and returns the status given to that.
 *
 * If the scope is cancelled meanwhile, `withdraw` is called once, and a withdrawn wait gives
 * ROUSE_ECANCELED. With NULL for `withdraw` the wait always lasts until the completion. `what`
 * names the wait in dumps and in a failure's detail. Such a wait is never taken for a deadlock. */
ROUSE_API ROUSE_MUST_USE int rouse_await(const char *what, rouse_start_fn start,
                                         rouse_withdraw_fn withdraw, void *arg);

/** Ends the wait with `status`: ROUSE_ECANCELED if `withdraw` made the operation give up.
 *
 * Call it once, from any thread, from inside `start` or `withdraw` too. It never switches
 * tasks. */
ROUSE_API void rouse_complete(rouse_completion *completion, int status);

ROUSE_END_DECLS

#endif
