/* Where children run, and what threads cost. */
#include "sync.h"

#include <stdatomic.h>

enum { THREADS = 4 };

static int count_and_stay(void *counts) {
    size_t thread = rouse_thread_index();
    ((int *)counts)[thread]++;
    int status = rouse_sleep(TEST_LONG);
    EXPECT_EQ(rouse_thread_index(), thread);
    return status;
}

static int spread_children(void *counts) {
    EXPECT_EQ(rouse_thread_count(), THREADS);
    rouse_scope *scope = test_scope();
    EXPECT_STATUS(rouse_spawn_on(scope, THREADS, count_and_stay, counts), ROUSE_EINVAL);
    for (int i = 0; i < 10; i++)
        EXPECT_OK(rouse_spawn_on(scope, 2, count_and_stay, counts));
    for (int i = 0; i < 15; i++)
        EXPECT_OK(rouse_spawn_on(scope, ROUSE_ANY_THREAD, count_and_stay, counts));
    rouse_scope_cancel(scope);
    return rouse_scope_close(scope, 0);
}

PLAIN_CASE(any_thread_means_one_with_few_tasks) {
    int counts[THREADS] = {0};
    EXPECT_OK(test_run_on(THREADS, spread_children, counts));
    EXPECT_EQ(counts[2], 10);
    EXPECT_EQ(counts[0] + counts[1] + counts[3], 15);
    EXPECT(counts[0] >= 3 && counts[1] >= 3 && counts[3] >= 3);
}

static int fail_on_thread_2(void *arg) {
    (void)arg;
    EXPECT_EQ(rouse_thread_index(), 2);
    return TEST_FAILURE;
}

static int spawn_a_sibling_afar(void *scope) {
    return rouse_spawn_on(scope, 2, fail_on_thread_2, NULL);
}

static int spawn_through_thread_1(void *arg) {
    (void)arg;
    rouse_scope *scope = test_scope();
    return rouse_scope_close(scope, rouse_spawn_on(scope, 1, spawn_a_sibling_afar, scope));
}

PLAIN_CASE(close_waits_for_a_child_that_a_second_thread_put_on_a_third) {
    EXPECT_STATUS(test_run_on(THREADS, spawn_through_thread_1, NULL), TEST_FAILURE);
}

static int sleep_then_flag(void *flag) {
    int status = rouse_sleep(TEST_LONG);
    atomic_store((atomic_bool *)flag, true);
    return status;
}

static int block_until_the_child_times_out(void *arg) {
    (void)arg;
    atomic_bool woke = false;
    rouse_scope *scope = test_scope_within(TEST_SOON);
    test_spawn_away(scope, sleep_then_flag, &woke);
    while (!atomic_load(&woke))
        test_block_thread(ROUSE_MS(1));
    return rouse_scope_close(scope, 0);
}

PLAIN_CASE(a_deadline_holds_on_another_thread_while_its_own_is_blocked) {
    EXPECT_STATUS(test_run_on(2, block_until_the_child_times_out, NULL), ROUSE_EDEADLINE);
}

typedef struct {
    rouse_scope *scope;
    rouse_event *parked;
    atomic_bool blocked, woke;
} relay;

static int park_and_flag(void *arg) {
    relay *self = arg;
    rouse_event_set(self->parked);
    return sleep_then_flag(&self->woke);
}

static int cancel_once_blocked(void *arg) {
    relay *self = arg;
    while (!atomic_load(&self->blocked))
        REQUIRE_OK(rouse_sleep(ROUSE_MS(1)));
    rouse_scope_cancel(self->scope);
    return 0;
}

static int block_through_a_cancel(void *arg) {
    relay *self = arg;
    rouse_scope *outer = test_scope();
    self->scope = test_scope();
    EXPECT_OK(rouse_spawn_on(self->scope, 1, park_and_flag, self));
    EXPECT_OK(rouse_spawn_on(outer, 2, cancel_once_blocked, self));
    EXPECT_OK(rouse_event_wait(self->parked));
    atomic_store(&self->blocked, true);
    while (!atomic_load(&self->woke))
        test_block_thread(ROUSE_MS(1));
    EXPECT_STATUS(rouse_checkpoint(), ROUSE_ECANCELED);
    return rouse_scope_close(outer, rouse_scope_close(self->scope, 0));
}

PLAIN_CASE(a_cancel_from_another_thread_does_not_wait_for_the_scopes_own) {
    relay self = {.parked = test_event()};
    EXPECT_OK(test_run_on(3, block_through_a_cancel, &self));
    rouse_event_destroy(self.parked);
}

static int compute_until_cancelled(void *started) {
    rouse_event_set(started);
    int status;
    while (!(status = rouse_checkpoint()))
        continue;
    return status;
}

TASK_CASE(a_cancel_reaches_a_compute_loop_on_another_thread) {
    rouse_event *started = test_event();
    rouse_scope *scope = test_scope();
    test_spawn_away(scope, compute_until_cancelled, started);
    EXPECT_OK(rouse_event_wait(started));
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_event_destroy(started);
}

static int block_then_set(void *event) {
    test_block_thread(2 * TEST_SOON);
    rouse_event_set(event);
    return 0;
}

TASK_CASE(waiting_for_a_busy_thread_is_not_a_deadlock) {
    rouse_event *done = test_event();
    rouse_scope *scope = test_scope();
    test_spawn_away(scope, block_then_set, done);
    EXPECT_OK(rouse_scope_close(scope, rouse_event_wait(done)));
    rouse_event_destroy(done);
}

static int wait_for_event(void *event) {
    return rouse_event_wait(event);
}

/* One spinning thread would use about the whole of each nap. The first naps cover start-up. */
static int measure_idle_threads(void *arg) {
    (void)arg;
    rouse_event *end = test_event();
    rouse_scope *scope = test_scope();
    for (size_t thread = 1; thread < 4; thread++)
        EXPECT_OK(rouse_spawn_on(scope, thread, wait_for_event, end));
    rouse_duration used = INT64_MAX, nap = ROUSE_MS(200);
    for (int naps = 0; naps < 10 && used > nap / 100; naps++) {
        rouse_duration before = test_cpu_time();
        EXPECT_OK(rouse_sleep(nap));
        used = test_cpu_time() - before;
    }
    EXPECT_LE(used, nap / 100);
    rouse_event_set(end);
    int status = rouse_scope_close(scope, 0);
    rouse_event_destroy(end);
    return status;
}

PLAIN_CASE(idle_threads_use_no_cpu) {
    EXPECT_OK(test_run_on(8, measure_idle_threads, NULL));
}

PLAIN_CASE(the_virtual_clock_is_refused_with_threads) {
    rouse_options options = {.threads = 2, .flags = ROUSE_VIRTUAL_CLOCK};
    test_sleeper task = {0};
    EXPECT_STATUS(rouse_run(test_sleeper_task, &task, &options), ROUSE_EINVAL);
    EXPECT_DETAIL("thread");
    EXPECT(!task.started);
}

typedef struct {
    rouse_event *started;
    atomic_bool named;
} straggler;

static int block_until_named(void *arg) {
    straggler *self = arg;
    rouse_task_set_name("stubborn");
    rouse_event_set(self->started);
    while (!atomic_load(&self->named))
        test_block_thread(ROUSE_MS(1));
    return 0;
}

static void name_straggler(const rouse_node *node, void *arg) {
    EXPECT_TEXT(node->name, "stubborn");
    EXPECT_EQ(node->thread, 1);
    atomic_store(&((straggler *)arg)->named, true);
}

static int cancel_a_straggler(void *arg) {
    straggler *self = arg;
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_scope_watch_stragglers(scope, TEST_SOON, name_straggler, self));
    test_spawn_away(scope, block_until_named, self);
    EXPECT_OK(rouse_event_wait(self->started));
    rouse_scope_cancel(scope);
    return rouse_scope_close(scope, 0);
}

PLAIN_CASE(a_straggler_that_blocks_another_thread_is_named) {
    straggler self = {test_event(), false};
    EXPECT_OK(test_run_on(2, cancel_a_straggler, &self));
    rouse_event_destroy(self.started);
}
