/* Calling a user's function on a task that goes on afterwards: an attempt, a hop, a supervised
 * child or a deferred action. */
#ifndef ROUSE_CORE_BASE_CALLOUT_H
#define ROUSE_CORE_BASE_CALLOUT_H

#include "rouse/task.h"

/* Calls `fn(arg)` under the rules for a task's own function: it starts with no error detail, and if
   it returns with a scope open the process aborts with a message that names `what`. Unless it
   fails, the caller's detail is put back. */
int rouse_call_out(const char *what, rouse_task_fn fn, void *arg);

#endif
