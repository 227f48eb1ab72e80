/* The pool for blocking calls. */
#include <stdatomic.h>

#include "system.h"

typedef struct {
    atomic_int started, ended, released, returned;
    atomic_bool open;
} gate;

static int pass_gate(void *arg) {
    gate *self = arg;
    self->started++;
    while (!self->open)
        test_block_thread(ROUSE_MS(10));
    self->ended++;
    return 0;
}

static void count_release(void *arg) {
    gate *self = arg;
    EXPECT_EQ(self->started, self->ended);
    self->released++;
}

static int call_gate(void *arg) {
    int status = rouse_call_blocking(pass_gate, arg);
    ((gate *)arg)->returned += status == 0;
    return status;
}

static int call_gate_abandonably(void *arg) {
    return rouse_call_abandonable(pass_gate, arg, count_release);
}

static int fail_with(void *detail) {
    return detail ? rouse_fail(TEST_FAILURE, "%s", (char *)detail) : TEST_OTHER_FAILURE;
}

static int sleep_task(void *arg) {
    (void)arg;
    return rouse_sleep(1);
}

TASK_CASE(a_blocking_call_gives_its_status_and_only_its_own_detail) {
    EXPECT_STATUS(rouse_call_blocking(fail_with, "disk is full"), TEST_FAILURE);
    EXPECT_TEXT(rouse_error_detail(), "disk is full");
    EXPECT_STATUS(rouse_call_blocking(fail_with, NULL), TEST_OTHER_FAILURE);
    EXPECT(!strstr(rouse_error_detail(), "disk"));
    EXPECT_STATUS(rouse_call_blocking(sleep_task, NULL), ROUSE_EMISUSE);
    EXPECT_STATUS(rouse_call_blocking(NULL, NULL), ROUSE_EINVAL);
}

PLAIN_CASE(a_blocking_call_needs_a_task) {
    EXPECT_STATUS(rouse_call_blocking(fail_with, NULL), ROUSE_EMISUSE);
}

TASK_CASE(the_pool_is_bounded_and_a_queued_call_can_be_withdrawn) {
    gate all = {0}, late = {0};
    rouse_scope *scope = test_scope();
    for (int i = 0; i < ROUSE_BLOCKING_THREADS + 10; i++)
        REQUIRE_OK(rouse_spawn(scope, call_gate, &all));
    AWAIT(all.started >= ROUSE_BLOCKING_THREADS);
    rouse_scope *waiting = test_scope_within(ROUSE_MS(50));
    REQUIRE_OK(rouse_spawn(waiting, call_gate_abandonably, &late));
    EXPECT_STATUS(rouse_scope_close(waiting, call_gate(&late)), ROUSE_EDEADLINE);
    EXPECT_EQ(all.started, ROUSE_BLOCKING_THREADS);
    all.open = true;
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(all.returned, ROUSE_BLOCKING_THREADS + 10);
    EXPECT_EQ(late.started, 0);
    EXPECT_EQ(late.released, 1);
}

TASK_CASE(a_cancelled_scope_runs_nothing) {
    gate unused = {.open = true};
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(call_gate(&unused), ROUSE_ECANCELED);
    EXPECT_STATUS(call_gate_abandonably(&unused), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(unused.started, 0);
    EXPECT_EQ(unused.released, 1);
}

static int outlast_cancel(void *arg) {
    gate *self = arg;
    EXPECT(!rouse_blocking_is_cancelled());
    self->started++;
    while (!rouse_blocking_is_cancelled())
        test_block_thread(ROUSE_MS(1));
    test_block_thread(TEST_SOON);
    self->ended++;
    return self->open ? 0 : ROUSE_ECANCELED;
}

static int call_outlast_cancel(void *arg) {
    gate *self = arg;
    int status = rouse_call_blocking(outlast_cancel, self);
    EXPECT_EQ(self->ended, 1);
    EXPECT(!rouse_blocking_is_cancelled());
    return status;
}

TASK_CASE(a_started_call_is_told_of_a_cancel_and_awaited) {
    for (int finishes = 0; finishes < 2; finishes++) {
        gate call = {.open = finishes};
        rouse_scope *scope = test_scope();
        REQUIRE_OK(rouse_spawn(scope, call_outlast_cancel, &call));
        AWAIT(call.started);
        rouse_scope_set_deadline(scope, rouse_now());
        EXPECT_STATUS(rouse_scope_close(scope, 0), finishes ? 0 : ROUSE_EDEADLINE);
    }
}

static int abandon_at_gate(void *arg) {
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, call_gate_abandonably, arg));
    AWAIT(((gate *)arg)->started);
    rouse_scope_set_deadline(scope, rouse_now());
    return rouse_scope_close(scope, 0);
}

PLAIN_CASE(an_abandoned_call_outlives_its_run_and_is_then_released) {
    gate stuck = {0};
    EXPECT_STATUS(test_run(abandon_at_gate, &stuck), ROUSE_EDEADLINE);
    EXPECT_EQ(stuck.released, 0);
    stuck.open = true;
    while (!stuck.released)
        test_block_thread(ROUSE_MS(1));
}

static int touch(void *block) {
    *(int *)block = 1;
    return 0;
}

/* The harness's count of blocks shows a release that was missed or made twice. */
TASK_CASE(the_argument_has_one_owner_however_a_cancel_races) {
    for (size_t i = 0; i < test_scaled(500); i++) {
        int *block = calloc(1, sizeof *block);
        rouse_scope *scope = test_scope_within(ROUSE_US((int64_t)(i % 50) * 2));
        int status = rouse_call_abandonable(touch, block, free);
        if (status != ROUSE_ECANCELED) {
            EXPECT(status == 0 && *block == 1);
            free(block);
        }
        EXPECT_STATUS(rouse_scope_close(scope, status), status ? ROUSE_EDEADLINE : 0);
    }
}

/* MinGW allocates a new thread's thread-locals with malloc, and aborts if that fails. */
#ifndef __MINGW32__
TASK_CASE(a_blocking_call_survives_the_failure_of_any_allocation) {
    bool failed = true;
    for (size_t nth = 1; failed; nth++) {
        int touched = 0;
        test_fail_allocation(nth);
        int status = rouse_call_blocking(touch, &touched);
        failed = test_fail_allocation(0);
        EXPECT_STATUS(status, touched ? 0 : ROUSE_ENOMEM);
    }
}
#endif
