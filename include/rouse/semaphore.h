/** @file
 * Semaphores, and a limit on how many children run at once. They work between threads.
 *
 * A released permit goes straight to the task that has waited longest. An interrupted acquire
 * either succeeds, and the permit is the caller's to release, or took nothing.
 */
#ifndef ROUSE_SEMAPHORE_H
#define ROUSE_SEMAPHORE_H

#include "scope.h"

ROUSE_BEGIN_DECLS

/** A count of permits. */
typedef struct rouse_semaphore rouse_semaphore;

/** Makes a semaphore that starts with `permits`, which may be 0. It works outside rouse_run too. */
ROUSE_API ROUSE_MUST_USE int rouse_semaphore_create(rouse_semaphore **semaphore, size_t permits);

/** Waits for a permit and takes it. */
ROUSE_API ROUSE_MUST_USE int rouse_semaphore_acquire(rouse_semaphore *semaphore);

/** rouse_semaphore_acquire that gives ROUSE_EAGAIN instead of waiting. */
ROUSE_API ROUSE_MUST_USE int rouse_semaphore_try_acquire(rouse_semaphore *semaphore);

/** Adds a permit, up to SIZE_MAX of them. Any task or thread may, whether or not it took one. It
 * never switches tasks, and works in a cancelled scope. As with rouse_event_set, the run cannot
 * know that a plain thread will, and may take the wait for a deadlock. */
ROUSE_API void rouse_semaphore_release(rouse_semaphore *semaphore);

/** Frees the semaphore. Parked acquires give ROUSE_ECLOSED. No call may start after it. */
ROUSE_API void rouse_semaphore_destroy(rouse_semaphore *semaphore);

/** Waits for a permit of `limit`, then spawns a child that holds it until it ends.
 *
 * So no more of these children exist at once than `limit` has permits, and a loop that spawns
 * them goes at their pace. Several scopes may share a limit, which must outlast the children. The
 * caller waits under its own cancellation. After a failure the child never runs, and no permit is
 * kept. */
ROUSE_API ROUSE_MUST_USE int rouse_spawn_limited(rouse_scope *scope, rouse_semaphore *limit,
                                                 rouse_task_fn fn, void *arg);

/** rouse_spawn_limited for a child that is placed on a thread, as by rouse_spawn_on. */
ROUSE_API ROUSE_MUST_USE int rouse_spawn_limited_on(rouse_scope *scope, size_t thread,
                                                    rouse_semaphore *limit, rouse_task_fn fn,
                                                    void *arg);

ROUSE_END_DECLS

#endif
