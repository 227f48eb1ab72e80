#include "core/mail.h"

#include "core/runtime.h"

void rouse_mail_post(rouse_scheduler *scheduler, rouse_mail *mail) {
    rouse_mailbox *mailbox = &scheduler->mailbox;
    mail->next = NULL;
    rouse_os_mutex_lock(&mailbox->lock);
    if (mailbox->first)
        mailbox->last->next = mail;
    else
        mailbox->first = mail;
    mailbox->last = mail;
    atomic_store_explicit(&mailbox->has_mail, true, memory_order_relaxed);
    if (mailbox->stalled) atomic_fetch_sub(&scheduler->runtime->stalled_count, 1);
    /* Under the lock, because this mail may be what lets the receiver end and free its back end. */
    if (mailbox->asleep) scheduler->backend->type->wake(scheduler->backend);
    mailbox->asleep = mailbox->stalled = false;
    rouse_os_mutex_unlock(&mailbox->lock);
}

/* One at a time, so that the order holds even when a delivery leads back here. */
static rouse_mail *take(rouse_mailbox *mailbox) {
    rouse_os_mutex_lock(&mailbox->lock);
    rouse_mail *mail = mailbox->first;
    if (mail) mailbox->first = mail->next;
    atomic_store_explicit(&mailbox->has_mail, mailbox->first != NULL, memory_order_relaxed);
    rouse_os_mutex_unlock(&mailbox->lock);
    return mail;
}

void rouse_mail_deliver_all(rouse_scheduler *scheduler) {
    do {
        rouse_mail *mail = take(&scheduler->mailbox);
        if (mail) mail->deliver(scheduler, mail);
    } while (atomic_load_explicit(&scheduler->mailbox.has_mail, memory_order_relaxed));
}

/* A sender is never stalled itself, so the count is complete only when no mail is on its way. */
bool rouse_mailbox_sleep(rouse_scheduler *scheduler, bool stalls) {
    rouse_mailbox *mailbox = &scheduler->mailbox;
    rouse_runtime *runtime = scheduler->runtime;
    bool deadlock = false;
    rouse_os_mutex_lock(&mailbox->lock);
    bool sleeps = mailbox->asleep = !mailbox->first;
    if (sleeps && stalls && !mailbox->stalled) {
        mailbox->stalled = true;
        deadlock = atomic_fetch_add(&runtime->stalled_count, 1) + 1 == runtime->thread_count;
    }
    rouse_os_mutex_unlock(&mailbox->lock);
    if (deadlock) rouse_mail_post(&runtime->schedulers[0], &runtime->deadlock_mail);
    return sleeps;
}
