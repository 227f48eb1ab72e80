#include "core/sched/pace.h"

#include "core/sched/scheduler.h"

enum {
    CREDIT_PER_TURN = 128,
    RENEWALS_PER_TURN = 7,
    /* How many calls a task may make without waiting before the others and the loop get a turn. */
    CALLS_PER_SLICE = 64,
    TURN_NS = 1000000,
    QUICK_TURNS_PER_DOUBLING = 32,
    MOST_DOUBLINGS = 4,
};

void rouse_pace_init(rouse_scheduler *scheduler) {
    scheduler->pace.by_steps_alone = scheduler->virtual_clock || scheduler->shuffles;
}

/* One slow turn among quick ones, as when the OS ran another process, takes only part of the trust
   away. Looks that were a hundred times too far apart take all of it. */
static void adapt_stride(rouse_pace *pace, int64_t last_turn_ns) {
    int64_t between_looks_ns = pace->looks ? last_turn_ns / pace->looks : last_turn_ns;
    if (between_looks_ns >= TURN_NS)
        pace->quick_turns = (int)(pace->quick_turns * (int64_t)TURN_NS / between_looks_ns);
    else if (pace->quick_turns < MOST_DOUBLINGS * QUICK_TURNS_PER_DOUBLING)
        pace->quick_turns++;
    pace->stride_mask = (1 << pace->quick_turns / QUICK_TURNS_PER_DOUBLING) - 1;
    pace->looks = 0;
}

static void plan_next_look(rouse_scheduler *scheduler) {
    int credit = scheduler->credit - scheduler->pace.stride_mask - 1;
    scheduler->pace.look_at_credit = credit > 0 ? credit : 0;
}

static bool has_outside_events(const rouse_scheduler *scheduler) {
    return scheduler->external_waits || scheduler->is_guest;
}

static bool loop_can_be_late(const rouse_scheduler *scheduler) {
    return scheduler->timers.earliest || has_outside_events(scheduler);
}

void rouse_pace_begin_turn(rouse_scheduler *scheduler, int64_t now_ns) {
    rouse_pace *pace = &scheduler->pace;
    int64_t last_turn_ns = now_ns - pace->turn_start_ns;
    adapt_stride(pace, pace->by_steps_alone ? 0 : last_turn_ns);
    pace->renewals = !pace->by_steps_alone && last_turn_ns < TURN_NS ? RENEWALS_PER_TURN : 0;
    pace->turn_start_ns = now_ns;
    pace->turn_end_ns = now_ns + TURN_NS;
    pace->overran = false;
    scheduler->credit = CREDIT_PER_TURN;
    plan_next_look(scheduler);
}

void rouse_pace_use_up_slice(rouse_scheduler *scheduler) {
    scheduler->calls_since_switch |= CALLS_PER_SLICE - 1;
}

/* The looks are counted afresh, or those of a long quick stretch would hide a slow one at its end.
 */
static void renew_credit(rouse_scheduler *scheduler) {
    scheduler->pace.renewals--;
    scheduler->pace.looks = 0;
    scheduler->credit = CREDIT_PER_TURN;
}

bool rouse_pace_may_switch(rouse_scheduler *scheduler) {
    rouse_pace *pace = &scheduler->pace;
    if (scheduler->credit <= 0 && pace->renewals && !loop_can_be_late(scheduler))
        renew_credit(scheduler);
    pace->looks++;
    /* The first task of a turn always runs, however long the loop took to get to it. */
    bool can_be_late = loop_can_be_late(scheduler) && scheduler->current && !pace->by_steps_alone;
    if (can_be_late && rouse_os_now_ns() >= pace->turn_end_ns) {
        if (scheduler->first_ready == scheduler->current) pace->overstayer = scheduler->current;
        return false;
    }
    plan_next_look(scheduler);
    return scheduler->credit > 0;
}

/* Stepping aside changes the order in which tasks run, and that should not depend on whether the OS
   happened to hold the thread up once. So unless a timer is due, the time has to be up twice. */
bool rouse_pace_may_go_on(rouse_scheduler *scheduler) {
    rouse_pace *pace = &scheduler->pace;
    pace->looks++;
    if (scheduler->calls_since_switch >= CALLS_PER_SLICE) return false;
    bool others_wait = scheduler->first_ready || has_outside_events(scheduler);
    if (pace->by_steps_alone || (!others_wait && !scheduler->timers.earliest)) return true;
    int64_t now_ns = rouse_os_now_ns();
    if (now_ns < pace->turn_end_ns) return true;
    if (rouse_timers_next_ns(&scheduler->timers) <= now_ns) return false;
    if (!others_wait) return true;
    if (pace->overran) return false;
    pace->overran = true;
    pace->turn_end_ns = now_ns + TURN_NS;
    return true;
}
