/* When the stacks and scopes that a burst has left in the pools go back to the system. An idle
 * thread gives them back at once. One that is never idle gives back what has lain unused for half a
 * second. Both do it a few at a time, so that nothing is late, and keep enough for ordinary work.
 */
#ifndef ROUSE_CORE_SCHED_SPARES_H
#define ROUSE_CORE_SCHED_SPARES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct rouse_scheduler rouse_scheduler;

typedef struct {
    size_t least;  /* the fewest that the pool has had in this period */
    size_t unused; /* the same for the last period, less those that have gone since */
} rouse_pool_use;

typedef struct {
    rouse_pool_use stacks, scopes;
    int64_t period_end_ns, last_turn_ns;
} rouse_spares;

/* For each turn. `now_ns` is the real time. */
void rouse_spares_trim_unused(rouse_scheduler *scheduler, int64_t now_ns);

/* For a thread that is about to sleep. True if it should come back for more first. */
bool rouse_spares_trim_while_idle(rouse_scheduler *scheduler);

#endif
