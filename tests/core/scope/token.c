/* Cancelling from outside the scope tree. */
#include "harness.h"

#include <uv.h>

static rouse_token *new_token(void) {
    rouse_token *token;
    REQUIRE_OK(rouse_token_create(&token));
    return token;
}

static rouse_scope *scope_with(rouse_token *token, rouse_duration timeout) {
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, rouse_after(timeout), token));
    return scope;
}

static void cancel_soon(void *token) {
    test_block_thread(TEST_SOON);
    rouse_token_cancel(token);
}

PLAIN_CASE(a_token_works_outside_a_run) {
    rouse_token *token = new_token();
    EXPECT(!rouse_token_is_cancelled(token));
    rouse_token_cancel(token);
    rouse_token_cancel(token);
    EXPECT(rouse_token_is_cancelled(token));
    rouse_token_destroy(token);
}

TASK_CASE(a_token_from_another_thread_wakes_a_read_in_the_body_and_gives_no_error) {
    test_pair pair = test_tcp_pair();
    rouse_token *token = new_token();
    rouse_scope *scope = scope_with(token, TEST_LONG);
    uv_thread_t thread;
    REQUIRE(uv_thread_create(&thread, cancel_soon, token) == 0);
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, ROUSE_ECANCELED));
    uv_thread_join(&thread);
    rouse_token_destroy(token);
    test_pair_close(&pair);
}

TASK_CASE(a_token_from_another_thread_reaches_a_busy_task) {
    rouse_token *token = new_token();
    rouse_scope *scope = scope_with(token, INT64_MAX);
    uv_thread_t thread;
    REQUIRE(uv_thread_create(&thread, cancel_soon, token) == 0);
    while (rouse_checkpoint() == 0) {
    }
    EXPECT_OK(rouse_scope_close(scope, ROUSE_ECANCELED));
    uv_thread_join(&thread);
    rouse_token_destroy(token);
}

TASK_CASE(a_token_cancelled_beforehand_cancels_the_scope_from_its_start) {
    rouse_token *token = new_token();
    rouse_token_cancel(token);
    rouse_scope *scope = scope_with(token, TEST_LONG);
    EXPECT_STATUS(rouse_sleep(0), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, ROUSE_ECANCELED));
    rouse_token_destroy(token);
}

TASK_CASE(a_deadline_that_comes_before_the_token_wins) {
    rouse_token *token = new_token();
    rouse_scope *scope = scope_with(token, TEST_SOON);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    rouse_token_cancel(token);
    EXPECT_STATUS(rouse_scope_close(scope, rouse_checkpoint()), ROUSE_EDEADLINE);
    rouse_token_destroy(token);
}

TASK_CASE(a_token_that_comes_before_the_deadline_wins) {
    rouse_token *token = new_token();
    rouse_scope *scope = scope_with(token, TEST_LONG);
    rouse_token_cancel(token);
    rouse_scope_set_deadline(scope, rouse_after(ROUSE_MS(1)));
    test_block_thread(ROUSE_MS(2));
    EXPECT_OK(rouse_scope_close(scope, rouse_sleep(TEST_LONG)));
    rouse_token_destroy(token);
}

TASK_CASE(a_token_wins_when_open_notices_both) {
    rouse_token *token = new_token();
    rouse_token_cancel(token);
    rouse_scope *scope = scope_with(token, -1);
    EXPECT_OK(rouse_scope_close(scope, rouse_sleep(TEST_LONG)));
    rouse_token_destroy(token);
}

TASK_CASE(a_token_wins_when_a_later_call_notices_both) {
    /* On a busy machine open may find the deadline past, and so notice it alone. */
    bool in_time = false;
    for (rouse_duration timeout = ROUSE_MS(5); !in_time; timeout *= 2) {
        rouse_token *token = new_token();
        rouse_instant before = rouse_now();
        rouse_scope *scope = scope_with(token, timeout);
        in_time = rouse_now().ns - before.ns < timeout;
        uv_thread_t thread;
        REQUIRE(uv_thread_create(&thread, cancel_soon, token) == 0);
        uv_thread_join(&thread);
        test_block_thread(timeout);
        int verdict = rouse_scope_close(scope, rouse_sleep(TEST_LONG));
        if (in_time) EXPECT_OK(verdict);
        rouse_token_destroy(token);
    }
}

static int start_nothing(rouse_completion *completion, void *token) {
    (void)completion, (void)token;
    return 0;
}

static bool cancel_on_withdrawal(void *token) {
    rouse_token_cancel(token);
    return true;
}

static int cancel_as_a_second_ends(void *token) {
    rouse_scope *scope = test_scope_within(ROUSE_SEC(1));
    int status = rouse_await(NULL, start_nothing, cancel_on_withdrawal, token);
    EXPECT_STATUS(rouse_scope_close(scope, status), ROUSE_EDEADLINE);
    return 0;
}

/* A withdraw hook stands for a thread that cancels after the loop has read its mail. */
VIRTUAL_CASE(a_token_wins_when_it_comes_just_before_the_timer_fires) {
    rouse_token *token = new_token();
    rouse_scope *outer = test_scope();
    EXPECT_OK(rouse_spawn(outer, cancel_as_a_second_ends, token));
    EXPECT_OK(rouse_yield());
    rouse_scope *scope = scope_with(token, ROUSE_SEC(1));
    EXPECT_OK(rouse_scope_close(scope, rouse_sleep(TEST_LONG)));
    EXPECT_OK(rouse_scope_close(outer, 0));
    rouse_token_destroy(token);
}

static int sleep_under_token(void *token) {
    rouse_scope *scope = scope_with(token, TEST_LONG);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    return rouse_scope_close(scope, ROUSE_ECANCELED);
}

TASK_CASE(one_token_cancels_many_scopes) {
    rouse_token *token = new_token();
    EXPECT_OK(rouse_scope_close(scope_with(token, TEST_LONG), 0));
    rouse_scope *scope = test_scope();
    for (int i = 0; i < 10; i++)
        EXPECT_OK(rouse_spawn(scope, sleep_under_token, token));
    test_settle();
    rouse_token_cancel(token);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_token_destroy(token);
}

static void run_under_token(void *token) {
    EXPECT_OK(test_run(sleep_under_token, token));
}

PLAIN_CASE(one_token_cancels_runs_on_several_threads) {
    rouse_token *token = new_token();
    uv_thread_t threads[3];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        REQUIRE(uv_thread_create(&threads[i], run_under_token, token) == 0);
    cancel_soon(token);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        uv_thread_join(&threads[i]);
    rouse_token_destroy(token);
}

TASK_CASE(an_open_scope_keeps_a_destroyed_token_alive) {
    rouse_token *token = new_token();
    rouse_scope *scope = scope_with(token, TEST_LONG);
    rouse_token_destroy(token);
    EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
    EXPECT_OK(rouse_scope_close(scope, 0));

    token = new_token();
    scope = scope_with(token, TEST_LONG);
    rouse_token_cancel(token);
    rouse_token_destroy(token);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
}
