/** @file
 * Spawning with options: a name, a thread and a limit, in any combination.
 */
#ifndef ROUSE_SPAWN_H
#define ROUSE_SPAWN_H

#include "placement.h"
#include "semaphore.h"

ROUSE_BEGIN_DECLS

/** How to spawn. Zero means the default. The struct grows only at its end. */
typedef struct {
    /** The child's name, which it has from the start. It is copied. */
    const char *name;
    /** Where the child runs: on the scope's thread by default. placement.h has the other values. */
    size_t thread;
    /** If not NULL, the spawn first waits for a permit of this semaphore, which the child gives
     * back when it ends, as in rouse_spawn_limited. */
    rouse_semaphore *limit;
} rouse_spawn_options;

/** rouse_spawn_with for callers that cannot use an inline function. `options_size` is their
 * `sizeof(rouse_spawn_options)`, by which a program keeps working as the struct grows. */
ROUSE_API ROUSE_MUST_USE int rouse_spawn_sized(rouse_scope *scope, rouse_task_fn fn, void *arg,
                                               const rouse_spawn_options *options,
                                               size_t options_size);

/** rouse_spawn with `options`, which may be NULL. Without a limit it never switches tasks, and
 * works in a cancelled scope. With one it can wait, and so can give ROUSE_ECANCELED. */
ROUSE_MUST_USE static inline int rouse_spawn_with(rouse_scope *scope, rouse_task_fn fn, void *arg,
                                                  const rouse_spawn_options *options) {
    return rouse_spawn_sized(scope, fn, arg, options, sizeof *options);
}

ROUSE_END_DECLS

#endif
