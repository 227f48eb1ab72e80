#include "rouse/clock.h"

#include "core/sched/scheduler.h"

rouse_instant rouse_now(void) {
    return (rouse_instant){rouse_scheduler_now_ns(rouse_here)};
}

rouse_instant rouse_after(rouse_duration timeout) {
    return (rouse_instant){rouse_add_time(rouse_scheduler_now_ns(rouse_here), timeout)};
}

rouse_instant rouse_never(void) {
    return (rouse_instant){ROUSE_NEVER_NS};
}
