/* The one way to park. Every public call that can wait has this shape:
 *
 *     (check the arguments)
 *     int status = rouse_call_begin("rouse_name");
 *     if (!status && it has to wait) {
 *         rouse_waiter_init(&waiter, "rouse_name", withdraw);
 *         (put the waiter where its waker will find it)
 *         status = rouse_park(&waiter);
 *     }
 *     return rouse_call_end(status);
 *
 * A scope cancels through `withdraw` alone, so no kind of wait can be forgotten. */
#ifndef ROUSE_CORE_SCOPE_WAIT_H
#define ROUSE_CORE_SCOPE_WAIT_H

#include "core/scope/scope.h"

/* The rare parts of the next two functions. */
int rouse_call_begin_slowly(const char *call);
int rouse_call_end_slowly(rouse_scheduler *scheduler, int status);

/* 0 if the calling task may go on. Else ROUSE_EMISUSE outside a task, or ROUSE_ECANCELED, which
   marks the work as cut short. It never switches tasks. Hold no lock: it delivers mail. */
static inline int rouse_call_begin(const char *call) {
    rouse_task *task = rouse_current_task();
    if (ROUSE_USUALLY(task && !rouse_mailbox_has_mail(&rouse_here->mailbox) && !task->scope->cause))
        return 0;
    return rouse_call_begin_slowly(call);
}

/* Returns `status`. Now and then it first lets other tasks run, so that a task which never has to
   wait cannot starve them. One of those may close the object that the call was made on, so this
   must be the last thing that the call does. */
static inline int rouse_call_end(int status) {
    rouse_scheduler *scheduler = rouse_here;
    if (ROUSE_RARELY(!scheduler || !scheduler->current)) return status;
    if (ROUSE_USUALLY(++scheduler->calls_since_switch & scheduler->pace.stride_mask)) return status;
    return rouse_call_end_slowly(scheduler, status);
}

/* For the calling task. Every wait comes through here, so it neither reads the clock nor clears the
   mail. */
static inline void rouse_waiter_init(rouse_waiter *waiter, const char *what,
                                     rouse_withdraw_hook withdraw) {
    const rouse_scheduler *scheduler = rouse_here;
    waiter->task = scheduler->current;
    waiter->withdraw = withdraw;
    waiter->what = what;
    waiter->since_ns = scheduler->turn_ns;
    waiter->external = waiter->woken = false;
    waiter->interruption = waiter->status = 0;
}

/* Returns the status given to rouse_wake, which may have come already, or that of the
   interruption that withdrew the wait. ROUSE_ECANCELED marks the work as cut short. */
int rouse_park(rouse_waiter *waiter);

/* Calls `wait(arg)`, which must be safe to cancel, and cancels it as soon as it would park. It then
   gives ROUSE_EAGAIN. No cancel from outside reaches `wait`, so this works in a cancelled scope.
   Nor does the task step aside for others meanwhile. */
int rouse_call_without_waiting(const char *call, rouse_task_fn wait, void *arg);

#endif
