/* The arm for a stream that becomes readable. */
#include "sync.h"

STREAM_CASE(a_stream_arm_is_chosen_for_data_or_the_end_and_reads_nothing) {
    rouse_channel *channel = test_channel(1);
    int item;
    size_t chosen;
    rouse_arm arms[] = {rouse_arm_recv(channel, &item), rouse_arm_readable(pair->client)};
    for (int i = 0; i < 10; i++) {
        EXPECT_OK(test_put(channel, i));
        EXPECT_OK(rouse_select(arms, 2, &chosen));
        EXPECT(chosen == 0 && item == i);
    }
    EXPECT_OK(test_write_text(pair->server, "whole"));
    EXPECT_OK(rouse_select(arms, 2, &chosen));
    EXPECT_EQ(chosen, 1);
    EXPECT_READ(pair->client, "whole");
    EXPECT_OK(rouse_shutdown(pair->server));
    EXPECT_OK(rouse_select(arms, 2, &chosen));
    EXPECT_EQ(chosen, 1);
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
    rouse_channel_destroy(channel);
}

static void expect_the_stream_arm(rouse_stream *stream) {
    const rouse_arm arms[] = {rouse_arm_off(), rouse_arm_readable(stream)};
    size_t chosen;
    EXPECT_OK(rouse_select(arms, 2, &chosen));
    EXPECT_EQ(chosen, 1);
}

/* The socket is empty each time: the bytes are inside TLS, and then in the lookahead. */
STREAM_CASE(a_stream_arm_is_chosen_for_bytes_that_the_stream_already_holds) {
    char data[8];
    size_t count;
    EXPECT_OK(test_write_text(pair->server, "xone\ntwo"));
    EXPECT_OK(rouse_read(pair->client, data, 1, &count));
    expect_the_stream_arm(pair->client);
    EXPECT_OK(rouse_read_until(pair->client, "\n", 1, data, sizeof data, &count));
    EXPECT_BYTES(data, count, "one\n");
    expect_the_stream_arm(pair->client);
    EXPECT_READ(pair->client, "two");
}

/* With the yield, the channel is empty when a select begins and ready as soon as it parks. */
static int send_and_yield(void *channel) {
    int status = 0;
    while (!status && !(status = rouse_channel_send(channel, &status)))
        status = rouse_yield();
    return status;
}

static void expect_both_arms_to_get_turns(rouse_arm channel_arm, rouse_stream *stream) {
    rouse_arm arms[] = {channel_arm, rouse_arm_readable(stream)};
    int turns[2] = {0};
    while (turns[0] < 10 || turns[1] < 10) {
        size_t chosen;
        REQUIRE_OK(rouse_select(arms, 2, &chosen));
        REQUIRE(++turns[chosen] < 100000);
    }
}

STREAM_CASE(a_readable_stream_and_a_busy_channel_do_not_starve_each_other) {
    rouse_channel *bottomless, *fed = test_channel(0);
    REQUIRE_OK(rouse_channel_create(&bottomless, 0, SIZE_MAX));
    EXPECT_OK(test_write_text(pair->server, "unread"));
    expect_both_arms_to_get_turns(rouse_arm_send(bottomless, NULL), pair->client);

    rouse_scope *scope = test_scope();
    int item;
    EXPECT_OK(rouse_spawn(scope, send_and_yield, fed));
    expect_both_arms_to_get_turns(rouse_arm_recv(fed, &item), pair->client);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_READ(pair->client, "unread");
    rouse_channel_destroy(bottomless);
    rouse_channel_destroy(fed);
}

static int try_readable(rouse_stream *stream) {
    rouse_arm arm = rouse_arm_readable(stream);
    size_t chosen;
    int status = rouse_try_select(&arm, 1, &chosen);
    EXPECT_EQ(chosen == ROUSE_NO_ARM, status == ROUSE_EAGAIN);
    return status;
}

/* The thread never returns to its loop meanwhile, so the back end hears of nothing. */
static void expect_ready_soon(rouse_stream *stream) {
    int status;
    for (int naps = 0; (status = try_readable(stream)) == ROUSE_EAGAIN && naps < 5000; naps++)
        test_block_thread(ROUSE_MS(1));
    EXPECT_OK(status);
}

STREAM_CASE(try_select_tells_whether_an_idle_stream_is_alive) {
    EXPECT_OK(test_write_text(pair->server, "used once"));
    EXPECT_READ(pair->client, "used once");
    test_sleeper bystander = {0};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, test_sleeper_task, &bystander));
    for (int round = 0; round < 100; round++)
        EXPECT_STATUS(try_readable(pair->client), ROUSE_EAGAIN);
    EXPECT(!bystander.started);
    EXPECT_OK(rouse_scope_close(scope, 0));

    EXPECT_OK(test_write_text(pair->server, "more"));
    expect_ready_soon(pair->client);
    EXPECT_READ(pair->client, "more");
    EXPECT_STATUS(try_readable(pair->client), ROUSE_EAGAIN);
    EXPECT_OK(rouse_shutdown(pair->server));
    expect_ready_soon(pair->client);
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
    rouse_abort(pair->client);
    EXPECT_STATUS(try_readable(pair->client), ROUSE_ECLOSED);
}

STREAM_CASE(try_select_finds_a_reset_in_a_scope_whose_deadline_has_passed) {
    rouse_scope *scope = test_scope_within(0);
    EXPECT_STATUS(try_readable(pair->client), ROUSE_EAGAIN);
    rouse_abort(pair->server);
    expect_ready_soon(pair->client);
    EXPECT_OK(rouse_scope_close(scope, 0)); /* no work was cut short */
    EXPECT_CUT_OFF(pair, test_read_status(pair->client));
}

TASK_CASE(try_select_is_fair_between_streams_and_events) {
    test_pair pair = test_tcp_pair(), idle = test_tcp_pair();
    rouse_event *event;
    REQUIRE_OK(rouse_event_create(&event));
    rouse_event_set(event);
    EXPECT_OK(test_write_text(pair.client, "x"));
    EXPECT_OK(test_write_text(pair.server, "x"));
    expect_ready_soon(pair.client);
    expect_ready_soon(pair.server);
    rouse_arm arms[] = {rouse_arm_readable(pair.client), rouse_arm_readable(pair.server),
                        rouse_arm_event(event), rouse_arm_readable(idle.client)};
    int wins[3] = {0};
    for (int round = 0; round < 1200; round++) {
        size_t chosen;
        REQUIRE_OK(rouse_try_select(arms, COUNT_OF(arms), &chosen));
        REQUIRE(chosen < 3);
        wins[chosen]++;
    }
    for (int i = 0; i < 3; i++)
        EXPECT_GE(wins[i], 280);
    EXPECT_STATUS(rouse_try_select((rouse_arm[]){rouse_arm_readable(NULL)}, 1, &(size_t){0}),
                  ROUSE_EINVAL);
    rouse_event_destroy(event);
    test_pair_close(&pair);
    test_pair_close(&idle);
}
