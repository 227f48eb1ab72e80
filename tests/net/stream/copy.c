/* Copying, one way and both. */
#include "harness.h"

/* client <-> near.server =copy= far.client <-> server */
typedef struct {
    test_pair near, far;
    rouse_stream *client, *server;
    rouse_duration idle_timeout;
    rouse_scope *scope;
    uint64_t from_client, from_server;
    int status;
} proxy;

static int run_proxy(void *arg) {
    proxy *self = arg;
    self->status = rouse_copy_both_ways(self->near.server, self->far.client, self->idle_timeout,
                                        &self->from_client, &self->from_server);
    return 0;
}

static void start_between(proxy *self, test_pair near, test_pair far, rouse_duration idle_timeout) {
    *self = (proxy){.near = near, .far = far, .idle_timeout = idle_timeout};
    self->client = self->near.client;
    self->server = self->far.server;
    self->scope = test_scope();
    REQUIRE_OK(rouse_spawn(self->scope, run_proxy, self));
}

static void start_proxy(proxy *self, test_pair (*connect)(void), rouse_duration idle_timeout) {
    start_between(self, connect(), connect(), idle_timeout);
}

/* Takes `pair` over, and joins it to TCP. With `flipped` it is the proxy's right side. */
static void start_beside_tcp(proxy *self, test_pair *pair, bool flipped) {
    test_pair tcp = test_tcp_pair();
    start_between(self, flipped ? tcp : *pair, flipped ? *pair : tcp, INT64_MAX);
    pair->client = pair->server = NULL;
}

static int join_proxy(proxy *self) {
    EXPECT_OK(rouse_scope_close(self->scope, 0));
    return self->status;
}

static void close_proxy(proxy *self) {
    test_pair_close(&self->near);
    test_pair_close(&self->far);
}

static test_pair narrow_pair(void) {
    test_pair pair = {.reset_status = ROUSE_ECONNRESET};
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 4));
    return pair;
}

TASK_CASE(a_copy_counts_its_bytes_and_leaves_its_target_open) {
    test_pair source = test_tcp_pair(), target = test_tcp_pair();
    uint64_t count;
    EXPECT_OK(test_write_text(source.client, "head\nbody"));
    EXPECT_OK(rouse_shutdown(source.client));
    char head[5];
    EXPECT_OK(rouse_read_exactly(source.server, head, sizeof head));
    EXPECT_OK(rouse_copy(source.server, target.client, &count));
    EXPECT_EQ(count, 4);
    EXPECT_OK(test_write_text(target.client, " and more"));
    EXPECT_READ(target.server, "body and more");

    rouse_abort(target.client);
    EXPECT_STATUS(rouse_copy(target.server, source.server, &count), ROUSE_ECONNRESET);
    EXPECT_STATUS(rouse_copy(NULL, source.server, NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_copy_both_ways(source.client, source.client, TEST_LONG, NULL, NULL),
                  ROUSE_EINVAL);
    test_pair_close(&source);
    test_pair_close(&target);
}

static void check_half_close(test_pair *pair, bool flipped) {
    proxy through;
    start_beside_tcp(&through, pair, flipped);
    EXPECT_OK(test_write_text(through.client, "request"));
    EXPECT_OK(rouse_shutdown(through.client));
    EXPECT_READ(through.server, "request");
    EXPECT_STATUS(test_read_status(through.server), ROUSE_EOF);
    EXPECT_OK(test_write_text(through.server, "reply"));
    EXPECT_READ(through.client, "reply");
    EXPECT_OK(rouse_shutdown(through.server));
    EXPECT_STATUS(test_read_status(through.client), ROUSE_EOF);
    EXPECT_OK(join_proxy(&through));
    EXPECT_EQ(through.from_client, 7);
    EXPECT_EQ(through.from_server, 5);
    close_proxy(&through);
}

STREAM_CASE(a_half_close_passes_out_of_a_stream_and_the_reply_comes_back) {
    check_half_close(pair, false);
}

STREAM_CASE(a_half_close_passes_into_a_stream_and_the_reply_comes_back) {
    test_needs_half_close();
    check_half_close(pair, true);
}

STREAM_CASE(a_reset_passes_out_of_a_stream) {
    if (!rouse_stream_can_reset(pair->client)) test_skip("this kind of stream has no reset");
    proxy through;
    start_beside_tcp(&through, pair, false);
    EXPECT_OK(test_write_text(through.client, "part"));
    EXPECT_READ(through.server, "part");
    rouse_abort(through.client);
    EXPECT_STATUS(test_read_status(through.server), ROUSE_ECONNRESET);
    EXPECT_CUT_OFF(&through.near, join_proxy(&through));
    close_proxy(&through);
}

STREAM_CASE(a_reset_after_the_opposite_half_close_passes_into_a_stream) {
    proxy through;
    start_beside_tcp(&through, pair, false);
    EXPECT_OK(rouse_shutdown(through.client));
    EXPECT_STATUS(test_read_status(through.server), ROUSE_EOF);
    EXPECT_OK(test_write_text(through.server, "half a reply"));
    rouse_abort(through.server);
    EXPECT_CUT_OFF(&through.near, test_drain(through.client, NULL));
    EXPECT_STATUS(join_proxy(&through), ROUSE_ECONNRESET);
    close_proxy(&through);
}

STREAM_CASE(a_cancelled_two_way_copy_resets_both_peers) {
    proxy through;
    start_beside_tcp(&through, pair, false);
    test_settle();
    rouse_scope_cancel(through.scope);
    EXPECT_STATUS(join_proxy(&through), ROUSE_ECANCELED);
    EXPECT_CUT_OFF(&through.near, test_read_status(through.client));
    EXPECT_STATUS(test_read_status(through.server), ROUSE_ECONNRESET);
    close_proxy(&through);
}

STREAM_CASE(a_close_wakes_a_two_way_copy) {
    proxy through;
    start_beside_tcp(&through, pair, false);
    test_settle();
    test_close(&through.near.server);
    EXPECT_STATUS(join_proxy(&through), ROUSE_ECLOSED);
    EXPECT_STATUS(test_read_status(through.server), ROUSE_ECONNRESET);
    close_proxy(&through);
}

static int copy_one_way(void *arg) {
    proxy *self = arg;
    return rouse_copy(self->near.server, self->far.client, NULL);
}

TASK_CASE(a_copy_outlives_the_close_of_its_target) {
    proxy through = {.near = test_tcp_pair(), .far = test_tcp_pair()};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, copy_one_way, &through));
    test_settle();
    EXPECT_STATUS(rouse_stream_hand_over(through.far.client), ROUSE_EBUSY);
    test_close(&through.far.client);
    EXPECT_OK(test_write_text(through.near.client, "late"));
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_ECLOSED);
    close_proxy(&through);
}

/* In the next three, nothing reads or writes the stream that is lost. */

static void start_half_closed(proxy *through) {
    start_proxy(through, test_tcp_pair, INT64_MAX);
    EXPECT_OK(rouse_shutdown(through->client));
    EXPECT_STATUS(test_read_status(through->server), ROUSE_EOF);
    EXPECT_OK(rouse_sleep(ROUSE_SEC(5)));
    EXPECT_OK(test_write_text(through->server, "a half-close alone ends nothing"));
    EXPECT_READ(through->client, "a half-close alone ends nothing");
}

VIRTUAL_CASE(a_reset_after_a_half_close_reaches_a_silent_peer) {
    proxy through;
    start_half_closed(&through);
    rouse_abort(through.client);
    EXPECT_STATUS(join_proxy(&through), ROUSE_ECONNRESET);
    close_proxy(&through);
}

VIRTUAL_CASE(an_abort_after_a_half_close_ends_a_two_way_copy) {
    proxy through;
    start_half_closed(&through);
    rouse_abort(through.near.server);
    EXPECT_STATUS(join_proxy(&through), ROUSE_ECLOSED);
    close_proxy(&through);
}

VIRTUAL_CASE(a_reset_reaches_a_peer_that_has_stopped_reading) {
    proxy through;
    start_between(&through, test_tcp_pair(), narrow_pair(), INT64_MAX);
    EXPECT_OK(test_write_text(through.client, "more than fits"));
    EXPECT_OK(rouse_wait_readable(through.server));
    rouse_abort(through.client);
    EXPECT_STATUS(join_proxy(&through), ROUSE_ECONNRESET);
    EXPECT_STATUS(test_drain(through.server, NULL), ROUSE_ECONNRESET);
    close_proxy(&through);
}

VIRTUAL_CASE(traffic_in_one_direction_holds_off_the_idle_timeout) {
    proxy through;
    rouse_instant start = rouse_now();
    start_proxy(&through, narrow_pair, ROUSE_SEC(10));
    for (int round = 0; round < 3; round++) {
        EXPECT_OK(rouse_sleep(ROUSE_SEC(9)));
        EXPECT_OK(test_write_text(through.server, "x"));
        EXPECT_READ(through.client, "x");
    }
    EXPECT_STATUS(test_read_status(through.client), ROUSE_ECONNRESET);
    EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_SEC(37));
    EXPECT_STATUS(join_proxy(&through), ROUSE_EDEADLINE);
    close_proxy(&through);
}

/* Leaves the answer stuck in the proxy, whose write to the server is then refused. */
static void reject_an_upload(proxy *through) {
    start_proxy(through, narrow_pair, INT64_MAX);
    EXPECT_OK(test_write_text(through->server, "too large"));
    test_close(&through->far.server);
    EXPECT_OK(test_write_text(through->client, "data"));
}

VIRTUAL_CASE(the_last_words_of_a_peer_that_refuses_a_write_pass_through) {
    proxy through;
    rouse_instant start = rouse_now();
    reject_an_upload(&through);
    EXPECT_OK(rouse_sleep(ROUSE_MS(100)));
    EXPECT_READ(through.client, "too large");
    EXPECT_STATUS(test_read_status(through.client), ROUSE_ECONNRESET);
    EXPECT_STATUS(join_proxy(&through), ROUSE_ECONNRESET);
    EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_MS(100));
    close_proxy(&through);
}

VIRTUAL_CASE(last_words_that_nobody_reads_do_not_hold_the_reset_back_for_long) {
    proxy through;
    rouse_instant start = rouse_now();
    reject_an_upload(&through);
    EXPECT_STATUS(test_write_text(through.client, "more than fits"), ROUSE_ECONNRESET);
    EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_MS(250));
    EXPECT_STATUS(join_proxy(&through), ROUSE_ECONNRESET);
    close_proxy(&through);
}
