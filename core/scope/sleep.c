/* The waits that need nothing but the scheduler: sleep, yield and checkpoint. */
#include "core/scope/cancel.h"
#include "core/scope/scope.h"
#include "core/scope/wait.h"

/* How often a compute loop's checkpoints look for finished I/O, which takes a system call. */
#define CHECKPOINT_POLL_NS ROUSE_US(100)

typedef struct {
    rouse_waiter waiter;
    rouse_timer timer;
} sleeper;

static void ring(rouse_timer *timer) {
    rouse_wake(&ROUSE_CONTAINER(timer, sleeper, timer)->waiter, 0);
}

static bool withdraw(rouse_waiter *waiter) {
    rouse_timer_disarm(&waiter->task->scheduler->timers,
                       &ROUSE_CONTAINER(waiter, sleeper, waiter)->timer);
    return true;
}

static inline int step_aside(rouse_scheduler *scheduler) {
    rouse_task *task = scheduler->current;
    rouse_task_step_aside(scheduler);
    return rouse_scope_check(task->scope);
}

int rouse_sleep(rouse_duration duration) {
    int status = rouse_call_begin("rouse_sleep");
    if (status) return rouse_call_end(status);
    if (duration <= 0) return step_aside(rouse_here);
    sleeper self = {.timer.fire = ring};
    rouse_waiter_init(&self.waiter, "rouse_sleep", withdraw);
    rouse_timer_arm(&rouse_here->timers, &self.timer, rouse_after(duration).ns);
    return rouse_park(&self.waiter);
}

int rouse_yield(void) {
    int status = rouse_call_begin("rouse_yield");
    return status ? rouse_call_end(status) : step_aside(rouse_here);
}

static bool loop_has_work(rouse_scheduler *scheduler, int64_t now_ns) {
    if (rouse_timers_next_ns(&scheduler->timers) <= now_ns) return true;
    if (!scheduler->external_waits || now_ns < scheduler->checkpoint_poll_ns) return false;
    scheduler->checkpoint_poll_ns = rouse_add_time(now_ns, CHECKPOINT_POLL_NS);
    return true;
}

int rouse_checkpoint(void) {
    int status = rouse_call_begin("rouse_checkpoint");
    if (status) return rouse_call_end(status);
    rouse_scheduler *scheduler = rouse_here;
    /* A deadline that has passed is a timer that is due, so the loop will cancel the scope. */
    if (loop_has_work(scheduler, rouse_scheduler_now_ns(scheduler)))
        scheduler->credit = 0;
    else if (!scheduler->first_ready)
        return rouse_call_end(0);
    return step_aside(scheduler);
}
