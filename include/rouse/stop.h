/** @file
 * Graceful stops: ask, give a grace period, cancel, and name whoever is still there.
 */
#ifndef ROUSE_STOP_H
#define ROUSE_STOP_H

#include "dump.h"

ROUSE_BEGIN_DECLS

/** Asks everything in `scope` to stop, and brings its deadline forward to `grace` from now.
 *
 * The request interrupts only stoppable scopes; other work may finish. If the grace period ends
 * first, the scope is cancelled, as by its deadline. Neither a second request nor
 * rouse_scope_set_deadline can put that off. A task on any thread of the run may call it. */
ROUSE_API void rouse_scope_stop(rouse_scope *scope, rouse_duration grace);

/** Whether a scope around the calling task has been asked to stop. */
ROUSE_API bool rouse_is_stopping(void);

/** Opens a scope that a stop request cancels at once, for waits that hold no work, such as an
 * accept or the wait for a client's next request. After a stop its close gives 0. */
ROUSE_API ROUSE_MUST_USE int rouse_stoppable_open(rouse_scope **scope, rouse_instant deadline);

/** Opens a scope that stop requests from outside do not enter, so that its opener can pass them on
 * in an order of its own. Cancels and deadlines, and so the end of the grace period, still do. */
ROUSE_API ROUSE_MUST_USE int rouse_unstoppable_open(rouse_scope **scope, rouse_instant deadline);

/** Waits for a stop request: 0 when it comes, ROUSE_ECANCELED if a cancel comes instead. */
ROUSE_API ROUSE_MUST_USE int rouse_wait_for_stop(void);

/** Has `hook` called, once, for each task that is still in `scope` when `patience` has passed
 * since the scope was cancelled. Such a task is never killed or abandoned: close waits on.
 *
 * Call it on the scope's thread. The hook runs there between tasks and must not wait, so a task
 * that never lets that thread go cannot be named. A child on another thread is named even then,
 * as waiting for "another thread", and stands for its own children. */
ROUSE_API ROUSE_MUST_USE int rouse_scope_watch_stragglers(rouse_scope *scope,
                                                          rouse_duration patience,
                                                          rouse_node_fn hook, void *arg);

ROUSE_END_DECLS

#endif
