/* Attempts, pauses and the deadline. */
#include "script.h"

typedef struct {
    rouse_duration duration;
    int succeeds_at; /* the number of the attempt that does; 0 for none */
    int attempts, questions;
    journal starts;
} flaky;

static int try_flaky(void *arg) {
    flaky *self = arg;
    if (!self->attempts++) self->starts = journal_begin();
    journal_add(&self->starts, "try");
    int status = rouse_sleep(self->duration);
    if (status || self->attempts == self->succeeds_at) return status;
    return rouse_fail(TEST_FAILURE, "failure %d", self->attempts);
}

static bool always(int status, void *arg) {
    (void)status;
    ((flaky *)arg)->questions++;
    return true;
}

VIRTUAL_CASE(three_attempts_capped_at_2_s_under_a_3_s_deadline_end_at_3_s) {
    flaky work = {.duration = TEST_LONG};
    rouse_retry_options options = {.attempt_timeout = ROUSE_SEC(2), .first_delay = ROUSE_NO_DELAY};
    rouse_scope *scope = test_scope_within(ROUSE_SEC(3));
    EXPECT_STATUS(rouse_retry(try_flaky, &work, 3, always, &options), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(scope, ROUSE_ECANCELED), ROUSE_EDEADLINE);
    EXPECT_ELAPSED(work.starts.start, ROUSE_SEC(3));
    EXPECT_TEXT(work.starts.text, "try@0 try@2000 ");
    EXPECT_EQ(work.questions, 1);
}

VIRTUAL_CASE(pauses_double_up_to_the_longest_and_none_follows_the_last_attempt) {
    flaky work = {0};
    rouse_retry_options options = {.max_delay = ROUSE_MS(500), .no_jitter = true};
    EXPECT_STATUS(rouse_retry(try_flaky, &work, 6, always, &options), TEST_FAILURE);
    EXPECT_TEXT(rouse_error_detail(), "rouse_retry: gave up after attempt 6: failure 6");
    EXPECT_TEXT(work.starts.text, "try@0 try@100 try@300 try@700 try@1200 try@1700 ");
    EXPECT_ELAPSED(work.starts.start, ROUSE_MS(1700));
}

VIRTUAL_CASE(ten_thousand_attempts_do_not_overflow_the_pause) {
    flaky work = {.succeeds_at = 10000};
    rouse_retry_options options = {.first_delay = ROUSE_SEC(5), .no_jitter = true};
    EXPECT_OK(rouse_retry(try_flaky, &work, SIZE_MAX, always, &options));
    EXPECT_ELAPSED(work.starts.start, ROUSE_SEC(5 + 10 * 9998));
}

VIRTUAL_CASE(the_caller_says_which_failures_are_retried) {
    flaky work = {0};
    EXPECT_STATUS(rouse_retry(try_flaky, &work, 5, rouse_is_transient, NULL), TEST_FAILURE);
    EXPECT_TEXT(rouse_error_detail(), "failure 1");

    work = (flaky){.duration = TEST_LONG};
    rouse_retry_options options = {.attempt_timeout = ROUSE_SEC(1), .no_jitter = true};
    EXPECT_STATUS(rouse_retry(try_flaky, &work, 2, rouse_is_transient, &options), ROUSE_EDEADLINE);
    EXPECT_ELAPSED(work.starts.start, ROUSE_MS(2100));
}

VIRTUAL_CASE(no_attempt_starts_and_no_pause_is_spent_when_too_little_is_left) {
    flaky work = {.duration = ROUSE_MS(300)};
    rouse_retry_options options = {.min_remaining = ROUSE_MS(250), .no_jitter = true};
    rouse_scope *scope = test_scope_within(ROUSE_SEC(1));
    EXPECT_STATUS(rouse_retry(try_flaky, &work, 9, always, &options), TEST_FAILURE);
    EXPECT_DETAIL("too little time left after attempt 2: failure 2");
    EXPECT_ELAPSED(work.starts.start, ROUSE_MS(700));

    options.min_remaining = ROUSE_MS(301);
    EXPECT_STATUS(rouse_retry(try_flaky, &work, 9, always, &options), ROUSE_EDEADLINE);
    EXPECT_EQ(work.attempts, 2);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

static int cancel_at_50_ms(void *scope) {
    EXPECT_OK(rouse_sleep(ROUSE_MS(50)));
    rouse_scope_cancel(scope);
    return 0;
}

VIRTUAL_CASE(a_cancel_in_an_attempt_or_a_pause_is_never_retried) {
    for (int in_pause = 0; in_pause < 2; in_pause++) {
        flaky work = {.duration = in_pause ? 0 : TEST_LONG};
        rouse_retry_options options = {.no_jitter = true};
        rouse_scope *scope = test_scope();
        EXPECT_OK(rouse_spawn(scope, cancel_at_50_ms, scope));
        EXPECT_STATUS(rouse_retry(try_flaky, &work, 9, always, &options), ROUSE_ECANCELED);
        EXPECT_STATUS(rouse_retry(try_flaky, &work, 9, always, &options), ROUSE_ECANCELED);
        EXPECT_OK(rouse_scope_close(scope, 0));
        EXPECT_ELAPSED(work.starts.start, ROUSE_MS(50));
        EXPECT_EQ(work.attempts, 1);
        EXPECT_EQ(work.questions, in_pause);
    }
}

static int succeed_despite_a_cancel(void *arg) {
    EXPECT_STATUS(try_flaky(arg), ROUSE_ECANCELED);
    return 0;
}

VIRTUAL_CASE(an_attempt_that_succeeds_after_its_timeout_is_not_made_again) {
    flaky work = {.duration = TEST_LONG};
    rouse_retry_options options = {.attempt_timeout = ROUSE_SEC(1)};
    EXPECT_OK(rouse_retry(succeed_despite_a_cancel, &work, 3, always, &options));
    EXPECT_EQ(work.attempts, 1);
}

static rouse_duration jittered_pause(uint64_t seed) {
    flaky work = {.succeeds_at = 2};
    EXPECT_OK(
        rouse_retry(try_flaky, &work, 2, always, &(rouse_retry_options){.jitter_seed = seed}));
    return rouse_now().ns - work.starts.start.ns;
}

VIRTUAL_CASE(jitter_spreads_over_the_upper_half_and_a_seed_repeats_it) {
    rouse_duration least = INT64_MAX, most = 0;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        rouse_duration pause = jittered_pause(seed);
        EXPECT_EQ(jittered_pause(seed), pause);
        if (pause < least) least = pause;
        if (pause > most) most = pause;
    }
    EXPECT(least >= ROUSE_MS(50) && least < ROUSE_MS(55));
    EXPECT(most > ROUSE_MS(95) && most <= ROUSE_MS(100));
    rouse_duration unseeded = jittered_pause(0);
    EXPECT(jittered_pause(0) != unseeded);
}

VIRTUAL_CASE(options_from_an_older_header_get_defaults_for_the_rest) {
    flaky work = {.succeeds_at = 2};
    rouse_retry_options options = {.first_delay = ROUSE_SEC(9)};
    EXPECT_OK(rouse_retry_sized(try_flaky, &work, 2, always, &options,
                                offsetof(rouse_retry_options, first_delay)));
    EXPECT_LE(rouse_now().ns - work.starts.start.ns, ROUSE_MS(100));
}

VIRTUAL_CASE(retry_refuses_bad_arguments) {
    flaky work = {0};
    EXPECT_INVALID(rouse_retry(try_flaky, &work, 0, always, NULL), "attempts is 0");
    EXPECT_INVALID(rouse_retry(NULL, &work, 1, always, NULL), "fn");
    EXPECT_INVALID(rouse_retry(try_flaky, &work, 1, NULL, NULL), "retryable");
    const struct {
        rouse_retry_options options;
        const char *words;
    } faults[] = {{{.attempt_timeout = -1}, "attempt_timeout"},
                  {{.min_remaining = -1}, "min_remaining"},
                  {{.first_delay = -2}, "first_delay"},
                  {{.max_delay = -1}, "max_delay"},
                  {{.first_delay = 2, .max_delay = 1}, "less than"}};
    for (size_t index = 0; index < COUNT_OF(faults); index++)
        EXPECT_INVALID(rouse_retry(try_flaky, &work, 1, always, &faults[index].options),
                       faults[index].words);
    EXPECT_EQ(work.attempts, 0);
}

static int retry_twice(void *arg) {
    (void)arg;
    flaky work = {.duration = ROUSE_MS(1), .succeeds_at = 3};
    return rouse_retry(try_flaky, &work, 3, always, &(rouse_retry_options){.no_jitter = true});
}

VIRTUAL_CASE(ten_thousand_tasks_retry_side_by_side) {
    rouse_instant start = rouse_now();
    rouse_scope *scope = test_scope();
    for (int index = 0; index < MANY; index++)
        REQUIRE_OK(rouse_spawn(scope, retry_twice, NULL));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_ELAPSED(start, ROUSE_MS(303));
}

static int draw_two_pauses(void *arg) {
    rouse_duration *pauses = arg;
    pauses[0] = jittered_pause(0);
    pauses[1] = jittered_pause(0);
    return 0;
}

PLAIN_CASE(jitter_with_no_seed_repeats_in_each_run_on_the_virtual_clock) {
    rouse_duration first[2], again[2];
    rouse_options options = {.flags = ROUSE_VIRTUAL_CLOCK, .shuffle_seed = 7};
    EXPECT_OK(rouse_run(draw_two_pauses, first, &options));
    EXPECT_OK(rouse_run(draw_two_pauses, again, &options));
    EXPECT_EQ(again[0], first[0]);
    EXPECT_EQ(again[1], first[1]);
}

static int draw_a_pause(void *pause) {
    *(rouse_duration *)pause = jittered_pause(0);
    return 0;
}

VIRTUAL_CASE(clients_with_no_seed_that_fail_at_one_instant_come_back_apart) {
    rouse_duration pauses[2];
    rouse_scope *scope = test_scope();
    for (size_t index = 0; index < COUNT_OF(pauses); index++)
        EXPECT_OK(rouse_spawn(scope, draw_a_pause, &pauses[index]));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT(pauses[0] != pauses[1]);
}
