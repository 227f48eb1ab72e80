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
