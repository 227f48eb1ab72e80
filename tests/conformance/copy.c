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

static void start_proxy(proxy *self, test_pair (*connect)(void), rouse_duration idle_timeout) {
    *self = (proxy){.near = connect(), .far = connect(), .idle_timeout = idle_timeout};
    self->client = self->near.client;
    self->server = self->far.server;
    self->scope = test_scope();
    REQUIRE_OK(rouse_spawn(self->scope, run_proxy, self));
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

TASK_CASE(a_half_close_passes_through_either_way_and_the_reply_comes_back) {
    for (int flipped = 0; flipped < 2; flipped++) {
        proxy through;
        start_proxy(&through, test_tcp_pair, INT64_MAX);
        rouse_stream *asker = flipped ? through.server : through.client;
        rouse_stream *answerer = flipped ? through.client : through.server;
        EXPECT_OK(test_write_text(asker, "request"));
        EXPECT_OK(rouse_shutdown(asker));
        EXPECT_READ(answerer, "request");
        EXPECT_STATUS(test_read_status(answerer), ROUSE_EOF);
        EXPECT_OK(test_write_text(answerer, "reply"));
        EXPECT_READ(asker, "reply");
        EXPECT_OK(rouse_shutdown(answerer));
        EXPECT_STATUS(test_read_status(asker), ROUSE_EOF);
        EXPECT_OK(join_proxy(&through));
        EXPECT_EQ(through.from_client, flipped ? 5 : 7);
        EXPECT_EQ(through.from_server, flipped ? 7 : 5);
        close_proxy(&through);
    }
}

TASK_CASE(a_reset_passes_through_either_way) {
    for (int flipped = 0; flipped < 2; flipped++) {
        proxy through;
        start_proxy(&through, test_tcp_pair, INT64_MAX);
        rouse_stream *quitter = flipped ? through.server : through.client;
        rouse_stream *other = flipped ? through.client : through.server;
        EXPECT_OK(test_write_text(quitter, "part"));
        EXPECT_READ(other, "part");
        rouse_abort(quitter);
        EXPECT_STATUS(test_read_status(other), ROUSE_ECONNRESET);
        EXPECT_STATUS(join_proxy(&through), ROUSE_ECONNRESET);
        close_proxy(&through);
    }
}

TASK_CASE(a_reset_after_the_opposite_half_close_passes_through) {
    proxy through;
    start_proxy(&through, test_tcp_pair, INT64_MAX);
    EXPECT_OK(rouse_shutdown(through.client));
    EXPECT_STATUS(test_read_status(through.server), ROUSE_EOF);
    EXPECT_OK(test_write_text(through.server, "half a reply"));
    rouse_abort(through.server);
    EXPECT_STATUS(test_drain(through.client, NULL), ROUSE_ECONNRESET);
    EXPECT_STATUS(join_proxy(&through), ROUSE_ECONNRESET);
    close_proxy(&through);
}

TASK_CASE(a_cancelled_two_way_copy_resets_both_peers) {
    proxy through;
    start_proxy(&through, test_tcp_pair, INT64_MAX);
    test_settle();
    rouse_scope_cancel(through.scope);
    EXPECT_STATUS(join_proxy(&through), ROUSE_ECANCELED);
    EXPECT_STATUS(test_read_status(through.client), ROUSE_ECONNRESET);
    EXPECT_STATUS(test_read_status(through.server), ROUSE_ECONNRESET);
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
