/* Channels, select and locks between threads, and plain threads that feed a channel. */
#include "sync.h"

#include <stdatomic.h>
#include <uv.h>

enum { WORKERS = 4, ROUNDS = 200 };

typedef struct {
    rouse_mutex *mutex;
    rouse_event *start;
    int total;
} tally;

static int add_slowly(void *arg) {
    tally *shared = arg;
    REQUIRE_OK(rouse_event_wait(shared->start));
    for (int i = 0; i < ROUNDS; i++) {
        REQUIRE_OK(rouse_mutex_lock(shared->mutex));
        int before = shared->total;
        EXPECT_OK(rouse_yield());
        shared->total = before + 1;
        EXPECT_OK(rouse_mutex_unlock(shared->mutex));
    }
    return 0;
}

TASK_CASE(a_mutex_keeps_threads_apart_and_an_event_starts_them) {
    tally shared = {test_mutex(), test_event(), 0};
    rouse_scope *scope = test_scope();
    for (int i = 0; i < WORKERS; i++)
        EXPECT_OK(rouse_spawn_on(scope, ROUSE_ANY_THREAD, add_slowly, &shared));
    rouse_event_set(shared.start);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(shared.total, WORKERS * ROUNDS);
    rouse_mutex_destroy(shared.mutex);
    rouse_event_destroy(shared.start);
}

static int be_one_of_two(void *running) {
    EXPECT_LE(atomic_fetch_add((atomic_int *)running, 1) + 1, 2);
    int status = rouse_sleep(ROUSE_MS(1));
    atomic_fetch_sub((atomic_int *)running, 1);
    return status;
}

TASK_CASE(a_limit_holds_across_threads) {
    rouse_semaphore *limit = test_semaphore(2);
    atomic_int running = 0;
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < 16; i++)
        EXPECT_OK(
            rouse_spawn_limited_on(scope, test_thread_after(i), limit, be_one_of_two, &running));
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_semaphore_destroy(limit);
}

typedef struct {
    rouse_channel *out, *in;
} crossing;

/* Sends 0, 1, 2... and receives the same, whichever the other side is ready for. */
static int trade(void *arg) {
    const crossing *ends = arg;
    int sent = 0, received = 0, item;
    rouse_arm arms[] = {rouse_arm_send(ends->out, &sent), rouse_arm_recv(ends->in, &item)};
    while (sent < ROUNDS || received < ROUNDS) {
        size_t chosen;
        REQUIRE_OK(rouse_select(arms, 2, &chosen));
        if (chosen == 1) EXPECT_EQ(item, received);
        if (++*(chosen ? &received : &sent) == ROUNDS) arms[chosen] = rouse_arm_off();
    }
    return 0;
}

TASK_CASE(two_selects_on_two_threads_meet_on_rendezvous_channels) {
    crossing here = {test_channel(0), test_channel(0)}, there = {here.in, here.out};
    rouse_scope *scope = test_scope();
    test_spawn_away(scope, trade, &there);
    EXPECT_OK(rouse_scope_close(scope, trade(&here)));
    rouse_channel_destroy(here.in);
    rouse_channel_destroy(here.out);
}

typedef struct {
    rouse_mutex *first, *second;
    rouse_event *has_first, *other_has_first;
} locker;

static int lock_both(void *arg) {
    const locker *self = arg;
    REQUIRE_OK(rouse_mutex_lock(self->first));
    rouse_event_set(self->has_first);
    REQUIRE_OK(rouse_event_wait(self->other_has_first));
    int status = rouse_mutex_lock(self->second);
    if (!status) EXPECT_OK(rouse_mutex_unlock(self->second));
    EXPECT_OK(rouse_mutex_unlock(self->first));
    return status;
}

static int lock_in_both_orders(void *arg) {
    const locker *one = arg;
    locker other = {one->second, one->first, one->other_has_first, one->has_first};
    rouse_scope *scope = test_scope();
    test_spawn_away(scope, lock_both, &other);
    return rouse_scope_close(scope, lock_both(arg));
}

PLAIN_CASE(two_threads_that_lock_in_opposite_orders_are_a_deadlock) {
    locker one = {test_mutex(), test_mutex(), test_event(), test_event()};
    EXPECT_STATUS(test_run(lock_in_both_orders, &one), ROUSE_EDEADLOCK);
    EXPECT_DETAIL("rouse_mutex_lock");
    rouse_mutex_destroy(one.first);
    rouse_mutex_destroy(one.second);
    rouse_event_destroy(one.has_first);
    rouse_event_destroy(one.other_has_first);
}

typedef struct {
    rouse_feeder *feeder;
    uv_thread_t thread;
    int most, status;
    atomic_int sent;
} feed;

static void feed_numbers(void *arg) {
    feed *self = arg;
    test_block_thread(TEST_SOON);
    for (int i = 0; i < self->most && !(self->status = rouse_feeder_send(self->feeder, &i)); i++)
        atomic_store(&self->sent, i + 1);
    rouse_feeder_destroy(self->feeder);
}

static void start_feed(feed *self, rouse_channel *channel, int most) {
    *self = (feed){.most = most};
    REQUIRE_OK(rouse_feeder_create(&self->feeder, channel));
    REQUIRE(uv_thread_create(&self->thread, feed_numbers, self) == 0);
}

TASK_CASE(a_plain_thread_feeds_a_channel_and_blocks_while_it_is_full) {
    rouse_channel *channel = test_channel(2);
    feed source;
    start_feed(&source, channel, INT32_MAX);
    for (int i = 0, item; i < ROUNDS; i++) {
        rouse_arm arm = rouse_arm_recv(channel, &item);
        size_t chosen;
        REQUIRE_OK(i % 2 ? rouse_channel_recv(channel, &item) : rouse_select(&arm, 1, &chosen));
        EXPECT_EQ(item, i);
    }
    while (atomic_load(&source.sent) < ROUNDS + 2)
        REQUIRE_OK(rouse_sleep(ROUSE_MS(1)));
    EXPECT_OK(rouse_sleep(TEST_SOON));
    rouse_channel_destroy(channel);
    uv_thread_join(&source.thread);
    EXPECT_EQ(atomic_load(&source.sent), ROUNDS + 2);
    EXPECT_STATUS(source.status, ROUSE_ECLOSED);
}

static int outlive_the_feeder(void *channel) {
    rouse_scope *scope = test_scope();
    test_waiter fed, starved;
    test_start_waiter(scope, &fed, test_receives, channel, -1);
    test_start_waiter(scope, &starved, test_receives, channel, -1);
    feed source;
    start_feed(&source, channel, 1);
    test_settle();
    int status = rouse_scope_close(scope, 0);
    uv_thread_join(&source.thread);
    EXPECT_OK(fed.status);
    EXPECT_EQ(fed.item, 0);
    EXPECT_STATUS(starved.status, ROUSE_ECANCELED);
    return status;
}

PLAIN_CASE(a_parked_receive_is_a_deadlock_only_once_the_feeder_has_gone) {
    rouse_channel *channel = test_channel(0);
    EXPECT_STATUS(test_run(outlive_the_feeder, channel), ROUSE_EDEADLOCK);
    rouse_channel_destroy(channel);
}

TASK_CASE(a_task_may_not_block_its_thread_in_a_feeder) {
    rouse_channel *channel = test_channel(1);
    rouse_feeder *feeder;
    EXPECT_STATUS(rouse_feeder_create(&feeder, NULL), ROUSE_EINVAL);
    REQUIRE_OK(rouse_feeder_create(&feeder, channel));
    int item = 1;
    EXPECT_STATUS(rouse_feeder_send(feeder, &item), ROUSE_EMISUSE);
    EXPECT_DETAIL("rouse_channel_send");
    rouse_channel_destroy(channel);
    rouse_feeder_destroy(feeder);
}
