#include "core/sched/waiter.h"

#include "core/sched/task.h"

static void deliver_wake(rouse_scheduler *scheduler, rouse_mail *mail) {
    rouse_wake_here(scheduler, ROUSE_CONTAINER(mail, rouse_waiter, mail));
}

void rouse_wake_by_mail(rouse_scheduler *scheduler, rouse_waiter *waiter) {
    waiter->mail.deliver = deliver_wake;
    rouse_mail_post(scheduler, &waiter->mail);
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
