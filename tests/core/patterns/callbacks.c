/* What holds for a function of the user's that rouse calls on a task which goes on afterwards. */
#include "script.h"

static bool always(int status, void *arg) {
    (void)status, (void)arg;
    return true;
}

static int fail_with_a_scope_open(void *runs) {
    if (++*(int *)runs > 1) exit(0); /* it has been given the stack that its children borrow */
    test_scope();
    return TEST_FAILURE;
}

static int retry_it(void *runs) {
    return rouse_retry(fail_with_a_scope_open, runs, 2, always, NULL);
}

static int budget_it(void *runs) {
    rouse_budget budget;
    REQUIRE_OK(rouse_budget_begin(&budget, 1, NULL));
    return rouse_budget_run(&budget, 1, fail_with_a_scope_open, runs);
}

static int supervise_it(void *runs) {
    return rouse_supervise(&(rouse_child){.fn = fail_with_a_scope_open, .arg = runs}, 1, NULL);
}

static int defer_it(void *runs) {
    rouse_scope *scope = test_scope();
    return rouse_scope_close(scope, rouse_scope_defer(scope, fail_with_a_scope_open, runs));
}

CHILD_PROCESS(attempt_leaves_a_scope_open) {
    EXPECT_OK(test_run(retry_it, &(int){0}));
}

CHILD_PROCESS(hop_leaves_a_scope_open) {
    EXPECT_OK(test_run(budget_it, &(int){0}));
}

CHILD_PROCESS(supervised_child_leaves_a_scope_open) {
    EXPECT_OK(test_run(supervise_it, &(int){0}));
}

CHILD_PROCESS(action_leaves_a_scope_open) {
    EXPECT_OK(test_run(defer_it, &(int){0}));
}

PLAIN_CASE(a_callback_that_returns_with_a_scope_open_aborts_and_is_named) {
    if (test_threads() > 1) return; /* a child process has one thread */
    EXPECT_ABORT(attempt_leaves_a_scope_open, "rouse_retry");
    EXPECT_ABORT(hop_leaves_a_scope_open, "rouse_budget_run");
    EXPECT_ABORT(supervised_child_leaves_a_scope_open, "supervised");
    EXPECT_ABORT(action_leaves_a_scope_open, "deferred");
}

static int fail_in_words_then_without(void *runs) {
    return ++*(int *)runs == 1 ? rouse_fail(TEST_OTHER_FAILURE, "first") : TEST_FAILURE;
}

VIRTUAL_CASE(an_attempt_that_sets_no_detail_is_not_given_that_of_the_one_before) {
    EXPECT_STATUS(rouse_retry(fail_in_words_then_without, &(int){0}, 2, always, NULL),
                  TEST_FAILURE);
    EXPECT_DETAIL("status 41");
}

VIRTUAL_CASE(a_deferred_action_that_does_not_fail_leaves_the_detail_alone) {
    script quiet = {0};
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_OK(rouse_scope_defer(scope, script_task, &quiet));
    EXPECT_OK(rouse_scope_defer_shielded(scope, script_task, &quiet, TEST_LONG));
    rouse_fail(TEST_FAILURE, "kept");
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_TEXT(rouse_error_detail(), "kept");
}
