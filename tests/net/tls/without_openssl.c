/* The TLS calls in a build without OpenSSL. */
#include "harness.h"

static void expect_refusal(int status) {
    EXPECT_STATUS(status, ROUSE_ENOTSUP);
    EXPECT_DETAIL("ROUSE_WITH_OPENSSL=ON");
    (void)rouse_fail(TEST_FAILURE, "stale");
}

TASK_CASE(every_tls_call_says_that_the_build_lacks_it) {
    test_socket listener = test_socket_listen();
    test_pair pair = test_tcp_pair();
    rouse_tls_context *context;
    rouse_stream *stream;
    char data[1];
    size_t count;
    expect_refusal(rouse_tls_context_create(&context, ROUSE_TLS_CLIENT, NULL));
    expect_refusal(rouse_tls_connect(&stream, listener.address, NULL));
    expect_refusal(rouse_fetch_head_tls(listener.address, NULL, data, 1, &count, TEST_LONG));
    expect_refusal(
        rouse_fetch_reply_tls(listener.address, NULL, "x", 1, data, 1, &count, TEST_LONG));
    EXPECT(!context && !stream && !count && !test_socket_is_ready(&listener, 0));
    EXPECT(!rouse_tls_version(pair.client) && !rouse_tls_native(pair.client));
    EXPECT(!rouse_tls_alpn(pair.client) && !rouse_tls_server_name(pair.client));
    EXPECT(!rouse_tls_context_native(context));
    rouse_tls_context_destroy(context);

    expect_refusal(rouse_tls_client(&pair.client, pair.client, "localhost", NULL));
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_EOF);
    expect_refusal(rouse_tls_server(&pair.server, pair.server, NULL));
    EXPECT(!pair.client && !pair.server);
    test_socket_close(&listener);
}
