#include "core/run/glance.h"

#include "core/sched/task.h"

/* The name is copied byte by byte, since a sanitizer would see the race inside the C library. */
ROUSE_RACES_ON_PURPOSE static void read_unlocked(const volatile rouse_scheduler *scheduler,
                                                 rouse_glance *glance) {
    const volatile rouse_task *task = scheduler->current;
    glance->task = (const void *)task;
    glance->turn_start_ns = scheduler->pace.turn_start_ns;
    glance->credit = scheduler->credit;
    glance->calls_since_switch = scheduler->calls_since_switch;
    for (size_t at = 0; task && at + 1 < sizeof glance->name; at++)
        glance->name[at] = task->name[at];
}

/* The task may end in the middle of this. The lock keeps its record mapped. */
rouse_glance rouse_glance_at(rouse_scheduler *scheduler) {
    rouse_glance glance = {0};
    rouse_os_mutex_lock(&scheduler->group->unmap_lock);
    read_unlocked(scheduler, &glance);
    rouse_os_mutex_unlock(&scheduler->group->unmap_lock);
    return glance;
}

/* Each switch uses up credit, and each turn begins at a new time. */
bool rouse_glances_show_a_hold(const rouse_glance *earlier, const rouse_glance *later) {
    return later->task && later->task == earlier->task && later->credit == earlier->credit &&
           later->calls_since_switch == earlier->calls_since_switch &&
           later->turn_start_ns == earlier->turn_start_ns;
}

rouse_node rouse_glance_describe(const rouse_glance *glance, size_t thread, rouse_duration held) {
    return (rouse_node){.thread = thread,
                        .name = glance->name,
                        .waits_for = "running",
                        .remaining = INT64_MAX,
                        .note = "it holds its thread, so no other task there can run",
                        .waited = held};
}
