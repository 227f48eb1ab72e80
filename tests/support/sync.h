/* Fixtures for channels, events, semaphores and mutexes. */
#ifndef TEST_SYNC_H
#define TEST_SYNC_H

#include "harness.h"

/* ThreadSanitizer takes each task for a thread, and has room for only a few thousand. */
#if defined(__SANITIZE_THREAD__)
#define TEST_CROWD 500
#else
#define TEST_CROWD 10000
#endif

/* The thread `steps` after the caller's, going round. With one thread it is the caller's. */
static inline size_t test_thread_after(size_t steps) {
    return (rouse_thread_index() + steps) % rouse_thread_count();
}

static inline void test_spawn_away(rouse_scope *scope, rouse_task_fn task, void *arg) {
    REQUIRE_OK(rouse_spawn_on(scope, test_thread_after(1), task, arg));
}

/* rouse_run on this many threads, whatever the present setting. */
static inline int test_run_on(size_t threads, rouse_task_fn task, void *arg) {
    if (threads > 1) test_needs_the_system();
    rouse_options options = {.backend = test_backend(), .threads = threads};
    return rouse_run(task, arg, &options);
}

/* A channel of ints. */
static inline rouse_channel *test_channel(size_t capacity) {
    rouse_channel *channel;
    REQUIRE_OK(rouse_channel_create(&channel, sizeof(int), capacity));
    return channel;
}

static inline rouse_event *test_event(void) {
    rouse_event *event;
    REQUIRE_OK(rouse_event_create(&event));
    return event;
}

static inline rouse_semaphore *test_semaphore(size_t permits) {
    rouse_semaphore *semaphore;
    REQUIRE_OK(rouse_semaphore_create(&semaphore, permits));
    return semaphore;
}

static inline rouse_mutex *test_mutex(void) {
    rouse_mutex *mutex;
    REQUIRE_OK(rouse_mutex_create(&mutex));
    return mutex;
}

/* The item that the channel has ready, or else the status, which is negative. */
static inline int test_take(rouse_channel *channel) {
    int item;
    int status = rouse_channel_try_recv(channel, &item);
    return status ? status : item;
}

static inline int test_put(rouse_channel *channel, int item) {
    return rouse_channel_try_send(channel, &item);
}

/* A wait made by a child, in a scope of its own so that it can be cancelled alone. */
typedef struct test_waiter {
    int (*call)(struct test_waiter *waiter);
    void *object;
    int item;
    rouse_scope *scope;
    bool done;
    int status;
} test_waiter;

static inline int test_waiter_task(void *arg) {
    test_waiter *waiter = arg;
    waiter->scope = test_scope();
    waiter->status = waiter->call(waiter);
    waiter->done = true;
    return rouse_scope_close(waiter->scope, 0);
}

/* Returns once the child has made its call. */
static inline void test_start_waiter(rouse_scope *scope, test_waiter *waiter,
                                     int (*call)(test_waiter *), void *object, int item) {
    *waiter = (test_waiter){.call = call, .object = object, .item = item};
    REQUIRE_OK(rouse_spawn(scope, test_waiter_task, waiter));
    test_settle();
}

static inline int test_sends(test_waiter *waiter) {
    return rouse_channel_send(waiter->object, &waiter->item);
}

static inline int test_receives(test_waiter *waiter) {
    return rouse_channel_recv(waiter->object, &waiter->item);
}

#endif
