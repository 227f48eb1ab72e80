/* Half-close, close_notify and session tickets, against a server made of plain OpenSSL. */
#include "plain_peer.h"

static void reply_after_the_end(plain_peer *peer) {
    EXPECT(plain_peer_drain(peer));
    plain_peer_send(peer, "reply");
    EXPECT_EQ(SSL_shutdown(peer->ssl), 1);
}

static void answer_the_end_by_closing(plain_peer *peer) {
    EXPECT(plain_peer_drain(peer));
    EXPECT_EQ(SSL_shutdown(peer->ssl), 1);
}

static void expect_reply(plain_peer peer, size_t flags, const char *reply, int end) {
    rouse_stream *stream = plain_peer_connect(&peer, flags);
    EXPECT_OK(test_write_text(stream, "request"));
    EXPECT_OK(rouse_shutdown(stream));
    EXPECT_READ(stream, reply);
    EXPECT_STATUS(test_read_status(stream), end);
    if (end == ROUSE_ETRUNCATED) EXPECT_DETAIL("TLS 1.2");
    EXPECT_STATUS(test_read_status(stream), end);
    rouse_close(stream);
    plain_peer_join(&peer);
    EXPECT_EQ(peer.received, strlen("request"));
}

TASK_CASE(a_reply_comes_after_a_half_close) {
    plain_peer peer = {.script = reply_after_the_end, .version = TLS1_3_VERSION};
    expect_reply(peer, 0, "reply", ROUSE_EOF);
    peer.version = TLS1_2_VERSION;
    expect_reply(peer, ROUSE_TLS_TRUST_HALF_CLOSE, "reply", ROUSE_EOF);
    expect_reply(peer, 0, "reply", ROUSE_ETRUNCATED);
}

TASK_CASE(a_tls_1_2_peer_that_closes_instead_of_replying_is_an_error) {
    plain_peer peer = {.script = answer_the_end_by_closing, .version = TLS1_2_VERSION};
    expect_reply(peer, 0, "", ROUSE_ETRUNCATED);
    peer.version = TLS1_3_VERSION;
    expect_reply(peer, 0, "", ROUSE_EOF);
}

static void cut_the_reply_short(plain_peer *peer) {
    plain_peer_send(peer, "the first half");
    answer_the_end_by_closing(peer);
}

TASK_CASE(a_reply_that_a_tls_1_2_peer_cuts_short_is_an_error) {
    plain_peer peer = {.script = cut_the_reply_short, .version = TLS1_2_VERSION};
    expect_reply(peer, 0, "the first half", ROUSE_ETRUNCATED);
}

static int read_transport(void *transport, void *buffer, size_t capacity, size_t *count) {
    return rouse_read(transport, buffer, capacity, count);
}

static int shut_transport_down(void *transport) {
    return rouse_shutdown(transport);
}

TASK_CASE(finish_accepts_the_end_of_tls_1_2_through_a_wrapper) {
    const rouse_stream_driver driver = {.read = read_transport, .shutdown = shut_transport_down};
    plain_peer peer = {.script = answer_the_end_by_closing, .version = TLS1_2_VERSION};
    rouse_stream *stream = plain_peer_connect(&peer, 0);
    EXPECT_OK(test_write_text(stream, "upload"));
    REQUIRE_OK(rouse_stream_create(&stream, &driver, stream, stream));
    EXPECT_OK(rouse_finish(stream));
    plain_peer_join(&peer);
}

static void read_late(plain_peer *peer) {
    test_block_thread(ROUSE_MS(100));
    answer_the_end_by_closing(peer);
}

/* A plain close here resets the connection, and with it what the peer has not yet received. */
TASK_CASE(finish_loses_nothing_to_unread_session_tickets) {
    static const char upload[1024 * 1024];
    for (int version = TLS1_2_VERSION; version <= TLS1_3_VERSION; version++) {
        plain_peer peer = {.script = read_late, .version = version};
        rouse_stream *stream = plain_peer_connect(&peer, 0);
        EXPECT_OK(rouse_write(stream, upload, sizeof upload));
        EXPECT_OK(rouse_finish(stream));
        plain_peer_join(&peer);
        EXPECT_EQ(peer.received, sizeof upload);
    }
}

static void greet_and_expect_a_whole_end(plain_peer *peer) {
    plain_peer_send(peer, "hello");
    EXPECT(plain_peer_drain(peer));
}

TASK_CASE(close_sends_close_notify_when_there_is_room) {
    plain_peer peer = {.script = greet_and_expect_a_whole_end, .version = TLS1_3_VERSION};
    rouse_stream *stream = plain_peer_connect(&peer, 0);
    EXPECT_READ(stream, "hello");
    rouse_close(stream);
    plain_peer_join(&peer);
}

static void greet_and_hang_up(plain_peer *peer) {
    plain_peer_send(peer, "hello");
}

TASK_CASE(an_end_without_close_notify_is_never_the_end_of_the_stream) {
    for (int version = TLS1_2_VERSION; version <= TLS1_3_VERSION; version++) {
        plain_peer peer = {.script = greet_and_hang_up, .version = version};
        rouse_stream *stream = plain_peer_connect(&peer, 0);
        EXPECT_READ(stream, "hello");
        EXPECT_STATUS(test_read_status(stream), ROUSE_ETRUNCATED);
        rouse_close(stream);
        plain_peer_join(&peer);
    }
}

typedef struct {
    rouse_stream *stream;
    size_t total;
    int status;
} drainer;

static int drain(void *arg) {
    drainer *self = arg;
    self->status = test_drain(self->stream, &self->total);
    return 0;
}

/* Writes whole pieces, and gives their sum once one has had to wait for its deadline. */
static size_t fill(rouse_stream *stream) {
    static const char piece[16384];
    size_t total = 0;
    for (bool is_late = false; !is_late;) {
        size_t count;
        rouse_scope *scope = test_scope_within(ROUSE_MS(200));
        int status = rouse_write_some(stream, piece, sizeof piece, &count);
        is_late = rouse_is_cancelled();
        (void)!rouse_scope_close(scope, status);
        total += count;
    }
    return total;
}

TASK_CASE(a_shutdown_waits_for_room_under_the_deadline_and_can_be_tried_again) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_pair pair = test_tls_over(&tls, test_tcp_pair());
    size_t total = fill(pair.server);
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(rouse_shutdown(pair.server), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
    /* The kernel may have made room meanwhile. */
    scope = test_scope_within(TEST_SOON);
    int status = rouse_scope_close(scope, rouse_shutdown(pair.server));
    if (status) EXPECT_STATUS(status, ROUSE_EDEADLINE);

    drainer reader = {.stream = pair.client};
    scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, drain, &reader));
    EXPECT_OK(rouse_scope_close(scope, rouse_shutdown(pair.server)));
    EXPECT_STATUS(reader.status, ROUSE_EOF);
    EXPECT_EQ(reader.total, total);
    test_pair_close(&pair);
    test_tls_free(&tls);
}

/* The pipe lacks room for the whole of close_notify. The server makes some, and a read sends it. */
TASK_CASE(an_interrupted_shutdown_works_again_after_a_read_has_sent_close_notify) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_pair pair;
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 32));
    pair = test_tls_over(&tls, pair);
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, pair.client);
    EXPECT_OK(rouse_scope_close(scope, test_write_text(pair.server, "1")));
    EXPECT_OK(test_write_text(pair.client, "x"));
    scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, shut_transport_down, pair.client));
    test_settle();
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));

    EXPECT_READ(pair.server, "x");
    EXPECT_OK(test_write_text(pair.server, "2"));
    EXPECT_READ(pair.client, "2");
    EXPECT_OK(rouse_shutdown(pair.client));
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_EOF);
    test_pair_close(&pair);
    test_tls_free(&tls);
}

static int copy_both_ways(void *arg) {
    const test_pair *sides = arg;
    return rouse_copy_both_ways(sides->client, sides->server, INT64_MAX, NULL, NULL);
}

VIRTUAL_CASE(a_copy_to_a_slow_reader_survives_the_reset_that_answers_close_notify) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_pair near, far = test_tls_over(&tls, test_tcp_pair());
    REQUIRE_OK(rouse_stream_pair(&near.client, &near.server, 4));
    test_pair sides = {near.server, far.client, 0};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, copy_both_ways, &sides));
    EXPECT_OK(test_write_text(far.server, "more than fits"));
    test_close(&far.server);
    EXPECT_OK(rouse_wait_readable(near.client));
    EXPECT_OK(rouse_shutdown(near.client));
    EXPECT_OK(rouse_sleep(ROUSE_SEC(10)));
    EXPECT_READ(near.client, "more than fits");
    EXPECT_STATUS(test_read_status(near.client), ROUSE_EOF);
    EXPECT_OK(rouse_scope_close(scope, 0));
    test_pair_close(&near);
    test_pair_close(&far);
    test_tls_free(&tls);
}

TASK_CASE(close_sends_close_notify_after_a_request_for_a_key_update) {
    plain_peer peer = {.script = greet_and_expect_a_whole_end, .version = TLS1_3_VERSION};
    rouse_stream *stream = plain_peer_connect(&peer, 0);
    EXPECT_READ(stream, "hello");
    REQUIRE(SSL_key_update(rouse_tls_native(stream), SSL_KEY_UPDATE_NOT_REQUESTED));
    rouse_close(stream);
    plain_peer_join(&peer);
}

TASK_CASE(a_write_that_meets_a_reset_leaves_the_last_words_to_be_read) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_pair pair = {0};
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 65536));
    pair = test_tls_over(&tls, pair);
    EXPECT_OK(test_write_text(pair.server, "too large"));
    test_close(&pair.server);
    EXPECT_STATUS(test_write_text(pair.client, "upload"), ROUSE_ECONNRESET);
    EXPECT_READ(pair.client, "too large");
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_ECONNRESET);
    test_pair_close(&pair);
    test_tls_free(&tls);
}

typedef struct {
    rouse_stream *transport;
    bool refuses_writes;
} two_pipes;

static int read_pipe(void *arg, void *buffer, size_t capacity, size_t *count) {
    return rouse_read(((two_pipes *)arg)->transport, buffer, capacity, count);
}

static int write_pipe(void *arg, const void *data, size_t size) {
    const two_pipes *pipes = arg;
    if (pipes->refuses_writes) return rouse_fail(ROUSE_ECONNRESET, "nobody reads the pipe");
    return rouse_write(pipes->transport, data, size);
}

VIRTUAL_CASE(a_write_reports_the_reset_of_a_transport_whose_reads_still_wait) {
    const rouse_stream_driver driver = {.read = read_pipe, .write = write_pipe};
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    two_pipes pipes = {0};
    test_pair pair = {0};
    REQUIRE_OK(rouse_stream_pair(&pipes.transport, &pair.server, 65536));
    REQUIRE_OK(rouse_stream_create(&pair.client, &driver, &pipes, pipes.transport));
    pair = test_tls_over(&tls, pair);
    pipes.refuses_writes = true;
    EXPECT_STATUS(test_write_text(pair.client, "upload"), ROUSE_ECONNRESET);
    EXPECT_DETAIL("nobody reads the pipe");
    EXPECT_OK(test_write_text(pair.server, "reply"));
    EXPECT_READ(pair.client, "reply");
    test_pair_close(&pair);
    test_tls_free(&tls);
}
