/* Waiting during clean-up. */
#include "harness.h"

static rouse_scope *shield_within(rouse_duration timeout) {
    rouse_scope *shield;
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(timeout)));
    return shield;
}

TASK_CASE(a_shield_keeps_an_earlier_cancel_out_until_it_closes) {
    test_sleeper child = {.duration = ROUSE_MS(2)};
    rouse_scope *scope = test_scope_cancelled();
    rouse_scope *shield = shield_within(TEST_LONG);
    test_spawn_sleeper(shield, &child);
    rouse_scope *nested = test_scope();
    EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
    EXPECT_OK(rouse_scope_close(nested, 0));
    EXPECT_OK(rouse_scope_close(shield, 0));
    EXPECT_OK(child.sleep_status);
    EXPECT_STATUS(rouse_checkpoint(), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(a_shield_keeps_out_a_deadline_that_passes_meanwhile) {
    rouse_scope *scope = test_scope_within(ROUSE_MS(5));
    rouse_scope *shield = shield_within(TEST_LONG);
    EXPECT_GE(rouse_remaining(), TEST_LONG / 2);
    EXPECT_OK(rouse_sleep(TEST_SOON));
    EXPECT_GE(rouse_remaining(), TEST_LONG / 2);
    EXPECT_OK(rouse_scope_close(shield, 0));
    EXPECT_EQ(rouse_remaining(), 0);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(a_shield_ends_at_its_own_deadline_and_says_so) {
    rouse_scope *scope = test_scope_cancelled();
    rouse_scope *shield = shield_within(TEST_SOON);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(shield, ROUSE_ECANCELED), ROUSE_EDEADLINE);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(a_cut_inside_a_shield_does_not_mark_the_scopes_outside) {
    rouse_scope *scope = test_scope_within(0);
    rouse_scope *shield = shield_within(0);
    EXPECT_STATUS(rouse_scope_close(shield, rouse_sleep(TEST_LONG)), ROUSE_EDEADLINE);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(a_shield_can_be_cancelled_itself) {
    rouse_scope *shield = shield_within(TEST_LONG);
    rouse_scope_cancel(shield);
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(shield, ROUSE_ECANCELED));
}

TASK_CASE(a_shield_needs_a_finite_deadline) {
    rouse_scope *shield = (rouse_scope *)&shield;
    EXPECT_STATUS(rouse_shield_open(&shield, rouse_never()), ROUSE_EINVAL);
    EXPECT(shield == NULL);
    EXPECT(*rouse_error_detail());
    EXPECT_STATUS(rouse_shield_open(&shield, rouse_after(INT64_MAX)), ROUSE_EINVAL);
}

TASK_CASE(the_deadline_of_a_shield_cannot_be_taken_away) {
    rouse_scope *shield = shield_within(TEST_LONG);
    rouse_scope_set_deadline(shield, rouse_never());
    EXPECT_LE(rouse_remaining(), TEST_LONG);
    EXPECT_OK(rouse_scope_close(shield, 0));
}

TASK_CASE(a_shield_gives_the_status_of_the_clean_up) {
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(rouse_scope_close(shield_within(TEST_LONG), TEST_FAILURE), TEST_FAILURE);
    EXPECT_STATUS(rouse_scope_close(shield_within(TEST_LONG), ROUSE_ECANCELED), ROUSE_EMISUSE);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(a_goodbye_can_be_sent_from_a_shield) {
    test_pair pair = test_tcp_pair();
    rouse_scope *scope = test_scope_cancelled();
    rouse_scope *shield = shield_within(TEST_LONG);
    EXPECT_OK(test_write_text(pair.client, "goodbye"));
    test_close(&pair.client);
    EXPECT_OK(rouse_scope_close(shield, 0));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_READ(pair.server, "goodbye");
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_EOF);
    test_pair_close(&pair);
}
