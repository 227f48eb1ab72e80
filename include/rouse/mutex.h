/** @file
 * Mutexes that park the task and not its thread. They work between threads.
 *
 * The holder may wait while it holds one. Unlocking hands the mutex straight to the task that has
 * waited longest. An interrupted lock either succeeds, and the caller must unlock, or took nothing.
 */
#ifndef ROUSE_MUTEX_H
#define ROUSE_MUTEX_H

#include "status.h"

ROUSE_BEGIN_DECLS

/** A lock that one task holds at a time. A task that ends while holding it leaves it locked. */
typedef struct rouse_mutex rouse_mutex;

/** Makes a mutex that is not locked. It works outside rouse_run too. */
ROUSE_API ROUSE_MUST_USE int rouse_mutex_create(rouse_mutex **mutex);

/** Waits for the mutex and takes it. A task that holds it already gets ROUSE_EMISUSE. */
ROUSE_API ROUSE_MUST_USE int rouse_mutex_lock(rouse_mutex *mutex);

/** rouse_mutex_lock that gives ROUSE_EAGAIN instead of waiting, and works in a cancelled scope. */
ROUSE_API ROUSE_MUST_USE int rouse_mutex_try_lock(rouse_mutex *mutex);

/** Lets the mutex go. It never switches tasks, and works in a cancelled scope. For the holder it
 * cannot fail; anyone else gets ROUSE_EMISUSE and changes nothing. */
ROUSE_API int rouse_mutex_unlock(rouse_mutex *mutex);

/** Frees the mutex, which no other task may hold. Parked locks give ROUSE_ECLOSED. No call may
 * start after it. */
ROUSE_API void rouse_mutex_destroy(rouse_mutex *mutex);

ROUSE_END_DECLS

#endif
