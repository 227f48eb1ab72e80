/* Mail: the only way in which one thread acts on another's scheduler. Each message lives inside
 * the thing it concerns, so posting cannot fail, and messages arrive in the order of posting. */
#ifndef ROUSE_CORE_SCHED_MAIL_H
#define ROUSE_CORE_SCHED_MAIL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "platform/thread.h"

typedef struct rouse_scheduler rouse_scheduler;

typedef struct rouse_mail {
    struct rouse_mail *next;
    /* Runs on the receiver's thread, maybe inside any task's call. It must not wait. */
    void (*deliver)(rouse_scheduler *scheduler, struct rouse_mail *mail);
} rouse_mail;

enum {
    MAILBOX_AWAKE,
    MAILBOX_ASLEEP, /* the next post has to wake the back end */
    MAILBOX_STALLED /* asleep, and only mail can end that */
};

typedef struct {
    char own_cache_line[64]; /* senders must not slow the scheduler's other fields down */
    /* One of the states above, or the address of the newest mail, which links to the older. */
    atomic_uintptr_t posted;
    os_mutex sleep_lock; /* for going to sleep and for waking a sleeper; other posts need none */
    rouse_mail *taken;   /* the receiver's: yet to be delivered, oldest first */
} rouse_mailbox;

static inline bool rouse_mailbox_has_mail(rouse_mailbox *mailbox) {
    return atomic_load_explicit(&mailbox->posted, memory_order_relaxed) > MAILBOX_STALLED;
}

/* On the mailbox's own thread: whether it has mail other than `mail`. */
static inline bool rouse_mailbox_has_mail_beside(rouse_mailbox *mailbox, const rouse_mail *mail) {
    uintptr_t posted = atomic_load(&mailbox->posted);
    return posted == (uintptr_t)mail ? mail->next != NULL : posted > MAILBOX_STALLED;
}

/* On its own thread, when it has mail: starts to bring the newest into this core's cache. */
void rouse_mailbox_prefetch(rouse_mailbox *mailbox);

/* From any thread. `mail` must not be in a mailbox already. */
void rouse_mail_post(rouse_scheduler *scheduler, rouse_mail *mail);

/* Delivers all that was posted before the call, and leaves what comes during it for the next.
   Otherwise a thread that posts faster than this one can deliver would keep it here for ever. */
void rouse_mail_deliver_all(rouse_scheduler *scheduler);

/* Called before blocking. False if there is mail. If `stalls`, and every other scheduler is
   stalled too, the run is told of its deadlock. */
bool rouse_mailbox_sleep(rouse_scheduler *scheduler, bool stalls);

/* Call it before the back end is destroyed: a sender may still be waking that. */
void rouse_mailbox_destroy(rouse_mailbox *mailbox);

/* Mail that any number of threads may send at once: their bits merge until it is delivered. */
typedef struct {
    rouse_mail mail;
    atomic_uint bits;
} rouse_request;

static inline void rouse_request_post(rouse_scheduler *scheduler, rouse_request *request,
                                      unsigned bits) {
    if (!atomic_fetch_or(&request->bits, bits)) rouse_mail_post(scheduler, &request->mail);
}

static inline unsigned rouse_request_take(rouse_request *request) {
    return atomic_exchange(&request->bits, 0);
}

#endif
