/** @file
 * Clean-up that is deferred to a scope's exit.
 *
 * Deferred actions run inside rouse_scope_close, on the closing task, after the children have
 * ended, last deferred first, on success, failure and cancel alike. An action's failure counts as
 * one of the scope's, and the remaining actions still run. If deferring fails, the action never
 * runs and what it would have released is still the caller's.
 */
#ifndef ROUSE_CLEANUP_H
#define ROUSE_CLEANUP_H

#include "scope.h"

ROUSE_BEGIN_DECLS

/** Defers an action that does not need to wait. It runs under the scope's own cancellation, so a
 * rouse_close in it resets the stream if the scope was cancelled. */
ROUSE_API ROUSE_MUST_USE int rouse_scope_defer(rouse_scope *scope, rouse_task_fn action, void *arg);

/** Defers an action that has to wait. It runs in a shield whose `timeout` starts when the action
 * does, and fails with ROUSE_EDEADLINE if that cuts it short. `timeout` must be finite. */
ROUSE_API ROUSE_MUST_USE int rouse_scope_defer_shielded(rouse_scope *scope, rouse_task_fn action,
                                                        void *arg, rouse_duration timeout);

ROUSE_END_DECLS

#endif
