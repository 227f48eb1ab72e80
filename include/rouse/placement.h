/** @file
 * The `thread` field of a spawn's options, and of jobs, supervised children and components.
 *
 * Left at 0, it keeps the task on its scope's thread, which for the last three is the caller's. Any
 * other value places the task as rouse_spawn_on does: on that scheduler, on ROUSE_ANY_THREAD or on
 * ROUSE_FIRST_THREAD. A placed task runs in parallel with the others and needs locks for what they
 * share. A number past the last scheduler gives ROUSE_EINVAL before any task starts.
 */
#ifndef ROUSE_PLACEMENT_H
#define ROUSE_PLACEMENT_H

#include "threads.h"

/** Scheduler number 0, in a `thread` field, where a plain 0 means the caller's. */
#define ROUSE_FIRST_THREAD (SIZE_MAX - 1)

#endif
