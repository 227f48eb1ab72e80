/* rouse_fetch_reply: what it adds to rouse_fetch_head. */
#include "system.h"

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

enum { HUGE_BYTES = 16 * 1024 * 1024 };

static int fetch_with_huge_request(test_peer *peer, char data[8], size_t *count,
                                   rouse_duration timeout) {
    char *request = calloc(1, HUGE_BYTES);
    REQUIRE(request);
    int status =
        rouse_fetch_reply(test_peer_address(peer), request, HUGE_BYTES, data, 8, count, timeout);
    free(request);
    return status;
}

typedef struct {
    const char *answer; /* or NULL */
    const volatile size_t *count_read;
} rejection;

static void reject(test_socket *connection, void *arg) {
    const rejection *self = arg;
    char start[100];
    size_t count;
    EXPECT_OK(test_socket_receive(connection, start, sizeof start, &count));
    if (!self->answer) return;
    EXPECT(test_socket_send_text(connection, self->answer));
    /* On Windows the reset would race the read, and destroy the answer if it won. */
#ifdef _WIN32
    while (!*self->count_read)
        test_block_thread(ROUSE_MS(1));
#endif
}

PLAIN_CASE(fetch_reply_gives_the_answer_of_a_server_that_hangs_up_on_the_request) {
    for (int answers = 0; answers < 2; answers++) {
        char data[8];
        size_t count = 0;
        rejection plan = {answers ? "413" : NULL, &count};
        test_peer *peer = test_peer_start(reject, &plan);
        EXPECT_STATUS(fetch_with_huge_request(peer, data, &count, TEST_LONG),
                      answers ? 0 : ROUSE_ECONNRESET);
        EXPECT_BYTES(data, count, answers ? "413" : "");
        test_peer_join(peer);
    }
}

static void echo_everything(test_socket *connection, void *total) {
    char data[65536];
    /* The client hangs up once its write is over. The buffers must not hold half of it by then. */
    int size = sizeof data;
    EXPECT(!setsockopt((raw_socket)connection->handle, SOL_SOCKET, SO_RCVBUF,
                       (const option_value *)&size, sizeof size));
    EXPECT(test_socket_send_text(connection, "greeting"));
    for (size_t count; !test_socket_receive(connection, data, sizeof data, &count);) {
        *(size_t *)total += count;
        if (*(size_t *)total < HUGE_BYTES / 2 && !test_socket_send(connection, data, count)) return;
    }
}

PLAIN_CASE(an_early_answer_neither_ends_nor_stalls_the_request) {
    char data[8];
    size_t count, total = 0;
    test_peer *peer = test_peer_start(echo_everything, &total);
    EXPECT_OK(fetch_with_huge_request(peer, data, &count, TEST_LONG));
    EXPECT_BYTES(data, count, "greeting");
    test_peer_join(peer);
    EXPECT_GE(total, HUGE_BYTES / 2);
}

static int answer_and_read_nothing(void *listener) {
    rouse_stream *client;
    REQUIRE_OK(rouse_accept(listener, &client));
    EXPECT_OK(test_write_text(client, "413"));
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    rouse_close(client);
    return 0;
}

TASK_CASE(fetch_reply_gives_the_answer_of_a_server_that_reads_no_more) {
    test_server server = test_listen();
    char data[8], *request = calloc(1, HUGE_BYTES);
    size_t count;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, answer_and_read_nothing, server.listener));
    EXPECT_OK(rouse_fetch_reply(server.address, request, HUGE_BYTES, data, sizeof data, &count,
                                ROUSE_SEC(1)));
    EXPECT_BYTES(data, count, "413");
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_listener_close(server.listener);
    free(request);
}
