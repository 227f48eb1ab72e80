#include "core/sched/simulation.h"

#include "core/base/random.h"
#include "core/sched/task.h"
#include "platform/simulator.h"
#include "rouse/status.h"

/* The same in every run, so that not even a printed instant differs. */
#define START_NS ROUSE_SEC(1000)

/* Mapping three stacks takes longer than all the rest of a small simulated run, and tests make
   thousands of those. So each leaves a few stacks to the next. If two runs on different threads
   want them at the same moment, one goes without. */
enum { STACKS_PASSED_ON = 16 };

static struct {
    atomic_flag is_in_use;
    size_t stack_size, count;
    rouse_task *tasks;
} left_over = {.is_in_use = ATOMIC_FLAG_INIT};

static void swap_stacks(rouse_scheduler *scheduler) {
    rouse_task *tasks = left_over.tasks;
    size_t count = left_over.count;
    left_over.tasks = scheduler->spare_tasks;
    left_over.count = scheduler->spare_task_count;
    left_over.stack_size = scheduler->stacks.stack_size;
    scheduler->spare_tasks = tasks;
    scheduler->mapped_task_count = scheduler->spare_task_count = count;
}

static void take_left_over_stacks(rouse_scheduler *scheduler) {
    if (atomic_flag_test_and_set(&left_over.is_in_use)) return;
    if (left_over.stack_size == scheduler->stacks.stack_size) swap_stacks(scheduler);
    atomic_flag_clear(&left_over.is_in_use);
}

void rouse_simulation_end(rouse_simulation *simulation) {
    rouse_task_pool_trim(simulation->scheduler, STACKS_PASSED_ON, SIZE_MAX);
    if (atomic_flag_test_and_set(&left_over.is_in_use)) return;
    swap_stacks(simulation->scheduler);
    atomic_flag_clear(&left_over.is_in_use);
}

void rouse_simulation_init(rouse_simulation *simulation, rouse_scheduler *scheduler, uint64_t seed,
                           bool has_windows_rules) {
    *simulation = (rouse_simulation){
        .scheduler = scheduler, .time_limit = INT64_MAX, .end_ns = ROUSE_NEVER_NS};
    scheduler->simulation = simulation;
    scheduler->virtual_clock = true;
    scheduler->virtual_now_ns = START_NS;
    rouse_pace_init(scheduler);
    take_left_over_stacks(scheduler);
    rouse_simnet_start(scheduler->backend, &scheduler->virtual_now_ns, has_windows_rules);
    rouse_simulation_reseed(simulation, seed, seed);
}

void rouse_simulation_reseed(rouse_simulation *simulation, uint64_t for_tasks,
                             uint64_t for_network) {
    simulation->scheduler->random_state = for_tasks;
    /* Inverted, so that equal seeds do not make the two draw the same numbers. */
    rouse_simnet_seed(simulation->scheduler->backend, rouse_random_next, ~for_network);
}

/* The tasks get as much time again, and as many steps, to unwind. */
static void hang(rouse_simulation *simulation, rouse_hang kind) {
    rouse_scheduler *scheduler = simulation->scheduler;
    if (simulation->has_hung) {
        simulation->is_abandoned = scheduler->finished = true;
        return;
    }
    simulation->has_hung = true;
    simulation->steps = 0;
    simulation->end_ns = rouse_add_time(scheduler->virtual_now_ns, simulation->time_limit);
    if (simulation->observer) simulation->observer->on_hang(simulation->observer, kind);
    rouse_request_post(scheduler, &scheduler->group->deadlock_alarm, 1);
}

static void look(rouse_scheduler *scheduler, rouse_mail *mail) {
    rouse_simulation *simulation = scheduler->simulation;
    if (!simulation->observer) return;
    rouse_mail_post(scheduler, mail);
    if (++simulation->steps > simulation->step_limit) hang(simulation, HANG_OUT_OF_STEPS);
    simulation->observer->on_look(simulation->observer);
}

void rouse_simulation_watch(rouse_simulation *simulation, rouse_observer *observer,
                            rouse_duration time_limit, size_t step_limit) {
    simulation->observer = observer;
    if (!observer) return;
    simulation->time_limit = time_limit;
    simulation->end_ns = rouse_add_time(simulation->scheduler->virtual_now_ns, time_limit);
    simulation->step_limit = step_limit;
    simulation->look.deliver = look;
    rouse_mail_post(simulation->scheduler, &simulation->look);
}

void rouse_simulation_jump(rouse_simulation *simulation, int64_t now_ns) {
    rouse_scheduler *scheduler = simulation->scheduler;
    if (now_ns <= scheduler->virtual_now_ns) return;
    simulation->end_ns = rouse_add_time(simulation->end_ns, now_ns - scheduler->virtual_now_ns);
    scheduler->virtual_now_ns = now_ns;
    scheduler->poll_due = true;
}

void rouse_simulation_idle(rouse_simulation *simulation) {
    rouse_scheduler *scheduler = simulation->scheduler;
    if (rouse_mailbox_has_mail_beside(&scheduler->mailbox, &simulation->look)) return;
    int64_t next_ns = rouse_simnet_next_event_ns(scheduler->backend);
    if (rouse_timers_next_ns(&scheduler->timers) < next_ns)
        next_ns = rouse_timers_next_ns(&scheduler->timers);
    if (next_ns == ROUSE_NEVER_NS)
        hang(simulation, HANG_STALLED);
    else if (next_ns > simulation->end_ns)
        hang(simulation, HANG_OUT_OF_TIME);
    else if (next_ns > scheduler->virtual_now_ns)
        scheduler->virtual_now_ns = next_ns;
    scheduler->poll_due = true;
}

int rouse_refuse_if_simulated(const char *call) {
    if (!rouse_here || !rouse_here->simulation) return 0;
    return rouse_fail(ROUSE_ENOTSUP, "%s: the back end \"sim\" cannot simulate this", call);
}
