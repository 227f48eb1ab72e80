/* Bytes that count as written, though an interruption has kept them from the transport. */
#include "tls_fixtures.h"

static int read_inner(void *inner, void *buffer, size_t capacity, size_t *count) {
    return rouse_read(inner, buffer, capacity, count);
}

static int write_inner(void *inner, const void *data, size_t size) {
    return rouse_write(inner, data, size);
}

static int write_some_inner(void *inner, const void *data, size_t size, size_t *count) {
    return rouse_write_some(inner, data, size, count);
}

static const rouse_stream_driver whole_writes = {.read = read_inner, .write = write_inner};
static const rouse_stream_driver partial_writes = {.read = read_inner,
                                                   .write_some = write_some_inner};

static rouse_scope *scope_to_cancel;

static void cancel_while_sealing(int writes, int version, int type, const void *data, size_t size,
                                 SSL *ssl, void *arg) {
    (void)version, (void)type, (void)data, (void)size, (void)ssl, (void)arg;
    if (writes && scope_to_cancel) rouse_scope_cancel(scope_to_cancel);
}

/* The client has written "once", but a cancel came during the encryption, as a deadline may, and
   the transport then refused the write. `driver` may be NULL. */
static test_pair pair_with_a_backlog(test_pair link, const rouse_stream_driver *driver) {
    if (driver) REQUIRE_OK(rouse_stream_create(&link.client, driver, link.client, link.client));
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    /* A newer OpenSSL reports records only to a callback that it had before the handshake. */
    SSL_CTX_set_msg_callback(rouse_tls_context_native(tls.client), cancel_while_sealing);
    test_pair pair = test_tls_over(&tls, link);
    test_tls_free(&tls);
    rouse_scope *scope = scope_to_cancel = test_scope();
    size_t count;
    int status = rouse_write_some(pair.client, "once", 4, &count);
    scope_to_cancel = NULL;
    EXPECT(rouse_is_cancelled());
    EXPECT_OK(rouse_scope_close(scope, status));
    EXPECT_EQ(count, 4);
    return pair;
}

static int ask_if_readable(rouse_stream *stream) {
    const rouse_arm arm = rouse_arm_readable(stream);
    size_t chosen;
    return rouse_try_select(&arm, 1, &chosen);
}

TASK_CASE(bytes_that_a_transport_of_whole_writes_has_yet_to_take_count_as_written) {
    test_pair pair = pair_with_a_backlog(test_tcp_pair(), &whole_writes);
    EXPECT_OK(test_write_text(pair.client, " only"));
    EXPECT_READ(pair.server, "once only");
    test_pair_close(&pair);
}

static int answer(void *server) {
    EXPECT_READ(server, "once");
    return test_write_text(server, "answer");
}

static test_pair link_of_one_byte(void) {
    test_pair link = {0};
    REQUIRE_OK(rouse_stream_pair(&link.client, &link.server, 1));
    return link;
}

TASK_CASE(a_reader_that_never_waits_still_sends_the_backlog) {
    test_pair (*const links[])(void) = {test_tcp_pair, test_local_pair, test_pipe_pair,
                                        link_of_one_byte};
    for (size_t i = 0; i < 2 * COUNT_OF(links); i++) {
        test_pair pair = pair_with_a_backlog(links[i / 2](), i % 2 ? &partial_writes : NULL);
        rouse_scope *scope = test_scope();
        REQUIRE_OK(rouse_spawn(scope, answer, pair.server));
        int status;
        while ((status = ask_if_readable(pair.client)) == ROUSE_EAGAIN)
            REQUIRE_OK(rouse_yield());
        EXPECT_OK(status);
        EXPECT_READ(pair.client, "answer");
        EXPECT_OK(rouse_scope_close(scope, 0));
        test_pair_close(&pair);
    }
}

static void poll_and_then_read(test_pair pair) {
    EXPECT_STATUS(ask_if_readable(pair.client), ROUSE_EAGAIN);
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, answer, pair.server));
    EXPECT_READ(pair.client, "answer");
    EXPECT_OK(rouse_scope_close(scope, 0));
    test_pair_close(&pair);
}

/* The link holds one byte, so a whole write would have to wait, and its cancel would break it. */
TASK_CASE(a_reader_that_never_waits_breaks_no_transport_of_whole_writes) {
    poll_and_then_read(pair_with_a_backlog(link_of_one_byte(), &whole_writes));

    test_pair link = link_of_one_byte();
    REQUIRE_OK(rouse_stream_create(&link.client, &whole_writes, link.client, link.client));
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    link = test_tls_over(&tls, link);
    test_tls_free(&tls);
    poll_and_then_read(pair_with_a_backlog(link, &partial_writes));
}

static int write_failure;

static int write_or_fail(void *inner, const void *data, size_t size, size_t *count) {
    return write_failure ? write_failure : rouse_write_some(inner, data, size, count);
}

TASK_CASE(a_reader_that_never_waits_gets_its_data_and_then_the_failure_to_send) {
    static const rouse_stream_driver failing = {.read = read_inner, .write_some = write_or_fail};
    test_pair link = {0};
    REQUIRE_OK(rouse_stream_pair(&link.client, &link.server, 65536));
    test_pair pair = pair_with_a_backlog(link, &failing);
    EXPECT_OK(test_write_text(pair.server, "early"));
    write_failure = TEST_FAILURE;
    EXPECT_OK(ask_if_readable(pair.client));
    EXPECT_READ(pair.client, "early");
    EXPECT_STATUS(ask_if_readable(pair.client), TEST_FAILURE);

    /* An end that the driver passes on from a write is no close_notify. */
    write_failure = ROUSE_EOF;
    EXPECT_OK(ask_if_readable(pair.client));
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_ETRUNCATED);
    write_failure = 0;
    test_pair_close(&pair);
}
