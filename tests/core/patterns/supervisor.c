/* Directives, the restart budget, nesting and stopping. */
#include "script.h"

typedef struct {
    rouse_duration lifetime;
    int failures; /* how many runs fail before one finishes; negative for all */
    int runs;
    journal *events;
    size_t thread;
} worker;

static int work(void *arg) {
    worker *self = arg;
    self->thread = rouse_thread_index();
    if (self->events) journal_add(self->events, rouse_task_name());
    int status = rouse_sleep(self->lifetime);
    if (status || self->runs++ == self->failures) return status;
    return rouse_fail(TEST_FAILURE, "crash %d", self->runs);
}

static int reset(void *arg) {
    journal_add(((worker *)arg)->events, "reset");
    return 0;
}

static void note_directive(const rouse_failure *failure, rouse_directive directive, void *events) {
    static const char *const words[] = {"restart", "resume", "stop", "escalate"};
    EXPECT_STATUS(failure->status, TEST_FAILURE);
    EXPECT_TEXT(failure->task, rouse_task_name());
    EXPECT_CONTAINS(failure->detail, "crash");
    journal_add(events, words[directive]);
}

VIRTUAL_CASE(each_directive_does_what_it_says) {
    const struct {
        int status, elapsed_ms;
        const char *events;
    } wanted[] = {
        {0, 1000, "a@0 restart@10 reset@110 a@110 restart@120 reset@320 a@320 "},
        {0, 1000, "a@0 resume@10 a@10 resume@20 a@20 "},
        {0, 1000, "a@0 stop@10 "},
        {TEST_FAILURE, 10, "a@0 escalate@10 "},
    };
    for (size_t index = 0; index < COUNT_OF(wanted); index++) {
        journal events = journal_begin();
        worker shaky = {.lifetime = ROUSE_MS(10), .failures = 2, .events = &events};
        script steady = {.duration = ROUSE_SEC(1)};
        rouse_child children[] = {{.name = "a", .fn = work, .arg = &shaky, .reset = reset},
                                  {.fn = script_task, .arg = &steady}};
        children[0].on_failure = (rouse_directive)index;
        rouse_supervisor_options options = {
            .no_jitter = true, .observe = note_directive, .observe_arg = &events};
        EXPECT_STATUS(rouse_supervise(children, 2, &options), wanted[index].status);
        EXPECT_TEXT(events.text, wanted[index].events);
        EXPECT_ELAPSED(events.start, ROUSE_MS(wanted[index].elapsed_ms));
        EXPECT_EQ(steady.runs, 1);
    }
    EXPECT_TEXT(rouse_error_detail(), "rouse_supervise: child \"a\" failed: crash 1");
}

static rouse_directive resume_until_the_third_crash(int status, void *arg) {
    (void)status, (void)arg;
    return strcmp(rouse_error_detail(), "crash 3") != 0 ? ROUSE_CHILD_RESUME : ROUSE_CHILD_STOP;
}

VIRTUAL_CASE(decide_chooses_for_each_failure) {
    worker shaky = {.failures = -1};
    rouse_child child = {.fn = work, .arg = &shaky, .decide = resume_until_the_third_crash};
    EXPECT_OK(rouse_supervise(&child, 1, NULL));
    EXPECT_EQ(shaky.runs, 3);
}

VIRTUAL_CASE(a_failure_past_the_restart_budget_is_escalated) {
    worker shaky = {.failures = -1};
    rouse_child child = {.fn = work, .arg = &shaky};
    rouse_instant start = rouse_now();
    EXPECT_STATUS(rouse_supervise(&child, 1, &(rouse_supervisor_options){.no_jitter = true}),
                  TEST_FAILURE);
    EXPECT_DETAIL("child 0 failed with its restarts used up: crash 6");
    EXPECT_ELAPSED(start, ROUSE_MS(100 + 200 + 400 + 800 + 1600));

    child.on_failure = ROUSE_CHILD_RESUME;
    EXPECT_STATUS(rouse_supervise(&child, 1, NULL), TEST_FAILURE);
    EXPECT_EQ(shaky.runs, 12);
}

VIRTUAL_CASE(restarts_that_have_left_the_window_count_for_nothing) {
    rouse_supervisor_options options = {
        .max_restarts = 2, .window = ROUSE_SEC(10), .first_delay = ROUSE_NO_DELAY};
    worker shaky = {.lifetime = ROUSE_SEC(5), .failures = 720};
    rouse_child child = {.fn = work, .arg = &shaky};
    EXPECT_OK(rouse_supervise(&child, 1, &options));
    shaky = (worker){.lifetime = ROUSE_SEC(5) - 1, .failures = 720};
    EXPECT_STATUS(rouse_supervise(&child, 1, &options), TEST_FAILURE);
    EXPECT_EQ(shaky.runs, 3);

    rouse_instant start = rouse_now();
    shaky = (worker){.lifetime = ROUSE_SEC(60), .failures = 3};
    EXPECT_OK(rouse_supervise(&child, 1, &(rouse_supervisor_options){.no_jitter = true}));
    EXPECT_ELAPSED(start, ROUSE_SEC(240) + 3 * ROUSE_MS(100));
}

static int fail_to_reset(void *arg) {
    (void)arg;
    return TEST_OTHER_FAILURE;
}

VIRTUAL_CASE(a_failed_reset_is_the_next_failure_and_has_no_stale_detail) {
    worker shaky = {.failures = -1};
    rouse_child child = {.fn = work, .arg = &shaky, .reset = fail_to_reset};
    EXPECT_STATUS(rouse_supervise(&child, 1, NULL), TEST_OTHER_FAILURE);
    EXPECT_DETAIL("used up: status -42");
    EXPECT_EQ(shaky.runs, 1);
}

static journal restart_two(uint64_t seed) {
    journal events = journal_begin();
    worker shaky[2] = {{.failures = 1, .events = &events}, {.failures = 1, .events = &events}};
    rouse_child children[] = {{.fn = work, .arg = &shaky[0]}, {.fn = work, .arg = &shaky[1]}};
    rouse_supervisor_options options = {.first_delay = ROUSE_SEC(8), .jitter_seed = seed};
    EXPECT_OK(rouse_supervise(children, 2, &options));
    return events;
}

VIRTUAL_CASE(children_that_fail_together_restart_apart_as_the_seed_says) {
    journal first = restart_two(1), again = restart_two(1), other = restart_two(2);
    EXPECT_TEXT(again.text, first.text);
    EXPECT(strcmp(other.text, first.text) != 0);
    char *rest = first.text + strlen("@0 @0 @");
    long earlier = strtol(rest, &rest, 10), later = strtol(rest + strlen(" @"), NULL, 10);
    EXPECT(4000 <= earlier && earlier < later && later <= 8000);
}

static int supervise_one(void *shaky) {
    rouse_child child = {.name = "leaf", .fn = work, .arg = shaky};
    return rouse_supervise(&child, 1, &(rouse_supervisor_options){.max_restarts = 1});
}

VIRTUAL_CASE(supervisors_nest_and_the_detail_gives_the_path) {
    worker shaky = {.failures = -1};
    rouse_child child = {.name = "branch", .fn = supervise_one, .arg = &shaky};
    EXPECT_STATUS(rouse_supervise(&child, 1, &(rouse_supervisor_options){.max_restarts = 2}),
                  TEST_FAILURE);
    EXPECT_DETAIL("\"branch\" failed with its restarts used up: rouse_supervise: child \"leaf\"");
    EXPECT_EQ(shaky.runs, 6);
}

static int supervise_two(void *shaky) {
    rouse_child children[] = {{.fn = work, .arg = shaky}, {.fn = work, .arg = (worker *)shaky + 1}};
    return rouse_supervise(children, 2, &(rouse_supervisor_options){.first_delay = TEST_LONG});
}

VIRTUAL_CASE(a_stop_or_a_cancel_ends_the_back_off_and_nothing_restarts) {
    for (int cancel = 0; cancel < 2; cancel++) {
        worker shaky[2] = {{.failures = -1}, {.lifetime = ROUSE_SEC(2), .failures = -1}};
        rouse_instant start = rouse_now();
        rouse_scope *scope = test_scope();
        EXPECT_OK(rouse_spawn(scope, supervise_two, shaky));
        EXPECT_OK(rouse_sleep(ROUSE_SEC(1)));
        rouse_scope_stop(scope, cancel ? 0 : TEST_LONG);
        EXPECT_STATUS(rouse_scope_close(scope, 0), cancel ? ROUSE_EDEADLINE : 0);
        EXPECT_ELAPSED(start, ROUSE_SEC(cancel ? 1 : 2));
        EXPECT_EQ(shaky[0].runs + shaky[1].runs, cancel ? 1 : 2);
    }
}

TASK_CASE(placed_children_restart_on_their_thread_and_escalate_across) {
    worker workers[3] = {{.lifetime = TEST_LONG}, {.failures = -1}, {.lifetime = TEST_LONG}};
    rouse_child children[3];
    for (size_t index = 0; index < 3; index++)
        children[index] = (rouse_child){
            .name = "placed", .fn = work, .arg = &workers[index], .thread = place_on(index)};
    rouse_supervisor_options options = {.first_delay = ROUSE_US(100), .window = TEST_LONG};
    EXPECT_STATUS(rouse_supervise(children, 3, &options), TEST_FAILURE);
    EXPECT_DETAIL("child \"placed\" failed with its restarts used up: crash 6");
    for (size_t index = 0; index < 3; index++)
        EXPECT_EQ(workers[index].thread, index % rouse_thread_count());
}

VIRTUAL_CASE(a_supervisor_holds_at_ten_thousand_children) {
    worker *workers = calloc(MANY, sizeof *workers);
    rouse_child *children = calloc(MANY, sizeof *children);
    REQUIRE(workers && children);
    for (int index = 0; index < MANY; index++) {
        workers[index].failures = 2;
        children[index] = (rouse_child){.fn = work, .arg = &workers[index]};
    }
    EXPECT_OK(rouse_supervise(children, MANY, NULL));
    int runs = 0;
    for (int index = 0; index < MANY; index++)
        runs += workers[index].runs;
    EXPECT_EQ(runs, 3 * MANY);
    free(children);
    free(workers);
}

static int supervise_one_crash(void *arg) {
    (void)arg;
    int status = supervise_one(&(worker){.failures = 1});
    bool starved = status == TEST_FAILURE && strstr(rouse_error_detail(), "no memory");
    return starved ? ROUSE_ENOMEM : status;
}

PLAIN_CASE(a_supervisor_survives_each_failed_allocation) {
    survive_each_failed_allocation(supervise_one_crash, NULL);
}

VIRTUAL_CASE(a_supervisor_refuses_bad_arguments) {
    worker idle = {0};
    rouse_child children[2] = {{.fn = work, .arg = &idle}};
    rouse_supervisor_options many = {.max_restarts = SIZE_MAX}, negative = {.window = -1};
    EXPECT_INVALID(rouse_supervise(children, 2, NULL), "child 1 has no fn");
    EXPECT_INVALID(rouse_supervise(children, SIZE_MAX, NULL), "overflows");
    EXPECT_INVALID(rouse_supervise(children, 1, &many), "max_restarts");
    EXPECT_INVALID(rouse_supervise(children, 1, &negative), "window");
    children[0].on_failure = (rouse_directive)9;
    EXPECT_INVALID(rouse_supervise(children, 1, NULL), "on_failure");
    EXPECT_EQ(idle.runs, 0);
    EXPECT_OK(rouse_supervise(NULL, 0, NULL));
}

static int fail_three_times_then_rest(void *runs) {
    int run = ++*(int *)runs;
    return run <= 3 ? rouse_fail(run, "run %d broke", run) : rouse_sleep(TEST_LONG);
}

static rouse_directive resume_the_second(int status, void *arg) {
    (void)arg;
    return status == 2 ? ROUSE_CHILD_RESUME : ROUSE_CHILD_RESTART;
}

static int supervise_unobserved(void *runs) {
    rouse_child child = {.name = "shaky",
                         .fn = fail_three_times_then_rest,
                         .arg = runs,
                         .decide = resume_the_second};
    return rouse_supervise(&child, 1, NULL);
}

static void count_notes(const rouse_node *node, void *count) {
    if (!*node->note) return;
    ++*(int *)count;
    EXPECT_TEXT(node->name, "shaky");
    EXPECT_TEXT(node->note, "restarts: 2, resumes: 1, last failure: status 3: run 3 broke");
}

VIRTUAL_CASE(a_dump_shows_the_counts_and_the_last_failure_of_a_child_that_nobody_observes) {
    int runs = 0, notes = 0;
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, supervise_unobserved, &runs));
    EXPECT_OK(rouse_sleep(ROUSE_SEC(30)));
    EXPECT_OK(rouse_dump(count_notes, &notes));
    EXPECT_EQ(notes, 1);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));

    /* Tasks that get the same records have no note. */
    test_sleeper sleepers[2] = {0};
    scope = test_scope();
    for (size_t index = 0; index < COUNT_OF(sleepers); index++)
        test_spawn_sleeper(scope, &sleepers[index]);
    EXPECT_OK(rouse_dump(count_notes, &notes));
    EXPECT_EQ(notes, 1);
    EXPECT_OK(rouse_scope_close(scope, 0));
}
