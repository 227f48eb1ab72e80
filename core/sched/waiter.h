/* The record of a parked task, and the two ways in which its wait ends: a wake, which brings the
 * result, and an interruption, which tries to withdraw the wait. core/scope/wait.h parks it. */
#ifndef ROUSE_CORE_SCHED_WAITER_H
#define ROUSE_CORE_SCHED_WAITER_H

#include "core/sched/mail.h"

typedef struct rouse_task rouse_task;
typedef struct rouse_waiter rouse_waiter;

/* Tries to call a wait off. It is called at most once, on the waiter's thread, maybe from inside
   rouse_park. It returns true if the wait had no effect and nobody will wake it. It returns false
   if rouse_wake has been or will be called, and the task then stays parked until that wake. */
typedef bool (*rouse_withdraw_hook)(rouse_waiter *waiter);

struct rouse_waiter {
    rouse_task *task;
    rouse_withdraw_hook withdraw; /* NULL if no cancel interrupts it */
    const char *what;
    int64_t since_ns; /* the scheduler's turn_ns when the wait began */
    bool external;    /* the OS or a thread outside the run may wake it, so it is no deadlock */
    bool woken;       /* the rest is private */
    int interruption; /* the status that the first interruption asked for, or 0 */
    int status;
    rouse_mail mail; /* filled in when it is posted */
};

/* Call it once, from any thread, with or without a lock held. It never switches tasks. From another
   thread, the waiter may be gone as soon as this is called. */
void rouse_wake(rouse_waiter *waiter, int status);

/* Its slow half, for a waiter of another thread. The fast half is rouse_wake_on in task.h. */
void rouse_wake_by_mail(rouse_scheduler *scheduler, rouse_waiter *waiter);

/* Tries to withdraw a wait of this thread so that it ends with `status`. */
void rouse_interrupt(rouse_waiter *waiter, int status);

#endif
