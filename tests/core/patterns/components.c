/* Starting in order and stopping in reverse, whatever ends the application. */
#include "script.h"

#include <stdatomic.h>

typedef struct {
    rouse_duration start_time, stop_time;
    rouse_duration lifetime; /* 0: until it is asked to stop */
    int start_failure, failure;
    journal *events;
    size_t thread;
} part;

static void note(const part *self, const char *sign) {
    char word[ROUSE_NAME_SIZE + 1];
    snprintf(word, sizeof word, "%s%s", sign, rouse_task_name());
    if (self->events) journal_add(self->events, word);
}

static int run_part(rouse_startup *startup, void *arg) {
    part *self = arg;
    self->thread = rouse_thread_index();
    int status = rouse_sleep(self->start_time);
    if (status) return status;
    if (self->start_failure) return rouse_fail(self->start_failure, "cannot start");
    note(self, "+");
    rouse_ready(startup);
    rouse_ready(startup);
    status = self->lifetime ? rouse_sleep(self->lifetime) : rouse_wait_for_stop();
    if (!status) status = rouse_sleep(self->stop_time);
    note(self, status ? "!" : "-");
    return status ? status : rouse_fail(self->failure, "broke");
}

typedef struct {
    part parts[3];
    rouse_component components[3];
    journal events;
} application;

static void assemble(application *app) {
    static const char *const names[] = {"a", "b", "c"};
    app->events = journal_begin();
    for (size_t index = 0; index < 3; index++) {
        app->parts[index] =
            (part){.start_time = ROUSE_MS(10), .stop_time = ROUSE_MS(1), .events = &app->events};
        app->components[index] =
            (rouse_component){.name = names[index], .fn = run_part, .arg = &app->parts[index]};
    }
}

static int run_application(void *app) {
    return rouse_components_run(((application *)app)->components, 3);
}

static int run_and_stop(application *app, rouse_duration after, rouse_duration grace) {
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, run_application, app));
    int status = rouse_sleep(after);
    rouse_scope_stop(scope, grace);
    return rouse_scope_close(scope, status);
}

VIRTUAL_CASE(a_stop_request_reaches_the_components_one_by_one_in_reverse) {
    application app;
    assemble(&app);
    app.components[0].start_timeout = ROUSE_MS(11);
    EXPECT_OK(run_and_stop(&app, ROUSE_MS(100), TEST_LONG));
    EXPECT_TEXT(app.events.text, "+a@10 +b@20 +c@30 -c@101 -b@102 -a@103 ");
}

VIRTUAL_CASE(a_stop_during_the_start_leaves_the_rest_unstarted) {
    application app;
    assemble(&app);
    EXPECT_OK(run_and_stop(&app, ROUSE_MS(15), TEST_LONG));
    EXPECT_TEXT(app.events.text, "+a@10 +b@20 -b@21 -a@22 ");
}

VIRTUAL_CASE(a_failed_start_stops_those_before_it) {
    application app;
    assemble(&app);
    app.parts[1].start_failure = TEST_FAILURE;
    EXPECT_STATUS(run_application(&app), TEST_FAILURE);
    EXPECT_TEXT(rouse_error_detail(), "rouse_components_run: component \"b\" failed: cannot start");
    EXPECT_TEXT(app.events.text, "+a@10 -a@21 ");
}

VIRTUAL_CASE(a_start_that_takes_too_long_is_cancelled_and_named) {
    application app;
    assemble(&app);
    app.parts[2].start_time = TEST_LONG;
    app.components[2].start_timeout = ROUSE_MS(500);
    EXPECT_STATUS(run_application(&app), ROUSE_EDEADLINE);
    EXPECT_DETAIL("\"c\" failed: not ready after 500 ms");
    EXPECT_TEXT(app.events.text, "+a@10 +b@20 -b@521 -a@522 ");
}

VIRTUAL_CASE(a_failure_while_running_stops_the_others_in_order_and_none_is_lost) {
    application app;
    assemble(&app);
    app.parts[0].lifetime = ROUSE_MS(89);
    app.parts[0].failure = TEST_FAILURE;
    app.parts[2].failure = TEST_OTHER_FAILURE;
    EXPECT_STATUS(run_application(&app), TEST_FAILURE);
    EXPECT_DETAIL("\"a\" failed: broke; also component \"c\" failed: broke");
    EXPECT_TEXT(app.events.text, "+a@10 +b@20 +c@30 -a@100 -c@101 -b@102 ");
}

VIRTUAL_CASE(a_component_that_outstays_its_grace_is_cancelled_and_the_rest_get_theirs) {
    application app;
    assemble(&app);
    app.parts[1].stop_time = TEST_LONG;
    EXPECT_STATUS(run_and_stop(&app, ROUSE_MS(100), TEST_LONG), ROUSE_EDEADLINE);
    EXPECT_DETAIL("\"b\" failed: not stopped after 5000 ms");
    EXPECT_TEXT(app.events.text, "+a@10 +b@20 +c@30 -c@101 !b@5101 -a@5102 ");
}

VIRTUAL_CASE(the_end_of_the_outer_grace_cancels_all_that_are_left) {
    application app;
    assemble(&app);
    app.parts[1].stop_time = TEST_LONG;
    EXPECT_STATUS(run_and_stop(&app, ROUSE_MS(100), ROUSE_MS(50)), ROUSE_EDEADLINE);
    EXPECT_CONTAINS(app.events.text, "!a@150");
    EXPECT_CONTAINS(app.events.text, "!b@150");
}

static int forget_to_be_ready(rouse_startup *startup, void *arg) {
    (void)startup, (void)arg;
    return 0;
}

VIRTUAL_CASE(returning_without_being_ready_is_misuse) {
    application app;
    assemble(&app);
    app.components[1].fn = forget_to_be_ready;
    EXPECT_STATUS(run_application(&app), ROUSE_EMISUSE);
    EXPECT_DETAIL("\"b\" failed: it returned without calling rouse_ready");
}

TASK_CASE(placed_components_keep_their_order) {
    application app;
    assemble(&app);
    app.events.untimed = true;
    app.parts[2].lifetime = 1;
    for (size_t index = 0; index < 3; index++) {
        app.components[index].thread = place_on(index);
        app.components[index].grace = app.components[index].start_timeout = TEST_LONG;
    }
    EXPECT_OK(run_application(&app));
    EXPECT_TEXT(app.events.text, "+a +b +c -c -b -a ");
    EXPECT_EQ(app.parts[1].thread, 1 % rouse_thread_count());

    app.parts[0].start_time = TEST_LONG;
    app.components[0].start_timeout = TEST_SOON;
    EXPECT_STATUS(run_application(&app), ROUSE_EDEADLINE);
    EXPECT_DETAIL("\"a\" failed: not ready after 20 ms");
}

VIRTUAL_CASE(ten_thousand_components_start_and_stop_in_turn) {
    part shared = {.start_time = ROUSE_MS(2), .stop_time = ROUSE_MS(1)}, last = shared;
    last.lifetime = ROUSE_SEC(1);
    rouse_component *components = calloc(MANY, sizeof *components);
    REQUIRE(components);
    for (int index = 0; index < MANY; index++)
        components[index] = (rouse_component){.fn = run_part, .arg = &shared};
    components[MANY - 1].arg = &last;
    rouse_instant start = rouse_now();
    EXPECT_OK(rouse_components_run(components, MANY));
    EXPECT_ELAPSED(start, ROUSE_MS(3 * MANY) + ROUSE_SEC(1));
    free(components);
}

static int run_briefly(void *arg) {
    (void)arg;
    application app;
    assemble(&app);
    app.parts[2].lifetime = 1;
    return run_application(&app);
}

PLAIN_CASE(components_survive_each_failed_allocation) {
    survive_each_failed_allocation(run_briefly, NULL);
}

VIRTUAL_CASE(components_refuse_bad_arguments) {
    application app;
    assemble(&app);
    EXPECT_INVALID(rouse_components_run(app.components, 0), "no components");
    EXPECT_INVALID(rouse_components_run(app.components, SIZE_MAX), "overflows");
    app.components[2].grace = -1;
    EXPECT_INVALID(run_application(&app), "grace");
    app.components[1].fn = NULL;
    EXPECT_INVALID(run_application(&app), "component 1 has no fn");
    EXPECT_TEXT(app.events.text, "");
}

static int be_ready_and_unhurried(rouse_startup *startup, void *arg) {
    (void)arg;
    rouse_ready(startup);
    EXPECT_EQ(rouse_remaining(), INT64_MAX);
    return 0;
}

VIRTUAL_CASE(the_start_timeout_ends_with_the_call_that_says_ready) {
    rouse_component only = {.fn = be_ready_and_unhurried, .start_timeout = ROUSE_SEC(1)};
    EXPECT_OK(rouse_components_run(&only, 1));
}

static int be_ready_then_outlast_the_timeout(rouse_startup *startup, void *ended) {
    bool in_time = rouse_remaining() > ROUSE_MS(50);
    rouse_ready(startup);
    int status = in_time ? rouse_sleep(ROUSE_MS(400)) : 0;
    *(atomic_bool *)ended = true;
    return in_time ? status : TEST_OTHER_FAILURE;
}

static int keep_the_thread_busy(void *ended) {
    while (!*(atomic_bool *)ended)
        test_block_thread(ROUSE_MS(1));
    return 0;
}

TASK_CASE(a_component_that_was_ready_in_time_is_not_late_because_the_callers_thread_was_busy) {
    if (test_threads() == 1) return;
    int status = TEST_OTHER_FAILURE;
    while (status == TEST_OTHER_FAILURE) { /* the machine was too busy to start it in time */
        atomic_bool ended = false;
        rouse_component component = {.fn = be_ready_then_outlast_the_timeout,
                                     .arg = &ended,
                                     .start_timeout = ROUSE_MS(300),
                                     .thread = ROUSE_FIRST_THREAD};
        rouse_scope *scope = test_scope();
        EXPECT_OK(rouse_spawn(scope, keep_the_thread_busy, &ended));
        status = rouse_scope_close(scope, rouse_components_run(&component, 1));
    }
    EXPECT_OK(status);
}
