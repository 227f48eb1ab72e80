#include "core/sched/waiter.h"

#include <string.h>

#include "core/sched/task.h"

/* Every wait comes through here, so it neither reads the clock nor clears the mail. */
void rouse_waiter_init(rouse_waiter *waiter, const char *what, rouse_withdraw_hook withdraw) {
    waiter->task = rouse_here->current;
    waiter->withdraw = withdraw;
    waiter->what = what;
    waiter->since_ns = rouse_here->turn_ns;
    memset(&waiter->external, 0, offsetof(rouse_waiter, mail) - offsetof(rouse_waiter, external));
}

static void wake_here(rouse_waiter *waiter) {
    rouse_task *task = waiter->task;
    ROUSE_ASSERT_OWN_THREAD(task->scheduler);
    assert(!waiter->woken);
    waiter->woken = true;
    if (task->waiter != waiter) return; /* it has yet to park */
    task->waiter = NULL;
    rouse_task_make_ready(task->scheduler, task);
}

static void deliver_wake(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)scheduler;
    wake_here(ROUSE_CONTAINER(mail, rouse_waiter, mail));
}

void rouse_wake_on(rouse_scheduler *scheduler, rouse_waiter *waiter, int status) {
    waiter->status = status;
    if (scheduler == rouse_here) {
        wake_here(waiter);
    } else {
        waiter->mail.deliver = deliver_wake;
        rouse_mail_post(scheduler, &waiter->mail);
    }
}

void rouse_wake(rouse_waiter *waiter, int status) {
    rouse_wake_on(waiter->task->scheduler, waiter, status);
}

void rouse_interrupt(rouse_waiter *waiter, int status) {
    ROUSE_ASSERT_OWN_THREAD(waiter->task->scheduler);
    if (waiter->woken || waiter->interruption || !waiter->withdraw) return;
    waiter->interruption = status;
    if (waiter->withdraw(waiter)) rouse_wake(waiter, status);
}
