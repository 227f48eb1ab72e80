/* A server that closes its socket without close_notify. */
#include "plain_peer.h"

static size_t stray_bytes;

/* After the reply, the first bytes of a record of 32. */
static void reply_and_close(plain_peer *peer) {
    plain_peer_send(peer, "reply");
    EXPECT(test_socket_send(peer->socket, "\x17\x03\x03\x00\x20-----", stray_bytes));
}

static void expect_end(int version, size_t flags, size_t stray, int end) {
    plain_peer peer = {.script = reply_and_close, .version = version};
    stray_bytes = stray;
    rouse_stream *stream = plain_peer_connect(&peer, flags);
    EXPECT_READ(stream, "reply");
    EXPECT_STATUS(test_read_status(stream), end);
    EXPECT_STATUS(test_read_status(stream), end);
    rouse_close(stream);
    plain_peer_join(&peer);
}

TASK_CASE(an_abrupt_end_is_orderly_only_if_trusted_and_between_records) {
    for (int version = TLS1_2_VERSION; version <= TLS1_3_VERSION; version++) {
        expect_end(version, 0, 0, ROUSE_ETRUNCATED);
        expect_end(version, ROUSE_TLS_TRUST_ABRUPT_END, 0, ROUSE_EOF);
        expect_end(version, ROUSE_TLS_TRUST_ABRUPT_END, 2, ROUSE_ETRUNCATED);
        expect_end(version, ROUSE_TLS_TRUST_ABRUPT_END, 5, ROUSE_ETRUNCATED);
        expect_end(version, ROUSE_TLS_TRUST_ABRUPT_END, 8, ROUSE_ETRUNCATED);
    }
}

enum { REPLY_BYTES = 1024 * 1024 };

static void send_much_and_close(plain_peer *peer) {
    char data[16384];
    for (size_t sent = 0; sent < REPLY_BYTES; sent += sizeof data) {
        test_fill_pattern(data, sizeof data, sent);
        EXPECT_EQ(SSL_write(peer->ssl, data, sizeof data), sizeof data);
    }
}

typedef struct {
    rouse_stream *client;
    size_t total;
    int end;
} slow_reader;

static int read_slowly_and_close(void *arg) {
    slow_reader *self = arg;
    for (size_t count; !self->end; self->total += count) {
        char data[16384];
        /* On Windows the copy cannot see its send queue, and allows the reader only a second. */
#ifndef _WIN32
        EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
#endif
        self->end = rouse_read(self->client, data, sizeof data, &count);
        EXPECT(test_is_pattern(data, count, self->total));
    }
    test_close(&self->client);
    return 0;
}

TASK_CASE(a_proxy_delivers_all_of_a_reply_that_ends_abruptly) {
    for (int trusts = 0; trusts < 2; trusts++) {
        plain_peer peer = {.script = send_much_and_close, .version = TLS1_3_VERSION};
        rouse_stream *upstream = plain_peer_connect(&peer, trusts ? ROUSE_TLS_TRUST_ABRUPT_END : 0);
        test_pair near = test_tcp_pair();
        slow_reader reader = {.client = near.client};
        uint64_t count;
        rouse_scope *scope = test_scope();
        REQUIRE_OK(rouse_spawn(scope, read_slowly_and_close, &reader));
        EXPECT_STATUS(rouse_copy_both_ways(near.server, upstream, TEST_LONG, NULL, &count),
                      trusts ? 0 : ROUSE_ETRUNCATED);
        EXPECT_OK(rouse_scope_close(scope, 0));
        EXPECT_EQ(count, REPLY_BYTES);
        EXPECT_EQ(reader.total, REPLY_BYTES);
        EXPECT_STATUS(reader.end, trusts ? ROUSE_EOF : ROUSE_ECONNRESET);
        rouse_close(near.server);
        rouse_close(upstream);
        plain_peer_join(&peer);
    }
}
