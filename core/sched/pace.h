/* When a turn of the loop has lasted long enough. Timers and I/O wait while tasks run, so a turn
 * ends after a fixed number of steps, which are switches and calls, or after a millisecond. The
 * second bound is for tasks that compute between their steps. While there is no timer and no I/O,
 * a turn that follows a quick one may go on for several times that number of steps.
 *
 * Reading the clock costs as much as a switch. So a thread looks at it after every step at first
 * and whenever it has been slow or idle, but after only every 16th once its turns have long been
 * quick. A run that must be replayable, on the virtual clock or with a shuffle seed, goes by steps
 * alone. */
#ifndef ROUSE_CORE_SCHED_PACE_H
#define ROUSE_CORE_SCHED_PACE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct rouse_scheduler rouse_scheduler;
typedef struct rouse_task rouse_task;

typedef struct {
    int look_at_credit; /* the next switch looks once the scheduler's credit is down to this */
    int stride_mask;    /* one less than the steps between two looks, which are a power of two */
    int looks;          /* in this turn */
    int quick_turns;    /* it rises and falls with their speed, and sets the stride */
    int renewals;       /* how often the credit may still be renewed in this turn */
    bool by_steps_alone;
    bool overran; /* a call has found once in this turn that its time was up */
    int64_t turn_start_ns, turn_end_ns;
    rouse_task *overstayer; /* it used up the last turn, and is at the front of the queue again */
} rouse_pace;

/* After the scheduler's clock and shuffling have been set. */
void rouse_pace_init(rouse_scheduler *scheduler);

/* Gives the tasks new credit. `now_ns` is the real time. */
void rouse_pace_begin_turn(rouse_scheduler *scheduler, int64_t now_ns);

/* The running call has done as much work as a whole slice of them, so its task steps aside at its
 * end. */
void rouse_pace_use_up_slice(rouse_scheduler *scheduler);

/* The look at a switch. False if the loop has to run before the next task does. */
bool rouse_pace_may_switch(rouse_scheduler *scheduler);

/* The look at the end of a call that did not wait. False if the caller has to step aside. */
bool rouse_pace_may_go_on(rouse_scheduler *scheduler);

#endif
