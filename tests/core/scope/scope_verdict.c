/* What close gives. */
#include "harness.h"

TASK_CASE(the_failure_of_the_body_is_the_verdict_and_cancels_the_children) {
    test_sleeper child = {.duration = TEST_LONG};
    rouse_scope *scope = test_scope();
    test_spawn_sleeper(scope, &child);
    test_settle();
    EXPECT_STATUS(rouse_scope_close(scope, rouse_fail(TEST_FAILURE, "from the body")),
                  TEST_FAILURE);
    EXPECT_DETAIL("from the body");
    EXPECT_STATUS(child.sleep_status, ROUSE_ECANCELED);
}

TASK_CASE(the_failure_of_a_child_is_the_verdict_and_cancels_the_rest) {
    test_sleeper failing = {.duration = ROUSE_MS(1), .failure = TEST_FAILURE, .detail = "no luck"};
    test_sleeper sibling = {.duration = TEST_LONG};
    rouse_scope *scope = test_scope();
    test_spawn_sleeper(scope, &sibling);
    test_spawn_sleeper(scope, &failing);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(scope, ROUSE_ECANCELED), TEST_FAILURE);
    EXPECT_DETAIL("no luck");
    EXPECT_STATUS(sibling.sleep_status, ROUSE_ECANCELED);
}

TASK_CASE(the_first_failure_wins_and_keeps_its_detail) {
    test_sleeper later = {.duration = TEST_LONG, .failure = TEST_OTHER_FAILURE, .detail = "later"};
    test_sleeper first = {.failure = TEST_FAILURE, .detail = "earliest"};
    rouse_scope *scope = test_scope();
    test_spawn_sleeper(scope, &later);
    test_spawn_sleeper(scope, &first);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(scope, rouse_fail(ROUSE_EINVAL, "the body")), TEST_FAILURE);
    EXPECT_DETAIL("earliest");
}

TASK_CASE(any_status_but_a_cancel_is_a_real_failure) {
    const int statuses[] = {1, -1, ROUSE_EOF, ROUSE_EDEADLINE, ROUSE_ECLOSED, INT32_MIN};
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        test_sleeper child = {.failure = statuses[i]};
        rouse_scope *scope = test_scope();
        test_spawn_sleeper(scope, &child);
        EXPECT_STATUS(rouse_scope_close(scope, rouse_sleep(TEST_LONG)), statuses[i]);
    }
}

TASK_CASE(a_failure_during_unwinding_beats_the_deadline_and_an_outer_cancel) {
    test_sleeper child = {.duration = TEST_LONG, .failure = TEST_FAILURE, .detail = "unwinding"};
    rouse_scope *outer = test_scope();
    rouse_scope *inner = test_scope_within(TEST_SOON);
    test_spawn_sleeper(inner, &child);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    rouse_scope_cancel(outer);
    EXPECT_STATUS(rouse_scope_close(inner, ROUSE_ECANCELED), TEST_FAILURE);
    EXPECT_DETAIL("unwinding");
    EXPECT_OK(rouse_scope_close(outer, 0));
}

static int fail_two_scopes_down(void *sleeper) {
    rouse_scope *scope = test_scope();
    test_spawn_sleeper(scope, sleeper);
    return rouse_scope_close(scope, 0);
}

TASK_CASE(a_detail_travels_up_through_nested_scopes) {
    test_sleeper grandchild = {.failure = TEST_FAILURE, .detail = "deep down"};
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, fail_two_scopes_down, &grandchild));
    EXPECT_STATUS(rouse_scope_close(scope, 0), TEST_FAILURE);
    EXPECT_DETAIL("deep down");
}

static int fail_and_recover(void *arg) {
    (void)arg;
    EXPECT_STATUS(rouse_fail(TEST_OTHER_FAILURE, "the child's"), TEST_OTHER_FAILURE);
    return 0;
}

TASK_CASE(each_task_has_its_own_detail) {
    rouse_scope *scope = test_scope();
    EXPECT_STATUS(rouse_fail(TEST_FAILURE, "the parent's"), TEST_FAILURE);
    EXPECT_OK(rouse_spawn(scope, fail_and_recover, NULL));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_DETAIL("the parent's");
}

TASK_CASE(an_outer_cancel_beats_the_inner_deadline) {
    rouse_scope *outer = test_scope();
    rouse_scope *inner = test_scope_within(0);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    rouse_scope_cancel(outer);
    EXPECT_STATUS(rouse_scope_close(inner, 0), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(outer, ROUSE_ECANCELED));
}

TASK_CASE(the_first_of_cancel_and_deadline_decides) {
    rouse_scope *expired = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    rouse_scope_cancel(expired);
    EXPECT_STATUS(rouse_scope_close(expired, ROUSE_ECANCELED), ROUSE_EDEADLINE);

    rouse_scope *cancelled = test_scope_cancelled();
    rouse_scope_set_deadline(cancelled, rouse_after(ROUSE_MS(1)));
    test_block_thread(ROUSE_MS(2));
    EXPECT_OK(rouse_scope_close(cancelled, rouse_checkpoint()));
}

static int work_without_waiting(void *arg) {
    (void)arg;
    test_block_thread(ROUSE_MS(3));
    return 0;
}

TASK_CASE(work_that_finished_late_but_whole_is_kept) {
    rouse_scope *scope = test_scope_within(ROUSE_MS(1));
    EXPECT_OK(rouse_spawn(scope, work_without_waiting, NULL));
    EXPECT_OK(rouse_scope_close(scope, work_without_waiting(NULL)));
    EXPECT_OK(rouse_scope_close(test_scope_within(0), 0));
}

TASK_CASE(whole_work_is_kept_inside_a_cancelled_scope) {
    rouse_scope *outer = test_scope_within(0);
    rouse_scope *inner = test_scope();
    EXPECT_OK(rouse_spawn(inner, work_without_waiting, NULL));
    EXPECT_OK(rouse_scope_close(inner, 0));
    EXPECT_OK(rouse_scope_close(outer, 0));
}

static int swallow_a_cancel(void *arg) {
    (void)arg;
    rouse_scope *scope = test_scope();
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_ECANCELED);
    return 0;
}

TASK_CASE(a_swallowed_cancel_still_counts_as_cut_short) {
    rouse_scope *scope = test_scope_within(TEST_SOON);
    EXPECT_OK(rouse_spawn(scope, swallow_a_cancel, NULL));
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
}

TASK_CASE(a_cut_marks_only_the_scopes_cancelled_at_that_moment) {
    rouse_scope *outer = test_scope();
    rouse_scope *inner = test_scope_within(0);
    EXPECT_STATUS(rouse_scope_close(inner, rouse_sleep(TEST_LONG)), ROUSE_EDEADLINE);
    rouse_scope_set_deadline(outer, rouse_after(-1));
    EXPECT_OK(rouse_scope_close(test_scope(), 0));
    EXPECT_OK(rouse_scope_close(outer, 0));
}

static int claim_a_cancel(void *arg) {
    (void)arg;
    return ROUSE_ECANCELED;
}

TASK_CASE(giving_a_cancel_in_an_expired_scope_counts_as_cut_short) {
    EXPECT_STATUS(rouse_scope_close(test_scope_within(0), ROUSE_ECANCELED), ROUSE_EDEADLINE);

    rouse_scope *scope = test_scope_within(0);
    EXPECT_OK(rouse_spawn(scope, claim_a_cancel, NULL));
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
}

static int give_up_when_no_time_remains(void *arg) {
    (void)arg;
    test_block_thread(ROUSE_MS(3));
    return ROUSE_ECANCELED;
}

TASK_CASE(giving_a_cancel_counts_even_if_nothing_had_noticed_the_deadline) {
    rouse_scope *scope = test_scope_within(ROUSE_MS(2));
    EXPECT_STATUS(rouse_scope_close(scope, give_up_when_no_time_remains(NULL)), ROUSE_EDEADLINE);

    scope = test_scope_within(ROUSE_MS(2));
    EXPECT_OK(rouse_spawn(scope, give_up_when_no_time_remains, NULL));
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
}

TASK_CASE(a_cancel_from_work_that_was_not_cancelled_is_misuse) {
    EXPECT_STATUS(rouse_scope_close(test_scope(), ROUSE_ECANCELED), ROUSE_EMISUSE);
    EXPECT(*rouse_error_detail());

    rouse_scope *scope = test_scope_within(TEST_LONG);
    EXPECT_OK(rouse_spawn(scope, claim_a_cancel, NULL));
    EXPECT_STATUS(rouse_scope_close(scope, rouse_sleep(TEST_LONG)), ROUSE_EMISUSE);
}

/* Were each cut to walk up through all the scopes, this would take far longer than
   opening them. */
VIRTUAL_CASE(a_cut_at_each_level_of_a_deep_unwinding_takes_linear_time) {
    enum { DEPTH = 20000 };
    static rouse_scope *scopes[DEPTH];
    rouse_duration start = test_cpu_time();
    for (size_t level = 0; level < DEPTH; level++)
        scopes[level] = test_scope();
    rouse_duration opened = test_cpu_time();
    rouse_scope_cancel(scopes[0]);
    for (size_t level = DEPTH; level--;) {
        rouse_scope *clean_up = test_scope();
        int status = rouse_scope_close(clean_up, rouse_yield());
        EXPECT_STATUS(rouse_scope_close(scopes[level], status), level ? ROUSE_ECANCELED : 0);
    }
    EXPECT_LE(test_cpu_time() - opened, 10 * (opened - start) + ROUSE_MS(100));
}
