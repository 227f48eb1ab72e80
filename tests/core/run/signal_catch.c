/* Signals that repeat. Each case signals only its own process. */
#include "signal_delivery.h"

static rouse_signal *catch_signal(int number) {
    rouse_signal *caught;
    (void)signal(SIGINT, SIG_DFL); /* the suite may be a background job, which ignores it */
    REQUIRE_OK(rouse_signal_catch(&caught, number));
    return caught;
}

static int wait_briefly(rouse_signal *caught) {
    rouse_scope *scope = test_scope_within(TEST_SOON);
    return rouse_scope_close(scope, rouse_signal_wait(caught));
}

static int wait_for_signal(void *caught) {
    return rouse_signal_wait(caught);
}

TASK_CASE(a_caught_signal_is_heard_each_time_whether_or_not_a_task_waits) {
    rouse_signal *caught = catch_signal(ROUSE_SIGNAL_INTERRUPT);
    for (int round = 0; round < 20; round++) {
        rouse_scope *scope = test_scope();
        REQUIRE_OK(rouse_spawn(scope, wait_for_signal, caught));
        if (round % 2) test_settle();
        test_deliver_interrupt_now();
        EXPECT_OK(rouse_scope_close(scope, 0));
    }
    EXPECT_STATUS(wait_briefly(caught), ROUSE_EDEADLINE);
    rouse_signal_release(caught);
}

TASK_CASE(a_signal_has_one_waiter_whom_a_release_wakes) {
    rouse_signal *caught = catch_signal(ROUSE_SIGNAL_HANGUP);
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, wait_for_signal, caught));
    test_settle();
    EXPECT_STATUS(rouse_signal_wait(caught), ROUSE_EBUSY);
    rouse_signal_release(caught);
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_ECLOSED);
    EXPECT_DETAIL("rouse_signal_wait: signal 1");
    rouse_signal_release(NULL);
}

PLAIN_CASE(a_signal_has_one_catcher_or_watch_at_a_time) {
    rouse_token *token;
    rouse_signal_watch *watch;
    rouse_signal *second, *caught = catch_signal(ROUSE_SIGNAL_TERMINATE);
    REQUIRE_OK(rouse_token_create(&token));
    EXPECT_STATUS(rouse_signal_wait(caught), ROUSE_EMISUSE);
    EXPECT_STATUS(rouse_signal_catch(&second, ROUSE_SIGNAL_TERMINATE), ROUSE_EBUSY);
    EXPECT_STATUS(rouse_signal_watch_start(&watch, token), ROUSE_EBUSY);
    rouse_signal_release(catch_signal(ROUSE_SIGNAL_INTERRUPT)); /* the failed watch kept nothing */
    rouse_signal_release(caught);

    REQUIRE_OK(rouse_signal_watch_start(&watch, token));
    EXPECT_STATUS(rouse_signal_catch(&second, ROUSE_SIGNAL_INTERRUPT), ROUSE_EBUSY);
    EXPECT_DETAIL("signal 2 is caught or watched already");
    rouse_signal_release(catch_signal(ROUSE_SIGNAL_HANGUP));
    rouse_signal_watch_stop(watch);
    rouse_token_destroy(token);
}

PLAIN_CASE(a_signal_that_cannot_be_caught_is_refused) {
    enum { KILL = 9 };
    const int numbers[] = {0, -1, KILL, SIGSEGV, 1000};
    for (size_t index = 0; index < COUNT_OF(numbers); index++) {
        rouse_signal *caught;
        EXPECT_STATUS(rouse_signal_catch(&caught, numbers[index]), ROUSE_EINVAL);
        EXPECT_DETAIL("cannot be caught");
        EXPECT(!caught);
    }
}

#ifndef _WIN32
TASK_CASE(signals_are_kept_apart_and_a_burst_is_not_lost) {
    (void)signal(SIGHUP, SIG_IGN); /* as under nohup */
    rouse_signal *hangup = catch_signal(SIGHUP), *user = catch_signal(SIGUSR1);
    for (int burst = 0; burst < 1000; burst++)
        REQUIRE(raise(SIGHUP) == 0);
    EXPECT_STATUS(wait_briefly(user), ROUSE_EDEADLINE);
    EXPECT_OK(rouse_signal_wait(hangup));
    REQUIRE(raise(SIGUSR1) == 0);
    EXPECT_OK(rouse_signal_wait(user));
    REQUIRE(raise(SIGHUP) == 0);
    rouse_signal_release(hangup);
    rouse_signal_release(user);
    EXPECT(signal(SIGHUP, SIG_DFL) == SIG_IGN);
    EXPECT(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
}
#endif
