#include "core/sched/mail.h"

#include "core/sched/scheduler.h"

static rouse_mail *mail_in(uintptr_t posted) {
    return posted > MAILBOX_STALLED ? (rouse_mail *)posted : NULL;
}

/* On failure `*posted` becomes the mailbox's present value. */
static bool push(rouse_mailbox *mailbox, uintptr_t *posted, rouse_mail *mail) {
    mail->next = mail_in(*posted);
    return atomic_compare_exchange_weak(&mailbox->posted, posted, (uintptr_t)mail);
}

/* The receiver may see the mail as soon as it is pushed, before this has woken the back end. The
   lock keeps it from stalling again, or from finishing and freeing its back end, until then. It
   comes off the count of stalled schedulers first, because a sender that finds mail leaves that
   count alone. Only a holder of the lock can end a stall. */
static void post_to_sleeper(rouse_scheduler *scheduler, rouse_mail *mail) {
    rouse_mailbox *mailbox = &scheduler->mailbox;
    rouse_os_mutex_lock(&mailbox->sleep_lock);
    uintptr_t posted = atomic_load(&mailbox->posted);
    if (posted == MAILBOX_STALLED) atomic_fetch_sub(&scheduler->group->stalled_count, 1);
    while (!push(mailbox, &posted, mail)) {
    }
    if (posted == MAILBOX_ASLEEP || posted == MAILBOX_STALLED)
        scheduler->backend->type->wake(scheduler->backend);
    rouse_os_mutex_unlock(&mailbox->sleep_lock);
}

void rouse_mail_post(rouse_scheduler *scheduler, rouse_mail *mail) {
    if (rouse_here && rouse_here != scheduler) rouse_here->expects_mail = true;
    for (uintptr_t posted = MAILBOX_AWAKE; posted == MAILBOX_AWAKE || mail_in(posted);)
        if (push(&scheduler->mailbox, &posted, mail)) return;
    post_to_sleeper(scheduler, mail);
}

/* Mail lies inside what it concerns, such as a waiter among the frames of its task. The sender has
   just written there, and this thread is about to. */
void rouse_mailbox_prefetch(rouse_mailbox *mailbox) {
    enum { BYTES_BEFORE = 160, BYTES_AROUND = 320 };
    uintptr_t posted = atomic_load_explicit(&mailbox->posted, memory_order_relaxed);
    rouse_prefetch_range_to_write((const void *)(posted - BYTES_BEFORE), BYTES_AROUND);
    ROUSE_PREFETCH_TO_WRITE(&mailbox->posted);
}

/* Only the receiver empties the mailbox, so one that has mail cannot turn into a state here. */
static void take_posted(rouse_mailbox *mailbox) {
    if (!rouse_mailbox_has_mail(mailbox)) return;
    rouse_mailbox_prefetch(mailbox);
    rouse_mail *newest = mail_in(atomic_exchange(&mailbox->posted, MAILBOX_AWAKE));
    while (newest) {
        rouse_mail *older = newest->next;
        newest->next = mailbox->taken;
        mailbox->taken = newest;
        newest = older;
    }
}

static void deliver_taken(rouse_scheduler *scheduler) {
    for (rouse_mail *mail; (mail = scheduler->mailbox.taken);) {
        scheduler->mailbox.taken = mail->next;
        mail->deliver(scheduler, mail);
    }
}

/* A delivery may itself read the mail. So the messages that were taken wait in the mailbox, not in
   a local list, and the inner call goes on with them in the right order. */
void rouse_mail_deliver_all(rouse_scheduler *scheduler) {
    ROUSE_ASSERT_OWN_THREAD(scheduler);
    deliver_taken(scheduler);
    take_posted(&scheduler->mailbox);
    deliver_taken(scheduler);
}

/* A scheduler that is sending mail is not stalled, and it takes its receiver off the count before
   it can stall itself. So the count reaches the number of schedulers only in a true deadlock. */
bool rouse_mailbox_sleep(rouse_scheduler *scheduler, bool stalls) {
    rouse_mailbox *mailbox = &scheduler->mailbox;
    rouse_scheduler_group *group = scheduler->group;
    uintptr_t posted = atomic_load(&mailbox->posted);
    uintptr_t wanted = stalls ? MAILBOX_STALLED : MAILBOX_ASLEEP;
    if (posted == wanted || posted == MAILBOX_STALLED) return true;
    if (mail_in(posted)) return false;
    rouse_os_mutex_lock(&mailbox->sleep_lock);
    bool sleeps = atomic_compare_exchange_strong(&mailbox->posted, &posted, wanted);
    bool deadlock =
        sleeps && stalls && atomic_fetch_add(&group->stalled_count, 1) + 1 == group->count;
    rouse_os_mutex_unlock(&mailbox->sleep_lock);
    if (deadlock) rouse_request_post(&group->schedulers[0], &group->deadlock_alarm, 1);
    return sleeps;
}

void rouse_mailbox_destroy(rouse_mailbox *mailbox) {
    rouse_os_mutex_lock(&mailbox->sleep_lock);
    rouse_os_mutex_unlock(&mailbox->sleep_lock);
    rouse_os_mutex_destroy(&mailbox->sleep_lock);
}
