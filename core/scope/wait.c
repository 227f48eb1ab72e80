#include "core/scope/wait.h"

#include "core/base/detail.h"
#include "core/scope/scope.h"

/* How many calls a task may make without waiting before the others and the loop get a turn. */
enum { CALLS_PER_SLICE = 64 };

int rouse_call_begin(const char *call) {
    rouse_task *task = rouse_current_task();
    if (!task) return rouse_fail_outside(call);
    rouse_scheduler_read_mail(rouse_here);
    return rouse_scope_check(task->scope);
}

int rouse_call_end(int status) {
    rouse_scheduler *scheduler = rouse_here;
    if (scheduler && scheduler->current && ++scheduler->calls_since_switch >= CALLS_PER_SLICE) {
        scheduler->credit = 0;
        rouse_task_step_aside(scheduler);
    }
    return status;
}

void rouse_waiter_init(rouse_waiter *waiter, const char *what, rouse_withdraw_hook withdraw) {
    *waiter = (rouse_waiter){.task = rouse_here->current, .withdraw = withdraw, .what = what};
}

int rouse_park(rouse_waiter *waiter) {
    rouse_task *task = waiter->task;
    if (task->scope->cause) rouse_interrupt(waiter, ROUSE_ECANCELED);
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

static void wake_here(rouse_waiter *waiter) {
    waiter->woken = true;
    rouse_task *task = waiter->task;
    if (task->waiter != waiter) return; /* it has yet to park */
    task->waiter = NULL;
    rouse_task_make_ready(task->scheduler, task);
}

static void deliver_wake(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)scheduler;
    wake_here(ROUSE_CONTAINER(mail, rouse_waiter, mail));
}

void rouse_wake(rouse_waiter *waiter, int status) {
    rouse_scheduler *scheduler = waiter->task->scheduler;
    waiter->status = status;
    if (scheduler == rouse_here) {
        wake_here(waiter);
    } else {
        waiter->mail.deliver = deliver_wake;
        rouse_mail_post(scheduler, &waiter->mail);
    }
}

void rouse_interrupt(rouse_waiter *waiter, int status) {
    if (waiter->woken || waiter->interruption || !waiter->withdraw) return;
    waiter->interruption = status;
    if (waiter->withdraw(waiter)) rouse_wake(waiter, status);
}
