/* Spawning and joining. */
#include "harness.h"

TASK_CASE(close_waits_for_every_child) {
    test_sleeper children[] = {{.duration = TEST_SOON}, {.duration = 0}, {.duration = ROUSE_MS(5)}};
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < COUNT_OF(children); i++)
        test_spawn_sleeper(scope, &children[i]);
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        EXPECT(children[i].ended);
        EXPECT_OK(children[i].sleep_status);
    }
}

static int clean_up_slowly(void *cleaned) {
    int status = rouse_sleep(TEST_LONG);
    rouse_scope *shield;
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
    EXPECT_OK(rouse_scope_close(shield, rouse_sleep(TEST_SOON)));
    *(bool *)cleaned = true;
    return status;
}

TASK_CASE(the_join_of_close_cannot_be_cancelled) {
    bool cleaned = false;
    rouse_scope *outer = test_scope_cancelled();
    rouse_scope *inner = test_scope_within(0);
    EXPECT_OK(rouse_spawn(inner, clean_up_slowly, &cleaned));
    EXPECT_STATUS(rouse_scope_close(inner, 0), ROUSE_ECANCELED);
    EXPECT(cleaned);
    EXPECT_OK(rouse_scope_close(outer, 0));
}

static int spawn_and_return_early(rouse_scope *scope, void *sleeper) {
    test_spawn_sleeper(scope, sleeper);
    return 0;
}

TASK_CASE(scope_run_joins_after_an_early_return) {
    test_sleeper child = {.duration = TEST_SOON};
    EXPECT_OK(rouse_scope_run(spawn_and_return_early, &child, rouse_never(), NULL));
    EXPECT(child.ended);
    EXPECT_OK(child.sleep_status);
}

TASK_CASE(scope_run_gives_the_verdict_of_close) {
    test_sleeper child = {.duration = TEST_LONG};
    EXPECT_STATUS(rouse_scope_run(spawn_and_return_early, &child, rouse_after(TEST_SOON), NULL),
                  ROUSE_EDEADLINE);
}

TASK_CASE(spawn_never_switches_tasks) {
    test_sleeper children[300] = {0};
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < COUNT_OF(children); i++)
        test_spawn_sleeper(scope, &children[i]);
    for (size_t i = 0; i < COUNT_OF(children); i++)
        EXPECT(!children[i].started);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

static _Thread_local int thread_marker;

static int note_thread(void *marker) {
    *(int **)marker = &thread_marker;
    return 0;
}

TASK_CASE(a_child_runs_on_the_thread_of_its_scope) {
    int *markers[16] = {0};
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        EXPECT_OK(rouse_spawn(scope, note_thread, &markers[i]));
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        EXPECT(markers[i] == &thread_marker);
}

TASK_CASE(a_child_is_not_under_the_cancellation_of_its_spawner) {
    test_sleeper child = {.duration = ROUSE_MS(1)};
    rouse_scope *outer = test_scope();
    rouse_scope *inner = test_scope_cancelled();
    test_spawn_sleeper(outer, &child);
    EXPECT_OK(rouse_scope_close(inner, 0));
    EXPECT_OK(rouse_scope_close(outer, 0));
    EXPECT(child.ended);
    EXPECT_OK(child.sleep_status);
}

TASK_CASE(a_child_spawned_from_a_shield_is_not_shielded) {
    test_sleeper child = {.duration = TEST_LONG};
    rouse_scope *scope = test_scope_cancelled();
    rouse_scope *shield;
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
    test_spawn_sleeper(scope, &child);
    EXPECT_OK(rouse_scope_close(shield, 0));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(child.sleep_status, ROUSE_ECANCELED);
}

typedef struct {
    rouse_scope *scope;
    int generations_left;
} lineage;

static int spawn_a_successor(void *arg) {
    lineage *line = arg;
    EXPECT_OK(rouse_yield());
    return --line->generations_left ? rouse_spawn(line->scope, spawn_a_successor, line) : 0;
}

TASK_CASE(children_may_spawn_while_close_is_joining) {
    lineage line = {test_scope(), 100};
    EXPECT_OK(rouse_spawn(line.scope, spawn_a_successor, &line));
    EXPECT_OK(rouse_scope_close(line.scope, 0));
    EXPECT_EQ(line.generations_left, 0);
}

TASK_CASE(a_child_of_a_cancelled_scope_runs_already_cancelled) {
    test_sleeper child = {.duration = TEST_LONG};
    rouse_scope *scope = test_scope_cancelled();
    test_spawn_sleeper(scope, &child);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT(child.ended);
    EXPECT_STATUS(child.sleep_status, ROUSE_ECANCELED);
}

static int count_start(void *starts) {
    ++*(size_t *)starts;
    return 0;
}

TASK_CASE(a_spawn_without_a_scope_or_a_function_is_invalid) {
    size_t starts = 0;
    rouse_scope *scope = test_scope();
    EXPECT_STATUS(rouse_spawn(NULL, count_start, &starts), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_spawn(scope, NULL, NULL), ROUSE_EINVAL);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(starts, 0);
}

TASK_CASE(a_spawn_that_fails_never_runs_the_child) {
    size_t starts = 0;
    size_t spawned = 0;
    rouse_scope *scope = test_scope();
    for (int attempt = 0; attempt < 50; attempt++) {
        test_fail_allocation((size_t)attempt % 2);
        int status = rouse_spawn(scope, count_start, &starts);
        EXPECT_STATUS(status, test_fail_allocation(0) ? ROUSE_ENOMEM : 0);
        spawned += status == 0;
    }
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(starts, spawned);
}
