/* The picture of the task tree, and a deadlock's detail. */
#include "script.h"

static void draw_node(const rouse_node *node, void *arg) {
    journal *picture = arg;
    size_t used = strlen(picture->text);
    int seconds = node->remaining == INT64_MAX ? -1 : (int)(node->remaining / ROUSE_SEC(1));
    EXPECT_EQ(node->is_scope, !*node->waits_for);
    snprintf(picture->text + used, sizeof picture->text - used, "%zu %s(%s) %d%s\n", node->depth,
             node->name, node->waits_for, seconds, node->cancelled ? " cancelled" : "");
}

static int draw_tree(void *picture) {
    script sleeper = {.duration = TEST_LONG}, fresh = {0};
    script shielded = {.duration = ROUSE_SEC(5), .stubborn = true};
    rouse_scope *outer = test_scope_within(ROUSE_SEC(10));
    EXPECT_OK(rouse_spawn_named(outer, "sleeper", script_task, &sleeper));
    EXPECT_OK(rouse_spawn_named(outer, "tidier", script_task, &shielded));
    EXPECT_OK(rouse_sleep(ROUSE_SEC(3)));
    rouse_scope *inner = test_scope_within(ROUSE_SEC(2));
    EXPECT_OK(rouse_spawn_named(inner, "fresh", script_task, &fresh));
    rouse_scope_cancel(inner);
    EXPECT_OK(rouse_dump(draw_node, picture));
    rouse_scope_cancel(outer);
    return rouse_scope_close(outer, rouse_scope_close(inner, 0));
}

PLAIN_CASE(a_dump_shows_each_scope_with_its_time_and_each_task_with_its_wait) {
    journal picture = {0};
    EXPECT_OK(rouse_run(draw_tree, &picture, &(rouse_options){.flags = ROUSE_VIRTUAL_CLOCK}));
    EXPECT_TEXT(picture.text, "0 main(running) 2 cancelled\n"
                              "1 scope() 7\n"
                              "2 sleeper(rouse_sleep) 7\n"
                              "2 tidier(rouse_sleep) 86397\n"
                              "3 shield() 86397\n"
                              "2 scope() 2 cancelled\n"
                              "3 fresh(ready) 2 cancelled\n");
}

static void count_sleepers_slowly(const rouse_node *node, void *count) {
    EXPECT_OK(rouse_sleep(ROUSE_SEC(2)));
    *(int *)count += strcmp(node->waits_for, "rouse_sleep") == 0;
}

VIRTUAL_CASE(a_visitor_may_wait_while_the_ten_thousand_tasks_it_is_shown_end) {
    script sleeper = {.duration = ROUSE_SEC(1)};
    int sleepers = 0;
    rouse_scope *scope = test_scope();
    for (int index = 0; index < MANY; index++)
        REQUIRE_OK(rouse_spawn(scope, script_task, &sleeper));
    test_settle();
    EXPECT_OK(rouse_dump(count_sleepers_slowly, &sleepers));
    EXPECT_EQ(sleepers, MANY);
    EXPECT_EQ(sleeper.ends, MANY);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

static int dump_once(void *arg) {
    (void)arg;
    return rouse_dump(draw_node, &(journal){0});
}

PLAIN_CASE(a_dump_refuses_bad_calls_and_survives_each_failed_allocation) {
    EXPECT_INVALID(rouse_dump(NULL, NULL), "visit");
    EXPECT_STATUS(dump_once(NULL), ROUSE_EMISUSE);
    survive_each_failed_allocation(dump_once, NULL);
}

static int wait_in_vain(void *arg) {
    (void)arg;
    return rouse_wait_for_stop();
}

static int deadlock_with_children(void *count) {
    rouse_scope *scope = test_scope();
    for (int index = 0; index < *(int *)count; index++)
        REQUIRE_OK(rouse_spawn_named(scope, "waiter", wait_in_vain, NULL));
    return rouse_scope_close(scope, 0);
}

PLAIN_CASE(a_deadlock_names_who_waits_for_what_and_counts_those_it_has_no_room_for) {
    int count = 1;
    EXPECT_STATUS(rouse_run(deadlock_with_children, &count, NULL), ROUSE_EDEADLOCK);
    EXPECT_DETAIL(": main in rouse_scope_close, waiter in rouse_wait_for_stop");

    count = MANY;
    rouse_options options = {.flags = ROUSE_VIRTUAL_CLOCK};
    EXPECT_STATUS(rouse_run(deadlock_with_children, &count, &options), ROUSE_EDEADLOCK);
    for (const char *rest = rouse_error_detail(); (rest = strstr(rest, "waiter in")); rest++)
        count--;
    char ending[32];
    snprintf(ending, sizeof ending, " and %d more", count);
    EXPECT_DETAIL(ending);
}

static void ignore_node(const rouse_node *node, void *arg) {
    (void)node, (void)arg;
}

VIRTUAL_CASE(a_task_that_only_dumps_lets_its_siblings_run) {
    script sibling = {0};
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, script_task, &sibling));
    for (int dumps = 0; dumps < 1000 && !sibling.runs; dumps++)
        EXPECT_OK(rouse_dump(ignore_node, NULL));
    EXPECT_EQ(sibling.runs, 1);
    EXPECT_OK(rouse_scope_close(scope, 0));
}
