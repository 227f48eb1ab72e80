/* When the duplicate starts, who wins, and the cap. */
#include "script.h"

typedef struct {
    script first, duplicate;
    bool placed;
    int winner; /* 1 or 2; 0 for none */
    rouse_duration elapsed;
} hedged_call;

static int hedge(rouse_hedger *hedger, hedged_call *call) {
    rouse_job first = script_job(&call->first), duplicate = script_job(&call->duplicate), *winner;
    if (call->placed) first.thread = place_on(0), duplicate.thread = place_on(1);
    rouse_instant start = rouse_now();
    int status = rouse_hedge(hedger, &first, &duplicate, &winner);
    call->elapsed = rouse_now().ns - start.ns;
    call->winner = (winner == &first) + 2 * (winner == &duplicate);
    EXPECT_EQ(call->first.ends + call->duplicate.ends, call->first.runs + call->duplicate.runs);
    EXPECT_EQ(duplicate.outcome == ROUSE_JOB_NOT_RUN, !call->duplicate.runs);
    return status;
}

static rouse_hedger *hedger_with(rouse_hedge_options options) {
    rouse_hedger *hedger;
    REQUIRE_OK(rouse_hedger_create(&hedger, &options));
    return hedger;
}

VIRTUAL_CASE(the_first_success_wins_and_the_call_ends_then) {
    const struct {
        int first_ms, first_failure, duplicate_ms, duplicate_failure;
        int status, winner, elapsed_ms, duplicates;
    } rows[] = {
        {20, 0, 1, 0, 0, 1, 20, 0},    {50, 0, 1, 0, 0, 1, 50, 0},  {9000, 0, 10, 0, 0, 2, 60, 1},
        {70, 0, 9000, 0, 0, 1, 70, 1}, {20, 5, 1, 0, 5, 0, 20, 0},  {60, 5, 30, 0, 0, 2, 80, 1},
        {200, 0, 10, 6, 0, 1, 200, 1}, {90, 5, 10, 6, 6, 0, 90, 1},
    };
    for (size_t index = 0; index < COUNT_OF(rows); index++) {
        rouse_hedger *hedger = hedger_with((rouse_hedge_options){.delay = ROUSE_MS(50)});
        hedged_call call = {.first = {.duration = ROUSE_MS(rows[index].first_ms),
                                      .failure = rows[index].first_failure},
                            .duplicate = {.duration = ROUSE_MS(rows[index].duplicate_ms),
                                          .failure = rows[index].duplicate_failure}};
        EXPECT_STATUS(hedge(hedger, &call), rows[index].status);
        EXPECT_EQ(call.winner, rows[index].winner);
        EXPECT_EQ(call.elapsed, ROUSE_MS(rows[index].elapsed_ms));
        EXPECT_EQ(call.duplicate.runs, rows[index].duplicates);
        EXPECT_EQ(rouse_hedger_stats(hedger).duplicate_wins, call.winner == 2);
        rouse_hedger_destroy(hedger);
    }
}

VIRTUAL_CASE(a_loser_that_succeeds_anyway_is_released) {
    rouse_hedger *hedger = hedger_with((rouse_hedge_options){.delay = ROUSE_MS(50)});
    hedged_call call = {.first = {.duration = ROUSE_MS(300), .stubborn = true}};
    EXPECT_OK(hedge(hedger, &call));
    EXPECT(call.winner == 2 && call.first.releases == 1 && call.duplicate.releases == 0);
    rouse_hedger_destroy(hedger);
}

VIRTUAL_CASE(a_deadline_ends_both_copies) {
    rouse_hedger *hedger = hedger_with((rouse_hedge_options){.delay = ROUSE_MS(50)});
    hedged_call call = {.first = {.duration = TEST_LONG}, .duplicate = {.duration = TEST_LONG}};
    rouse_scope *scope = test_scope_within(ROUSE_SEC(1));
    EXPECT_STATUS(hedge(hedger, &call), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    EXPECT(call.elapsed == ROUSE_SEC(1) && call.duplicate.runs == 1 && !call.winner);
    rouse_hedger_destroy(hedger);
}

static void call_often(rouse_hedger *hedger, int count, rouse_duration base, rouse_duration step) {
    for (int index = 0; index < count; index++) {
        script work = {.duration = base + step * (index * 37 % 100)};
        EXPECT_OK(hedge(hedger, &(hedged_call){.first = work, .duplicate = work}));
    }
}

VIRTUAL_CASE(the_delay_follows_the_observed_percentile_up_and_down) {
    rouse_hedger *hedger = hedger_with((rouse_hedge_options){0});
    call_often(hedger, 49, ROUSE_MS(1), ROUSE_MS(1));
    EXPECT_EQ(rouse_hedger_stats(hedger).delay, INT64_MAX);
    EXPECT_EQ(rouse_hedger_stats(hedger).duplicates, 0);
    call_often(hedger, 1001, ROUSE_MS(1), ROUSE_MS(1));
    EXPECT_EQ(rouse_hedger_stats(hedger).delay, ROUSE_MS(95));
    call_often(hedger, 100, ROUSE_SEC(2), 0);
    EXPECT_EQ(rouse_hedger_stats(hedger).delay, ROUSE_SEC(2));
    call_often(hedger, 1000, ROUSE_MS(3), 0);
    EXPECT_EQ(rouse_hedger_stats(hedger).delay, ROUSE_MS(3));
    rouse_hedger_destroy(hedger);
}

VIRTUAL_CASE(extra_load_stays_at_5_percent_when_every_call_is_slow) {
    rouse_hedger *hedger = hedger_with((rouse_hedge_options){.delay = ROUSE_MS(1)});
    call_often(hedger, 1000, ROUSE_MS(10), 0);
    rouse_hedge_stats stats = rouse_hedger_stats(hedger);
    EXPECT(stats.calls == 1000 && stats.duplicates == 51 && stats.refused == 949);
    rouse_hedger_destroy(hedger);
}

static int slow_call(void *hedger) {
    script work = {.duration = ROUSE_MS(10)};
    return hedge(hedger, &(hedged_call){.first = work, .duplicate = work});
}

VIRTUAL_CASE(a_burst_of_ten_thousand_slow_calls_gets_only_the_saved_duplicates) {
    rouse_hedger *hedger = hedger_with((rouse_hedge_options){.delay = 1, .max_extra_percent = 50});
    rouse_scope *scope = test_scope();
    for (int index = 0; index < MANY; index++)
        REQUIRE_OK(rouse_spawn(scope, slow_call, hedger));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(rouse_hedger_stats(hedger).duplicates, 100);
    rouse_hedger_destroy(hedger);
}

static int placed_call(void *hedger) {
    hedged_call call = {.first = {.duration = TEST_LONG}, .placed = true};
    EXPECT_OK(hedge(hedger, &call));
    EXPECT_EQ(call.winner, 2);
    EXPECT_EQ(call.duplicate.thread, 1 % rouse_thread_count());
    EXPECT_GE(call.elapsed, ROUSE_MS(2));
    return 0;
}

TASK_CASE(threads_share_a_hedger_and_place_its_copies) {
    rouse_hedger *hedger =
        hedger_with((rouse_hedge_options){.delay = ROUSE_MS(2), .max_extra_percent = 100});
    rouse_scope *scope = test_scope();
    for (int index = 0; index < 40; index++)
        EXPECT_OK(rouse_spawn_on(scope, ROUSE_ANY_THREAD, placed_call, hedger));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(rouse_hedger_stats(hedger).duplicate_wins, 40);
    rouse_hedger_destroy(hedger);
}

static int create_and_hedge(void *arg) {
    (void)arg;
    rouse_hedger *hedger;
    int status = rouse_hedger_create(&hedger, &(rouse_hedge_options){.delay = 1});
    if (!status) status = slow_call(hedger);
    rouse_hedger_destroy(hedger);
    return status;
}

PLAIN_CASE(hedging_survives_each_failed_allocation) {
    survive_each_failed_allocation(create_and_hedge, NULL);
}

VIRTUAL_CASE(hedging_refuses_bad_arguments) {
    rouse_hedger *hedger;
    const struct {
        rouse_hedge_options options;
        const char *words;
    } faults[] = {{{.delay = -1}, "delay"},
                  {{.percentile = 100}, "percentile"},
                  {{.max_extra_percent = 101}, "max_extra_percent"},
                  {{.delay = 1, .percentile = 90}, "not both"}};
    for (size_t index = 0; index < COUNT_OF(faults); index++) {
        EXPECT_INVALID(rouse_hedger_create(&hedger, &faults[index].options), faults[index].words);
        EXPECT(!hedger);
    }
    script work = {0};
    rouse_job job = script_job(&work), empty = {0};
    hedger = hedger_with((rouse_hedge_options){0});
    EXPECT_INVALID(rouse_hedge(NULL, &job, &empty, NULL), "hedger");
    EXPECT_INVALID(rouse_hedge(hedger, &job, &job, NULL), "two different");
    EXPECT_INVALID(rouse_hedge(hedger, &job, &empty, NULL), "job 1 has no fn");
    EXPECT_EQ(work.runs, 0);
    rouse_hedger_destroy(hedger);
}
