/* Root scopes on a libuv loop that the test runs itself. */
#include "sync.h"

#include <uv.h>

typedef struct {
    uv_loop_t loop;
    uv_timer_t timer;
    rouse_token *token;
    rouse_channel *channel;
    rouse_completion *completion;
    int ticks, verdicts, verdict;
    char detail[ROUSE_DETAIL_SIZE];
} host;

static void on_verdict(int verdict, void *arg) {
    host *self = arg;
    self->verdicts++;
    self->verdict = verdict;
    (void)snprintf(self->detail, sizeof self->detail, "%s", rouse_error_detail());
    EXPECT_EQ(rouse_thread_count(), 0);
}

static void open_host(host *self) {
    *self = (host){.channel = test_channel(0)};
    REQUIRE(uv_loop_init(&self->loop) == 0 && uv_timer_init(&self->loop, &self->timer) == 0);
    self->timer.data = self;
    REQUIRE_OK(rouse_token_create(&self->token));
}

static void start_guest(host *self, rouse_scope_fn body) {
    rouse_options options = {.threads = test_threads()};
    REQUIRE_OK(rouse_guest_start(&self->loop, body, on_verdict, self, self->token, &options));
}

/* Runs the loop until nothing keeps it alive, and gives the last verdict. */
static int run_host(host *self, int verdicts) {
    EXPECT_EQ(uv_run(&self->loop, UV_RUN_DEFAULT), 0);
    EXPECT_EQ(self->verdicts, verdicts);
    uv_close((uv_handle_t *)&self->timer, NULL);
    uv_run(&self->loop, UV_RUN_DEFAULT);
    EXPECT_EQ(uv_loop_close(&self->loop), 0);
    rouse_token_destroy(self->token);
    rouse_channel_destroy(self->channel);
    return self->verdict;
}

static int fail_in_a_child(rouse_scope *scope, void *arg) {
    (void)scope, (void)arg;
    EXPECT_TEXT(rouse_current_backend(), "libuv");
    test_sleeper child = {.duration = TEST_SOON, .failure = TEST_FAILURE, .detail = "in a guest"};
    rouse_scope *inner = test_scope();
    test_spawn_away(inner, test_sleeper_task, &child);
    return rouse_scope_close(inner, rouse_sleep(TEST_LONG));
}

PLAIN_CASE(a_guest_starts_later_gives_its_verdict_once_and_lets_the_loop_close) {
    host self;
    open_host(&self);
    start_guest(&self, fail_in_a_child);
    EXPECT_EQ(self.verdicts, 0);
    EXPECT_STATUS(run_host(&self, 1), TEST_FAILURE);
    EXPECT_TEXT(self.detail, "in a guest");
}

static int read_until_cancelled(rouse_scope *scope, void *arg) {
    (void)scope;
    test_pair pair = test_tcp_pair();
    EXPECT_OK(test_write_text(pair.server, "part"));
    EXPECT_READ(pair.client, "part");
    ((host *)arg)->ticks++;
    int status = test_read_status(pair.client);
    EXPECT_STATUS(status, ROUSE_ECANCELED);
    test_pair_close(&pair);
    return status;
}

static void cancel_when_both_read(uv_timer_t *timer) {
    host *self = timer->data;
    if (self->ticks < 2) return;
    rouse_token_cancel(self->token);
    uv_timer_stop(timer);
}

PLAIN_CASE(the_host_cancels_two_guests_that_are_parked_in_reads) {
    host self;
    open_host(&self);
    start_guest(&self, read_until_cancelled);
    start_guest(&self, read_until_cancelled);
    uv_timer_start(&self.timer, cancel_when_both_read, 1, 1);
    EXPECT_OK(run_host(&self, 2));
}

static void count_tick(uv_timer_t *timer) {
    if (++((host *)timer->data)->ticks == 3) uv_timer_stop(timer);
}

static int compute_until_three_ticks(rouse_scope *scope, void *arg) {
    (void)scope;
    host *self = arg;
    uv_timer_start(&self->timer, count_tick, 1, 1);
    while (self->ticks < 3)
        REQUIRE_OK(rouse_checkpoint());
    return 0;
}

PLAIN_CASE(a_busy_guest_does_not_starve_the_hosts_timers) {
    host self;
    open_host(&self);
    start_guest(&self, compute_until_three_ticks);
    EXPECT_OK(run_host(&self, 1));
}

static void send_tick(uv_timer_t *timer) {
    host *self = timer->data;
    if (test_put(self->channel, self->ticks) == 0 && ++self->ticks == 3) uv_timer_stop(timer);
}

static int receive_ticks(rouse_scope *scope, void *arg) {
    (void)scope;
    for (int i = 0, item; i < 3; i++) {
        REQUIRE_OK(rouse_channel_recv(((host *)arg)->channel, &item));
        EXPECT_EQ(item, i);
    }
    return 0;
}

PLAIN_CASE(host_callbacks_feed_a_channel_and_are_not_taken_for_a_deadlock) {
    host self;
    open_host(&self);
    REQUIRE_OK(rouse_guest_start(&self.loop, receive_ticks, on_verdict, &self, NULL, NULL));
    uv_timer_start(&self.timer, send_tick, 5, 5);
    EXPECT_OK(run_host(&self, 1));
}

static void complete_with_failure(uv_timer_t *timer) {
    rouse_complete(((host *)timer->data)->completion, TEST_FAILURE);
}

static int start_timer(rouse_completion *completion, void *arg) {
    host *self = arg;
    self->completion = completion;
    return uv_timer_start(&self->timer, complete_with_failure, (uint64_t)self->ticks, 0);
}

static bool stop_timer(void *arg) {
    return uv_timer_stop(&((host *)arg)->timer) == 0;
}

/* As for a request that is already under way: its callback comes, but later. */
static bool hurry_timer(void *arg) {
    uv_timer_start(&((host *)arg)->timer, complete_with_failure, 5, 0);
    return false;
}

static int cancel_scope(void *scope) {
    rouse_scope_cancel(scope);
    return 0;
}

static int await_timers(rouse_scope *root, void *arg) {
    (void)root;
    host *self = arg;
    self->ticks = 1;
    EXPECT_STATUS(rouse_await("a timer", start_timer, stop_timer, self), TEST_FAILURE);

    self->ticks = 3600000;
    rouse_scope *scope = test_scope_within(TEST_SOON);
    int status = rouse_await("a timer", start_timer, stop_timer, self);
    EXPECT_STATUS(rouse_scope_close(scope, status), ROUSE_EDEADLINE);
    EXPECT(!uv_is_active((uv_handle_t *)&self->timer));

    scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, cancel_scope, scope));
    EXPECT_STATUS(rouse_await("a timer", start_timer, hurry_timer, self), TEST_FAILURE);
    EXPECT_STATUS(rouse_await("a timer", start_timer, NULL, self), ROUSE_ECANCELED);
    return rouse_scope_close(scope, 0);
}

PLAIN_CASE(await_completes_or_is_withdrawn_or_waits_for_a_late_callback) {
    host self;
    open_host(&self);
    start_guest(&self, await_timers);
    EXPECT_OK(run_host(&self, 1));
}

static int nap(rouse_scope *scope, void *arg) {
    (void)scope, (void)arg;
    rouse_duration before = test_real_time();
    int status = rouse_sleep(TEST_SOON);
    EXPECT(status || test_real_time() - before >= TEST_SOON);
    return status;
}

static void start_another(int verdict, void *arg) {
    on_verdict(verdict, arg);
    start_guest(arg, nap);
}

PLAIN_CASE(a_verdict_callback_may_start_the_next_guest) {
    host self;
    open_host(&self);
    REQUIRE_OK(rouse_guest_start(&self.loop, nap, start_another, &self, NULL, NULL));
    EXPECT_OK(run_host(&self, 2));
}

PLAIN_CASE(a_host_may_run_its_loop_a_step_at_a_time_and_is_not_woken_in_vain) {
    host self;
    open_host(&self);
    start_guest(&self, nap);
    int steps = 0;
    while (uv_run(&self.loop, UV_RUN_ONCE))
        steps++;
    EXPECT_LE(steps, 50);
    start_guest(&self, nap);
    while (uv_run(&self.loop, UV_RUN_NOWAIT))
        test_block_thread(ROUSE_MS(1));
    EXPECT_OK(run_host(&self, 2));
}

PLAIN_CASE(a_guest_that_is_refused_leaves_nothing_on_the_loop) {
    host self;
    open_host(&self);
    rouse_options bad[] = {{.flags = ROUSE_VIRTUAL_CLOCK}, {.backend = "epoll"}};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        EXPECT_STATUS(rouse_guest_start(&self.loop, nap, on_verdict, &self, NULL, &bad[i]),
                      ROUSE_EINVAL);
    EXPECT_STATUS(rouse_guest_start(NULL, nap, on_verdict, &self, NULL, NULL), ROUSE_EINVAL);
    run_host(&self, 0);
}

PLAIN_CASE(a_guest_that_lacks_memory_leaves_nothing_on_the_loop) {
    bool failed = true;
    for (size_t nth = 1; failed; nth++) {
        host self;
        open_host(&self);
        test_fail_allocation(nth);
        int status = rouse_guest_start(&self.loop, nap, on_verdict, &self, self.token, NULL);
        failed = test_fail_allocation(0);
        EXPECT_STATUS(status, failed ? ROUSE_ENOMEM : 0);
        EXPECT_OK(run_host(&self, !failed));
    }
}
