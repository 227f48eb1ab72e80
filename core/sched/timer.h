/* Timers, in a pairing heap: arming takes constant time and allocates nothing. Timers for one
 * instant fire in the order in which they were armed. */
#ifndef ROUSE_CORE_SCHED_TIMER_H
#define ROUSE_CORE_SCHED_TIMER_H

#include <stdbool.h>
#include <stdint.h>

#include "platform/clock.h"
#include "rouse/clock.h"

/* `instant_ns + duration`, saturating. The instant is not negative. */
static inline int64_t rouse_add_time(int64_t instant_ns, rouse_duration duration) {
    return duration > ROUSE_NEVER_NS - instant_ns ? ROUSE_NEVER_NS : instant_ns + duration;
}

static inline rouse_duration rouse_time_left(int64_t deadline_ns, int64_t now_ns) {
    if (deadline_ns == ROUSE_NEVER_NS) return INT64_MAX;
    return deadline_ns > now_ns ? deadline_ns - now_ns : 0;
}

typedef struct rouse_timer {
    int64_t due_ns;
    uint64_t serial;                             /* 0 while it is not armed */
    struct rouse_timer *child, *next, *previous; /* a first child's `previous` is its parent */
    void (*fire)(struct rouse_timer *timer);
} rouse_timer;

typedef struct {
    rouse_timer *earliest;
    rouse_timer *newest; /* a hint: the last that was armed, some other that is armed, or NULL */
    uint64_t last_serial;
} rouse_timers;

/* The timer must not be armed, and stays so for ROUSE_NEVER_NS. */
void rouse_timer_arm(rouse_timers *timers, rouse_timer *timer, int64_t due_ns);

/* The timer must be armed. */
void rouse_timer_remove(rouse_timers *timers, rouse_timer *timer);

static inline void rouse_timer_disarm(rouse_timers *timers, rouse_timer *timer) {
    if (timer->serial) rouse_timer_remove(timers, timer);
}

void rouse_timers_fire(rouse_timers *timers, int64_t now_ns);

static inline int64_t rouse_timers_next_ns(const rouse_timers *timers) {
    return timers->earliest ? timers->earliest->due_ns : ROUSE_NEVER_NS;
}

#endif
