/* A task's life as the child of a scope, from its start to its end. */
#ifndef ROUSE_CORE_SCOPE_CHILD_H
#define ROUSE_CORE_SCOPE_CHILD_H

#include "core/scope/scope.h"

/* Makes the task a child of `scope`, and ready to run. Call it on the scope's thread. */
void rouse_child_start(rouse_task *task, rouse_scope *scope);

/* The job of every task's fiber: it calls the task's function and reports to the scope. */
os_fiber *rouse_child_run(os_fiber *fiber);

/* Counts one child of either kind as ended. After the last, the scope's close goes on. */
void rouse_child_ended(rouse_scope *scope);

#endif
