/* Adding children to a scope. The spawner makes the child's stack, even for another thread, so a
 * lack of memory is reported to it and never strikes where nobody could be told. */
#ifndef ROUSE_CORE_SCOPE_SPAWN_H
#define ROUSE_CORE_SCOPE_SPAWN_H

#include "core/scope/scope.h"

/* Checks the arguments of a spawn. `thread` is as for rouse_spawn_on, or NULL for the scope's. */
int rouse_spawn_check(const char *call, const rouse_scope *scope, const size_t *thread,
                      rouse_task_fn fn);

/* Spawns after such a check. `name` may be NULL. */
int rouse_spawn_checked(rouse_scope *scope, const size_t *thread, const char *name,
                        rouse_task_fn fn, void *arg);

#endif
