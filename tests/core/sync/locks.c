/* Mutexes, semaphores, events, and the limit on children. */
#include "sync.h"

static int acquires(test_waiter *waiter) {
    return rouse_semaphore_acquire(waiter->object);
}

static int awaits(test_waiter *waiter) {
    return rouse_event_wait(waiter->object);
}

/* Holds the mutex for a second, if no cancel comes. Its item becomes the time of its turn. */
static int holds(test_waiter *waiter) {
    rouse_instant start = rouse_now();
    int status = rouse_mutex_lock(waiter->object);
    if (status) return status;
    waiter->item = (int)((rouse_now().ns - start.ns) / ROUSE_SEC(1));
    status = rouse_sleep(ROUSE_SEC(1));
    EXPECT_OK(rouse_mutex_unlock(waiter->object));
    return status;
}

VIRTUAL_CASE(a_mutex_goes_to_its_waiters_in_order_and_is_not_snatched_back) {
    rouse_mutex *mutex = test_mutex();
    EXPECT_OK(rouse_mutex_try_lock(mutex));
    rouse_scope *scope = test_scope();
    test_waiter waiters[3];
    for (int i = 0; i < 3; i++)
        test_start_waiter(scope, &waiters[i], holds, mutex, -1);
    EXPECT_OK(rouse_mutex_unlock(mutex));
    EXPECT_STATUS(rouse_mutex_try_lock(mutex), ROUSE_EAGAIN);
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (int i = 0; i < 3; i++)
        EXPECT_EQ(waiters[i].item, i);
    rouse_mutex_destroy(mutex);
}

VIRTUAL_CASE(a_waiter_cancelled_as_the_mutex_comes_does_not_strand_the_next) {
    for (int cancel_first = 0; cancel_first < 2; cancel_first++) {
        rouse_mutex *mutex = test_mutex();
        EXPECT_OK(rouse_mutex_lock(mutex));
        rouse_scope *scope = test_scope();
        test_waiter first, second;
        test_start_waiter(scope, &first, holds, mutex, -1);
        test_start_waiter(scope, &second, holds, mutex, -1);
        if (cancel_first) rouse_scope_cancel(first.scope);
        EXPECT_OK(rouse_mutex_unlock(mutex));
        rouse_scope_cancel(first.scope);
        EXPECT_OK(rouse_scope_close(scope, 0));
        EXPECT_EQ(first.item, cancel_first ? -1 : 0);
        EXPECT_EQ(second.item, 0);
        EXPECT_OK(second.status);
        rouse_mutex_destroy(mutex);
    }
}

static int unlocks(test_waiter *waiter) {
    return rouse_mutex_unlock(waiter->object);
}

TASK_CASE(a_mutex_refuses_a_second_lock_and_a_strangers_unlock) {
    rouse_mutex *mutex = test_mutex();
    EXPECT_STATUS(rouse_mutex_unlock(mutex), ROUSE_EMISUSE);
    EXPECT_OK(rouse_mutex_lock(mutex));
    EXPECT_STATUS(rouse_mutex_lock(mutex), ROUSE_EMISUSE);
    EXPECT_DETAIL("already");
    rouse_scope *scope = test_scope();
    test_waiter stranger;
    test_start_waiter(scope, &stranger, unlocks, mutex, 0);
    EXPECT_STATUS(stranger.status, ROUSE_EMISUSE);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_mutex_unlock(mutex));
    EXPECT_STATUS(rouse_mutex_lock(mutex), ROUSE_ECANCELED);
    EXPECT_OK(rouse_mutex_try_lock(mutex));
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_mutex_destroy(mutex);
}

TASK_CASE(permits_go_to_waiters_in_order_and_pass_over_a_cancelled_one) {
    rouse_semaphore *semaphore = test_semaphore(1);
    rouse_scope *scope = test_scope();
    test_waiter waiters[4];
    for (int i = 0; i < 4; i++)
        test_start_waiter(scope, &waiters[i], acquires, semaphore, 0);
    EXPECT(waiters[0].done && !waiters[1].done);
    rouse_scope_cancel(waiters[1].scope);
    rouse_semaphore_release(semaphore);
    rouse_scope_cancel(waiters[2].scope);
    EXPECT_STATUS(rouse_semaphore_try_acquire(semaphore), ROUSE_EAGAIN);
    test_settle();
    EXPECT(waiters[2].done && !waiters[3].done);
    rouse_semaphore_destroy(semaphore);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(waiters[1].status, ROUSE_ECANCELED);
    EXPECT_OK(waiters[2].status);
    EXPECT_STATUS(waiters[3].status, ROUSE_ECLOSED);
}

PLAIN_CASE(a_semaphore_counts_beyond_its_first_permits_and_never_wraps) {
    rouse_semaphore *none = test_semaphore(0), *all = test_semaphore(SIZE_MAX);
    for (int i = 0; i < 3; i++)
        rouse_semaphore_release(none);
    for (int i = 0; i < 3; i++)
        EXPECT_OK(rouse_semaphore_try_acquire(none));
    EXPECT_STATUS(rouse_semaphore_try_acquire(none), ROUSE_EAGAIN);
    rouse_semaphore_release(all);
    EXPECT_OK(rouse_semaphore_try_acquire(all));
    rouse_semaphore_destroy(none);
    rouse_semaphore_destroy(all);
}

TASK_CASE(an_event_wakes_its_waiters_and_stays_set) {
    rouse_event *event = test_event();
    rouse_scope *scope = test_scope();
    test_waiter waiters[3];
    for (int i = 0; i < 3; i++)
        test_start_waiter(scope, &waiters[i], awaits, event, 0);
    EXPECT(!rouse_event_is_set(event) && !waiters[0].done);
    rouse_scope_cancel(waiters[1].scope);
    rouse_event_set(event);
    rouse_event_set(event);
    EXPECT(rouse_event_is_set(event));
    EXPECT_OK(rouse_event_wait(event));
    rouse_scope_cancel(scope);
    EXPECT_STATUS(rouse_event_wait(event), ROUSE_ECANCELED);
    rouse_event_destroy(event);
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (int i = 0; i < 3; i++)
        EXPECT_STATUS(waiters[i].status, i == 1 ? ROUSE_ECANCELED : 0);
}

TASK_CASE(a_destroyed_event_is_not_taken_for_a_set_one) {
    rouse_event *event = test_event();
    rouse_scope *scope = test_scope();
    test_waiter waiter;
    test_start_waiter(scope, &waiter, awaits, event, 0);
    rouse_event_destroy(event);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(waiter.status, ROUSE_ECLOSED);
}

VIRTUAL_CASE(ten_children_of_a_second_each_take_four_seconds_three_at_a_time) {
    rouse_semaphore *limit = test_semaphore(3);
    rouse_instant start = rouse_now();
    rouse_scope *scope = test_scope();
    test_sleeper job = {.duration = ROUSE_SEC(1)};
    for (int i = 0; i < 10; i++) {
        EXPECT_OK(rouse_spawn_limited(scope, limit, test_sleeper_task, &job));
        EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_SEC(i / 3));
    }
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_SEC(4));
    rouse_semaphore_destroy(limit);
}

VIRTUAL_CASE(a_limit_gets_its_permits_back_after_failures) {
    rouse_semaphore *limit = test_semaphore(2);
    test_sleeper slow = {.duration = TEST_LONG};
    test_sleeper failing = {.duration = ROUSE_MS(50), .failure = TEST_FAILURE};
    rouse_instant start = rouse_now();
    rouse_scope *scope = test_scope();
    EXPECT_STATUS(rouse_spawn_limited_on(scope, 5, limit, test_sleeper_task, &slow), ROUSE_EINVAL);
    int status = rouse_spawn_limited(scope, limit, test_sleeper_task, &failing);
    while (!status)
        status = rouse_spawn_limited(scope, limit, test_sleeper_task, &slow);
    EXPECT_STATUS(rouse_scope_close(scope, status), TEST_FAILURE);
    EXPECT_EQ(rouse_now().ns - start.ns, ROUSE_MS(50));
    for (int i = 0; i < 3; i++)
        EXPECT_STATUS(rouse_semaphore_try_acquire(limit), i < 2 ? 0 : ROUSE_EAGAIN);
    rouse_semaphore_destroy(limit);
}

PLAIN_CASE(bad_arguments_to_locks_are_refused) {
    EXPECT_STATUS(rouse_mutex_create(NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_mutex_lock(NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_mutex_unlock(NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_semaphore_create(NULL, 1), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_semaphore_acquire(NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_event_create(NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_event_wait(NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_spawn_limited(NULL, NULL, NULL, NULL), ROUSE_EINVAL);
    EXPECT_DETAIL("scope is NULL");
    rouse_mutex_destroy(NULL);
    rouse_semaphore_destroy(NULL);
    rouse_event_destroy(NULL);
    rouse_mutex *mutex = test_mutex();
    EXPECT_STATUS(rouse_mutex_try_lock(mutex), ROUSE_EMISUSE);
    rouse_mutex_destroy(mutex);
}

typedef struct {
    rouse_event *start;
    rouse_mutex *mutex;
    rouse_channel *turns;
    int arrivals;
} crowd;

static int pass_event_mutex_and_channel(void *arg) {
    crowd *all = arg;
    int number = all->arrivals++;
    REQUIRE_OK(rouse_event_wait(all->start));
    REQUIRE_OK(rouse_mutex_lock(all->mutex));
    REQUIRE_OK(rouse_channel_send(all->turns, &number));
    return rouse_mutex_unlock(all->mutex);
}

VIRTUAL_CASE(ten_thousand_waiters_keep_their_order) {
    const int count = TEST_CROWD;
    crowd all = {test_event(), test_mutex(), test_channel(0), 0};
    rouse_scope *scope = test_scope();
    for (int i = 0; i < count; i++)
        REQUIRE_OK(rouse_spawn(scope, pass_event_mutex_and_channel, &all));
    EXPECT_OK(rouse_sleep(1));
    rouse_event_set(all.start);
    EXPECT_OK(rouse_sleep(1));
    for (int i = 0, number; i < count; i++)
        REQUIRE(rouse_channel_recv(all.turns, &number) == 0 && number == i);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_event_destroy(all.start);
    rouse_mutex_destroy(all.mutex);
    rouse_channel_destroy(all.turns);
}

static int lock_and_leave(void *mutex) {
    return rouse_mutex_lock(mutex);
}

static int find_it_locked(void *mutex) {
    EXPECT_STATUS(rouse_mutex_try_lock(mutex), ROUSE_EAGAIN);
    EXPECT_STATUS(rouse_mutex_unlock(mutex), ROUSE_EMISUSE);
    return 0;
}

TASK_CASE(a_task_does_not_inherit_a_mutex_with_the_stack_of_its_last_holder) {
    rouse_mutex *mutex = test_mutex();
    const rouse_task_fn tasks[] = {lock_and_leave, find_it_locked};
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        rouse_scope *scope = test_scope();
        EXPECT_OK(rouse_scope_close(scope, rouse_spawn(scope, tasks[i], mutex)));
    }
    rouse_mutex_destroy(mutex);
}

VIRTUAL_CASE(a_limited_spawn_refuses_a_bad_thread_without_waiting_for_a_permit) {
    rouse_semaphore *limit = test_semaphore(0);
    rouse_scope *scope = test_scope_within(TEST_LONG);
    EXPECT_STATUS(rouse_spawn_limited_on(scope, 1, limit, find_it_locked, NULL), ROUSE_EINVAL);
    EXPECT_DETAIL("rouse_spawn_limited_on: there is no thread 1");
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_semaphore_destroy(limit);
}
