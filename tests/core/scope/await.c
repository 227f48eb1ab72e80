/* Waiting on an operation that ends in a callback. tests/core/run/guest.c has libuv's. */
#include "harness.h"

#include <uv.h>

static int refuse(rouse_completion *completion, void *started) {
    (void)completion;
    *(bool *)started = true;
    return TEST_FAILURE;
}

static int complete_at_once(rouse_completion *completion, void *arg) {
    (void)arg;
    rouse_complete(completion, TEST_OTHER_FAILURE);
    return 0;
}

TASK_CASE(an_await_may_end_inside_its_start_and_never_starts_once_cancelled) {
    bool started = false;
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(rouse_await("refuse", refuse, NULL, &started), ROUSE_ECANCELED);
    EXPECT(!started);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(rouse_await("refuse", refuse, NULL, &started), TEST_FAILURE);
    EXPECT_STATUS(rouse_await("at once", complete_at_once, NULL, NULL), TEST_OTHER_FAILURE);
    EXPECT_STATUS(rouse_await("nothing", NULL, NULL, NULL), ROUSE_EINVAL);
}

static void complete_later(void *completion) {
    test_block_thread(2 * TEST_SOON);
    rouse_complete(completion, TEST_FAILURE);
}

static int start_thread(rouse_completion *completion, void *thread) {
    return uv_thread_create(thread, complete_later, completion);
}

TASK_CASE(an_await_that_a_plain_thread_completes_is_not_a_deadlock) {
    uv_thread_t thread;
    EXPECT_STATUS(rouse_await("a thread", start_thread, NULL, &thread), TEST_FAILURE);
    uv_thread_join(&thread);
}

static int keep(rouse_completion *completion, void *kept) {
    *(rouse_completion **)kept = completion;
    return 0;
}

static bool complete_as_cancelled(void *kept) {
    rouse_complete(*(rouse_completion **)kept, ROUSE_ECANCELED);
    return false;
}

VIRTUAL_CASE(a_withdraw_hook_may_complete_the_await_itself) {
    rouse_completion *kept;
    rouse_scope *scope = test_scope_within(TEST_LONG);
    EXPECT_STATUS(rouse_await("kept", keep, complete_as_cancelled, &kept), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
}

static bool try_to_wait(void *kept) {
    (void)kept;
    EXPECT_STATUS(rouse_sleep(1), ROUSE_EMISUSE);
    return true;
}

static int await_with_a_hook_that_waits(void *kept) {
    return rouse_await("kept", keep, try_to_wait, kept);
}

VIRTUAL_CASE(a_withdraw_hook_is_no_part_of_the_task_that_cancels) {
    rouse_completion *kept;
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, await_with_a_hook_that_waits, &kept));
    test_settle();
    rouse_fail(TEST_FAILURE, "the canceller's");
    rouse_scope_cancel(scope);
    EXPECT_TEXT(rouse_error_detail(), "the canceller's");
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(an_await_that_fails_is_named_in_the_detail) {
    rouse_fail(TEST_FAILURE, "an older failure");
    EXPECT_STATUS(rouse_await("at once", complete_at_once, NULL, NULL), TEST_OTHER_FAILURE);
    EXPECT_TEXT(rouse_error_detail(), "at once: it completed with status -42");
}
