/* The virtual clock, and the seeded order of ready tasks. */
#include "script.h"

#include "core/base/random.h"

VIRTUAL_CASE(a_year_passes_exactly_and_without_waiting) {
    rouse_instant start = rouse_now();
    for (int day = 0; day < 365; day++)
        EXPECT_OK(rouse_sleep(ROUSE_SEC(86400) + 1));
    EXPECT_ELAPSED(start, 365 * (ROUSE_SEC(86400) + 1));
}

VIRTUAL_CASE(time_stands_still_while_any_task_can_run) {
    test_sleeper sleeper = {.duration = 1};
    rouse_instant start = rouse_now();
    rouse_scope *scope = test_scope();
    test_spawn_sleeper(scope, &sleeper);
    test_block_thread(ROUSE_MS(2));
    for (int turn = 0; turn < 1000; turn++)
        EXPECT_OK(turn % 2 ? rouse_yield() : rouse_checkpoint());
    EXPECT(sleeper.started && !sleeper.ended);
    EXPECT_ELAPSED(start, 0);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_ELAPSED(start, 1);
}

VIRTUAL_CASE(a_failure_at_50_ms_ends_ten_thousand_10_s_siblings_at_50_ms) {
    script slow = {.duration = ROUSE_SEC(10)}, failing = {.duration = ROUSE_MS(50), .failure = 3};
    rouse_instant start = rouse_now();
    rouse_scope *scope = test_scope();
    for (int index = 0; index < MANY; index++)
        REQUIRE_OK(rouse_spawn(scope, script_task, &slow));
    EXPECT_OK(rouse_spawn(scope, script_task, &failing));
    EXPECT_STATUS(rouse_scope_close(scope, 0), 3);
    EXPECT_ELAPSED(start, ROUSE_MS(50));
    EXPECT_EQ(slow.ends, MANY);
}

/* Half of the timeouts have one length, which chains the timers, and half do not. */
static int race_sleeps_against_timeouts(void *random_state) {
    for (int race = 0; race < 50; race++) {
        uint64_t bits = rouse_random_next(random_state);
        rouse_duration sleep = 1 + 2 * (rouse_duration)(bits % 1000);
        rouse_duration timeout = bits >> 63 ? 1000 : 2 + 2 * (rouse_duration)((bits >> 32) % 1000);
        rouse_instant start = rouse_now();
        rouse_scope *scope = test_scope_within(timeout);
        int verdict = rouse_scope_close(scope, rouse_sleep(sleep));
        EXPECT_STATUS(verdict, sleep < timeout ? 0 : ROUSE_EDEADLINE);
        EXPECT_ELAPSED(start, sleep < timeout ? sleep : timeout);
    }
    return 0;
}

VIRTUAL_CASE(timers_fire_exactly_while_others_are_armed_and_disarmed_at_random) {
    uint64_t random_state = 1;
    rouse_scope *scope = test_scope();
    for (int index = 0; index < 200; index++)
        REQUIRE_OK(rouse_spawn(scope, race_sleeps_against_timeouts, &random_state));
    EXPECT_OK(rouse_scope_close(scope, 0));
}

static int time_out_a_silent_read(void *arg) {
    (void)arg;
    test_pair pair = test_tcp_pair();
    rouse_instant start = rouse_now();
    rouse_duration real_start = test_real_time();
    rouse_scope *scope = test_scope_within(TEST_LONG);
    EXPECT_STATUS(rouse_scope_close(scope, test_read_status(pair.client)), ROUSE_EDEADLINE);
    EXPECT_ELAPSED(start, TEST_LONG);
    EXPECT_GE(test_real_time() - real_start, ROUSE_MS(60));
    test_pair_close(&pair);
    return 0;
}

PLAIN_CASE(with_a_read_pending_the_clock_jumps_only_after_the_idle_time) {
    rouse_options options = {.flags = ROUSE_VIRTUAL_CLOCK, .virtual_idle = ROUSE_MS(60)};
    EXPECT_OK(rouse_run(time_out_a_silent_read, NULL, &options));
}

static int answer(void *stream) {
    EXPECT_READ(stream, "ping");
    return test_write_text(stream, "pong");
}

static int exchange_within_a_nanosecond(void *arg) {
    (void)arg;
    test_pair pair = test_tcp_pair();
    rouse_instant start = rouse_now();
    rouse_scope *scope = test_scope_within(1);
    EXPECT_OK(rouse_spawn(scope, answer, pair.server));
    test_settle();
    EXPECT_OK(test_write_text(pair.client, "ping"));
    EXPECT_READ(pair.client, "pong");
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_ELAPSED(start, 0);
    test_pair_close(&pair);
    return 0;
}

PLAIN_CASE(real_io_takes_no_virtual_time) {
    rouse_options options = {.flags = ROUSE_VIRTUAL_CLOCK, .virtual_idle = ROUSE_SEC(30)};
    EXPECT_OK(rouse_run(exchange_within_a_nanosecond, NULL, &options));
}

static int sign_twice(void *order) {
    journal_add(order, rouse_task_name());
    int status = rouse_sleep(ROUSE_MS(1));
    journal_add(order, rouse_task_name());
    return status;
}

static int spawn_three_signers(void *order) {
    rouse_scope *scope = test_scope();
    for (char name[] = "a"; *name <= 'c'; ++*name)
        EXPECT_OK(rouse_spawn_named(scope, name, sign_twice, order));
    return rouse_scope_close(scope, 0);
}

static journal order_with(uint64_t seed) {
    journal order = {.untimed = true};
    rouse_options options = {.flags = ROUSE_VIRTUAL_CLOCK, .shuffle_seed = seed};
    EXPECT_OK(rouse_run(spawn_three_signers, &order, &options));
    return order;
}

PLAIN_CASE(a_seed_replays_its_order_and_seeds_reach_every_order) {
    journal plain = order_with(0);
    EXPECT_TEXT(plain.text, "a b c a b c ");
    const char *orders[] = {"a b c", "a c b", "b a c", "b c a", "c a b", "c b a"};
    unsigned starts = 0, wakes = 0;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        journal first = order_with(seed), again = order_with(seed);
        EXPECT_TEXT(again.text, first.text);
        for (size_t index = 0; index < COUNT_OF(orders); index++) {
            if (strncmp(first.text, orders[index], 5) == 0) starts |= 1U << index;
            if (strncmp(first.text + 6, orders[index], 5) == 0) wakes |= 1U << index;
        }
    }
    EXPECT_EQ(starts, 63);
    EXPECT_EQ(wakes, 63);
}

PLAIN_CASE(the_virtual_clock_refuses_threads_and_a_negative_idle_time) {
    script work = {0};
    rouse_options threaded = {.flags = ROUSE_VIRTUAL_CLOCK, .threads = 2};
    EXPECT_INVALID(rouse_run(script_task, &work, &threaded), "threads");
    EXPECT_INVALID(rouse_run(script_task, &work, &(rouse_options){.virtual_idle = -1}), "idle");
}
