/* rouse_fetch_reply: what it adds to rouse_fetch_head. */
#include "harness.h"

enum { REQUEST_BYTES = 1024 * 1024 };

static void answer_a_whole_request(test_socket *connection, void *arg) {
    (void)arg;
    char data[16384];
    for (size_t total = 0, count; total < REQUEST_BYTES; total += count) {
        REQUIRE_OK(test_socket_receive(connection, data, sizeof data, &count));
        REQUIRE(test_is_pattern(data, count, total));
    }
    EXPECT(!test_socket_is_ready(connection, 20)); /* no half-close */
    EXPECT(test_socket_send_text(connection, "reply"));
}

PLAIN_CASE(fetch_reply_sends_the_whole_request_and_then_reads) {
    char *request = malloc(REQUEST_BYTES);
    REQUIRE(request);
    test_fill_pattern(request, REQUEST_BYTES, 0);
    char data[16];
    size_t count;
    test_peer *peer = test_peer_start(answer_a_whole_request, NULL);
    EXPECT_OK(rouse_fetch_reply(test_peer_address(peer), request, REQUEST_BYTES, data, sizeof data,
                                &count, TEST_LONG));
    EXPECT_BYTES(data, count, "reply");
    test_peer_join(peer);
    free(request);
}

TASK_CASE(fetch_reply_checks_its_request_and_keeps_its_timeout) {
    char data[1];
    size_t count;
    test_socket silent = test_socket_listen();
    EXPECT_STATUS(rouse_fetch_reply(silent.address, NULL, 1, data, 1, &count, TEST_LONG),
                  ROUSE_EINVAL);
    EXPECT(!test_socket_is_ready(&silent, 0));
    EXPECT_STATUS(rouse_fetch_reply(silent.address, "x", 1, data, 1, &count, TEST_SOON),
                  ROUSE_EDEADLINE);
    EXPECT_DETAIL("rouse_fetch_reply");
    test_socket_close(&silent);
}
