/* Deadlines, timers, and tasks that never wait. */
#include "harness.h"

TASK_CASE(a_sleep_in_the_body_is_cancelled_and_only_close_says_deadline) {
    rouse_instant deadline = rouse_after(TEST_SOON);
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, deadline, NULL));
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    EXPECT_GE(rouse_now().ns, deadline.ns);
    EXPECT_EQ(rouse_remaining(), 0);
    EXPECT_STATUS(rouse_scope_close(scope, ROUSE_ECANCELED), ROUSE_EDEADLINE);
}

TASK_CASE(an_inner_deadline_cannot_lengthen_an_outer_one) {
    rouse_scope *outer = test_scope_within(TEST_SOON);
    rouse_scope *inner = test_scope_within(TEST_LONG);
    EXPECT_LE(rouse_remaining(), TEST_SOON);
    rouse_scope_set_deadline(inner, rouse_never());
    EXPECT_LE(rouse_remaining(), TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(inner, rouse_sleep(TEST_LONG)), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(outer, ROUSE_ECANCELED), ROUSE_EDEADLINE);
}

TASK_CASE(an_inner_deadline_shortens_an_outer_one_until_it_closes) {
    rouse_scope *outer = test_scope_within(TEST_LONG);
    rouse_scope *inner = test_scope_within(TEST_SOON);
    EXPECT_LE(rouse_remaining(), TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(inner, rouse_sleep(TEST_LONG)), ROUSE_EDEADLINE);
    EXPECT_GE(rouse_remaining(), TEST_LONG / 2);
    EXPECT_LE(rouse_remaining(), TEST_LONG);
    EXPECT_OK(rouse_scope_close(outer, rouse_sleep(ROUSE_MS(1))));
    EXPECT_EQ(rouse_remaining(), INT64_MAX);
}

TASK_CASE(a_deadline_can_be_put_off) {
    /* On a busy machine the first deadline may pass before it is moved. */
    for (rouse_duration timeout = TEST_SOON;; timeout *= 2) {
        rouse_instant first = rouse_after(timeout);
        rouse_scope *scope;
        REQUIRE_OK(rouse_scope_open(&scope, first, NULL));
        rouse_scope_set_deadline(scope, rouse_after(TEST_LONG));
        bool in_time = rouse_now().ns < first.ns;
        if (in_time) EXPECT_OK(rouse_sleep(2 * timeout));
        EXPECT_OK(rouse_scope_close(scope, 0));
        if (in_time) return;
    }
}

TASK_CASE(moving_the_deadline_of_a_cancelled_scope_does_nothing) {
    rouse_scope *expired = test_scope_within(0);
    rouse_scope_set_deadline(expired, rouse_never());
    EXPECT_STATUS(rouse_scope_close(expired, rouse_sleep(TEST_LONG)), ROUSE_EDEADLINE);

    rouse_scope *cancelled = test_scope_cancelled();
    rouse_scope_set_deadline(cancelled, rouse_after(-1));
    EXPECT_OK(rouse_scope_close(cancelled, rouse_sleep(TEST_LONG)));
}

TASK_CASE(a_zero_negative_or_past_timeout_has_expired) {
    const rouse_instant deadlines[] = {
        rouse_after(0), rouse_after(-1), rouse_after(INT64_MIN), rouse_now(), {0}, {INT64_MIN}};
    for (size_t i = 0; i < COUNT_OF(deadlines); i++) {
        rouse_scope *scope;
        REQUIRE_OK(rouse_scope_open(&scope, deadlines[i], NULL));
        EXPECT_EQ(rouse_remaining(), 0);
        EXPECT_STATUS(rouse_sleep(0), ROUSE_ECANCELED);
        EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    }
}

TASK_CASE(a_zero_or_negative_sleep_returns) {
    EXPECT_OK(rouse_sleep(0));
    EXPECT_OK(rouse_sleep(-1));
    EXPECT_OK(rouse_sleep(INT64_MIN));
}

TASK_CASE(a_huge_timeout_saturates) {
    EXPECT_EQ(rouse_after(INT64_MAX).ns, rouse_never().ns);
    rouse_scope *outer = test_scope_within(INT64_MAX - 1);
    EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
    rouse_scope *inner = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(inner, rouse_sleep(INT64_MAX - 1)), ROUSE_EDEADLINE);
    EXPECT_OK(rouse_scope_close(outer, 0));
}

static int time_a_sleep_and_a_deadline(void *arg) {
    rouse_duration duration = *(const rouse_duration *)arg;
    rouse_duration start = test_real_time();
    EXPECT_OK(rouse_sleep(duration));
    EXPECT_GE(test_real_time() - start, duration);

    rouse_instant deadline = rouse_after(duration);
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, deadline, NULL));
    EXPECT_STATUS(rouse_scope_close(scope, rouse_sleep(TEST_LONG)), ROUSE_EDEADLINE);
    EXPECT_GE(rouse_now().ns, deadline.ns);
    return 0;
}

TASK_CASE(a_timer_never_fires_early) {
    rouse_duration durations[100];
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        durations[i] = ROUSE_US(1) + ROUSE_US(173) * (rouse_duration)i;
        EXPECT_OK(rouse_spawn(scope, time_a_sleep_and_a_deadline, &durations[i]));
    }
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(a_sleep_counts_from_its_call_and_not_from_the_last_wait) {
    rouse_duration duration = ROUSE_MS(10);
    EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
    test_block_thread(2 * duration);
    EXPECT_OK(time_a_sleep_and_a_deadline(&duration));
}

TASK_CASE(checkpoint_always_looks_at_the_clock) {
    rouse_scope *scope = test_scope_within(ROUSE_MS(2));
    test_block_thread(ROUSE_MS(3));
    EXPECT_STATUS(rouse_checkpoint(), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
}

TASK_CASE(open_always_looks_at_the_clock) {
    test_pair pair = test_tcp_pair();
    rouse_scope *outer = test_scope_within(ROUSE_MS(2));
    test_block_thread(ROUSE_MS(3));
    rouse_scope *inner = test_scope();
    EXPECT_STATUS(test_write_text(pair.client, "late"), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(inner, 0), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(outer, 0), ROUSE_EDEADLINE);
    test_pair_close(&pair);
}

static int sleep_for_no_time(void) {
    return rouse_sleep(0);
}

static int (*const calls_that_need_not_wait[])(void) = {rouse_checkpoint, rouse_yield,
                                                        sleep_for_no_time};

TASK_CASE(a_busy_task_sees_its_deadline) {
    for (size_t i = 0; i < COUNT_OF(calls_that_need_not_wait); i++) {
        rouse_scope *scope = test_scope_within(ROUSE_MS(5));
        int status = 0;
        while (!status)
            status = calls_that_need_not_wait[i]();
        EXPECT_STATUS(rouse_scope_close(scope, status), ROUSE_EDEADLINE);
    }
}

TASK_CASE(a_task_whose_calls_all_finish_at_once_sees_its_deadline) {
    rouse_event *event;
    REQUIRE_OK(rouse_event_create(&event));
    rouse_event_set(event);
    rouse_scope *scope = test_scope_within(ROUSE_MS(5));
    int status = 0;
    while (!status)
        status = rouse_event_wait(event);
    EXPECT_STATUS(rouse_scope_close(scope, status), ROUSE_EDEADLINE);
    rouse_event_destroy(event);
}

TASK_CASE(a_busy_task_lets_its_siblings_sleep_and_read) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    for (size_t i = 0; i < COUNT_OF(calls_that_need_not_wait); i++) {
        test_sleeper sleeper = {.duration = ROUSE_MS(2)};
        test_call reader;
        rouse_scope *scope = test_scope();
        test_start_read(scope, &reader, stream);
        test_spawn_sleeper(scope, &sleeper);
        EXPECT(test_socket_send_text(&peer, "x"));
        while (!sleeper.ended || !reader.done)
            REQUIRE_OK(calls_that_need_not_wait[i]());
        EXPECT_OK(rouse_scope_close(scope, reader.status));
    }
    rouse_close(stream);
    test_socket_close(&peer);
}

static void flood(test_socket *connection, void *arg) {
    (void)arg;
    static const char data[16384];
    while (test_socket_send(connection, data, sizeof data)) {
    }
}

TASK_CASE(a_deadline_fires_during_an_endless_flood) {
    test_peer *peer = test_peer_start(flood, NULL);
    rouse_stream *stream;
    REQUIRE_OK(rouse_tcp_connect(&stream, test_peer_address(peer)));
    EXPECT_OK(test_read_status(stream));

    test_sleeper sibling = {.duration = ROUSE_MS(2)};
    rouse_scope *scope = test_scope();
    test_spawn_sleeper(scope, &sibling);
    /* Small reads, so that the reader never catches up and never has to wait. */
    while (!sibling.ended)
        REQUIRE_OK(test_read_status(stream));
    rouse_scope_set_deadline(scope, rouse_after(TEST_SOON));
    int status = 0;
    while (!status)
        status = test_read_status(stream);
    EXPECT_STATUS(rouse_scope_close(scope, status), ROUSE_EDEADLINE);

    rouse_abort(stream);
    rouse_close(stream);
    test_peer_join(peer);
}
