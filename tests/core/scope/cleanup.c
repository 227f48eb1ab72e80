/* Actions deferred to a scope's exit. */
#include "script.h"

typedef struct {
    journal *events;
    const char *word;
    rouse_duration duration; /* 0: it does not wait */
    int failure;
} action;

static int act(void *arg) {
    action *self = arg;
    int status = self->duration ? rouse_sleep(self->duration) : 0;
    journal_add(self->events, status ? "cut" : self->word);
    return status ? status : rouse_fail(self->failure, "%s failed", self->word);
}

VIRTUAL_CASE(actions_run_after_the_children_in_reverse_however_the_scope_ends) {
    const struct {
        int body_status, verdict;
        rouse_duration timeout;
        const char *events;
    } endings[] = {
        {0, 0, TEST_LONG, "child@100 third@100 second@107 first@107 "},
        {TEST_FAILURE, TEST_FAILURE, TEST_LONG, "cut@0 third@0 second@7 first@7 "},
        {0, ROUSE_EDEADLINE, ROUSE_MS(40), "cut@40 third@40 second@47 first@47 "},
    };
    for (size_t index = 0; index < COUNT_OF(endings); index++) {
        journal events = journal_begin();
        action first = {&events, "first", 0, 0}, second = {&events, "second", ROUSE_MS(7), 0};
        action third = {&events, "third", 0, 0}, child = {&events, "child", ROUSE_MS(100), 0};
        rouse_scope *scope = test_scope_within(endings[index].timeout);
        EXPECT_OK(rouse_spawn(scope, act, &child));
        EXPECT_OK(rouse_scope_defer(scope, act, &first));
        EXPECT_OK(rouse_scope_defer_shielded(scope, act, &second, ROUSE_MS(8)));
        EXPECT_OK(rouse_scope_defer(scope, act, &third));
        EXPECT_STATUS(rouse_scope_close(scope, endings[index].body_status), endings[index].verdict);
        EXPECT_TEXT(events.text, endings[index].events);
    }
}

VIRTUAL_CASE(under_a_cancel_only_a_shielded_action_can_wait_and_only_for_its_timeout) {
    journal events = journal_begin();
    action slow = {&events, "slow", TEST_LONG, 0}, quick = {&events, "quick", ROUSE_MS(5), 0};
    rouse_scope *outer = test_scope_cancelled(), *scope = test_scope();
    EXPECT_OK(rouse_scope_defer_shielded(scope, act, &quick, ROUSE_MS(20)));
    EXPECT_OK(rouse_scope_defer_shielded(scope, act, &slow, ROUSE_MS(20)));
    EXPECT_OK(rouse_scope_defer(scope, act, &quick));
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    EXPECT_TEXT(events.text, "cut@0 cut@20 quick@25 ");
    EXPECT_OK(rouse_scope_close(outer, 0));
}

VIRTUAL_CASE(a_failed_action_is_reported_and_the_rest_still_run) {
    for (int body_status = 0; body_status < 2; body_status++) {
        journal events = journal_begin();
        action unlock = {&events, "unlock", 0, 0}, flush = {&events, "flush", 0, TEST_FAILURE};
        rouse_scope *scope = test_scope();
        EXPECT_OK(rouse_scope_defer(scope, act, &unlock));
        EXPECT_OK(rouse_scope_defer(scope, act, &flush));
        rouse_report report;
        EXPECT_STATUS(rouse_scope_close_report(scope, rouse_fail(body_status, "body"), &report),
                      body_status ? body_status : TEST_FAILURE);
        EXPECT_TEXT(rouse_error_detail(), body_status ? "body" : "flush failed");
        EXPECT_TEXT(events.text, "flush@0 unlock@0 ");
        if (EXPECT_EQ(report.suppressed_count, body_status) && body_status)
            EXPECT_TEXT(report.suppressed[0].detail, "flush failed");
        rouse_report_free(&report);
    }
}

typedef struct {
    rouse_scope *scope;
    action *more;
} adder;

static int add_work(void *arg) {
    adder *self = arg;
    int status = rouse_scope_defer(self->scope, act, &self->more[0]);
    return status ? status : rouse_spawn(self->scope, act, &self->more[1]);
}

VIRTUAL_CASE(what_an_action_spawns_or_defers_is_finished_too) {
    journal events = journal_begin();
    action more[] = {{&events, "deferred", 0, 0}, {&events, "spawned", ROUSE_MS(3), 0}};
    adder late = {test_scope(), more};
    EXPECT_OK(rouse_scope_defer(late.scope, add_work, &late));
    EXPECT_OK(rouse_scope_close(late.scope, 0));
    EXPECT_TEXT(events.text, "spawned@3 deferred@3 ");
}

VIRTUAL_CASE(ten_thousand_actions_each_get_their_own_timeout) {
    script work = {.duration = ROUSE_MS(1)};
    rouse_instant start = rouse_now();
    rouse_scope *scope = test_scope_cancelled();
    for (int index = 0; index < MANY; index++)
        REQUIRE_OK(rouse_scope_defer_shielded(scope, script_task, &work, ROUSE_MS(2)));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_ELAPSED(start, ROUSE_MS(MANY));
}

VIRTUAL_CASE(an_action_that_is_refused_never_runs) {
    script work = {0};
    rouse_scope *scope = test_scope();
    EXPECT_INVALID(rouse_scope_defer(scope, NULL, NULL), "action");
    EXPECT_INVALID(rouse_scope_defer(NULL, script_task, &work), "scope");
    EXPECT_INVALID(rouse_scope_defer_shielded(scope, script_task, &work, INT64_MAX), "finite");
    test_fail_allocation(1);
    EXPECT_STATUS(rouse_scope_defer(scope, script_task, &work), ROUSE_ENOMEM);
    EXPECT(test_fail_allocation(0));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(work.runs, 0);
}
