/* The connection in memory. */
#include "harness.h"

static test_pair pair_holding(size_t capacity) {
    test_pair pair = {.reset_status = ROUSE_ECONNRESET};
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, capacity));
    return pair;
}

STREAM_KIND(pair) {
    *pair = pair_holding(0);
}

VIRTUAL_CASE(a_pair_times_out_exactly_on_the_virtual_clock) {
    test_pair pair = pair_holding(4);
    rouse_instant start = rouse_now();
    EXPECT_OK(test_write_text(pair.client, "full"));
    rouse_scope *scope = test_scope_within(TEST_LONG);
    EXPECT_STATUS(rouse_scope_close(scope, test_read_status(pair.client)), ROUSE_EDEADLINE);
    scope = test_scope_within(TEST_LONG);
    EXPECT_STATUS(rouse_scope_close(scope, test_write_text(pair.client, "x")), ROUSE_EDEADLINE);
    EXPECT_EQ(rouse_now().ns - start.ns, 2 * TEST_LONG);
    test_pair_close(&pair);
}

static int read_from_nobody(void *arg) {
    (void)arg;
    test_pair pair = pair_holding(0);
    int status = test_read_status(pair.client);
    test_pair_close(&pair);
    return status;
}

PLAIN_CASE(waiting_on_a_pair_that_nobody_writes_is_a_deadlock) {
    EXPECT_STATUS(test_run(read_from_nobody, NULL), ROUSE_EDEADLOCK);
    EXPECT_DETAIL("read");
}

TASK_CASE(closing_a_pair_with_unread_input_resets_after_its_bytes) {
    test_pair pair = pair_holding(0);
    EXPECT_OK(test_write_text(pair.client, "unread"));
    EXPECT_OK(test_write_text(pair.server, "last words"));
    test_close(&pair.server);
    EXPECT_READ(pair.client, "last words");
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_ECONNRESET);
    test_pair_close(&pair);
}

TASK_CASE(a_write_to_a_closed_end_of_a_pair_is_reset) {
    test_pair pair = pair_holding(0);
    test_close(&pair.server);
    EXPECT_STATUS(test_write_text(pair.client, "x"), ROUSE_ECONNRESET);
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_ECONNRESET);
    test_pair_close(&pair);
}

enum { EXCHANGE_SIZE = 20000 };

static int write_pattern(void *stream) {
    char data[EXCHANGE_SIZE];
    test_fill_pattern(data, sizeof data, 0);
    int status = rouse_write(stream, data, sizeof data);
    return status ? status : rouse_shutdown(stream);
}

static int echo_and_finish(void *stream) {
    EXPECT_OK(rouse_copy(stream, stream, NULL));
    return rouse_finish(stream);
}

TASK_CASE(the_ends_of_a_narrow_pair_work_on_different_threads) {
    test_pair pair = pair_holding(7);
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_stream_hand_over(pair.server));
    EXPECT_OK(rouse_spawn_on(scope, 0, echo_and_finish, pair.server));
    EXPECT_OK(rouse_spawn(scope, write_pattern, pair.client));
    char data[5];
    size_t total = 0;
    for (size_t count; rouse_read(pair.client, data, sizeof data, &count) == 0; total += count) {
        REQUIRE(test_is_pattern(data, count, total));
        /* Under Wine each of the thousands of wake-ups queues for one server. Slow is not hung. */
        if (total % 1000 < count) test_progress("byte %zu", total);
    }
    EXPECT_EQ(total, EXCHANGE_SIZE);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_close(pair.client);
}

TASK_CASE(a_pair_that_cannot_be_made_leaves_nothing) {
    rouse_stream *left, *right;
    EXPECT_STATUS(rouse_stream_pair(&left, NULL, 0), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_stream_pair(&left, &right, SIZE_MAX), ROUSE_EINVAL);
    for (size_t nth = 1;; nth++) {
        test_fail_allocation(nth);
        int status = rouse_stream_pair(&left, &right, 0);
        if (!test_fail_allocation(0)) break;
        EXPECT_STATUS(status, ROUSE_ENOMEM);
        EXPECT(!left && !right);
    }
    rouse_close(left);
    rouse_close(right);
}
