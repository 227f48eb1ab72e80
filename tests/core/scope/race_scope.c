/* Races: what their losers count for, in the race and in the scope around it. */
#include "harness.h"

static rouse_scope *open_race(rouse_instant deadline) {
    rouse_scope *race;
    REQUIRE_OK(rouse_race_open(&race, deadline));
    return race;
}

/* The outer deadline passes after the win, but before the loser has unwound. */
static int win_just_in_time(bool as_race) {
    rouse_scope *outer = test_scope();
    rouse_scope *inner = as_race ? open_race(rouse_never()) : test_scope();
    test_sleeper loser = {.duration = TEST_LONG};
    test_spawn_sleeper(inner, &loser);
    test_settle();
    rouse_scope_cancel(inner);
    rouse_scope_set_deadline(outer, rouse_now());
    int status = rouse_scope_close(inner, 0);
    EXPECT_STATUS(loser.sleep_status, ROUSE_ECANCELED);
    return rouse_scope_close(outer, status);
}

TASK_CASE(the_losers_of_a_race_do_not_time_the_caller_out) {
    EXPECT_OK(win_just_in_time(true));
    EXPECT_STATUS(win_just_in_time(false), ROUSE_EDEADLINE);
}

TASK_CASE(a_race_that_nobody_wins_closes_as_a_plain_scope_does) {
    rouse_scope *race = open_race(rouse_after(TEST_SOON));
    EXPECT_STATUS(rouse_scope_close(race, rouse_sleep(TEST_LONG)), ROUSE_EDEADLINE);

    rouse_scope *outer = test_scope_within(TEST_SOON);
    race = open_race(rouse_never());
    EXPECT_STATUS(rouse_scope_close(race, rouse_sleep(TEST_LONG)), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(outer, 0), ROUSE_EDEADLINE);
}

TASK_CASE(race_close_keeps_a_result_that_came_after_the_deadline) {
    rouse_scope *outer = test_scope();
    rouse_scope *race = open_race(rouse_never());
    test_sleeper loser = {.duration = TEST_LONG};
    test_spawn_sleeper(race, &loser);
    rouse_scope_set_deadline(outer, rouse_now());
    EXPECT_OK(rouse_race_close(race, 0));
    EXPECT_STATUS(loser.sleep_status, ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(outer, 0));
}

TASK_CASE(race_close_passes_on_only_a_cancel_from_outside) {
    rouse_scope *race = open_race(rouse_after(TEST_SOON));
    EXPECT_OK(rouse_race_close(race, rouse_sleep(TEST_LONG)));

    rouse_scope *outer = test_scope_within(TEST_SOON);
    race = open_race(rouse_never());
    EXPECT_STATUS(rouse_race_close(race, rouse_sleep(TEST_LONG)), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(outer, 0), ROUSE_EDEADLINE);
}

TASK_CASE(race_close_gives_the_failure_of_a_child_before_its_own_status) {
    rouse_scope *race = open_race(rouse_never());
    test_sleeper child = {.failure = TEST_FAILURE, .detail = "no luck"};
    test_spawn_sleeper(race, &child);
    EXPECT_STATUS(rouse_race_close(race, TEST_OTHER_FAILURE), TEST_FAILURE);
    EXPECT_DETAIL("no luck");
    EXPECT_STATUS(rouse_race_close(open_race(rouse_never()), TEST_FAILURE), TEST_FAILURE);
}

TASK_CASE(race_close_refuses_another_kind_of_scope_and_takes_null) {
    EXPECT_STATUS(rouse_race_close(test_scope(), 0), ROUSE_EMISUSE);
    EXPECT_DETAIL("not a race");
    EXPECT_STATUS(rouse_race_close(NULL, TEST_FAILURE), TEST_FAILURE);
    EXPECT_STATUS(rouse_race_open(NULL, rouse_never()), ROUSE_EINVAL);
}
