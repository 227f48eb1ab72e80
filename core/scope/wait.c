#include "core/scope/wait.h"

#include "core/base/detail.h"
#include "core/sched/simulation.h"
#include "core/scope/cancel.h"
#include "core/scope/scope.h"

int rouse_call_begin_slowly(const char *call) {
    rouse_task *task = rouse_current_task();
    if (!task) return rouse_fail_outside(call);
    rouse_scheduler_read_mail(task->scheduler);
    /* A run that rouse_explore watches always has mail, so each of its calls comes this way. */
    const rouse_simulation *simulation = task->scheduler->simulation;
    if (simulation && simulation->observer)
        simulation->observer->on_call(simulation->observer, call);
    return rouse_scope_check(task->scope);
}

int rouse_call_end_slowly(rouse_scheduler *scheduler, int status) {
    if (scheduler->current->gives_up_at_a_wait || rouse_pace_may_go_on(scheduler)) return status;
    scheduler->credit = 0;
    rouse_task_step_aside(scheduler);
    return status;
}

int rouse_park(rouse_waiter *waiter) {
    rouse_task *task = waiter->task;
    assert(task && task == rouse_current_task() && !task->waiter);
    if (ROUSE_RARELY(task->gives_up_at_a_wait))
        rouse_scope_cancel_here(task->gives_up_at_a_wait, ROUSE_CAUSE_CANCEL);
    if (ROUSE_RARELY(task->scope->cause)) rouse_interrupt(waiter, ROUSE_ECANCELED);
    if (!waiter->woken) {
        rouse_scheduler *scheduler = rouse_here;
        size_t external = waiter->external;
        task->waiter = waiter;
        scheduler->external_waits += external;
        rouse_task_suspend(scheduler);
        scheduler->external_waits -= external;
    }
    if (waiter->status == ROUSE_ECANCELED) rouse_scope_mark_cut_short(task->scope);
    return waiter->status;
}

int rouse_call_without_waiting(const char *call, rouse_task_fn wait, void *arg) {
    rouse_scope *shield;
    int status = rouse_scope_begin(call, &shield, SCOPE_SHIELD, ROUSE_NEVER_NS - 1, NULL);
    if (status) return status;
    rouse_task *task = shield->owner;
    rouse_scope *outer = task->gives_up_at_a_wait;
    task->gives_up_at_a_wait = shield;
    int calls = task->scheduler->calls_since_switch;
    status = wait(arg);
    int verdict = rouse_scope_close(shield, 0); /* it can only repeat the cancel */
    (void)verdict;
    task->scheduler->calls_since_switch = calls; /* or a loop of these could overflow it */
    task->gives_up_at_a_wait = outer;
    return status == ROUSE_ECANCELED ? ROUSE_EAGAIN : status;
}
