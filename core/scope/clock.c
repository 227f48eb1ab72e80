#include "rouse/clock.h"

#include "core/scope/scope.h"

rouse_instant rouse_now(void) {
    return (rouse_instant){rouse_scheduler_now_ns(rouse_here)};
}

rouse_instant rouse_after(rouse_duration timeout) {
    return (rouse_instant){rouse_add_time(rouse_scheduler_now_ns(rouse_here), timeout)};
}

rouse_instant rouse_never(void) {
    return (rouse_instant){ROUSE_NEVER_NS};
}

rouse_duration rouse_remaining(void) {
    rouse_task *task = rouse_current_task();
    if (!task) return INT64_MAX;
    rouse_scheduler_read_mail(task->scheduler);
    return rouse_time_left(task->scope->deadline_ns, rouse_scheduler_now_ns(task->scheduler));
}
