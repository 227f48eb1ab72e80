/* A scheduler: one thread's tasks, timers and back end. Other threads touch only its mailbox and
 * its counts of tasks. */
#ifndef ROUSE_CORE_SCHED_SCHEDULER_H
#define ROUSE_CORE_SCHED_SCHEDULER_H

#include <assert.h>

#include "core/sched/pace.h"
#include "core/sched/service.h"
#include "core/sched/spares.h"
#include "core/sched/timer.h"
#include "core/sched/waiter.h"
#include "platform/backend.h"
#include "platform/fiber.h"
#include "rouse/scope.h"

typedef struct rouse_simulation rouse_simulation;

/* The schedulers of one run, and what they share. */
typedef struct {
    rouse_scheduler *schedulers;
    size_t count;
    rouse_duration virtual_idle;
    rouse_services services;
    os_mutex unmap_lock;         /* whoever holds it may glance at a task of another thread */
    atomic_size_t stalled_count; /* schedulers that only mail could wake */
    /* Goes to scheduler 0 when all have stalled. It is a request and not plain mail because a post
       from outside the run can make two schedulers find that at the same time. */
    rouse_request deadlock_alarm;
    os_mutex routes_lock;           /* see core/scope/bypass.h */
    atomic_bool deadline_has_moved; /* of any scope with a remote child inside, at any time */
} rouse_scheduler_group;

struct rouse_scheduler {
    rouse_task *current; /* NULL while the loop itself runs */
    rouse_task *first_ready, *last_ready;
    int calls_since_switch;
    int credit; /* the calls and switches that tasks may still make before the loop runs again */
    rouse_pace pace;
    int64_t turn_ns; /* when this turn began, on the run's clock */
    rouse_timers timers;
    os_fiber loop;

    io_backend *backend;
    bool is_guest; /* the host's loop may wake any task */
    bool poll_due; /* the back end has work even if no task waits on it */
    int64_t checkpoint_poll_ns;
    size_t external_waits; /* those that the OS or an outside thread can end */
    size_t token_watchers; /* the uncancelled scopes that have a token */

    rouse_simulation *simulation; /* NULL unless the back end is "sim" */
    bool virtual_clock;
    int64_t virtual_now_ns;
    int64_t idle_since_ns; /* real time; 0 while tasks keep running */
    bool shuffles;
    uint64_t random_state; /* it starts from the shuffle seed, so that a run can be replayed */

    os_fiber_kind stacks;
    rouse_task *spare_tasks;
    size_t spare_task_count, mapped_task_count;
    rouse_scope *spare_scopes;
    size_t spare_scope_count;
    /* rouse_scope_pool_trim, which lies in a layer above this one. */
    size_t (*trim_scopes)(rouse_scheduler *scheduler, size_t keep, size_t most);
    rouse_spares spares;
    rouse_link remote_children;   /* of scopes on other threads, which run here */
    rouse_link handles;           /* the chains of handles that it owns */
    atomic_size_t task_count;     /* written by this thread alone */
    atomic_size_t arriving_count; /* tasks on their way from other threads */

    rouse_scheduler_group *group;
    size_t index;
    bool finished;
    bool expects_mail; /* it has just written to another thread, which may well answer */
    int spins_to_skip; /* the last spin for mail was in vain, so the next few are left out */
    os_thread thread;
    void (*before_thread_exit)(void); /* or NULL; only on a thread that the run started */
    rouse_mail finish_mail;
    rouse_mailbox mailbox;
};

/* The scheduler whose turn this thread is in, or NULL. */
extern ROUSE_HOT_THREAD_LOCAL rouse_scheduler *rouse_here;

/* Tasks, scopes, timers and handles have no locks, because only their own thread changes them. A
   build without NDEBUG checks that at each way in. */
#define ROUSE_ASSERT_OWN_THREAD(scheduler) assert((scheduler) == rouse_here)

static inline rouse_task *rouse_current_task(void) {
    return rouse_here ? rouse_here->current : NULL;
}

static inline int64_t rouse_scheduler_now_ns(const rouse_scheduler *scheduler) {
    return scheduler && scheduler->virtual_clock ? scheduler->virtual_now_ns : rouse_os_now_ns();
}

static inline void rouse_scheduler_read_mail(rouse_scheduler *scheduler) {
    if (rouse_mailbox_has_mail(&scheduler->mailbox)) rouse_mail_deliver_all(scheduler);
}

/* Wakes what has finished or is due, and runs ready tasks for a while. Returns the real instant
   until which the back end may block, 0 if it may not. */
int64_t rouse_scheduler_turn(rouse_scheduler *scheduler);

/* Takes turns until `finished` is set. */
void rouse_scheduler_loop(rouse_scheduler *scheduler);

#endif
