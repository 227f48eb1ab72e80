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

#include "core/sched/mail.h"

typedef struct rouse_task rouse_task;
typedef struct rouse_waiter rouse_waiter;

/* Called at most once, on the waiter's thread, maybe from inside rouse_park. True: withdrawn, and
   nobody will wake it. False: rouse_wake has been or will be called; the task stays parked. */
typedef bool (*rouse_withdraw_hook)(rouse_waiter *waiter);

struct rouse_waiter {
    rouse_task *task;
    rouse_withdraw_hook withdraw; /* NULL if no cancel interrupts it */
    const char *what;
    bool external;    /* set it if the OS or a thread outside the run may wake it: no deadlock */
    bool woken;       /* the rest is private */
    int interruption; /* the status that the first interruption asked for, or 0 */
    int status;
    rouse_mail mail;
};

/* 0 if the calling task may go on. Else ROUSE_EMISUSE outside a task, or ROUSE_ECANCELED, which
   marks the work as cut short. It never switches tasks. Hold no lock: it delivers mail. */
int rouse_call_begin(const char *call);

/* Returns `status`. Now and then it first lets other tasks run, so that one which never has to
   wait starves nobody. It comes last because the object may be gone by the time it returns. */
int rouse_call_end(int status);

/* For the calling task. */
void rouse_waiter_init(rouse_waiter *waiter, const char *what, rouse_withdraw_hook withdraw);

/* Returns the status given to rouse_wake, which may have come already, or that of the
   interruption that withdrew the wait. ROUSE_ECANCELED marks the work as cut short. */
int rouse_park(rouse_waiter *waiter);

/* Once, from any thread, with or without a lock held. It never switches tasks. From another
   thread, the waiter may be gone as soon as this is called. */
void rouse_wake(rouse_waiter *waiter, int status);

/* Tries to withdraw a wait of this thread so that it ends with `status`. */
void rouse_interrupt(rouse_waiter *waiter, int status);

#endif
