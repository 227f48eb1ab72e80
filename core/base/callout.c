#include "core/base/callout.h"

#include "core/base/detail.h"
#include "core/sched/task.h"

int rouse_call_out(const char *what, rouse_task_fn fn, void *arg) {
    rouse_task *task = rouse_current_task();
    const rouse_scope *scope = task->scope;
    char earlier[ROUSE_DETAIL_SIZE];
    rouse_copy_text(earlier, sizeof earlier, task->detail);
    rouse_detail_clear();
    int status = fn(arg);
    rouse_task_require_scope(task, scope, what);
    if (!status || status == ROUSE_ECANCELED)
        rouse_copy_text(task->detail, sizeof task->detail, earlier);
    return status;
}
