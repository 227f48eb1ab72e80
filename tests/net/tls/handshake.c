/* What a handshake agrees on, and the ways in which it ends without agreement. */
#include "tls_fixtures.h"

#include <openssl/err.h>

TASK_CASE(the_version_name_and_protocol_can_be_asked) {
    test_tls tls = test_tls_make(TLS1_2_VERSION);
    test_pair pair = test_tcp_pair();
    EXPECT(!rouse_tls_version(pair.client) && !rouse_tls_native(pair.client));
    EXPECT(!rouse_tls_alpn(pair.client) && !rouse_tls_server_name(NULL));
    EXPECT_OK(test_tls_shake_hands(&tls, &pair, "127.0.0.1").client.status);
    EXPECT_TEXT(rouse_tls_version(pair.client), "TLSv1.2");
    EXPECT(!rouse_tls_alpn(pair.client) && !rouse_tls_server_name(pair.server));
    test_pair_close(&pair);

    test_tls_set(&tls, ROUSE_TLS_CLIENT,
                 (rouse_tls_options){.ca_file = tls.authority.file, .alpn = "old, http/1.1, h2"});
    test_tls_set(&tls, ROUSE_TLS_SERVER,
                 (rouse_tls_options){.certificate_file = tls.identity.file, .alpn = "h2,http/1.1"});
    pair = test_tcp_pair();
    EXPECT_OK(test_tls_shake_hands(&tls, &pair, "a.rouse.test.").client.status);
    test_tls_free(&tls);
    EXPECT_TEXT(rouse_tls_version(pair.server), "TLSv1.3");
    EXPECT_TEXT(rouse_tls_alpn(pair.client), "h2");
    EXPECT_TEXT(rouse_tls_alpn(pair.server), "h2");
    EXPECT_TEXT(rouse_tls_server_name(pair.server), "a.rouse.test");
    test_pair_close(&pair);
}

static void expect_disagreement(const test_tls *tls, const char *reason) {
    test_pair pair = test_tcp_pair();
    test_handshake handshake = test_tls_shake_hands(tls, &pair, "localhost");
    EXPECT_STATUS(handshake.client.status, ROUSE_ETLS);
    EXPECT_STATUS(handshake.server.status, ROUSE_ETLS);
    EXPECT_CONTAINS(handshake.client.detail, reason);
    EXPECT_EQ(ERR_peek_error(), 0);
    test_pair_close(&pair);
}

TASK_CASE(a_client_with_no_protocol_in_common_is_refused) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_tls_set(&tls, ROUSE_TLS_SERVER,
                 (rouse_tls_options){.certificate_file = tls.identity.file, .alpn = "h2"});
    test_pair pair = test_tls_over(&tls, test_tcp_pair());
    EXPECT(!rouse_tls_alpn(pair.server));
    test_pair_close(&pair);
    test_tls_set(&tls, ROUSE_TLS_CLIENT,
                 (rouse_tls_options){.ca_file = tls.authority.file, .alpn = "imap"});
    expect_disagreement(&tls, "no application protocol");
    test_tls_free(&tls);
}

TASK_CASE(versions_before_1_2_are_refused) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    SSL_CTX *client = rouse_tls_context_native(tls.client);
    EXPECT_EQ(SSL_CTX_get_min_proto_version(client), TLS1_2_VERSION);
    SSL_CTX_set_security_level(client, 0);
    SSL_CTX_set_security_level(rouse_tls_context_native(tls.server), 0);
    REQUIRE(SSL_CTX_set_min_proto_version(client, TLS1_1_VERSION));
    REQUIRE(SSL_CTX_set_max_proto_version(client, TLS1_1_VERSION));
    expect_disagreement(&tls, "protocol version");
    test_tls_free(&tls);
}

static int shake_hands_as(rouse_tls_role role, const test_tls *tls, rouse_stream **stream) {
    if (role == ROUSE_TLS_SERVER) return rouse_tls_server(stream, *stream, tls->server);
    return rouse_tls_client(stream, *stream, "localhost", tls->client);
}

TASK_CASE(a_stalled_handshake_ends_at_the_deadline_and_closes_the_transport) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    const char *const beginnings[] = {"", "\x16\x03\x03\x01\x01 less than a record"};
    for (rouse_tls_role role = ROUSE_TLS_CLIENT; role <= ROUSE_TLS_SERVER; role++) {
        for (size_t i = 0; i < COUNT_OF(beginnings); i++) {
            test_pair pair = test_tcp_pair();
            EXPECT_OK(test_write_text(pair.server, beginnings[i]));
            rouse_duration start = test_real_time();
            rouse_scope *scope = test_scope_within(TEST_SOON);
            EXPECT_STATUS(shake_hands_as(role, &tls, &pair.client), ROUSE_ECANCELED);
            EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
            EXPECT_GE(test_real_time() - start, TEST_SOON);
            EXPECT_STATUS(test_drain(pair.server, NULL), ROUSE_ECONNRESET);
            test_pair_close(&pair);
        }
    }
    test_tls_free(&tls);
}

TASK_CASE(a_peer_that_hangs_up_or_speaks_plain_text_is_named) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    for (rouse_tls_role role = ROUSE_TLS_CLIENT; role <= ROUSE_TLS_SERVER; role++) {
        test_pair pair = test_tcp_pair();
        EXPECT_OK(rouse_shutdown(pair.server));
        EXPECT_STATUS(shake_hands_as(role, &tls, &pair.client), ROUSE_ETRUNCATED);
        EXPECT_DETAIL("handshake");
        test_pair_close(&pair);

        pair = test_tcp_pair();
        EXPECT_OK(test_write_text(pair.server, "GET / HTTP/1.0\r\n\r\n"));
        EXPECT_STATUS(shake_hands_as(role, &tls, &pair.client), ROUSE_ETLS);
        EXPECT_DETAIL("does not seem to speak TLS");
        test_pair_close(&pair);
    }
    test_tls_free(&tls);
}

TASK_CASE(a_context_of_the_other_role_is_invalid) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_pair pair = test_tcp_pair();
    EXPECT_STATUS(rouse_tls_client(&pair.client, pair.client, "localhost", tls.server),
                  ROUSE_EINVAL);
    EXPECT_DETAIL("ROUSE_TLS_CLIENT");
    EXPECT_STATUS(rouse_tls_server(&pair.server, pair.server, NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_tls_server(&pair.server, NULL, tls.server), ROUSE_EINVAL);
    test_tls_free(&tls);
}

TASK_CASE(tls_runs_after_plain_text_and_inside_tls) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_pair pair = test_tcp_pair();
    EXPECT_OK(test_write_text(pair.client, "STARTTLS\r\n"));
    EXPECT_READ(pair.server, "STARTTLS\r\n");
    pair = test_tls_over(&tls, test_tls_over(&tls, pair));
    EXPECT_OK(test_write_text(pair.server, "twice wrapped"));
    test_close(&pair.server);
    EXPECT_READ(pair.client, "twice wrapped");
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_EOF);
    test_pair_close(&pair);
    test_tls_free(&tls);
}

static int read_transport(void *transport, void *buffer, size_t capacity, size_t *count) {
    return rouse_read(transport, buffer, capacity, count);
}

static int write_transport(void *transport, const void *data, size_t size) {
    return rouse_write(transport, data, size);
}

static int write_and_finish(void *stream) {
    EXPECT_OK(test_write_text(stream, "request"));
    return rouse_finish(stream);
}

static void converse_over(const test_tls *tls, test_pair transports) {
    test_pair pair = test_tls_over(tls, transports);
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, write_and_finish, pair.client));
    EXPECT_READ(pair.server, "request");
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_EOF);
    EXPECT_OK(rouse_scope_close(scope, rouse_finish(pair.server)));
}

TASK_CASE(tls_runs_over_a_pipe_of_one_byte_and_over_a_driver_with_only_whole_writes) {
    static const rouse_stream_driver driver = {.read = read_transport, .write = write_transport};
    for (int version = TLS1_2_VERSION; version <= TLS1_3_VERSION; version++) {
        test_tls tls = test_tls_make(version);
        test_pair pair;
        REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 1));
        converse_over(&tls, pair);
        pair = test_tcp_pair();
        REQUIRE_OK(rouse_stream_create(&pair.client, &driver, pair.client, pair.client));
        REQUIRE_OK(rouse_stream_create(&pair.server, &driver, pair.server, pair.server));
        converse_over(&tls, pair);
        test_tls_free(&tls);
    }
}

static int echo_once(void *stream) {
    EXPECT_READ(stream, "moved");
    int status = test_write_text(stream, "moved");
    rouse_close(stream);
    return status;
}

static int move_a_stream(void *arg) {
    test_pair pair = test_tls_over(arg, test_tcp_pair());
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_stream_hand_over(pair.server));
    REQUIRE_OK(rouse_spawn_on(scope, 1, echo_once, pair.server));
    EXPECT_OK(test_write_text(pair.client, "moved"));
    EXPECT_READ(pair.client, "moved");
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_EOF);
    rouse_close(pair.client);
    return rouse_scope_close(scope, 0);
}

PLAIN_CASE(a_stream_can_move_to_another_thread_and_fits_a_small_stack) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    const rouse_options options = {.threads = 2, .stack_size = 64 * 1024};
    EXPECT_OK(rouse_run(move_a_stream, &tls, &options));
    test_tls_free(&tls);
}
