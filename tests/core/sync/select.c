/* Select over channels, events, waits and streams. */
#include "sync.h"

static int sleep_for(void *duration) {
    return rouse_sleep(*(rouse_duration *)duration);
}

/* Selects among the two arms at `object`. Its item becomes the one chosen, or -1. */
static int selects(test_waiter *waiter) {
    size_t chosen;
    int status = rouse_select(waiter->object, 2, &chosen);
    waiter->item = chosen == ROUSE_NO_ARM ? -1 : (int)chosen;
    return status;
}

TASK_CASE(a_parked_select_does_only_the_arm_that_is_served_first) {
    rouse_channel *in = test_channel(1), *out = test_channel(0);
    int received = -1, sent = 2;
    rouse_arm arms[] = {rouse_arm_recv(in, &received), rouse_arm_send(out, &sent)};
    rouse_scope *scope = test_scope();
    test_waiter waiter;
    test_start_waiter(scope, &waiter, selects, arms, 0);
    EXPECT_EQ(test_take(out), 2);
    EXPECT_OK(test_put(in, 1));
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_OK(waiter.status);
    EXPECT_EQ(waiter.item, 1);
    EXPECT_EQ(received, -1);
    EXPECT_EQ(test_take(in), 1);
    rouse_channel_destroy(in);
    rouse_channel_destroy(out);
}

TASK_CASE(a_select_is_not_its_own_peer_and_a_cancelled_one_does_nothing) {
    rouse_channel *channel = test_channel(0);
    int received = -1, sent = 2;
    rouse_arm arms[] = {rouse_arm_recv(channel, &received), rouse_arm_send(channel, &sent)};
    rouse_scope *scope = test_scope();
    test_waiter waiter;
    test_start_waiter(scope, &waiter, selects, arms, 0);
    rouse_scope_cancel(scope);
    EXPECT_STATUS(test_take(channel), ROUSE_EAGAIN);
    rouse_channel_destroy(channel);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(waiter.status, ROUSE_ECANCELED);
    EXPECT_EQ(waiter.item, -1);
    EXPECT_EQ(received, -1);
}

TASK_CASE(a_select_names_the_arm_that_was_closed_or_set) {
    rouse_channel *channel = test_channel(0);
    rouse_event *event = test_event();
    int item;
    rouse_arm arms[] = {rouse_arm_event(event), rouse_arm_recv(channel, &item)};
    rouse_scope *scope = test_scope();
    test_waiter waiter;
    test_start_waiter(scope, &waiter, selects, arms, 0);
    rouse_channel_destroy(channel);
    test_settle();
    EXPECT_STATUS(waiter.status, ROUSE_ECLOSED);
    EXPECT_EQ(waiter.item, 1);
    arms[1] = rouse_arm_off();
    test_start_waiter(scope, &waiter, selects, arms, -1);
    rouse_event_set(event);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_OK(waiter.status);
    EXPECT_EQ(waiter.item, 0);
    rouse_event_destroy(event);
}

static int return_at_once(void *arg) {
    (void)arg;
    return 0;
}

/* With the chance of a fifth each, one of five arms misses 300 turns once in 10^28 runs. */
TASK_CASE(no_ready_arm_starves_and_each_select_does_exactly_one) {
    rouse_channel *channels[3];
    rouse_arm arms[5] = {
        [1] = rouse_arm_wait(return_at_once, NULL), [3] = rouse_arm_wait(return_at_once, NULL)};
    int item = 1, turns[5] = {0};
    for (int i = 0; i < 3; i++)
        arms[2 * i] = rouse_arm_send(channels[i] = test_channel(300), &item);
    for (int i = 0; i < 300; i++) {
        size_t chosen;
        REQUIRE_OK(rouse_select(arms, 5, &chosen));
        turns[chosen]++;
    }
    for (int i = 0; i < 5; i++)
        EXPECT_GE(turns[i], 1);
    for (int i = 0; i < 3; i++) {
        while (test_take(channels[i]) == 1)
            turns[2 * i]--;
        EXPECT_EQ(turns[2 * i], 0);
        rouse_channel_destroy(channels[i]);
    }
}

/* The first three arms are always ready, and the other thirty never. Each of the three should win
   400 times, and chance takes one of them below 280 less than once in 10^12 runs. */
static void expect_equal_chances(rouse_arm first, rouse_arm second, rouse_arm third, bool waits) {
    rouse_event *unset = test_event();
    rouse_arm arms[33] = {first, second, third};
    for (size_t i = 3; i < COUNT_OF(arms); i++)
        arms[i] = i % 2 ? rouse_arm_event(unset) : rouse_arm_off();
    int wins[3] = {0};
    for (int round = 0; round < 1200; round++) {
        size_t chosen;
        REQUIRE_OK((waits ? rouse_select : rouse_try_select)(arms, COUNT_OF(arms), &chosen));
        REQUIRE(chosen < 3);
        wins[chosen]++;
    }
    for (int i = 0; i < 3; i++)
        EXPECT_GE(wins[i], 280);
    rouse_event_destroy(unset);
}

TASK_CASE(ready_arms_of_any_kind_have_equal_chances_wherever_they_stand) {
    rouse_event *event = test_event();
    rouse_event_set(event);
    rouse_arm set = rouse_arm_event(event), wait = rouse_arm_wait(return_at_once, NULL);
    expect_equal_chances(set, set, set, false);
    expect_equal_chances(set, set, set, true);
    expect_equal_chances(wait, wait, wait, true);
    expect_equal_chances(set, set, wait, true);
    expect_equal_chances(wait, set, wait, true);
    rouse_event_destroy(event);
}

static int fail_after_a_second(void *arg) {
    (void)arg;
    int status = rouse_sleep(ROUSE_SEC(1));
    return status ? status : rouse_fail(TEST_FAILURE, "the arm's own words");
}

VIRTUAL_CASE(a_wait_arm_gives_its_status_and_the_losers_are_joined) {
    test_sleeper loser = {.duration = TEST_LONG};
    rouse_arm arms[] = {rouse_arm_wait(test_sleeper_task, &loser),
                        rouse_arm_wait(fail_after_a_second, NULL)};
    rouse_instant start = rouse_now();
    size_t chosen;
    EXPECT_STATUS(rouse_select(arms, 2, &chosen), TEST_FAILURE);
    EXPECT_DETAIL("the arm's own words");
    EXPECT_EQ(chosen, 1);
    EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_SEC(1));
    EXPECT_STATUS(loser.sleep_status, ROUSE_ECANCELED);
    EXPECT(!rouse_is_cancelled());
}

VIRTUAL_CASE(a_deadline_ends_a_select_exactly) {
    rouse_channel *channel = test_channel(0);
    rouse_duration hour = TEST_LONG;
    int item;
    rouse_arm arms[] = {rouse_arm_recv(channel, &item), rouse_arm_wait(sleep_for, &hour)};
    for (size_t count = 1; count <= 2; count++) {
        rouse_instant start = rouse_now();
        rouse_scope *scope = test_scope_within(ROUSE_SEC(3));
        size_t chosen;
        EXPECT_STATUS(rouse_scope_close(scope, rouse_select(arms, count, &chosen)),
                      ROUSE_EDEADLINE);
        EXPECT(chosen == ROUSE_NO_ARM);
        EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_SEC(3));
    }
    rouse_channel_destroy(channel);
}

static int send_last(void *channel) {
    int item = 7;
    return rouse_channel_send(channel, &item);
}

VIRTUAL_CASE(a_select_takes_ten_thousand_arms_and_allocates_nothing_for_eight) {
    enum { COUNT = 10000 };
    rouse_channel **channels = calloc(COUNT, sizeof *channels);
    rouse_arm *arms = calloc(COUNT, sizeof *arms);
    REQUIRE(channels && arms);
    int item = 0;
    for (size_t i = 0; i < COUNT; i++)
        arms[i] = rouse_arm_recv(channels[i] = test_channel(0), &item);
    for (size_t count = 8; count <= COUNT; count *= COUNT / 8) {
        rouse_scope *scope = test_scope();
        EXPECT_OK(rouse_spawn(scope, send_last, channels[count - 1]));
        size_t chosen;
        if (count == 8) test_fail_allocation(1);
        EXPECT_OK(rouse_select(arms, count, &chosen));
        EXPECT(!test_fail_allocation(0));
        EXPECT_EQ(chosen, count - 1);
        EXPECT_OK(rouse_scope_close(scope, 0));
    }
    EXPECT_EQ(item, 7);
    for (size_t i = 0; i < COUNT; i++)
        rouse_channel_destroy(channels[i]);
    free(channels);
    free(arms);
}

TASK_CASE(try_select_never_waits_and_works_in_a_cancelled_scope) {
    rouse_channel *channel = test_channel(1);
    int item;
    size_t chosen;
    rouse_arm arms[] = {rouse_arm_off(), rouse_arm_recv(channel, &item)};
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(rouse_try_select(arms, 2, &chosen), ROUSE_EAGAIN);
    EXPECT(chosen == ROUSE_NO_ARM);
    EXPECT_OK(test_put(channel, 4));
    EXPECT_STATUS(rouse_select(arms, 2, &chosen), ROUSE_ECANCELED);
    EXPECT_OK(rouse_try_select(arms, 2, &chosen));
    EXPECT(chosen == 1 && item == 4);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_channel_destroy(channel);
}

PLAIN_CASE(a_select_names_its_bad_arm) {
    size_t chosen;
    rouse_arm arms[] = {{0}, rouse_arm_recv(NULL, &chosen), rouse_arm_wait(return_at_once, NULL)};
    EXPECT_STATUS(rouse_select(arms, 1, &chosen), ROUSE_EINVAL);
    EXPECT_DETAIL("no arm is on");
    EXPECT_STATUS(rouse_select(arms, 2, &chosen), ROUSE_EINVAL);
    EXPECT_DETAIL("arm 1: rouse_arm_recv: channel is NULL");
    EXPECT_STATUS(rouse_select(NULL, 1, &chosen), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_select(arms + 2, 1, NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_try_select(arms + 2, 1, &chosen), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_select(arms + 2, 1, &chosen), ROUSE_EMISUSE);
}

typedef struct {
    rouse_channel *channel;
    rouse_scope *scope;
    bool sends;
} last_moment;

static int expire_the_selects_scope(void *arg) {
    last_moment *self = arg;
    EXPECT_OK(rouse_sleep(ROUSE_SEC(1)));
    if (self->sends) EXPECT_OK(test_put(self->channel, 7));
    rouse_scope_set_deadline(self->scope, rouse_now());
    return 0;
}

VIRTUAL_CASE(the_wait_arms_that_lost_do_not_count_as_work_cut_short) {
    for (int sends = 0; sends < 2; sends++) {
        last_moment self = {test_channel(0), test_scope(), sends};
        test_sleeper loser = {.duration = TEST_LONG};
        int item;
        size_t chosen;
        rouse_arm arms[] = {rouse_arm_recv(self.channel, &item),
                            rouse_arm_wait(test_sleeper_task, &loser)};
        EXPECT_OK(rouse_spawn(self.scope, expire_the_selects_scope, &self));
        EXPECT_STATUS(rouse_select(arms, 2, &chosen), sends ? 0 : ROUSE_ECANCELED);
        EXPECT_STATUS(rouse_scope_close(self.scope, 0), sends ? 0 : ROUSE_EDEADLINE);
        rouse_channel_destroy(self.channel);
    }
}
