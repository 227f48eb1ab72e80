/* What a cancel reaches, and that it sticks. */
#include "harness.h"

static int sleep_in_nested_scopes(void *sleeper) {
    rouse_scope *outer = test_scope_within(TEST_LONG);
    rouse_scope *inner = test_scope();
    test_spawn_sleeper(inner, sleeper);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(inner, 0), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(outer, 0), ROUSE_ECANCELED);
    return 0;
}

/* Parks every kind of wait in one scope, has `end` end it, and gives the verdict. */
static int interrupt_every_kind_of_wait(rouse_token *token,
                                        void (*end)(rouse_scope *, rouse_token *)) {
    test_pair pair = test_tcp_pair();
    test_server server = test_listen();
    test_sleeper child = {.duration = TEST_LONG};
    test_sleeper grandchild = {.duration = TEST_LONG};
    test_call reader, writer, acceptor;
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, rouse_never(), token));
    test_spawn_sleeper(scope, &child);
    EXPECT_OK(rouse_spawn(scope, sleep_in_nested_scopes, &grandchild));
    test_start_read(scope, &reader, pair.client);
    test_start_accept(scope, &acceptor, server.listener);
    test_start_stalled_write(scope, &writer, pair.client);

    end(scope, token);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    int verdict = rouse_scope_close(scope, 0);

    EXPECT_STATUS(child.sleep_status, ROUSE_ECANCELED);
    EXPECT_STATUS(grandchild.sleep_status, ROUSE_ECANCELED);
    EXPECT_STATUS(reader.status, ROUSE_ECANCELED);
    EXPECT_STATUS(writer.status, ROUSE_ECANCELED);
    EXPECT_STATUS(acceptor.status, ROUSE_ECANCELED);
    rouse_listener_close(server.listener);
    test_pair_close(&pair);
    return verdict;
}

static void end_by_deadline(rouse_scope *scope, rouse_token *token) {
    (void)token;
    rouse_scope_set_deadline(scope, rouse_after(TEST_SOON));
}

static void end_by_cancel(rouse_scope *scope, rouse_token *token) {
    if (token)
        rouse_token_cancel(token);
    else
        rouse_scope_cancel(scope);
}

static int fail_at_once(void *arg) {
    (void)arg;
    return TEST_FAILURE;
}

static void end_by_failure(rouse_scope *scope, rouse_token *token) {
    (void)token;
    REQUIRE_OK(rouse_spawn(scope, fail_at_once, NULL));
}

TASK_CASE(a_deadline_reaches_every_kind_of_wait) {
    EXPECT_STATUS(interrupt_every_kind_of_wait(NULL, end_by_deadline), ROUSE_EDEADLINE);
}

TASK_CASE(a_cancel_reaches_every_kind_of_wait) {
    EXPECT_OK(interrupt_every_kind_of_wait(NULL, end_by_cancel));
}

TASK_CASE(a_token_reaches_every_kind_of_wait) {
    rouse_token *token;
    REQUIRE_OK(rouse_token_create(&token));
    EXPECT_OK(interrupt_every_kind_of_wait(token, end_by_cancel));
    rouse_token_destroy(token);
}

TASK_CASE(a_failure_reaches_every_kind_of_wait) {
    EXPECT_STATUS(interrupt_every_kind_of_wait(NULL, end_by_failure), TEST_FAILURE);
}

TASK_CASE(a_cancel_does_not_reach_outward) {
    test_sleeper sibling = {.duration = TEST_SOON};
    rouse_scope *outer = test_scope();
    test_spawn_sleeper(outer, &sibling);
    rouse_scope *inner = test_scope_cancelled();
    EXPECT_OK(rouse_scope_close(inner, rouse_sleep(TEST_LONG)));
    EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
    EXPECT_OK(rouse_scope_close(outer, 0));
    EXPECT_OK(sibling.sleep_status);
}

TASK_CASE(a_cancel_sticks_for_every_later_wait) {
    rouse_scope *scope = test_scope_cancelled();
    for (int round = 0; round < 3; round++) {
        EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
        EXPECT_STATUS(rouse_sleep(0), ROUSE_ECANCELED);
        EXPECT_STATUS(rouse_yield(), ROUSE_ECANCELED);
        EXPECT_STATUS(rouse_checkpoint(), ROUSE_ECANCELED);
    }
    EXPECT_OK(rouse_scope_close(scope, ROUSE_ECANCELED));
    EXPECT_OK(rouse_checkpoint());
}

TASK_CASE(a_scope_opens_in_a_cancelled_one_and_is_cancelled_too) {
    rouse_scope *outer = test_scope_cancelled();
    rouse_scope *inner = test_scope_within(TEST_LONG);
    EXPECT_STATUS(rouse_scope_close(inner, rouse_sleep(TEST_LONG)), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(outer, ROUSE_ECANCELED));
}

TASK_CASE(a_cancelled_connect_does_not_connect) {
    test_socket listener = test_socket_listen();
    rouse_stream *stream = (rouse_stream *)&listener;
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(rouse_tcp_connect(&stream, listener.address), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT(stream == NULL);
    EXPECT(!test_socket_is_ready(&listener, 20));
    test_socket_close(&listener);
}

TASK_CASE(calls_that_never_wait_work_in_a_cancelled_scope) {
    test_pair pair = test_tcp_pair();
    test_server server = test_listen();
    rouse_scope *scope = test_scope_cancelled();
    rouse_scope_cancel(scope);
    rouse_token *token;
    EXPECT_OK(rouse_token_create(&token));
    rouse_token_cancel(token);
    EXPECT(rouse_token_is_cancelled(token));
    rouse_token_destroy(token);
    EXPECT_OK(rouse_shutdown(pair.client));
    rouse_listener_close(server.listener);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_EOF);
    test_pair_close(&pair);
}

TASK_CASE(a_cancel_leaves_the_error_detail_alone) {
    test_pair pair = test_tcp_pair();
    EXPECT_STATUS(rouse_fail(TEST_FAILURE, "disk %d is full", 7), TEST_FAILURE);
    rouse_scope *outer = test_scope_within(TEST_SOON);
    rouse_scope *inner = test_scope();
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_ECANCELED);
    EXPECT_STATUS(test_write_text(pair.client, "x"), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(inner, ROUSE_ECANCELED), ROUSE_ECANCELED);
    EXPECT_DETAIL("disk 7 is full");
    EXPECT_STATUS(rouse_scope_close(outer, 0), ROUSE_EDEADLINE);
    test_pair_close(&pair);
}
