/** @file
 * Many cores, one scope tree.
 *
 * With rouse_options.threads above 1 the run has a scheduler on each thread. Tasks never migrate,
 * and rouse_spawn keeps a child on its scope's thread, so only a child from rouse_spawn_on runs in
 * parallel with its scope and needs locks for what they share. Deadlines, cancels, failures and
 * joins cross threads under the same rules. A thread hears of a cancel at its next call into rouse,
 * and passes it on to other threads then.
 */
#ifndef ROUSE_THREADS_H
#define ROUSE_THREADS_H

#include "scope.h"

ROUSE_BEGIN_DECLS

/** Asks rouse_spawn_on for the thread that has the fewest tasks. */
#define ROUSE_ANY_THREAD SIZE_MAX

/** rouse_spawn for a child that runs on scheduler number `thread`, or on ROUSE_ANY_THREAD.
 *
 * What the spawner wrote before is visible to the child, and what the child wrote is visible once
 * the scope's close has returned. A number past the last gives ROUSE_EINVAL. */
ROUSE_API ROUSE_MUST_USE int rouse_spawn_on(rouse_scope *scope, size_t thread, rouse_task_fn fn,
                                            void *arg);

/** The number of the calling task's scheduler. The first task is on 0. */
ROUSE_API size_t rouse_thread_index(void);

/** How many schedulers the run has; 0 outside a task. */
ROUSE_API size_t rouse_thread_count(void);

ROUSE_END_DECLS

#endif
