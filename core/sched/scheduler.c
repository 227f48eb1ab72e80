/* The loop: collect I/O, read mail, fire timers, run tasks, and decide how long to block. */
#include "core/sched/scheduler.h"

#include "core/sched/shuffle.h"
#include "core/sched/simulation.h"
#include "rouse/threads.h"

enum {
    SPIN_NS = 20000,
    SPINS_SKIPPED_AFTER_A_MISS = 16,
};

ROUSE_HOT_THREAD_LOCAL rouse_scheduler *rouse_here;

static void wake_finished_io(rouse_scheduler *scheduler) {
    for (rouse_link *link; (link = rouse_list_take(&scheduler->backend->finished));)
        rouse_wake(ROUSE_CONTAINER(link, io_operation, link)->owner, 0);
}

/* Tasks normally switch straight to one another, in the order of the queue. Here they get no credit
   for that, so each returns to the loop, and the tasks that it woke join the next shuffle. */
static void run_shuffled(rouse_scheduler *scheduler) {
    rouse_task *task = rouse_shuffle(scheduler->first_ready, &scheduler->random_state);
    scheduler->first_ready = NULL;
    while (task) {
        rouse_task *next = task->next;
        scheduler->credit = 0;
        scheduler->current = task;
        rouse_os_fiber_switch(&scheduler->loop, &task->fiber);
        task = next;
    }
}

static void run_ready_tasks(rouse_scheduler *scheduler) {
    if (!scheduler->first_ready) return;
    scheduler->idle_since_ns = 0;
    if (scheduler->shuffles)
        run_shuffled(scheduler);
    else
        rouse_os_fiber_switch(&scheduler->loop, rouse_task_choose_next(scheduler));
}

/* A task that has computed past the end of the last turn has kept timers and I/O waiting. If it
   stayed ahead of the tasks that those wake, they would wait for its next piece of work too. */
static void wake_what_is_due(rouse_scheduler *scheduler, int64_t real_ns) {
    rouse_task *overstayer = scheduler->pace.overstayer;
    scheduler->pace.overstayer = NULL;
    if (overstayer) scheduler->first_ready = overstayer->next;
    wake_finished_io(scheduler);
    rouse_scheduler_read_mail(scheduler); /* it may move the virtual clock */
    scheduler->turn_ns = scheduler->virtual_clock ? scheduler->virtual_now_ns : real_ns;
    rouse_timers_fire(&scheduler->timers, scheduler->turn_ns);
    if (overstayer) rouse_task_make_ready(scheduler, overstayer);
}

/* Jumps to `next_ns` and returns 0, or returns the real instant until which I/O gets its chance. */
static int64_t advance_virtual_clock(rouse_scheduler *scheduler, int64_t next_ns) {
    if (rouse_mailbox_has_mail(&scheduler->mailbox)) return 0; /* it may wake a task */
    if (scheduler->external_waits) {
        int64_t now_ns = rouse_os_now_ns();
        if (!scheduler->idle_since_ns) scheduler->idle_since_ns = now_ns;
        int64_t jump_ns = rouse_add_time(scheduler->idle_since_ns, scheduler->group->virtual_idle);
        if (now_ns < jump_ns) return jump_ns;
    }
    scheduler->virtual_now_ns = next_ns;
    return 0;
}

/* Another thread's answer often comes sooner than this one could sleep and be woken. The spin is
   about as long as that takes, and is given up for a while where it does not pay. */
static bool spin_for_mail(rouse_scheduler *scheduler) {
    scheduler->expects_mail = false;
    if (scheduler->spins_to_skip && scheduler->spins_to_skip--) return false;
    for (int64_t end_ns = 0;;) {
        for (int look = 0; look < 256; look++) {
            if (!rouse_mailbox_has_mail(&scheduler->mailbox)) continue;
            rouse_mailbox_prefetch(&scheduler->mailbox); /* while the next turn reads the clock */
            return true;
        }
        int64_t now_ns = rouse_os_now_ns();
        if (!end_ns) end_ns = now_ns + SPIN_NS;
        if (now_ns > end_ns) break;
    }
    scheduler->spins_to_skip = SPINS_SKIPPED_AFTER_A_MISS;
    return false;
}

static int64_t plan_idle_time(rouse_scheduler *scheduler) {
    if (scheduler->simulation) {
        rouse_simulation_idle(scheduler->simulation);
        return 0;
    }
    if (scheduler->expects_mail && spin_for_mail(scheduler)) return 0;
    int64_t until_ns = rouse_timers_next_ns(&scheduler->timers);
    bool stalls = until_ns == ROUSE_NEVER_NS && !scheduler->external_waits &&
                  !scheduler->token_watchers && !scheduler->is_guest;
    if (scheduler->virtual_clock && until_ns != ROUSE_NEVER_NS)
        until_ns = advance_virtual_clock(scheduler, until_ns);
    if (!until_ns) return 0;
    if (rouse_spares_trim_while_idle(scheduler)) return 0;
    return rouse_mailbox_sleep(scheduler, stalls) ? until_ns : 0;
}

int64_t rouse_scheduler_turn(rouse_scheduler *scheduler) {
    ROUSE_ASSERT_OWN_THREAD(scheduler);
    assert(!scheduler->current);
    int64_t real_ns = rouse_os_now_ns();
    rouse_pace_begin_turn(scheduler, real_ns);
    wake_what_is_due(scheduler, real_ns);
    run_ready_tasks(scheduler);
    rouse_spares_trim_unused(scheduler, real_ns);
    wake_finished_io(scheduler); /* a close may have collected some */
    return scheduler->first_ready || scheduler->finished ? 0 : plan_idle_time(scheduler);
}

void rouse_scheduler_loop(rouse_scheduler *scheduler) {
    for (;;) {
        int64_t until_ns = rouse_scheduler_turn(scheduler);
        if (scheduler->finished) return;
        if (!until_ns && !scheduler->external_waits && !scheduler->poll_due) continue;
        scheduler->poll_due = false;
        scheduler->backend->type->wait(scheduler->backend, until_ns);
    }
}

size_t rouse_thread_index(void) {
    return rouse_here ? rouse_here->index : 0;
}

size_t rouse_thread_count(void) {
    return rouse_here ? rouse_here->group->count : 0;
}
