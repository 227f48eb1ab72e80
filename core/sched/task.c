#include "core/sched/task.h"

#include "core/base/detail.h"

void rouse_task_pool_init(rouse_scheduler *scheduler, size_t stack_size,
                          os_fiber *(*job)(os_fiber *fiber)) {
    scheduler->stacks =
        (os_fiber_kind){.stack_size = stack_size, .record_size = sizeof(rouse_task), .job = job};
}

int rouse_task_pool_grow(rouse_scheduler *scheduler) {
    os_fiber *fiber;
    int error = rouse_os_fiber_create(&scheduler->stacks, &fiber);
    if (error)
        return rouse_fail_os(error, "no guarded stack of %zu bytes for a new task",
                             scheduler->stacks.stack_size);
    scheduler->mapped_task_count++;
    rouse_task_recycle(scheduler, ROUSE_CONTAINER(fiber, rouse_task, fiber));
    return 0;
}

bool rouse_task_pool_trim(rouse_scheduler *scheduler, size_t keep, size_t most) {
    for (; most && scheduler->spare_task_count > keep; most--) {
        /* A glance that began while this task still ran has to end first. */
        rouse_os_mutex_lock(&scheduler->group->unmap_lock);
        rouse_os_mutex_unlock(&scheduler->group->unmap_lock);
        rouse_os_fiber_destroy(&rouse_task_pool_take(scheduler)->fiber);
        if (scheduler->mapped_task_count) scheduler->mapped_task_count--;
    }
    return scheduler->spare_task_count > keep;
}

const char *rouse_task_name(void) {
    rouse_task *task = rouse_current_task();
    return task ? task->name : "";
}

rouse_caller rouse_task_find_caller(void) {
    rouse_task *task = rouse_current_task();
    if (!task) return (rouse_caller){0};
    return (rouse_caller){.name = task->name,
                          .detail = task->detail,
                          .note = &task->note,
                          .scope = task->scope,
                          .random_state = &task->scheduler->random_state,
                          .has_virtual_clock = task->scheduler->virtual_clock};
}
