/* Stop requests, the grace period, and stragglers. */
#include "script.h"

static int idle_until_stopped(void *events) {
    int status = rouse_wait_for_stop();
    if (events) journal_add(events, status ? "cancelled" : "stopped");
    return status;
}

VIRTUAL_CASE(a_stop_ends_idle_waits_at_once_and_lets_work_finish) {
    journal events = journal_begin();
    script busy = {.duration = ROUSE_MS(300)};
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, idle_until_stopped, &events));
    EXPECT_OK(rouse_spawn(scope, script_task, &busy));
    EXPECT_OK(rouse_sleep(ROUSE_MS(100)));
    EXPECT(!rouse_is_stopping());
    rouse_scope_stop(scope, ROUSE_SEC(1));
    EXPECT(rouse_is_stopping() && !rouse_is_cancelled());
    EXPECT_EQ(rouse_remaining(), ROUSE_SEC(1));
    EXPECT_OK(rouse_spawn(scope, idle_until_stopped, &events));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT(!rouse_is_stopping());
    EXPECT_TEXT(events.text, "stopped@100 stopped@100 ");
    EXPECT_ELAPSED(events.start, ROUSE_MS(300));
}

VIRTUAL_CASE(work_that_outlasts_the_shortest_grace_is_cancelled) {
    script busy = {.duration = TEST_LONG};
    rouse_instant start = rouse_now();
    rouse_scope *scope = test_scope_within(ROUSE_SEC(9));
    EXPECT_OK(rouse_spawn(scope, script_task, &busy));
    rouse_scope_stop(scope, ROUSE_SEC(20));
    EXPECT_EQ(rouse_remaining(), ROUSE_SEC(9));
    rouse_scope_stop(scope, ROUSE_SEC(2));
    rouse_scope_stop(scope, ROUSE_SEC(5));
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    EXPECT_ELAPSED(start, ROUSE_SEC(2));
}

VIRTUAL_CASE(a_stop_does_not_enter_a_shield) {
    rouse_scope *scope = test_scope(), *shield;
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(ROUSE_SEC(3))));
    rouse_scope_stop(scope, ROUSE_SEC(1));
    EXPECT(!rouse_is_stopping());
    EXPECT_OK(rouse_scope_close(shield, rouse_sleep(ROUSE_SEC(2))));
    EXPECT(rouse_is_stopping());
    EXPECT_OK(rouse_scope_close(scope, 0));
}

VIRTUAL_CASE(an_unstoppable_scope_hears_only_its_own_stop_but_ends_with_the_outer_grace) {
    journal events = journal_begin();
    rouse_scope *scope = test_scope(), *inner;
    REQUIRE_OK(rouse_unstoppable_open(&inner, rouse_never()));
    EXPECT_OK(rouse_spawn(inner, idle_until_stopped, &events));
    rouse_scope_stop(scope, ROUSE_MS(50));
    EXPECT_OK(rouse_sleep(ROUSE_MS(10)));
    rouse_scope_stop(inner, TEST_LONG);
    EXPECT_OK(rouse_scope_close(inner, 0));

    REQUIRE_OK(rouse_unstoppable_open(&inner, rouse_never()));
    EXPECT_STATUS(rouse_scope_close(inner, idle_until_stopped(&events)), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    EXPECT_TEXT(events.text, "stopped@10 cancelled@50 ");
}

static void note_straggler(const rouse_node *node, void *events) {
    EXPECT_TEXT(node->waits_for, "rouse_sleep");
    journal_add(events, node->name);
}

VIRTUAL_CASE(a_straggler_is_named_once_and_still_joined) {
    journal events = journal_begin();
    script obedient = {.duration = TEST_LONG};
    script slow = {.duration = ROUSE_MS(120), .stubborn = true};
    script stuck = {.duration = ROUSE_SEC(9), .stubborn = true};
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_scope_watch_stragglers(scope, ROUSE_MS(50), note_straggler, &events));
    EXPECT_OK(rouse_spawn_named(scope, "obedient", script_task, &obedient));
    EXPECT_OK(rouse_spawn_named(scope, "slow", script_task, &slow));
    EXPECT_OK(rouse_spawn_named(scope, "stuck", script_task, &stuck));
    rouse_scope_stop(scope, ROUSE_MS(100));
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    EXPECT_TEXT(events.text, "stuck@150 ");
    EXPECT_ELAPSED(events.start, ROUSE_SEC(9));
}

VIRTUAL_CASE(a_body_can_be_a_straggler_and_a_prompt_close_names_nobody) {
    journal events = journal_begin();
    rouse_task_set_name("body");
    for (int milliseconds = 10; milliseconds <= 100; milliseconds *= 10) {
        rouse_scope *scope = test_scope_cancelled();
        EXPECT_OK(rouse_scope_watch_stragglers(scope, ROUSE_MS(50), note_straggler, &events));
        EXPECT_OK(rouse_scope_close(scope, sleep_stubbornly(ROUSE_MS(milliseconds))));
    }
    EXPECT_TEXT(events.text, "body@60 ");
}

static void count_straggler(const rouse_node *node, void *count) {
    (void)node;
    ++*(int *)count;
}

VIRTUAL_CASE(a_stop_and_the_hook_hold_at_ten_thousand_tasks) {
    script stuck = {.duration = ROUSE_SEC(9), .stubborn = true};
    int named = 0;
    rouse_scope *scope = test_scope();
    EXPECT_INVALID(rouse_scope_watch_stragglers(scope, 0, count_straggler, &named), "patience");
    EXPECT_INVALID(rouse_scope_watch_stragglers(scope, 1, NULL, NULL), "hook");
    EXPECT_OK(rouse_scope_watch_stragglers(scope, ROUSE_SEC(1), count_straggler, &named));
    for (int index = 0; index < MANY / 2; index++) {
        REQUIRE_OK(rouse_spawn(scope, idle_until_stopped, NULL));
        REQUIRE_OK(rouse_spawn(scope, script_task, &stuck));
    }
    test_settle();
    rouse_scope_stop(scope, ROUSE_SEC(1));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(named, MANY / 2);
}

VIRTUAL_CASE(a_deadline_that_is_put_off_does_not_put_off_the_end_of_the_grace) {
    rouse_instant start = rouse_now();
    rouse_scope *scope = test_scope();
    rouse_scope_stop(scope, ROUSE_SEC(5));
    int status = 0;
    for (int message = 0; message < 100 && !status; message++) {
        rouse_scope_set_deadline(scope, rouse_after(ROUSE_SEC(3)));
        status = rouse_sleep(ROUSE_SEC(2));
    }
    EXPECT_STATUS(rouse_scope_close(scope, status), ROUSE_EDEADLINE);
    EXPECT_ELAPSED(start, ROUSE_SEC(5));

    scope = test_scope_within(ROUSE_SEC(1));
    rouse_scope_set_deadline(scope, rouse_never());
    EXPECT_EQ(rouse_remaining(), INT64_MAX);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

static void cancel_token(const rouse_node *node, void *token) {
    (void)node;
    rouse_token_cancel(token);
}

VIRTUAL_CASE(a_token_that_a_straggler_hook_cancels_takes_effect_before_the_clock_moves) {
    rouse_token *token;
    REQUIRE_OK(rouse_token_create(&token));
    rouse_instant start = rouse_now();
    rouse_scope *scope = test_scope_cancelled(), *shield, *inner;
    EXPECT_OK(rouse_scope_watch_stragglers(scope, ROUSE_SEC(1), cancel_token, token));
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(2 * TEST_LONG)));
    REQUIRE_OK(rouse_scope_open(&inner, rouse_never(), token));
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    EXPECT_ELAPSED(start, ROUSE_SEC(1));
    EXPECT_OK(rouse_scope_close(scope, rouse_scope_close(shield, rouse_scope_close(inner, 0))));
    rouse_token_destroy(token);
}
