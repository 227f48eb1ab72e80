#include "rouse/hedge.h"

#include <stdlib.h>
#include <string.h>

#include "core/patterns/job_group.h"
#include "core/patterns/pattern.h"
#include "platform/thread.h"
#include "rouse/race.h"

enum {
    WINDOW = 1000,        /* latencies remembered */
    REFRESH = 50,         /* latencies between two sortings */
    DUPLICATE_COST = 100, /* each call earns max_extra_percent */
    MAX_CREDIT = 100 * DUPLICATE_COST
};

struct rouse_hedger {
    rouse_hedge_options options;
    os_mutex lock; /* for all below; never held across a wait */
    rouse_hedge_stats stats;
    uint32_t credit;
    uint64_t observed;
    rouse_duration latencies[WINDOW];
    rouse_duration sorted[WINDOW]; /* the same, as they were at the last sorting */
    size_t sorted_count;
};

static int read_options(rouse_hedge_options *own, const rouse_hedge_options *options, size_t size) {
    static const char call[] = "rouse_hedger_create";
    int status = rouse_options_copy(call, own, sizeof *own, options, size);
    if (!status) status = rouse_pattern_check_time(call, "delay", own->delay);
    if (status) return status;
    if (own->delay && own->percentile)
        return rouse_fail(ROUSE_EINVAL, "%s: give a delay or a percentile, not both", call);
    if (own->percentile > 99) return rouse_fail(ROUSE_EINVAL, "%s: percentile is over 99", call);
    if (own->max_extra_percent > 100)
        return rouse_fail(ROUSE_EINVAL, "%s: max_extra_percent is over 100", call);
    if (!own->percentile) own->percentile = 95;
    if (!own->max_extra_percent) own->max_extra_percent = 5;
    return 0;
}

int rouse_hedger_create_sized(rouse_hedger **hedger, const rouse_hedge_options *options,
                              size_t options_size) {
    if (!hedger) return rouse_fail_null("rouse_hedger_create", "hedger");
    *hedger = NULL;
    rouse_hedge_options own;
    int status = read_options(&own, options, options_size);
    if (status) return status;
    rouse_hedger *made = calloc(1, sizeof *made);
    if (!made) return rouse_fail(ROUSE_ENOMEM, "rouse_hedger_create: out of memory");
    rouse_os_mutex_init(&made->lock);
    made->options = own;
    made->stats.delay = own.delay ? own.delay : INT64_MAX;
    made->credit = DUPLICATE_COST;
    *hedger = made;
    return 0;
}

void rouse_hedger_destroy(rouse_hedger *hedger) {
    if (!hedger) return;
    rouse_os_mutex_destroy(&hedger->lock);
    free(hedger);
}

void rouse_hedger_stats_sized(rouse_hedger *hedger, rouse_hedge_stats *stats, size_t stats_size) {
    if (!stats) return;
    memset(stats, 0, stats_size);
    if (!hedger) return;
    rouse_os_mutex_lock(&hedger->lock);
    memcpy(stats, &hedger->stats, stats_size < sizeof *stats ? stats_size : sizeof *stats);
    rouse_os_mutex_unlock(&hedger->lock);
}

/* Gives the delay for this call. */
static rouse_duration count_call(rouse_hedger *hedger) {
    rouse_os_mutex_lock(&hedger->lock);
    hedger->stats.calls++;
    hedger->credit += hedger->options.max_extra_percent;
    if (hedger->credit > MAX_CREDIT) hedger->credit = MAX_CREDIT;
    rouse_duration delay = hedger->stats.delay;
    rouse_os_mutex_unlock(&hedger->lock);
    return delay;
}

static bool admit_duplicate(rouse_hedger *hedger, rouse_job_group *group) {
    rouse_os_mutex_lock(&hedger->lock);
    bool affordable = hedger->credit >= DUPLICATE_COST;
    bool admitted = affordable && rouse_job_group_allow_failure(group);
    if (admitted) hedger->credit -= DUPLICATE_COST;
    hedger->stats.duplicates += admitted;
    hedger->stats.refused += !affordable;
    rouse_os_mutex_unlock(&hedger->lock);
    return admitted;
}

static int compare_durations(const void *left, const void *right) {
    rouse_duration first = *(const rouse_duration *)left, second = *(const rouse_duration *)right;
    return (first > second) - (first < second);
}

static rouse_duration percentile_of(const rouse_hedger *hedger, uint32_t percentile) {
    return hedger->sorted[(hedger->sorted_count * percentile - 1) / 100];
}

static void observe(rouse_hedger *hedger, rouse_duration latency, bool duplicate_won) {
    rouse_os_mutex_lock(&hedger->lock);
    hedger->stats.duplicate_wins += duplicate_won;
    hedger->latencies[hedger->observed++ % WINDOW] = latency;
    if (hedger->observed % REFRESH == 0) {
        size_t count = hedger->observed < WINDOW ? (size_t)hedger->observed : WINDOW;
        memcpy(hedger->sorted, hedger->latencies, count * sizeof *hedger->sorted);
        qsort(hedger->sorted, count, sizeof *hedger->sorted, compare_durations);
        hedger->sorted_count = count;
        if (!hedger->options.delay)
            hedger->stats.delay = percentile_of(hedger, hedger->options.percentile);
    }
    rouse_os_mutex_unlock(&hedger->lock);
}

void rouse_hedger_record(rouse_hedger *hedger, rouse_duration latency) {
    if (hedger) observe(hedger, latency > 0 ? latency : 0, false);
}

rouse_duration rouse_hedger_latency(rouse_hedger *hedger, uint32_t percentile,
                                    rouse_duration guess) {
    if (!hedger) return guess;
    if (percentile < 1) percentile = 1;
    if (percentile > 100) percentile = 100;
    rouse_os_mutex_lock(&hedger->lock);
    rouse_duration latency = hedger->sorted_count ? percentile_of(hedger, percentile) : guess;
    rouse_os_mutex_unlock(&hedger->lock);
    return latency;
}

static int start_when_due(rouse_hedger *hedger, rouse_job_group *group, rouse_job *duplicate,
                          rouse_duration delay) {
    rouse_scope *scope;
    int status = rouse_race_open(&scope, rouse_never());
    if (status) return status;
    status = rouse_sleep(delay);
    /* An answer that came together with the timer gets its turn first. */
    if (!status) status = rouse_yield();
    bool is_due = !status;
    /* The sleep is not the caller's work. Only a cancelled first job counts as work cut short. */
    status = rouse_race_close(scope, 0);
    if (!is_due || rouse_is_cancelled() || !admit_duplicate(hedger, group)) return status;
    return rouse_job_group_start(group, duplicate);
}

static int check_call(const char *call, rouse_hedger *hedger, rouse_job *first,
                      rouse_job *duplicate, size_t job_size) {
    if (!hedger) return rouse_fail_null(call, "hedger");
    if (!first || !duplicate || first == duplicate)
        return rouse_fail(ROUSE_EINVAL, "%s: it needs two different jobs", call);
    int status = rouse_pattern_check_array(call, first, 1, job_size, sizeof *first);
    if (status) return status;
    int duplicate_status = rouse_job_group_prepare(call, duplicate, 1, job_size);
    status = rouse_job_group_prepare(call, first, 0, job_size);
    if (!status) status = duplicate_status;
    return status ? status : rouse_pattern_begin(call);
}

int rouse_hedge_sized(rouse_hedger *hedger, rouse_job *first, rouse_job *duplicate,
                      rouse_job **winner, size_t job_size) {
    if (winner) *winner = NULL;
    rouse_group_member members[2];
    rouse_job_group group = {.call = "rouse_hedge", .members = members, .needed = 1};
    int status = check_call(group.call, hedger, first, duplicate, job_size);
    if (!status) status = rouse_job_group_open(&group, rouse_never());
    if (status) return status;

    rouse_duration delay = count_call(hedger);
    rouse_instant start = rouse_now();
    status = rouse_job_group_start(&group, first);
    if (!status && delay != INT64_MAX) status = start_when_due(hedger, &group, duplicate, delay);
    status = rouse_job_group_close(&group, status);

    /* When the duplicate won or a cancel came, the first job would have taken longer than this. So
       long as that is past the delay, it still lies on the right side of the percentile. */
    rouse_duration latency = (status ? rouse_now() : group.won_at).ns - start.ns;
    if (!status || (status == ROUSE_ECANCELED && latency > delay))
        observe(hedger, latency, group.last_kept == duplicate);
    if (winner) *winner = group.last_kept;
    return status;
}
