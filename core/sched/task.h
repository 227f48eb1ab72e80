/* Tasks, their pool, and the queue of those that are ready to run. */
#ifndef ROUSE_CORE_SCHED_TASK_H
#define ROUSE_CORE_SCHED_TASK_H

#include "core/base/caller.h"
#include "core/sched/scheduler.h"
#include "rouse/status.h"

struct rouse_task {
    os_fiber fiber;
    rouse_task *next; /* in the ready queue or the pool */
    rouse_scheduler *scheduler;
    rouse_scope *scope;     /* the innermost one around it */
    rouse_waiter *waiter;   /* while it is parked */
    rouse_scope *home;      /* the one that it is a child of */
    rouse_scope *outermost; /* the first that it opened itself, if any is open */
    /* If not NULL, its next park cancels this: see rouse_call_without_waiting. */
    rouse_scope *gives_up_at_a_wait;
    /* The last one that it closed with a failure, until it hands that failure on: see verdict.h. */
    rouse_scope *failed_scope;
    const char *note; /* for dumps, or NULL; whoever sets it keeps it alive until the task ends */
    rouse_link sibling;
    rouse_task_fn fn;
    void *arg;
    uint64_t generation; /* how many tasks have had this record, which is pooled */
    rouse_mail mail;     /* carries it to its scope's thread */
    char name[ROUSE_NAME_SIZE];
    char detail[ROUSE_DETAIL_SIZE];
};

/* `job` is what each task runs. It returns the fiber to switch to once the task has ended. */
void rouse_task_pool_init(rouse_scheduler *scheduler, size_t stack_size,
                          os_fiber *(*job)(os_fiber *fiber));

/* For rouse_caller_set_finder. */
rouse_caller rouse_task_find_caller(void);

/* Maps a new stack, and puts its task in the pool. It fails with a detail. */
int rouse_task_pool_grow(rouse_scheduler *scheduler);

/* The pool must not be empty. */
static inline rouse_task *rouse_task_pool_take(rouse_scheduler *scheduler) {
    rouse_task *task = scheduler->spare_tasks;
    scheduler->spare_tasks = task->next;
    scheduler->spare_task_count--;
    return task;
}

/* Makes a task that belongs to no scope yet. It fails with a detail. */
static inline int rouse_task_create(rouse_scheduler *scheduler, rouse_task_fn fn, void *arg,
                                    rouse_task **created) {
    if (ROUSE_RARELY(!scheduler->spare_tasks)) {
        int status = rouse_task_pool_grow(scheduler);
        if (status) return status;
    }
    rouse_task *task = *created = rouse_task_pool_take(scheduler);
    /* Spawns come in bursts, and each record lies in a page of its own. */
    if (task->next)
        rouse_prefetch_range_to_write(&task->next->next, offsetof(rouse_task, detail) + 1 -
                                                             offsetof(rouse_task, next));
    task->generation++;
    task->fn = fn;
    task->arg = arg;
    task->gives_up_at_a_wait = NULL;
    task->note = NULL;
    task->name[0] = task->detail[0] = '\0';
    return 0;
}

/* Unmaps up to `most` pooled stacks, keeping `keep`. True if there are more. */
bool rouse_task_pool_trim(rouse_scheduler *scheduler, size_t keep, size_t most);

/* Puts the task that has just ended in the pool. It is still running on its stack, which is safe
   because only this thread takes from the pool, and not before the task has switched away. */
static inline void rouse_task_recycle(rouse_scheduler *scheduler, rouse_task *task) {
    task->next = scheduler->spare_tasks;
    scheduler->spare_tasks = task;
    scheduler->spare_task_count++;
}

static inline void rouse_task_make_ready(rouse_scheduler *scheduler, rouse_task *task) {
    task->next = NULL;
    if (scheduler->first_ready)
        scheduler->last_ready->next = task;
    else
        scheduler->first_ready = task;
    scheduler->last_ready = task;
}

static inline void rouse_wake_here(rouse_scheduler *scheduler, rouse_waiter *waiter) {
    rouse_task *task = waiter->task;
    ROUSE_ASSERT_OWN_THREAD(task->scheduler);
    assert(!waiter->woken);
    waiter->woken = true;
    if (task->waiter != waiter) return; /* it has yet to park */
    task->waiter = NULL;
    rouse_task_make_ready(scheduler, task);
}

/* rouse_wake for a caller that knows the waiter's scheduler. Looking that up from another thread
   would take a cache line away from the task. */
static inline void rouse_wake_on(rouse_scheduler *scheduler, rouse_waiter *waiter, int status) {
    waiter->status = status;
    if (ROUSE_USUALLY(scheduler == rouse_here))
        rouse_wake_here(scheduler, waiter);
    else
        rouse_wake_by_mail(scheduler, waiter);
}

/* The stacks of thousands of tasks fit neither the cache nor the TLB, and a list reveals them only
   one at a time. But tasks made in a burst lie evenly spaced, so two neighbours in a list allow a
   guess at one further on. One line of it is enough to bring its page into the TLB. */
static inline uintptr_t rouse_task_spacing(const rouse_task *task, const rouse_task *next) {
    const uintptr_t page_mask = ~(uintptr_t)4095; /* their places within a page differ */
    return ((uintptr_t)next & page_mask) - ((uintptr_t)task & page_mask);
}

static inline void rouse_task_prefetch_beyond(const rouse_task *task, const rouse_task *next) {
    enum { AHEAD = 8 };
    uintptr_t guess = (uintptr_t)&task->sibling + AHEAD * rouse_task_spacing(task, next);
    ROUSE_PREFETCH((const void *)guess);
}

/* While one task runs, this fetches the innermost frames of the next. A queue of fewer than
   three is in the cache, and must not come here. */
static inline void rouse_task_prefetch(const rouse_task *running) {
    enum { CACHE_LINE = 64, FRAME_BYTES = 6 * CACHE_LINE };
    const rouse_task *task = running->next;
    const char *frames = task->fiber.context;
    for (int offset = 0; offset < FRAME_BYTES; offset += CACHE_LINE)
        ROUSE_PREFETCH(frames + offset);
    ROUSE_PREFETCH(&task->sibling);
    ROUSE_PREFETCH(task->next);
    if (rouse_task_spacing(running, task) == rouse_task_spacing(task, task->next))
        rouse_task_prefetch_beyond(task, task->next);
}

/* Chooses what runs next. Tasks switch straight to one another while the credit lasts. */
static inline os_fiber *rouse_task_choose_next(rouse_scheduler *scheduler) {
    scheduler->credit -= 1 + scheduler->calls_since_switch;
    scheduler->calls_since_switch = 0;
    rouse_task *next = scheduler->first_ready;
    if (ROUSE_RARELY(scheduler->credit <= scheduler->pace.look_at_credit) && next)
        next = rouse_pace_may_switch(scheduler) ? scheduler->first_ready : NULL;
    scheduler->current = next;
    if (!next) return &scheduler->loop;
    scheduler->first_ready = next->next;
    if (ROUSE_RARELY(next->next && next->next->next)) rouse_task_prefetch(next);
    return &next->fiber;
}

static inline void rouse_task_suspend(rouse_scheduler *scheduler) {
    ROUSE_ASSERT_OWN_THREAD(scheduler);
    os_fiber *running = &scheduler->current->fiber, *next = rouse_task_choose_next(scheduler);
    if (next != running) rouse_os_fiber_switch(running, next);
}

/* Puts the running task at the end of the ready queue and runs the others. */
static inline void rouse_task_step_aside(rouse_scheduler *scheduler) {
    rouse_task_make_ready(scheduler, scheduler->current);
    rouse_task_suspend(scheduler);
}

#endif
