/* The runs with faults: each fault at each point, then a second look at what failed. */
#include "base/clock.h"
#include "sweep/points.h"
#include "sweep/spans.h"
#include "sweep/verdict.h"

#include <stdlib.h>

enum {
    HANG_LIMIT = 6,  /* for each fault: each costs the whole patience, and more tell no more */
    MISS_LIMIT = 4,  /* runs in a row that fail before their fault, until the server is checked */
    DOUBT_LIMIT = 6, /* failures of one cause that may fail to recur, until the rest are dropped */
    SLOW_POINTS_PER_JOB = 16,
    NARROWING_RUNS = 64 /* for the exact ends of the spans */
};

struct campaign {
    struct sweep *sweep;
    bool is_alone;
    /* The sweep's mutex guards these. */
    size_t next;
    int misses;
    int hangs[FAULT_COUNT];
};

static void add_attempt(struct sweep *sweep, enum fault fault, struct point point) {
    if (!sweep->tries[fault] || (fault_is_silent(fault) && !sweep->timeout_ms)) return;
    uv_mutex_lock(&sweep->mutex);
    sweep->attempts = make_room(sweep->attempts, sweep->attempt_count, sizeof *sweep->attempts);
    /* By then the program has given up on one request, and not yet on the next. */
    sweep->attempts[sweep->attempt_count++] = (struct attempt){
        .strike = {.fault = fault, .point = point, .hold_ms = sweep->timeout_ms * 3 / 2}};
    uv_mutex_unlock(&sweep->mutex);
}

static int64_t point_limit(const struct sweep *sweep) {
    return sweep->settings->points ? sweep->settings->points : usual_point_count(&sweep->recording);
}

static void plan_attempts(struct sweep *sweep) {
    if (sweep->only_point.turn) {
        for (enum fault fault = FAULT_FIN; fault < FAULT_COUNT; fault++)
            add_attempt(sweep, fault, sweep->only_point);
        return;
    }
    int64_t limit = point_limit(sweep);
    struct points requests = points_in_requests(&sweep->recording, larger(limit / 4, 1));
    struct points replies = points_in_replies(&sweep->recording, limit, sweep->settings->seed);
    for (size_t index = 0; index < requests.count; index++)
        add_attempt(sweep, FAULT_DEAF, requests.items[index]);
    /* Each of these waits out a timeout, and with few runs side by side that adds up to minutes. */
    size_t slow_limit =
        sweep->settings->points ? SIZE_MAX : SLOW_POINTS_PER_JOB * (size_t)sweep->jobs;
    for (size_t index = 0; index < replies.count; index++) {
        if (index < slow_limit) add_attempt(sweep, FAULT_STALL, replies.items[index]);
        if (index < slow_limit && index < replies.main_count)
            add_attempt(sweep, FAULT_LATE, replies.items[index]);
        add_attempt(sweep, FAULT_FIN, replies.items[index]);
        add_attempt(sweep, FAULT_RESET, replies.items[index]);
    }
    free(requests.items);
    free(replies.items);
}

static bool is_hang(const struct attempt *attempt) {
    return attempt->harm == HARM_HANG || attempt->harm == HARM_ENDLESS;
}

static bool is_pending(const struct attempt *attempt) {
    return attempt->progress == ATTEMPT_PENDING || attempt->progress == ATTEMPT_PENDING_ALONE;
}

static struct attempt *take_next(struct campaign *campaign) {
    struct sweep *sweep = campaign->sweep;
    while (campaign->next < sweep->attempt_count && campaign->misses < MISS_LIMIT &&
           !sweep->is_abandoned) {
        struct attempt *attempt = &sweep->attempts[campaign->next++];
        if (!is_pending(attempt)) continue;
        if (campaign->hangs[attempt->strike.fault] >= HANG_LIMIT) {
            attempt->progress = ATTEMPT_SKIPPED;
            attempt->reason = "the same fault had already hung the program several times";
        } else if (attempt->progress == ATTEMPT_PENDING || campaign->is_alone) {
            return attempt;
        }
    }
    return NULL;
}

/* Works on a copy, since the display of progress reads the attempts. */
static void try_unlocked(struct sweep *sweep, struct attempt *attempt, bool is_alone) {
    struct attempt copy = *attempt;
    uv_mutex_unlock(&sweep->mutex);
    attempt_try(sweep, &copy, is_alone);
    uv_mutex_lock(&sweep->mutex);
    *attempt = copy;
}

static void work(void *context) {
    struct campaign *campaign = context;
    struct sweep *sweep = campaign->sweep;
    uv_mutex_lock(&sweep->mutex);
    for (struct attempt *attempt; (attempt = take_next(campaign)) != NULL;) {
        try_unlocked(sweep, attempt, campaign->is_alone);
        campaign->hangs[attempt->strike.fault] +=
            is_hang(attempt) || attempt->harm == HARM_SLOW_TO_LEAVE;
        if (attempt->progress == ATTEMPT_PENDING_ALONE)
            campaign->misses++;
        else if (campaign->misses < MISS_LIMIT)
            campaign->misses = 0;
    }
    uv_mutex_unlock(&sweep->mutex);
}

static size_t count_in_state(const struct sweep *sweep, enum progress progress) {
    size_t count = 0;
    for (size_t index = 0; index < sweep->attempt_count; index++)
        count += sweep->attempts[index].progress == progress;
    return count;
}

/* Runs that keep failing before their fault mean that the server is ill, or else that the runs are
   in each other's way, as at a server that takes one client at a time. False once it is ill. */
static bool run_pending(struct campaign *campaign) {
    struct sweep *sweep = campaign->sweep;
    for (;;) {
        int64_t count = (int64_t)count_in_state(sweep, ATTEMPT_PENDING);
        if (!count && !count_in_state(sweep, ATTEMPT_PENDING_ALONE)) return true;
        int64_t jobs = larger(smaller(sweep->jobs, count), 1);
        campaign->is_alone = jobs == 1;
        campaign->next = 0;
        campaign->misses = 0;
        sweep_side_by_side(sweep, jobs, work, campaign);
        if (!sweep_goes_on(sweep)) return false;
        if (campaign->misses < MISS_LIMIT) continue;
        if (!sweep_check_health(sweep)) return false;
        if (jobs > 1) sweep->jobs = larger(sweep->jobs / 4, 1);
    }
}

static bool needs_confirming(const struct sweep *sweep, const struct attempt *attempt) {
    if (attempt->progress != ATTEMPT_FAILED || is_hang(attempt) || attempt->harm == HARM_CRASH)
        return false;
    for (size_t index = 0; index < sweep->attempt_count; index++)
        if (sweep->attempts[index].is_confirmed && have_one_cause(&sweep->attempts[index], attempt))
            return false;
    return true;
}

/* A wrong result may be the work of another run, of a busy machine or of chance. So a cause is
   reported only if it shows again with nothing beside it, twice where the result varies. */
static void confirm_causes(struct sweep *sweep) {
    int doubts[FAULT_COUNT] = {0};
    sort_attempts(sweep);
    uv_mutex_lock(&sweep->mutex);
    for (size_t index = 0; index < sweep->attempt_count && !sweep->is_abandoned; index++) {
        struct attempt *attempt = &sweep->attempts[index];
        if (!needs_confirming(sweep, attempt)) continue;
        if (doubts[attempt->strike.fault] >= DOUBT_LIMIT) {
            attempt->progress = ATTEMPT_SKIPPED;
            attempt->reason = "it failed beside other runs, and such failures did not recur alone";
            continue;
        }
        int times = baseline_has_fixed_output(&sweep->baseline) ? 1 : 2;
        while (times-- > 0 && attempt->progress == ATTEMPT_FAILED)
            try_unlocked(sweep, attempt, true);
        attempt->is_confirmed = attempt->progress == ATTEMPT_FAILED;
        doubts[attempt->strike.fault] += !attempt->is_confirmed;
    }
    uv_mutex_unlock(&sweep->mutex);
}

static bool is_edge(const struct sweep *sweep, const struct attempt *attempt) {
    const struct attempt *next = neighbour_of(sweep, attempt);
    /* Runs that hang or wait for a timeout take too long for this. */
    return next == attempt + 1 && !fault_is_silent(attempt->strike.fault) &&
           attempt->progress != ATTEMPT_SKIPPED && !is_hang(attempt) && !is_hang(next) &&
           attempt->harm != next->harm &&
           next->strike.point.offset - attempt->strike.point.offset > 1;
}

/* Adds the point halfway between each two that end differently. Returns how many it added. */
static int64_t halve_edges(struct sweep *sweep, int64_t limit) {
    size_t count = sweep->attempt_count;
    int64_t added = 0;
    sort_attempts(sweep);
    for (size_t index = 0; index + 1 < count && added < limit; index++) {
        if (!is_edge(sweep, &sweep->attempts[index])) continue;
        struct strike strike = sweep->attempts[index].strike;
        strike.point.offset =
            (strike.point.offset + sweep->attempts[index + 1].strike.point.offset) / 2;
        add_attempt(sweep, strike.fault, strike.point);
        added++;
    }
    return added;
}

void sweep_break(struct sweep *sweep) {
    struct campaign campaign = {.sweep = sweep};
    plan_attempts(sweep);
    bool is_well = run_pending(&campaign);
    if (is_well) confirm_causes(sweep);
    int64_t runs_left = smaller(point_limit(sweep), NARROWING_RUNS);
    for (int64_t added; is_well && (added = halve_edges(sweep, runs_left)) > 0; runs_left -= added)
        is_well = run_pending(&campaign);
    if (is_well) confirm_causes(sweep);
    sort_attempts(sweep);
}
