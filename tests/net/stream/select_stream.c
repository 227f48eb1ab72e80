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
