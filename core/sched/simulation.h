/* What a scheduler has beside its back end when that is "sim". Nothing outside can wake such a run,
 * so it never blocks: it jumps to whatever is due next, and if nothing is, it has hung.
 *
 * rouse_explore also watches the run through this. Ordinary runs must not pay for that with a test
 * in every call. But every call already looks whether there is mail, so a watched run always has a
 * message in its mailbox, which posts itself again each time that it is delivered. */
#ifndef ROUSE_CORE_SCHED_SIMULATION_H
#define ROUSE_CORE_SCHED_SIMULATION_H

#include "core/sched/scheduler.h"

struct rouse_handle_chain;

typedef enum { HANG_NONE, HANG_STALLED, HANG_OUT_OF_TIME, HANG_OUT_OF_STEPS } rouse_hang;

typedef struct rouse_observer rouse_observer;

struct rouse_observer {
    /* Any call, or the loop, has read the mail. No scope closes without that. */
    void (*on_look)(rouse_observer *self);
    /* After such a look: the running task is beginning a call that can wait. */
    void (*on_call)(rouse_observer *self, const char *call);
    /* Gives a flag that is to be set when the user closes this new chain, or NULL. */
    atomic_bool *(*on_handle)(rouse_observer *self, struct rouse_handle_chain *chain);
    /* The run has hung, and all its tasks are about to be cancelled. */
    void (*on_hang)(rouse_observer *self, rouse_hang hang);
};

struct rouse_simulation {
    rouse_scheduler *scheduler;
    rouse_observer *observer; /* or NULL */
    rouse_mail look;
    rouse_duration time_limit;
    int64_t end_ns;
    size_t step_limit, steps;
    bool has_hung;
    bool is_abandoned; /* it hung again after the cancel, so its tasks can never be freed */
};

/* For a scheduler whose back end is rouse_io_sim, before its first task. */
void rouse_simulation_init(rouse_simulation *simulation, rouse_scheduler *scheduler, uint64_t seed,
                           bool has_windows_rules);

/* After the last task, and before the scheduler's pool of tasks is freed. */
void rouse_simulation_end(rouse_simulation *simulation);

void rouse_simulation_reseed(rouse_simulation *simulation, uint64_t for_tasks,
                             uint64_t for_network);

/* A step is a look at the mail. A NULL `observer` ends the watch, as the run's last task has to. */
void rouse_simulation_watch(rouse_simulation *simulation, rouse_observer *observer,
                            rouse_duration time_limit, size_t step_limit);

/* Moves the clock forward while tasks are ready. That does not use up the time limit. */
void rouse_simulation_jump(rouse_simulation *simulation, int64_t now_ns);

/* In place of blocking. */
void rouse_simulation_idle(rouse_simulation *simulation);

/* For calls that need the OS: ROUSE_ENOTSUP with a detail in a simulated run, else 0. */
int rouse_refuse_if_simulated(const char *call);

#endif
