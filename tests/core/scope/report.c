/* Primary and suppressed failures, and why work was cut short. */
#include "script.h"

static void expect_failure(const rouse_failure *failure, int status, const char *task,
                           const char *detail) {
    EXPECT_STATUS(failure->status, status);
    EXPECT_TEXT(failure->task, task);
    EXPECT_TEXT(failure->detail, detail);
}

VIRTUAL_CASE(the_first_failure_is_primary_later_ones_are_kept_and_cancels_are_dropped) {
    script last = {.duration = ROUSE_MS(30), .failure = 3, .stubborn = true};
    script first = {.duration = ROUSE_MS(10), .failure = 1}, idle = {.duration = TEST_LONG};
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn_named(scope, "last", script_task, &last));
    EXPECT_OK(rouse_spawn_named(scope, "idle", script_task, &idle));
    EXPECT_OK(rouse_spawn_named(scope, "first", script_task, &first));
    rouse_task_set_name("body");
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    rouse_report report;
    EXPECT_STATUS(rouse_scope_close_report(scope, rouse_fail(2, "unwinding"), &report), 1);
    EXPECT_TEXT(rouse_error_detail(), "scripted 1");
    EXPECT(report.status == 1 && report.cut_short && report.cause == ROUSE_CAUSE_SIBLING);
    expect_failure(&report.primary, 1, "first", "scripted 1");
    REQUIRE(report.suppressed_count == 2 && report.unrecorded_count == 0);
    expect_failure(&report.suppressed[0], 2, "body", "unwinding");
    expect_failure(&report.suppressed[1], 3, "last", "scripted 3");
    rouse_report_free(&report);
    rouse_report_free(&report);
    rouse_report_free(NULL);
}

static void expect_ending(rouse_scope *scope, int verdict, bool cut_short, const char *cause) {
    rouse_report report;
    int body_status = cut_short ? rouse_sleep(TEST_LONG) : 0;
    EXPECT_STATUS(rouse_scope_close_report(scope, body_status, &report), verdict);
    EXPECT_STATUS(report.status, verdict);
    EXPECT_EQ(report.cut_short, cut_short);
    EXPECT_TEXT(rouse_cause_name(report.cause), cause);
    EXPECT(!report.primary.status && !report.suppressed_count);
    rouse_report_free(&report);
}

VIRTUAL_CASE(the_report_says_whether_work_was_cut_short_and_why) {
    expect_ending(test_scope(), 0, false, "none");
    expect_ending(test_scope_within(ROUSE_MS(5)), ROUSE_EDEADLINE, true, "deadline");
    expect_ending(test_scope_within(0), 0, false, "deadline");
    expect_ending(test_scope_cancelled(), 0, true, "cancel");

    rouse_scope *outer = test_scope_within(ROUSE_MS(5)), *scope;
    expect_ending(test_scope(), ROUSE_ECANCELED, true, "parent");
    expect_ending(outer, ROUSE_EDEADLINE, true, "deadline");

    rouse_token *token;
    REQUIRE_OK(rouse_token_create(&token));
    REQUIRE_OK(rouse_scope_open(&scope, rouse_never(), token));
    rouse_token_cancel(token);
    expect_ending(scope, 0, true, "token");
    rouse_token_destroy(token);

    outer = test_scope();
    REQUIRE_OK(rouse_stoppable_open(&scope, rouse_never()));
    rouse_scope_stop(outer, TEST_LONG);
    expect_ending(scope, 0, true, "stop");
    expect_ending(outer, 0, false, "none");
}

VIRTUAL_CASE(a_name_is_copied_and_a_long_one_is_cut) {
    char name[3 * ROUSE_NAME_SIZE] = "";
    memset(name, 'x', sizeof name - 1);
    script work = {.failure = 1};
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn_named(scope, name, script_task, &work));
    *name = '\0';
    rouse_report report;
    EXPECT_STATUS(rouse_scope_close_report(scope, 0, &report), 1);
    EXPECT_EQ(strlen(report.primary.task), ROUSE_NAME_SIZE - 1);
    rouse_report_free(&report);
}

static int fail_with_the_next_number(void *counter) {
    return ++*(int *)counter;
}

VIRTUAL_CASE(ten_thousand_failures_are_all_kept_in_order) {
    int counter = 0;
    rouse_scope *scope = test_scope();
    for (int index = 0; index < MANY; index++)
        REQUIRE_OK(rouse_spawn(scope, fail_with_the_next_number, &counter));
    rouse_report report;
    EXPECT_STATUS(rouse_scope_close_report(scope, 0, &report), 1);
    REQUIRE(report.suppressed_count == MANY - 1);
    for (int index = 0; index < MANY - 1 && !test_failures(); index++)
        EXPECT_EQ(report.suppressed[index].status, index + 2);
    rouse_report_free(&report);
}

VIRTUAL_CASE(a_failure_that_there_is_no_memory_for_is_counted) {
    int counter = 0;
    rouse_scope *scope = test_scope();
    for (int index = 0; index < 3; index++)
        EXPECT_OK(rouse_spawn(scope, fail_with_the_next_number, &counter));
    rouse_report report;
    test_fail_allocation(1);
    EXPECT_STATUS(rouse_scope_close_report(scope, 0, &report), 1);
    EXPECT(test_fail_allocation(0));
    EXPECT(report.suppressed_count == 1 && report.unrecorded_count == 1);
    rouse_report_free(&report);
}

typedef struct {
    int (*handle)(int verdict); /* what the task does with the verdict of its plain close */
    int levels;                 /* of further tasks and scopes between it and the failures */
    int more_failures;
} middle;

static int close_plainly(void *arg) {
    middle *self = arg, inner = *self;
    script first = {.failure = 1, .stubborn = true}, second = {.failure = 2, .stubborn = true};
    rouse_scope *scope = test_scope();
    if (inner.levels--) {
        EXPECT_OK(rouse_spawn_on(scope, (rouse_thread_index() + 1) % rouse_thread_count(),
                                 close_plainly, &inner));
        return rouse_scope_close(scope, 0);
    }
    EXPECT_OK(rouse_spawn_named(scope, "first", script_task, &first));
    EXPECT_OK(rouse_spawn_named(scope, "second", script_task, &second));
    int counter = 2;
    for (int index = 0; index < self->more_failures; index++)
        REQUIRE_OK(rouse_spawn(scope, fail_with_the_next_number, &counter));
    return self->handle(rouse_scope_close(scope, 0));
}

static rouse_report report_around(middle work) {
    rouse_task_set_name("middle");
    rouse_scope *scope = test_scope();
    rouse_report report;
    int verdict = rouse_scope_close_report(scope, close_plainly(&work), &report);
    EXPECT_STATUS(verdict, report.primary.status);
    return report;
}

static int pass_on(int verdict) {
    return verdict;
}

static int clean_up_and_add_words(int verdict) {
    EXPECT_OK(rouse_scope_close(test_scope(), rouse_yield()));
    return rouse_fail(verdict, "loading: %s", rouse_error_detail());
}

static void expect_both(rouse_report report, const char *detail) {
    expect_failure(&report.primary, 1, "first", detail);
    REQUIRE(report.suppressed_count == 1 && !report.unrecorded_count);
    expect_failure(&report.suppressed[0], 2, "second", "scripted 2");
    rouse_report_free(&report);
}

TASK_CASE(the_failures_of_a_scope_that_was_closed_plainly_reach_a_report_further_out) {
    expect_both(report_around((middle){.handle = pass_on}), "scripted 1");
    expect_both(report_around((middle){.handle = pass_on, .levels = 5}), "scripted 1");
    expect_both(report_around((middle){.handle = clean_up_and_add_words}), "loading: scripted 1");
}

static int fail_with_other_words(int verdict) {
    return rouse_fail(verdict, "something else");
}

static int fail_with_another_status(int verdict) {
    return verdict + 6;
}

static int succeed(int verdict) {
    (void)verdict;
    return 0;
}

TASK_CASE(failures_that_were_handled_do_not_reach_the_report) {
    rouse_report report = report_around((middle){.handle = fail_with_other_words});
    expect_failure(&report.primary, 1, "middle", "something else");
    EXPECT_EQ(report.suppressed_count, 0);
    report = report_around((middle){.handle = fail_with_another_status});
    EXPECT_TEXT(report.primary.task, "middle");
    EXPECT_EQ(report.suppressed_count, 0);
    report = report_around((middle){.handle = succeed, .levels = 1});
    EXPECT(!report.primary.status && !report.suppressed_count);
}

VIRTUAL_CASE(a_plain_close_keeps_ten_thousand_later_failures_and_counts_the_rest) {
    rouse_report report = report_around((middle){.handle = pass_on, .more_failures = MANY + 4});
    EXPECT_EQ(report.suppressed_count, MANY < 10000 ? MANY + 5 : 10000);
    EXPECT_EQ(report.suppressed_count + report.unrecorded_count, MANY + 5);
    rouse_report_free(&report);
}
