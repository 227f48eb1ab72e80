/* Handing a stream from one thread to another. */
#include "sync.h"

static int read_and_answer(void *stream) {
    EXPECT_READ(stream, "ping");
    EXPECT_OK(test_write_text(stream, "pong"));
    return rouse_stream_hand_over(stream);
}

/* The pause has the far read park, so that its thread's back end must take the socket on. */
static void converse_with_far_end(rouse_stream *local, rouse_stream *remote, size_t steps) {
    REQUIRE_OK(rouse_stream_hand_over(remote));
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn_on(scope, test_thread_after(steps), read_and_answer, remote));
    EXPECT_OK(rouse_sleep(ROUSE_MS(5)));
    EXPECT_OK(test_write_text(local, "ping"));
    EXPECT_READ(local, "pong");
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(freshly_accepted_and_connected_streams_can_be_handed_over) {
    test_pair pair = test_tcp_pair();
    converse_with_far_end(pair.client, pair.server, 1);
    test_pair_close(&pair);
    pair = test_tcp_pair();
    converse_with_far_end(pair.server, pair.client, 1);
    test_pair_close(&pair);
}

TASK_CASE(a_used_stream_goes_from_thread_to_thread_and_back) {
    test_pair pair = test_tcp_pair();
    for (size_t steps = 1; steps <= 3; steps++) {
        rouse_scope *scope = test_scope();
        test_call reader;
        test_start_read(scope, &reader, pair.server);
        EXPECT_STATUS(rouse_stream_hand_over(pair.server), ROUSE_EBUSY);
        if (steps == 2)
            rouse_scope_cancel(scope);
        else
            EXPECT_OK(test_write_text(pair.client, "x"));
        EXPECT_OK(rouse_scope_close(scope, 0));
        EXPECT_STATUS(reader.status, steps == 2 ? ROUSE_ECANCELED : 0);
        converse_with_far_end(pair.client, pair.server, steps);
    }
    test_pair_close(&pair);
}

static int read_the_rest_and_close(void *stream) {
    EXPECT_READ(stream, " and the rest");
    EXPECT_STATUS(test_read_status(stream), ROUSE_EOF);
    rouse_close(stream);
    return 0;
}

TASK_CASE(unread_bytes_and_the_end_travel_with_a_stream) {
    test_pair pair = test_tcp_pair();
    EXPECT_OK(test_write_text(pair.client, "the head and the rest"));
    EXPECT_OK(rouse_shutdown(pair.client));
    EXPECT_READ(pair.server, "the head");
    REQUIRE_OK(rouse_stream_hand_over(pair.server));
    rouse_scope *scope = test_scope();
    test_spawn_away(scope, read_the_rest_and_close, pair.server);
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_EOF);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_close(pair.client);
}

static int read_until_cancelled(void *stream) {
    int status = test_read_status(stream);
    EXPECT_OK(rouse_stream_hand_over(stream));
    return status;
}

TASK_CASE(a_deadline_wakes_a_read_on_a_stream_that_was_handed_over) {
    test_pair pair = test_tcp_pair();
    converse_with_far_end(pair.client, pair.server, 0);
    rouse_scope *scope = test_scope_within(TEST_SOON);
    test_spawn_away(scope, read_until_cancelled, pair.server);
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    converse_with_far_end(pair.client, pair.server, 2);
    test_pair_close(&pair);
}

typedef struct {
    test_pair pair;
    rouse_listener *listener;
} belongings;

static int trespass(void *arg) {
    belongings *owned = arg;
    rouse_stream *stream = owned->pair.server;
    EXPECT_STATUS(test_read_status(stream), ROUSE_EMISUSE);
    EXPECT_DETAIL("thread");
    EXPECT_STATUS(test_write_text(stream, "x"), ROUSE_EMISUSE);
    EXPECT_STATUS(rouse_shutdown(stream), ROUSE_EMISUSE);
    EXPECT_STATUS(rouse_stream_hand_over(stream), ROUSE_EMISUSE);
    EXPECT_STATUS(rouse_accept(owned->listener, &stream), ROUSE_EMISUSE);
    return 0;
}

static int close_stream(void *stream) {
    rouse_close(stream);
    return 0;
}

static int be_trespassed_on(void *arg) {
    (void)arg;
    belongings owned = {test_tcp_pair(), test_listen().listener};
    rouse_scope *scope = test_scope();
    test_spawn_away(scope, trespass, &owned);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_OK(test_write_text(owned.pair.server, "unharmed"));
    EXPECT_READ(owned.pair.client, "unharmed");

    scope = test_scope();
    test_call reader;
    test_start_read(scope, &reader, owned.pair.server);
    test_spawn_away(scope, close_stream, owned.pair.server);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECLOSED);
    EXPECT_STATUS(test_read_status(owned.pair.client), ROUSE_EOF);
    rouse_close(owned.pair.client);
    rouse_listener_close(owned.listener);
    return 0;
}

PLAIN_CASE(the_wrong_thread_gets_misuse_and_its_close_is_passed_on) {
    EXPECT_OK(test_run_on(2, be_trespassed_on, NULL));
}

typedef struct {
    test_server server;
    test_pair pair;
} leftovers;

static int wait_on_each_and_leave(void *arg) {
    leftovers *left = arg;
    *left = (leftovers){test_listen(), test_tcp_pair()};
    test_call acceptor, reader;
    rouse_scope *scope = test_scope();
    test_start_accept(scope, &acceptor, left->server.listener);
    test_start_read(scope, &reader, left->pair.client);
    rouse_scope_cancel(scope);
    return rouse_scope_close(scope, 0);
}

static int use_each(void *arg) {
    leftovers *left = arg;
    test_call acceptor, reader;
    rouse_scope *scope = test_scope();
    test_start_accept(scope, &acceptor, left->server.listener);
    test_start_read(scope, &reader, left->pair.client);
    test_socket client = test_socket_connect(left->server.port);
    int status = rouse_scope_close(scope, test_write_text(left->pair.server, "later"));
    EXPECT_OK(acceptor.status);
    EXPECT_BYTES(reader.data, reader.count, "later");
    rouse_close(acceptor.stream);
    test_socket_close(&client);
    return status;
}

PLAIN_CASE(sockets_that_outlive_their_run_work_in_the_next_and_close_outside_any) {
    leftovers left;
    REQUIRE_OK(test_run(wait_on_each_and_leave, &left));
    EXPECT_OK(test_run(use_each, &left));
    rouse_listener_close(left.server.listener);
    test_pair_close(&left.pair);
}
