/* What a copy owes a slow reader, what it counts, and when it is idle. */
#include "harness.h"

#ifdef _WIN32
#define SEES_THE_QUEUE false
#else
#define SEES_THE_QUEUE true
#endif

/* source.client -> source.server =copy= target.client -> target.server */
typedef struct {
    test_pair source, target;
    bool both_ways;
    rouse_copy_options options;
    rouse_scope *scope;
    uint64_t count;
    int status;
    char detail[ROUSE_DETAIL_SIZE];
} relay;

static int run_relay(void *arg) {
    relay *self = arg;
    rouse_stream *from = self->source.server, *to = self->target.client;
    self->status = self->both_ways
                       ? rouse_copy_both_ways_with(from, to, &self->options, &self->count, NULL)
                       : rouse_copy_with(from, to, &self->options, &self->count);
    (void)snprintf(self->detail, sizeof self->detail, "%s", rouse_error_detail());
    if (self->status) rouse_abort(to);
    return 0;
}

static void start_relay(relay *self) {
    self->scope = test_scope();
    REQUIRE_OK(rouse_spawn(self->scope, run_relay, self));
}

static int join_relay(relay *self) {
    EXPECT_OK(rouse_scope_close(self->scope, 0));
    test_pair_close(&self->source);
    test_pair_close(&self->target);
    return self->status;
}

static test_pair pair_in_memory(size_t capacity) {
    test_pair pair = {.reset_status = ROUSE_ECONNRESET};
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, capacity));
    return pair;
}

/* A source that holds `size` bytes of the pattern, all of which can be read even after a reset. */
static test_pair source_of(size_t size) {
    test_pair source = pair_in_memory(size);
    char *data = malloc(size);
    REQUIRE(data);
    test_fill_pattern(data, size, 0);
    EXPECT_OK(rouse_write(source.client, data, size));
    free(data);
    return source;
}

/* Reads 16 KiB after each pause, until that fails or `total` has reached `goal`. */
static int read_slowly(rouse_stream *stream, rouse_duration pause, size_t goal, size_t *total) {
    int status = 0;
    while (!status && *total < goal) {
        char data[16384];
        size_t count = 0;
        EXPECT_OK(rouse_sleep(pause));
        status = rouse_read(stream, data, sizeof data, &count);
        EXPECT(test_is_pattern(data, count, *total));
        *total += count;
    }
    return status;
}

enum { REPLY_BYTES = 1024 * 1024 };

/* Windows discards unread input at a reset, so these stop at the last byte and do not dawdle. They
   run on the virtual clock, where a busy machine cannot use up the time for the delivery. */
static void expect_whole_reply(relay *self) {
    size_t total = 0;
    EXPECT_OK(
        read_slowly(self->target.server, SEES_THE_QUEUE ? ROUSE_MS(1) : 0, REPLY_BYTES, &total));
    EXPECT_EQ(total, REPLY_BYTES);
}

VIRTUAL_CASE(what_was_read_before_a_reset_reaches_a_slow_reader_before_the_reset_does) {
    for (int both_ways = 0; both_ways < 2; both_ways++) {
        relay self = {source_of(REPLY_BYTES), test_tcp_pair(), .both_ways = both_ways};
        rouse_abort(self.source.client);
        start_relay(&self);
        expect_whole_reply(&self);
        EXPECT_STATUS(test_read_status(self.target.server), ROUSE_ECONNRESET);
        EXPECT_STATUS(join_relay(&self), ROUSE_ECONNRESET);
        EXPECT_EQ(self.count, REPLY_BYTES);
    }
}

#ifndef _WIN32
VIRTUAL_CASE(a_reset_long_after_the_last_write_still_waits_for_the_delivery) {
    relay self = {source_of(REPLY_BYTES), test_tcp_pair(), .both_ways = false};
    start_relay(&self);
    EXPECT_OK(rouse_sleep(ROUSE_SEC(10)));
    rouse_abort(self.source.client);
    expect_whole_reply(&self);
    EXPECT_STATUS(join_relay(&self), ROUSE_ECONNRESET);
}
#endif

VIRTUAL_CASE(a_whole_reply_is_delivered_although_its_sender_refuses_a_late_write) {
    relay self = {source_of(REPLY_BYTES), test_tcp_pair(), .both_ways = true};
    test_close(&self.source.client);
    start_relay(&self);
    EXPECT_OK(rouse_wait_readable(self.target.server));
    EXPECT_OK(test_write_text(self.target.server, "late"));
    expect_whole_reply(&self);
    EXPECT_STATUS(join_relay(&self), ROUSE_ECONNRESET);
}

VIRTUAL_CASE(a_reader_that_takes_nothing_holds_the_reset_back_only_so_long) {
    static const rouse_duration timeouts[] = {0, ROUSE_MS(100), ROUSE_SEC(3)};
    for (size_t i = 0; i < COUNT_OF(timeouts); i++) {
        relay self = {source_of(REPLY_BYTES), test_tcp_pair(),
                      .options.delivery_timeout = timeouts[i]};
        rouse_instant start = rouse_now();
        rouse_abort(self.source.client);
        start_relay(&self);
        EXPECT_STATUS(join_relay(&self), ROUSE_ECONNRESET);
        rouse_duration elapsed = rouse_now().ns - start.ns;
        EXPECT_LE(elapsed, timeouts[i] ? timeouts[i] : ROUSE_SEC(30));
        if (SEES_THE_QUEUE) EXPECT_GE(elapsed, timeouts[i] ? timeouts[i] : ROUSE_SEC(2));
    }
}

VIRTUAL_CASE(a_reader_that_trickles_holds_the_reset_back_for_30_seconds) {
    relay self = {source_of(1000), pair_in_memory(1), .both_ways = true};
    rouse_instant start = rouse_now();
    size_t total = 0;
    test_close(&self.source.client);
    start_relay(&self);
    EXPECT_OK(test_write_text(self.target.server, "x"));
    EXPECT_STATUS(read_slowly(self.target.server, ROUSE_MS(200), 1000, &total), ROUSE_ECONNRESET);
    EXPECT_GE(rouse_now().ns - start.ns, ROUSE_SEC(30));
    EXPECT_LE(rouse_now().ns - start.ns, ROUSE_SEC(31));
    EXPECT_STATUS(join_relay(&self), ROUSE_ECONNRESET);
    EXPECT_EQ(self.count, total);
}

TASK_CASE(a_cancel_or_the_loss_of_the_reader_ends_the_delivery) {
    for (int cancels = 0; cancels < 2; cancels++) {
        relay self = {source_of(REPLY_BYTES), test_tcp_pair(),
                      .options.delivery_timeout = TEST_LONG};
        rouse_abort(self.source.client);
        start_relay(&self);
        EXPECT_OK(rouse_sleep(TEST_SOON));
        if (cancels)
            rouse_scope_cancel(self.scope);
        else
            rouse_abort(self.target.server);
        EXPECT(join_relay(&self) != 0);
    }
}

VIRTUAL_CASE(a_copy_that_fails_within_a_chunk_counts_what_its_target_took) {
    for (int both_ways = 0; both_ways < 2; both_ways++) {
        relay self = {source_of(100), pair_in_memory(7), .both_ways = both_ways};
        start_relay(&self);
        test_settle();
        rouse_scope_cancel(self.scope);
        EXPECT_STATUS(join_relay(&self), ROUSE_ECANCELED);
        EXPECT_EQ(self.count, 7);
    }
}

VIRTUAL_CASE(each_part_of_a_chunk_that_the_target_takes_is_progress) {
    relay self = {source_of(20), pair_in_memory(1), .options.idle_timeout = ROUSE_SEC(2)};
    size_t total = 0;
    start_relay(&self);
    EXPECT_OK(read_slowly(self.target.server, ROUSE_SEC(1), 20, &total));
    EXPECT_STATUS(join_relay(&self), ROUSE_EDEADLINE);
    EXPECT_CONTAINS(self.detail, "rouse_copy: idle for 2000 ms");
}

/* If the machine was so busy that the copy ended before the byte was sent, it gets more time. */
TASK_CASE(a_byte_that_came_in_time_is_progress_although_the_thread_was_busy) {
    bool was_in_time = false;
    for (rouse_duration timeout = ROUSE_MS(100); !was_in_time; timeout *= 2) {
        relay self = {test_tcp_pair(), pair_in_memory(0), .options.idle_timeout = timeout};
        start_relay(&self);
        test_settle();
        was_in_time = !test_write_text(self.source.client, "x") && !self.status;
        test_block_thread(2 * timeout);
        if (was_in_time) EXPECT_READ(self.target.server, "x");
        EXPECT_STATUS(join_relay(&self), ROUSE_EDEADLINE);
    }
}

#ifndef _WIN32
/* The socket takes the whole reply at once, so from then on the copy neither reads nor writes. */
TASK_CASE(a_send_queue_that_shrinks_is_progress) {
    relay self = {source_of((size_t)2 * REPLY_BYTES), test_tcp_pair(), .both_ways = true,
                  .options.idle_timeout = ROUSE_MS(600)};
    size_t total = 0;
    start_relay(&self);
    EXPECT_OK(read_slowly(self.target.server, ROUSE_MS(8), (size_t)2 * REPLY_BYTES, &total));
    EXPECT_STATUS(test_read_status(self.target.server), ROUSE_ECONNRESET);
    EXPECT_STATUS(join_relay(&self), ROUSE_EDEADLINE);
}
#endif

VIRTUAL_CASE(a_stop_ends_an_idle_copy_sooner_and_lets_a_busy_one_go_on) {
    for (int both_ways = 0; both_ways < 2; both_ways++) {
        relay self = {pair_in_memory(0), pair_in_memory(0), .both_ways = both_ways,
                      .options.stopping_idle_timeout = ROUSE_SEC(2)};
        start_relay(&self);
        EXPECT_OK(rouse_sleep(ROUSE_SEC(100))); /* before a stop the option does nothing */
        for (int round = 0; round < 5; round++) {
            EXPECT_OK(test_write_text(self.source.client, "x"));
            EXPECT_READ(self.target.server, "x");
            rouse_scope_stop(self.scope, TEST_LONG);
            EXPECT_OK(rouse_sleep(ROUSE_SEC(1)));
        }
        rouse_instant start = rouse_now();
        EXPECT_STATUS(test_read_status(self.target.server), ROUSE_ECONNRESET);
        EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_SEC(1));
        EXPECT_STATUS(join_relay(&self), ROUSE_EDEADLINE);
        EXPECT_CONTAINS(self.detail, "asked to stop");
    }
}

static int echo_until_stopped(rouse_stream *client, void *stop) {
    rouse_token_cancel(stop);
    return rouse_copy_with(client, client, &(rouse_copy_options){.stopping_idle_timeout = 1}, NULL);
}

TASK_CASE(an_idle_copy_does_not_hold_the_drain_of_a_server) {
    test_server server = test_listen();
    rouse_serve_options options = {.grace = TEST_LONG, .flags = ROUSE_SERVE_IN_PARALLEL};
    rouse_stream *client;
    REQUIRE_OK(rouse_token_create(&options.stop));
    REQUIRE_OK(rouse_tcp_connect(&client, server.address));
    EXPECT_OK(rouse_serve(server.listener, echo_until_stopped, options.stop, &options));
    EXPECT_STATUS(test_read_status(client), ROUSE_ECONNRESET);
    rouse_close(client);
    rouse_token_destroy(options.stop);
}

TASK_CASE(a_negative_timeout_of_a_copy_is_invalid) {
    static const rouse_copy_options bad[] = {
        {.idle_timeout = -1}, {.stopping_idle_timeout = -1}, {.delivery_timeout = -1}};
    test_pair pair = pair_in_memory(0);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        EXPECT_STATUS(rouse_copy_with(pair.client, pair.server, &bad[i], NULL), ROUSE_EINVAL);
        EXPECT_STATUS(rouse_copy_both_ways_with(pair.client, pair.server, &bad[i], NULL, NULL),
                      ROUSE_EINVAL);
    }
    test_pair_close(&pair);
}
