/* A run in which nothing could wake a task ends, and no other run is taken for one. A sleep with no
   end stands for any wait that only another task could finish. */
#include "harness.h"

#include <uv.h>

#define FOREVER INT64_MAX

static int wait_forever_with_a_child(void *token) {
    test_sleeper child = {.duration = FOREVER};
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, rouse_never(), token));
    test_spawn_sleeper(scope, &child);
    EXPECT_STATUS(rouse_sleep(FOREVER), ROUSE_ECANCELED);
    int status = rouse_scope_close(scope, ROUSE_ECANCELED);
    EXPECT_STATUS(child.sleep_status, ROUSE_ECANCELED);
    return status;
}

PLAIN_CASE(tasks_that_nothing_can_wake_are_cancelled_and_the_run_says_so) {
    EXPECT_STATUS(test_run(wait_forever_with_a_child, NULL), ROUSE_EDEADLOCK);
    EXPECT(*rouse_error_detail());
}

static int swallow_the_deadlock(void *arg) {
    EXPECT_STATUS(wait_forever_with_a_child(arg), ROUSE_ECANCELED);
    return 0;
}

PLAIN_CASE(a_deadlock_is_reported_even_if_the_tasks_swallow_the_cancel) {
    EXPECT_STATUS(test_run(swallow_the_deadlock, NULL), ROUSE_EDEADLOCK);
}

static int deadlock_among_idle_things(void *arg) {
    test_pair pair = test_tcp_pair();
    test_server server = test_listen();
    rouse_token *token;
    REQUIRE_OK(rouse_token_create(&token));
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, rouse_after(TEST_LONG), token));
    EXPECT_OK(rouse_scope_close(scope, 0));
    REQUIRE_OK(rouse_scope_open(&scope, rouse_after(TEST_LONG), token));
    test_call reader, acceptor;
    test_start_read(scope, &reader, pair.client);
    test_start_accept(scope, &acceptor, server.listener);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));

    int status = wait_forever_with_a_child(arg);
    rouse_token_destroy(token);
    rouse_listener_close(server.listener);
    test_pair_close(&pair);
    return status;
}

PLAIN_CASE(idle_sockets_and_closed_scopes_do_not_hide_a_deadlock) {
    EXPECT_STATUS(test_run(deadlock_among_idle_things, NULL), ROUSE_EDEADLOCK);
}

TASK_CASE(a_deadline_is_not_a_deadlock) {
    rouse_scope *scope = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(scope, wait_forever_with_a_child(NULL)), ROUSE_EDEADLINE);
}

static void cancel_later(void *token) {
    test_block_thread(2 * TEST_SOON);
    rouse_token_cancel(token);
}

TASK_CASE(an_uncancelled_token_is_not_a_deadlock) {
    rouse_token *token;
    REQUIRE_OK(rouse_token_create(&token));
    uv_thread_t thread;
    REQUIRE(uv_thread_create(&thread, cancel_later, token) == 0);
    EXPECT_OK(wait_forever_with_a_child(token));
    EXPECT(rouse_token_is_cancelled(token));
    uv_thread_join(&thread);
    rouse_token_destroy(token);
}

static void answer_later(test_socket *connection, void *arg) {
    (void)arg;
    test_block_thread(2 * TEST_SOON);
    EXPECT(test_socket_send_text(connection, "late"));
}

TASK_CASE(a_parked_read_is_not_a_deadlock) {
    test_peer *peer = test_peer_start(answer_later, NULL);
    rouse_stream *stream;
    REQUIRE_OK(rouse_tcp_connect(&stream, test_peer_address(peer)));
    EXPECT_READ(stream, "late");
    rouse_close(stream);
    test_peer_join(peer);
}
