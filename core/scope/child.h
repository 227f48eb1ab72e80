/* A task's life as the child of a scope, from its start to its end. */
#ifndef ROUSE_CORE_SCOPE_CHILD_H
#define ROUSE_CORE_SCOPE_CHILD_H

#include "core/scope/scope.h"

static inline void rouse_child_count(rouse_scheduler *scheduler, size_t change) {
    size_t count = atomic_load_explicit(&scheduler->task_count, memory_order_relaxed);
    atomic_store_explicit(&scheduler->task_count, count + change, memory_order_relaxed);
}

/* Makes the task a child of `scope`, and ready to run. Call it on the scope's thread. */
static inline void rouse_child_start(rouse_task *task, rouse_scope *scope) {
    ROUSE_ASSERT_OWN_THREAD(scope->scheduler);
    task->scheduler = scope->scheduler;
    task->home = task->scope = scope;
    rouse_list_append(&scope->children, &task->sibling);
    scope->child_count++;
    rouse_child_count(task->scheduler, 1);
    rouse_task_make_ready(task->scheduler, task);
}

/* The job of every task's fiber: it calls the task's function and reports to the scope. */
os_fiber *rouse_child_run(os_fiber *fiber);

/* Counts one child of either kind as ended. After the last, the scope's close goes on. */
void rouse_child_ended(rouse_scope *scope);

#endif
