#include "core/sched/task.h"

#include <stdio.h>
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/remote_child.h"

static void count_tasks(rouse_scheduler *scheduler, size_t change) {
    size_t count = atomic_load_explicit(&scheduler->task_count, memory_order_relaxed);
    atomic_store_explicit(&scheduler->task_count, count + change, memory_order_relaxed);
}

void rouse_task_require_scope(const rouse_task *task, const rouse_scope *expected,
                              const char *what) {
    if (!rouse_here) {
        fprintf(stderr, "rouse: %s returned in the child of a fork, which must exit or exec.\n",
                what);
        fflush(stderr);
        abort();
    }
    if (task->scope == expected) return;
    fprintf(stderr,
            "rouse: %s returned with a scope still open (in task \"%s\"). The scope's children may "
            "be using its locals. Call rouse_scope_close on every path, or use rouse_scope_run.\n",
            what, task->name);
    fflush(stderr);
    abort();
}

static os_fiber *run_task(os_fiber *fiber) {
    rouse_task *task = ROUSE_CONTAINER(fiber, rouse_task, fiber);
    int status = task->fn(task->arg);
    rouse_task_require_scope(task, task->home, "a task");
    if (status) rouse_scope_take_status(task->home, task, status);
    rouse_list_remove(&task->sibling);
    rouse_scheduler *scheduler = task->scheduler;
    count_tasks(scheduler, (size_t)-1);
    rouse_scope_child_ended(task->home);
    /* Only this thread takes from the pool, so the stack is safe there until the switch. */
    task->next = scheduler->spare_tasks;
    scheduler->spare_tasks = task;
    scheduler->spare_task_count++;
    return rouse_task_choose_next(scheduler);
}

void rouse_task_pool_init(rouse_scheduler *scheduler, size_t stack_size) {
    scheduler->stacks = (os_fiber_kind){
        .stack_size = stack_size, .record_size = sizeof(rouse_task), .job = run_task};
}

static rouse_task *take_spare(rouse_scheduler *scheduler) {
    rouse_task *task = scheduler->spare_tasks;
    scheduler->spare_tasks = task->next;
    scheduler->spare_task_count--;
    return task;
}

int rouse_task_create(rouse_scheduler *scheduler, rouse_task_fn fn, void *arg, rouse_task **task) {
    if (scheduler->spare_tasks) {
        *task = take_spare(scheduler);
    } else {
        os_fiber *fiber;
        int error = rouse_os_fiber_create(&scheduler->stacks, &fiber);
        if (error)
            return rouse_fail_os(error, "no guarded stack of %zu bytes for a new task",
                                 scheduler->stacks.stack_size);
        scheduler->mapped_task_count++;
        *task = ROUSE_CONTAINER(fiber, rouse_task, fiber);
    }
    (*task)->life++;
    (*task)->fn = fn;
    (*task)->arg = arg;
    (*task)->name[0] = (*task)->detail[0] = '\0';
    return 0;
}

void rouse_task_start(rouse_task *task, rouse_scope *scope) {
    task->scheduler = scope->scheduler;
    task->home = task->scope = scope;
    rouse_list_append(&scope->children, &task->sibling);
    scope->child_count++;
    count_tasks(task->scheduler, 1);
    rouse_task_make_ready(task->scheduler, task);
}

bool rouse_task_pool_trim(rouse_scheduler *scheduler, size_t keep, size_t most) {
    for (; most && scheduler->spare_task_count > keep; most--) {
        rouse_os_fiber_destroy(&take_spare(scheduler)->fiber);
        if (scheduler->mapped_task_count) scheduler->mapped_task_count--;
    }
    return scheduler->spare_task_count > keep;
}

void rouse_task_set_name(const char *name) {
    rouse_task *task = rouse_current_task();
    if (!task) return;
    rouse_copy_text(task->name, sizeof task->name, name);
    if (rouse_scope_is_outpost(task->home)) rouse_outpost_rename(task->home->outpost, task->name);
}

const char *rouse_task_name(void) {
    rouse_task *task = rouse_current_task();
    return task ? task->name : "";
}
