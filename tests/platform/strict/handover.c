/* A socket joins one completion port for good. Under its next owner its completions come by way of
 * an event, and these cases take each kind of wait along that route. */
#include "harness.h"

enum { LARGE_SIZE = 8 << 20 };

/* Leaves a probe pending. */
static void interrupt_a_read(rouse_stream *stream) {
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, stream);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECANCELED);
}

static int make_pair(void *arg) {
    test_pair *pair = arg;
    *pair = test_tcp_pair();
    interrupt_a_read(pair->client);
    interrupt_a_read(pair->server);
    EXPECT_OK(rouse_stream_hand_over(pair->client));
    return rouse_stream_hand_over(pair->server);
}

/* It comes from the first thread, and the body runs on the last. With one thread it comes back to
   the port that it had joined. */
static test_pair handed_over_pair(void) {
    test_pair pair;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_scope_close(scope, rouse_spawn_on(scope, 0, make_pair, &pair)));
    return pair;
}

TASK_CASE(a_parked_read_wakes_for_data_and_for_the_end) {
    test_pair pair = handed_over_pair();
    interrupt_a_read(pair.server);
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, pair.server);
    EXPECT_OK(test_write_text(pair.client, "part"));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_BYTES(reader.data, reader.count, "part");

    scope = test_scope();
    test_start_read(scope, &reader, pair.server);
    interrupt_a_read(pair.client);
    test_close(&pair.client);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_EOF);
    test_pair_close(&pair);
}

static int write_large_and_shut_down(void *stream) {
    char *data = calloc(1, LARGE_SIZE);
    REQUIRE(data);
    int status = rouse_write(stream, data, LARGE_SIZE);
    free(data);
    return status ? status : rouse_shutdown(stream);
}

TASK_CASE(a_write_that_has_to_wait_arrives_whole) {
    test_pair pair = handed_over_pair();
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, write_large_and_shut_down, pair.client));
    size_t total;
    EXPECT_STATUS(test_drain(pair.server, &total), ROUSE_EOF);
    EXPECT_EQ(total, LARGE_SIZE);
    EXPECT_OK(rouse_scope_close(scope, 0));
    test_pair_close(&pair);
}

TASK_CASE(a_cancel_wakes_one_parked_write_and_the_reset_another) {
    test_pair pair = handed_over_pair();
    test_call cancelled, reset;
    rouse_scope *outer = test_scope();
    test_start_stalled_write(outer, &reset, pair.server);
    rouse_scope *inner = test_scope();
    test_start_stalled_write(inner, &cancelled, pair.client);
    rouse_scope_cancel(inner);
    EXPECT_OK(rouse_scope_close(inner, 0));
    test_close(&pair.client);
    EXPECT_OK(rouse_scope_close(outer, 0));
    EXPECT_STATUS(cancelled.status, ROUSE_ECANCELED);
    EXPECT_STATUS(reset.status, ROUSE_ECONNRESET);
    test_pair_close(&pair);
}

/* The last owner's probe must be gone by then, whatever other packets came first. */
TASK_CASE(a_close_straight_after_a_hand_over_is_in_good_order) {
    test_pair busy = test_tcp_pair();
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    interrupt_a_read(stream);
    interrupt_a_read(busy.server);
    EXPECT_OK(test_write_text(busy.client, "x"));
    EXPECT_OK(rouse_stream_hand_over(stream));
    rouse_close(stream);
    EXPECT_STATUS(test_socket_drain(&peer, NULL), ROUSE_EOF);
    test_socket_close(&peer);
    test_pair_close(&busy);
}

static int accept_a_late_client(void *arg) {
    test_server *server = arg;
    if (!server->listener) *server = test_listen();
    test_call cancelled, served;
    rouse_scope *scope = test_scope();
    test_start_accept(scope, &cancelled, server->listener);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(cancelled.status, ROUSE_ECANCELED);

    scope = test_scope();
    test_start_accept(scope, &served, server->listener);
    test_socket client = test_socket_connect(server->port);
    EXPECT_OK(rouse_scope_close(scope, 0));
    REQUIRE_OK(served.status);
    EXPECT_OK(rouse_shutdown(served.stream));
    EXPECT_STATUS(test_socket_drain(&client, NULL), ROUSE_EOF);
    rouse_close(served.stream);
    test_socket_close(&client);
    return 0;
}

PLAIN_CASE(a_listener_accepts_in_a_later_run) {
    test_server server = {0};
    EXPECT_OK(test_run(accept_a_late_client, &server));
    EXPECT_OK(test_run(accept_a_late_client, &server));
    rouse_listener_close(server.listener);
}
