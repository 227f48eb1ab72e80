#include "core/scope/child.h"

#include "core/base/detail.h"
#include "core/scope/remote_child.h"
#include "core/scope/verdict.h"

os_fiber *rouse_child_run(os_fiber *fiber) {
    rouse_task *task = ROUSE_CONTAINER(fiber, rouse_task, fiber);
    int status = task->fn(task->arg);
    if (!rouse_here || task->scope != task->home) rouse_caller_abort_on_return("a task");
    if (status) rouse_scope_take_status(task->home, task, status);
    if (task->failed_scope) rouse_task_drop_failed_scope(task);
    rouse_list_remove(&task->sibling);
    rouse_scheduler *scheduler = task->scheduler;
    rouse_child_count(scheduler, (size_t)-1);
    rouse_child_ended(task->home);
    rouse_task_recycle(scheduler, task);
    return rouse_task_choose_next(scheduler);
}

void rouse_child_ended(rouse_scope *scope) {
    ROUSE_ASSERT_OWN_THREAD(scope->scheduler);
    assert(scope->child_count > 0);
    if (--scope->child_count > scope->attendant_count) return;
    if (scope->joiner) {
        rouse_wake(scope->joiner, 0);
        scope->joiner = NULL;
    } else if (scope->kind == SCOPE_REMOTE) {
        rouse_remote_child_report_home(scope->remote);
    } else if (scope->kind == SCOPE_ROOT) {
        scope->scheduler->finished = true;
    }
}

void rouse_task_set_name(const char *name) {
    rouse_task *task = rouse_current_task();
    if (!task) return;
    rouse_copy_text(task->name, sizeof task->name, name);
    if (task->home->kind == SCOPE_REMOTE) rouse_remote_child_rename(task->home->remote, task->name);
}
