/* rouse_fetch_head, inside a run and outside one. */
#include "harness.h"

typedef struct {
    char data[16];
    size_t count;
} head;

static int fetch(const char *address, head *got, rouse_duration timeout) {
    got->count = SIZE_MAX;
    int status = rouse_fetch_head(address, got->data, sizeof got->data, &got->count, timeout);
    if (status) EXPECT_EQ(got->count, 0);
    return status;
}

static int fetch_from(test_peer_script script, const char *text, head *got) {
    test_peer *peer = test_peer_start(script, (void *)text);
    int status = fetch(test_peer_address(peer), got, TEST_LONG);
    test_peer_join(peer);
    return status;
}

/* Stays open, so the fetch must return after one read, and then close, having sent nothing. */
static void greet_and_wait(test_socket *connection, void *text) {
    EXPECT(test_socket_send_text(connection, text));
    size_t total;
    (void)test_socket_drain(connection, &total);
    EXPECT_EQ(total, 0);
}

static void hang_up(test_socket *connection, void *text) {
    EXPECT(test_socket_send_text(connection, text));
}

static void reset_soon(test_socket *connection, void *text) {
    (void)text;
    test_block_thread(ROUSE_MS(5));
    test_socket_reset(connection);
}

static void expect_what_the_read_gave(void) {
    head got;
    EXPECT_OK(fetch_from(greet_and_wait, "220 ready", &got));
    EXPECT_BYTES(got.data, got.count, "220 ready");
    EXPECT_OK(fetch_from(greet_and_wait, "a greeting longer than the buffer", &got));
    EXPECT_BYTES(got.data, got.count, "a greeting longe");
    EXPECT_OK(fetch_from(hang_up, "bye", &got));
    EXPECT_BYTES(got.data, got.count, "bye");
    EXPECT_STATUS(fetch_from(hang_up, "", &got), ROUSE_EOF);
    EXPECT_STATUS(fetch_from(reset_soon, "", &got), ROUSE_ECONNRESET);

    test_socket closed = test_socket_refuse();
    EXPECT_STATUS(fetch(closed.address, &got, TEST_LONG), ROUSE_ECONNREFUSED);
    EXPECT_DETAIL(closed.address);
    test_socket_close(&closed);
}

static void expect_its_own_timeout(void) {
    head got;
    test_socket silent = test_socket_listen();
    const rouse_duration expired[] = {0, -1, INT64_MIN};
    for (size_t i = 0; i < COUNT_OF(expired); i++)
        EXPECT_STATUS(fetch(silent.address, &got, expired[i]), ROUSE_EDEADLINE);
    EXPECT(!test_socket_is_ready(&silent, 0));

    rouse_duration start = test_real_time();
    EXPECT_STATUS(fetch(silent.address, &got, TEST_SOON), ROUSE_EDEADLINE);
    EXPECT_GE(test_real_time() - start, TEST_SOON);
    test_socket_close(&silent);
}

TASK_CASE(fetch_head_gives_what_the_read_gave_inside_a_run) {
    expect_what_the_read_gave();
}

PLAIN_CASE(fetch_head_gives_what_the_read_gave_outside_a_run) {
    expect_what_the_read_gave();
}

TASK_CASE(fetch_head_reports_its_own_timeout_inside_a_run) {
    expect_its_own_timeout();
    EXPECT_OK(rouse_checkpoint());
}

PLAIN_CASE(fetch_head_reports_its_own_timeout_outside_a_run) {
    expect_its_own_timeout();
}

TASK_CASE(fetch_head_reports_an_outer_timeout_as_a_cancel) {
    head got;
    test_socket silent = test_socket_listen();
    rouse_scope *scope = test_scope_within(TEST_SOON);
    EXPECT_STATUS(fetch(silent.address, &got, TEST_LONG), ROUSE_ECANCELED);
    EXPECT_STATUS(fetch(silent.address, &got, 0), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    test_socket_close(&silent);
}

static int fetch_a_greeting(void *address) {
    head got;
    int status = fetch(address, &got, TEST_LONG);
    EXPECT_BYTES(got.data, got.count, "hello");
    return status;
}

TASK_CASE(fetch_head_lets_other_tasks_run_while_it_waits) {
    test_server server = test_listen();
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, fetch_a_greeting, server.address));
    rouse_stream *stream;
    REQUIRE_OK(rouse_accept(server.listener, &stream));
    EXPECT_OK(rouse_scope_close(scope, test_write_text(stream, "hello")));
    EXPECT_STATUS(test_read_status(stream), ROUSE_EOF);
    rouse_close(stream);
    rouse_listener_close(server.listener);
}

PLAIN_CASE(fetch_head_with_no_room_is_invalid_and_does_not_connect) {
    head got = {.count = 1};
    test_socket listener = test_socket_listen();
    EXPECT_STATUS(rouse_fetch_head(listener.address, got.data, 0, &got.count, 0), ROUSE_EINVAL);
    EXPECT_EQ(got.count, 0);
    EXPECT_STATUS(rouse_fetch_head(listener.address, NULL, 1, &got.count, TEST_LONG), ROUSE_EINVAL);
    EXPECT(!test_socket_is_ready(&listener, 0));
    test_socket_close(&listener);
}
