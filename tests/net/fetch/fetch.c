/* The TLS forms of rouse_fetch_head, inside a run and outside one. */
#include "plain_peer.h"

static void greet(plain_peer *peer) {
    plain_peer_send(peer, "220 ready");
    EXPECT(plain_peer_drain(peer));
    EXPECT_EQ(peer->received, 0);
}

static void answer(plain_peer *peer) {
    char request[16];
    size_t size = 0;
    EXPECT(SSL_read_ex(peer->ssl, request, sizeof request, &size));
    EXPECT_BYTES(request, size, "PING");
    plain_peer_send(peer, "PONG");
}

static void fetch_each_way(void) {
    char data[16];
    size_t count;
    plain_peer peer = {.script = greet, .version = TLS1_3_VERSION};
    plain_peer_start(&peer);
    EXPECT_OK(rouse_fetch_head_tls(test_peer_address(peer.thread), peer.tls.client, data,
                                   sizeof data, &count, TEST_LONG));
    EXPECT_BYTES(data, count, "220 ready");

    test_socket silent = test_socket_listen();
    EXPECT_STATUS(
        rouse_fetch_head_tls(silent.address, peer.tls.client, data, sizeof data, &count, TEST_SOON),
        ROUSE_EDEADLINE);
    EXPECT_DETAIL(silent.address);
    test_socket_close(&silent);
    plain_peer_join(&peer);

    peer = (plain_peer){.script = answer, .version = TLS1_2_VERSION};
    plain_peer_start(&peer);
    EXPECT_OK(rouse_fetch_reply_tls(test_peer_address(peer.thread), peer.tls.client, "PING", 4,
                                    data, sizeof data, &count, TEST_LONG));
    EXPECT_BYTES(data, count, "PONG");
    plain_peer_join(&peer);
}

TASK_CASE(the_tls_forms_of_fetch_work_inside_a_run) {
    fetch_each_way();
}

PLAIN_CASE(the_tls_forms_of_fetch_work_outside_a_run) {
    fetch_each_way();
}

static void reject(plain_peer *peer) {
    char start[100];
    size_t size;
    EXPECT(SSL_read_ex(peer->ssl, start, sizeof start, &size));
    /* Nagle's algorithm would hold the answer behind the tickets, and the reset then drop it. */
    test_block_thread(ROUSE_MS(100));
    plain_peer_send(peer, "413");
}

TASK_CASE(the_answer_to_a_rejected_request_comes_through_tls) {
    enum { REQUEST_BYTES = 16 * 1024 * 1024 };
    char data[16], *request = calloc(1, REQUEST_BYTES);
    for (int version = TLS1_2_VERSION; version <= TLS1_3_VERSION; version++) {
        size_t count;
        plain_peer peer = {.script = reject, .version = version};
        plain_peer_start(&peer);
        EXPECT_OK(rouse_fetch_reply_tls(test_peer_address(peer.thread), peer.tls.client, request,
                                        REQUEST_BYTES, data, sizeof data, &count, TEST_LONG));
        EXPECT_BYTES(data, count, "413");
        plain_peer_join(&peer);
    }
    free(request);
}
