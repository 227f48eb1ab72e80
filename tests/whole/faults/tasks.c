/* The scenarios that have no sockets. */
#include "faults.h"

#include <signal.h>
#include <stdatomic.h>
#include <uv.h>

enum { ITEMS = 4, ARMS = 10 };

typedef struct {
    rouse_channel *channel;
    rouse_semaphore *limit;
    rouse_mutex *mutex;
    rouse_event *event;
    rouse_token *token;
    atomic_int started, ended, deferred, cleaned;
} workshop;

static int produce(void *arg) {
    workshop *self = arg;
    int status = rouse_mutex_lock(self->mutex);
    if (!status) {
        status = rouse_channel_send(self->channel, &(int){1});
        EXPECT_OK(rouse_mutex_unlock(self->mutex));
    }
    self->ended++;
    return status;
}

static int clean_up(void *self) {
    ((workshop *)self)->cleaned++;
    return 0;
}

static int wait_for_event(void *event) {
    return rouse_event_wait(event);
}

/* More arms than fit on the stack. */
static int receive_by_select(workshop *self, int *item) {
    rouse_arm arms[ARMS] = {rouse_arm_recv(self->channel, item),
                            rouse_arm_wait(wait_for_event, self->event)};
    size_t chosen;
    return rouse_select(arms, ARMS, &chosen);
}

static void ignore_node(const rouse_node *node, void *arg) {
    (void)node, (void)arg;
}

static int produce_and_consume(rouse_scope *scope, void *arg) {
    workshop *self = arg;
    int status = rouse_scope_defer(scope, clean_up, self);
    self->deferred += !status;
    if (!status) status = rouse_scope_defer_shielded(scope, clean_up, self, TEST_LONG);
    self->deferred += !status;
    for (size_t i = 0; i < ITEMS && !status; i++) {
        status =
            rouse_spawn_limited_on(scope, i % rouse_thread_count(), self->limit, produce, self);
        self->started += !status;
    }
    if (!status) status = rouse_dump(ignore_node, NULL);
    for (int i = 0, item = 0; i < ITEMS && !status; i++, item = 0) {
        status = i % 2 ? rouse_channel_recv(self->channel, &item) : receive_by_select(self, &item);
        EXPECT_EQ(item, status == 0);
    }
    return status;
}

static int run_workshop(void *arg) {
    (void)arg;
    workshop self = {0};
    int status = rouse_channel_create(&self.channel, sizeof(int), 0);
    if (!status) status = rouse_semaphore_create(&self.limit, ITEMS);
    if (!status) status = rouse_mutex_create(&self.mutex);
    if (!status) status = rouse_event_create(&self.event);
    if (!status) status = rouse_token_create(&self.token);
    if (!status)
        status = rouse_scope_run(produce_and_consume, &self, rouse_after(TEST_LONG), self.token);
    EXPECT_EQ(self.ended, self.started);
    EXPECT_EQ(self.cleaned, self.deferred);
    for (int i = 0; i < ITEMS && self.limit; i++)
        EXPECT_OK(rouse_semaphore_try_acquire(self.limit));
    rouse_token_destroy(self.token);
    rouse_event_destroy(self.event);
    rouse_mutex_destroy(self.mutex);
    rouse_semaphore_destroy(self.limit);
    rouse_channel_destroy(self.channel);
    return status ? status : rouse_sleep(ROUSE_US(100));
}

int scenario_of_scopes(void) {
    return test_run_on(1, run_workshop, NULL);
}

static int acquire(void *held) {
    ++*(atomic_int *)held;
    return 0;
}

static void release(void *held) {
    --*(atomic_int *)held;
}

static int straggle(void *arg) {
    (void)arg;
    return rouse_sleep(TEST_LONG);
}

static int run_policies(void) {
    atomic_int held = 0;
    rouse_job quick = {.fn = acquire, .arg = &held, .release = release}, slow = {.fn = straggle};
    rouse_job jobs[] = {quick, slow, quick, quick};
    int status = rouse_quorum(jobs, COUNT_OF(jobs), 2, rouse_never());
    EXPECT_EQ(atomic_exchange(&held, 0), status ? 0 : 2);

    rouse_hedger *hedger = NULL;
    if (!status) status = rouse_hedger_create(&hedger, &(rouse_hedge_options){.delay = 1});
    if (!status) status = rouse_hedge(hedger, &slow, &quick, NULL);
    EXPECT_EQ(held, status == 0);
    rouse_hedger_destroy(hedger);
    return status;
}

static int fail_twice(void *failures) {
    return ++*(int *)failures <= 2 ? rouse_fail(ROUSE_ECONNRESET, "not yet") : 0;
}

static int run_until_stopped(rouse_startup *startup, void *arg) {
    (void)arg;
    rouse_ready(startup);
    return rouse_wait_for_stop();
}

static int retry_and_supervise(rouse_startup *startup, void *arg) {
    rouse_ready(startup);
    int retried = 0, restarted = 0;
    int status = run_policies();
    if (!status)
        status = rouse_retry(fail_twice, &retried, 3, rouse_is_transient,
                             &(rouse_retry_options){.first_delay = 1});
    if (!status)
        status = rouse_supervise(&(rouse_child){.fn = fail_twice, .arg = &restarted}, 1,
                                 &(rouse_supervisor_options){.first_delay = 1});
    /* A supervisor that cannot restart a child escalates the child's failure, and says why. */
    if (status == ROUSE_ECONNRESET && EXPECT_DETAIL("no memory for a restart"))
        status = ROUSE_ENOMEM;
    if (!status) EXPECT(retried == 3 && restarted == 3);
    *(bool *)arg = !status;
    return status;
}

static int run_application(void *arg) {
    (void)arg;
    bool finished = false;
    rouse_component components[] = {
        {.fn = run_until_stopped, .grace = TEST_LONG},
        {.fn = retry_and_supervise, .arg = &finished, .grace = TEST_LONG}};
    int status = rouse_components_run(components, COUNT_OF(components));
    EXPECT(status || finished);
    return status;
}

int scenario_of_patterns(void) {
    return test_run_on(1, run_application, NULL);
}

static int feed(void *feeder) {
    test_block_thread(ROUSE_MS(1)); /* so that the scheduler has to be woken */
    return rouse_feeder_send(feeder, &(int){1});
}

static int use_threads(void *arg) {
    rouse_channel *channel = NULL;
    rouse_feeder *feeder = NULL;
    int status = run_workshop(arg);
    if (!status) status = rouse_channel_create(&channel, sizeof(int), 2);
    if (!status) status = rouse_feeder_create(&feeder, channel);
    if (!status) status = rouse_call_blocking(feed, feeder);
    if (!status) status = rouse_call_abandonable(feed, feeder, NULL);
    if (!status) EXPECT(test_take(channel) == 1 && test_take(channel) == 1);
    rouse_feeder_destroy(feeder);
    rouse_channel_destroy(channel);
    return status;
}

int scenario_of_threads(void) {
    return test_run_on(3, use_threads, NULL);
}

#ifndef _WIN32

static int interrupt_and_wait(rouse_scope *scope, void *arg) {
    (void)scope, (void)arg;
    REQUIRE(raise(SIGTERM) == 0);
    return rouse_sleep(TEST_LONG);
}

static int hear_two_hangups(void) {
    rouse_signal *hangup;
    int status = rouse_signal_catch(&hangup, ROUSE_SIGNAL_HANGUP);
    for (int round = 0; !status && round < 2; round++) {
        REQUIRE(raise(SIGHUP) == 0);
        status = rouse_signal_wait(hangup);
    }
    rouse_signal_release(hangup);
    return status;
}

static int run_until_signalled(void *token) {
    int status = hear_two_hangups();
    return status ? status : rouse_scope_run(interrupt_and_wait, NULL, rouse_never(), token);
}

int scenario_of_signals(void) {
    rouse_token *token;
    rouse_signal_watch *watch = NULL;
    struct sigaction before, after;
    REQUIRE(sigaction(SIGTERM, NULL, &before) == 0);
    int status = rouse_token_create(&token);
    if (!status) status = rouse_signal_watch_start(&watch, token);
    if (!status) status = test_run_on(1, run_until_signalled, token);
    if (!status) EXPECT_EQ(rouse_signal_received(watch), ROUSE_SIGNAL_TERMINATE);
    rouse_signal_watch_stop(watch);
    rouse_token_destroy(token);
    EXPECT(sigaction(SIGTERM, NULL, &after) == 0 && after.sa_handler == before.sa_handler);
    return status;
}

static int work_as_guest(rouse_scope *scope, void *arg) {
    (void)scope, (void)arg;
    return run_workshop(NULL);
}

static void keep_verdict(int verdict, void *kept) {
    *(int *)kept = verdict;
}

int scenario_of_a_guest(void) {
    if (strcmp(test_backend(), "libuv") != 0) return 0; /* a guest has no other back end */
    uv_loop_t loop;
    faults_pause();
    REQUIRE(uv_loop_init(&loop) == 0);
    faults_resume();
    int verdict = TEST_FAILURE;
    int status = rouse_guest_start(&loop, work_as_guest, keep_verdict, &verdict, NULL, NULL);
    EXPECT_EQ(uv_run(&loop, UV_RUN_DEFAULT), 0);
    EXPECT_EQ(uv_loop_close(&loop), 0);
    if (status) EXPECT_EQ(verdict, TEST_FAILURE);
    return status ? status : verdict;
}

#endif
