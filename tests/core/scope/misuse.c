/* Misuse gets a status and a detail, or an abort with a message, and never a hang. */
#include "harness.h"

#include <uv.h>

#define STALE "an older detail"
#define EXPECT_MISUSE(call)                                                                        \
    (EXPECT_STATUS(rouse_fail(TEST_FAILURE, STALE), TEST_FAILURE),                                 \
     EXPECT_STATUS(call, ROUSE_EMISUSE),                                                           \
     (void)EXPECT(*rouse_error_detail() && strcmp(rouse_error_detail(), STALE) != 0))

static int must_not_run(void *arg) {
    (void)arg;
    FAIL("a task that was refused has run");
    return 0;
}

PLAIN_CASE(a_wait_outside_a_run_is_misuse) {
    EXPECT_MISUSE(rouse_sleep(TEST_LONG));
    EXPECT_MISUSE(rouse_yield());
    EXPECT_MISUSE(rouse_checkpoint());

    rouse_scope *scope = (rouse_scope *)&scope;
    EXPECT_MISUSE(rouse_scope_open(&scope, rouse_never(), NULL));
    EXPECT(scope == NULL);
    EXPECT_MISUSE(rouse_shield_open(&scope, rouse_after(TEST_LONG)));

    test_socket listener = test_socket_listen();
    rouse_stream *stream = (rouse_stream *)&stream;
    EXPECT_MISUSE(rouse_tcp_connect(&stream, listener.address));
    EXPECT(stream == NULL);
    test_socket_close(&listener);
}

typedef struct {
    rouse_scope *scope;
    test_pair pair;
    test_server server;
} borrowed;

static void use_from_a_plain_thread(void *arg) {
    borrowed *things = arg;
    rouse_stream *accepted;
    EXPECT_MISUSE(rouse_spawn(things->scope, must_not_run, NULL));
    EXPECT_MISUSE(rouse_scope_close(things->scope, 0));
    EXPECT_MISUSE(test_read_status(things->pair.client));
    EXPECT_MISUSE(test_write_text(things->pair.client, "x"));
    EXPECT_MISUSE(rouse_accept(things->server.listener, &accepted));
}

TASK_CASE(a_spawn_or_wait_from_a_plain_thread_is_misuse) {
    borrowed things = {test_scope(), test_tcp_pair(), test_listen()};
    uv_thread_t thread;
    REQUIRE(uv_thread_create(&thread, use_from_a_plain_thread, &things) == 0);
    uv_thread_join(&thread);
    rouse_listener_close(things.server.listener);
    test_pair_close(&things.pair);
    EXPECT_OK(rouse_scope_close(things.scope, 0));
}

TASK_CASE(a_run_inside_a_task_is_misuse) {
    EXPECT_MISUSE(rouse_run(must_not_run, NULL, NULL));
    EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
}

static int close_the_scope_of_another(void *scope) {
    EXPECT_MISUSE(rouse_scope_close(scope, 0));
    return 0;
}

TASK_CASE(a_close_by_a_task_other_than_the_opener_is_misuse) {
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, close_the_scope_of_another, scope));
    test_settle();
    EXPECT_OK(rouse_spawn(scope, close_the_scope_of_another, scope));
    EXPECT_OK(rouse_scope_close(scope, 0));
}

static int close_the_scope_of_the_body(rouse_scope *scope, void *arg) {
    (void)arg;
    EXPECT_MISUSE(rouse_scope_close(scope, 0));
    return rouse_checkpoint();
}

TASK_CASE(closing_the_scope_of_a_scope_run_is_misuse) {
    EXPECT_OK(rouse_scope_run(close_the_scope_of_the_body, NULL, rouse_never(), NULL));
}

static int spawn_into(void *scope) {
    EXPECT_MISUSE(rouse_spawn(scope, must_not_run, NULL));
    return 0;
}

static void spawn_from_another_run(void *scope) {
    EXPECT_OK(rouse_run(spawn_into, scope, NULL));
}

TASK_CASE(a_spawn_into_the_scope_of_another_run_is_misuse) {
    rouse_scope *scope = test_scope();
    uv_thread_t thread;
    REQUIRE(uv_thread_create(&thread, spawn_from_another_run, scope) == 0);
    uv_thread_join(&thread);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(a_close_out_of_order_is_misuse_and_ends_the_inner_scopes) {
    test_sleeper children[] = {{.duration = TEST_LONG}, {.duration = TEST_LONG}};
    rouse_scope *outer = test_scope();
    test_spawn_sleeper(test_scope(), &children[0]);
    rouse_scope *shield;
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
    test_spawn_sleeper(shield, &children[1]);
    EXPECT_MISUSE(rouse_scope_close(outer, 0));
    EXPECT_STATUS(children[0].sleep_status, ROUSE_ECANCELED);
    EXPECT_STATUS(children[1].sleep_status, ROUSE_ECANCELED);
    EXPECT_OK(rouse_checkpoint());
}

static int leave_a_scope_open(void *arg) {
    (void)arg;
    (void)test_scope();
    return 0;
}

static int leave_a_scope_open_in_a_body(rouse_scope *scope, void *arg) {
    (void)scope;
    return leave_a_scope_open(arg);
}

static int run_such_a_body(void *arg) {
    return rouse_scope_run(leave_a_scope_open_in_a_body, arg, rouse_never(), NULL);
}

static int spawn_such_a_child(void *arg) {
    rouse_scope *scope = test_scope();
    return rouse_scope_close(scope, rouse_spawn(scope, leave_a_scope_open, arg));
}

CHILD_PROCESS(root_leaves_a_scope_open) {
    EXPECT_OK(test_run(leave_a_scope_open, NULL));
}

CHILD_PROCESS(child_leaves_a_scope_open) {
    EXPECT_OK(test_run(spawn_such_a_child, NULL));
}

CHILD_PROCESS(body_leaves_a_scope_open) {
    EXPECT_OK(test_run(run_such_a_body, NULL));
}

PLAIN_CASE(returning_with_a_scope_open_aborts_and_names_the_cause) {
    if (test_threads() > 1) return; /* a child process has one thread */
    EXPECT_ABORT(root_leaves_a_scope_open, "open");
    EXPECT_ABORT(child_leaves_a_scope_open, "open");
    EXPECT_ABORT(body_leaves_a_scope_open, "open");
}

TASK_CASE(closing_or_destroying_null_does_nothing) {
    rouse_close(NULL);
    rouse_listener_close(NULL);
    rouse_token_destroy(NULL);
    EXPECT_OK(rouse_scope_close(NULL, 0));
}
