/* What one rouse_run, or one guest, consists of: its schedulers and the root of its tree. */
#ifndef ROUSE_CORE_RUN_RUNTIME_H
#define ROUSE_CORE_RUN_RUNTIME_H

#include "core/sched/simulation.h"
#include "core/scope/scope.h"
#include "rouse/run.h"

typedef struct rouse_watchdog rouse_watchdog;

typedef struct {
    rouse_scope root; /* on scheduler 0 */
    rouse_task_fn main;
    void *main_arg;
    int status;
    char detail[ROUSE_DETAIL_SIZE];

    bool deadlocked;
    rouse_link on_roster;
    rouse_watchdog *watchdog;          /* or NULL */
    _Atomic(const void *) host_thread; /* of a guest: the rouse_this_thread that gives it turns */

    size_t started_count; /* the schedulers that have a thread, the caller's included */
    rouse_scheduler_group group;
    rouse_simulation simulation; /* used only if the back end is "sim" */
} rouse_runtime;

static inline rouse_runtime *rouse_runtime_of(const rouse_scheduler *scheduler) {
    return ROUSE_CONTAINER(scheduler->group, rouse_runtime, group);
}

/* Something that differs between any two threads that are alive. */
static inline const void *rouse_this_thread(void) {
    return &rouse_here;
}

/* Checks the caller's options, which may be NULL, and fills in the defaults but for `backend`. */
int rouse_options_complete(rouse_options *complete, const rouse_options *given, size_t given_size);

/* The back end that `name`, or else the environment, asks for. */
int rouse_options_find_backend(const char *name, const io_backend_type **type);

/* Starts the other threads and readies `fn(arg)` on scheduler 0, which the caller then drives.
   It takes `first` as that scheduler's back end, even if it fails. */
int rouse_runtime_start(rouse_runtime **runtime, const rouse_options *options, io_backend *first,
                        rouse_task_fn fn, void *arg);

/* Frees a runtime whose scheduler 0 has finished, and returns its status with the detail. */
int rouse_runtime_finish(rouse_runtime *runtime);

/* Delivers the group's `deadlock_alarm`. */
void rouse_runtime_on_deadlock(rouse_scheduler *scheduler, rouse_mail *mail);

#endif
