/* Root scopes on a libuv loop that the test runs itself. */
#include "sync.h"

#include <uv.h>
#ifndef _WIN32
#include <poll.h>
#endif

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

static void close_unless_closing(uv_handle_t *handle, void *arg) {
    (void)arg;
    if (!uv_is_closing(handle)) uv_close(handle, NULL);
}

static void close_everything(uv_timer_t *timer) {
    uv_walk(timer->loop, close_unless_closing, NULL);
}

static void cancel_and_close_everything(uv_timer_t *timer) {
    rouse_token_cancel(((host *)timer->data)->token);
    close_everything(timer);
}

static int answer_soon(void *stream) {
    int status = rouse_sleep(ROUSE_MS(2));
    return status ? status : test_write_text(stream, "bye");
}

/* The clean-up waits for a timer and for a socket that was being polled when the walk came. */
static int read_then_clean_up(rouse_scope *scope, void *arg) {
    (void)scope;
    host *self = arg;
    test_pair pair = test_tcp_pair();
    uv_timer_start(&self->timer, self->ticks ? cancel_and_close_everything : close_everything, 1,
                   0);
    int status = test_read_status(pair.client);
    EXPECT_STATUS(status, ROUSE_ECANCELED);
    rouse_scope *shield;
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
    EXPECT_OK(rouse_spawn(shield, answer_soon, pair.server));
    EXPECT_READ(pair.client, "bye");
    EXPECT_OK(rouse_scope_close(shield, 0));
    test_pair_close(&pair);
    return status;
}

static int close_everything_and_return(rouse_scope *scope, void *arg) {
    (void)scope;
    close_everything(&((host *)arg)->timer);
    return 0;
}

static int close_everything_and_wait(rouse_scope *scope, void *arg) {
    close_everything_and_return(scope, arg);
    return rouse_sleep(INT64_MAX);
}

static int verdict_after_a_walk(rouse_scope_fn body, bool cancels_too) {
    host self;
    open_host(&self);
    self.ticks = cancels_too;
    start_guest(&self, body);
    EXPECT_EQ(uv_run(&self.loop, UV_RUN_DEFAULT), 0);
    EXPECT_EQ(self.verdicts, 1);
    EXPECT_EQ(uv_loop_close(&self.loop), 0);
    rouse_token_destroy(self.token);
    rouse_channel_destroy(self.channel);
    return self.verdict;
}

PLAIN_CASE(a_host_that_closes_every_handle_cancels_its_guest_and_gets_the_verdict) {
    EXPECT_STATUS(verdict_after_a_walk(read_then_clean_up, false), ROUSE_ECANCELED);
    EXPECT_OK(verdict_after_a_walk(read_then_clean_up, true));
    EXPECT_STATUS(verdict_after_a_walk(close_everything_and_wait, false), ROUSE_ECANCELED);
    EXPECT_OK(verdict_after_a_walk(close_everything_and_return, false));
}

#ifndef _WIN32 /* which has no uv_backend_fd */
static void write_late(uv_timer_t *timer) {
    test_socket_send_text(timer->data, "late");
}

static void be_slow(uv_check_t *check) {
    test_block_thread(ROUSE_MS(10));
    uv_close((uv_handle_t *)check, NULL);
}

static int wait_in_each_way(rouse_scope *scope, void *arg) {
    host *self = arg;
    test_socket other_end;
    rouse_stream *stream = test_stream_to_socket(&other_end);
    self->timer.data = &other_end;
    uv_timer_start(&self->timer, write_late, 5, 0);
    EXPECT_READ(stream, "late");
    rouse_close(stream);
    test_socket_close(&other_end);

    uv_check_t slow; /* the sleep comes to its end during this callback */
    uv_check_init(&self->loop, &slow);
    uv_check_start(&slow, be_slow);
    EXPECT_OK(rouse_sleep(ROUSE_MS(5)));
    for (int i = 0; i < 1000; i++)
        EXPECT_OK(rouse_yield());

    test_sleeper away = {.duration = ROUSE_MS(5)};
    rouse_scope *inner = test_scope();
    test_spawn_away(inner, test_sleeper_task, &away);
    (void)scope;
    return rouse_scope_close(inner, 0);
}

PLAIN_CASE(a_host_that_blocks_outside_the_loop_is_never_told_to_sleep_past_a_ready_task) {
    host self;
    open_host(&self);
    start_guest(&self, wait_in_each_way);
    while (uv_run(&self.loop, UV_RUN_NOWAIT)) {
        struct pollfd backend = {.fd = uv_backend_fd(&self.loop), .events = POLLIN};
        int timeout_ms = uv_backend_timeout(&self.loop);
        REQUIRE(poll(&backend, 1, timeout_ms < 0 ? 20000 : timeout_ms) || timeout_ms >= 0);
    }
    EXPECT_OK(run_host(&self, 1));
}
#endif

static int greet_through(void *socket) {
    return test_socket_send_text(socket, "hello") ? 0 : TEST_FAILURE;
}

static int poll_a_plain_socket(rouse_scope *scope, void *arg) {
    (void)arg;
    static test_socket theirs;
    test_socket listener = test_socket_listen(), ours = test_socket_connect(listener.port);
    theirs = test_socket_accept(&listener);
    rouse_poll_item items[] = {{listener.handle, ROUSE_READABLE, 0},
                               {ours.handle, ROUSE_READABLE, 0}};
    REQUIRE_OK(rouse_spawn(scope, greet_through, &theirs));
    int status = rouse_poll(items, COUNT_OF(items));
    EXPECT(!items[0].ready && items[1].ready);
    test_socket_close(&ours);
    test_socket_close(&theirs);
    test_socket_close(&listener);
    return status;
}

PLAIN_CASE(a_guest_can_poll_and_then_lets_the_loop_close) {
    host self;
    open_host(&self);
    start_guest(&self, poll_a_plain_socket);
    EXPECT_OK(run_host(&self, 1));
}

static int receive_until_cancelled(rouse_scope *scope, void *arg) {
    host *self = arg;
    int item;
    (void)scope;
    return rouse_channel_recv(self->channel, &item);
}

static void count_receivers(const rouse_node *node, void *count) {
    *(int *)count += strcmp(node->waits_for, "rouse_channel_recv") == 0;
}

static void dump_and_cancel(uv_timer_t *timer) {
    host *self = timer->data;
    EXPECT_OK(rouse_dump_all(count_receivers, &self->ticks, TEST_LONG));
    if (!self->ticks) return;
    rouse_token_cancel(self->token);
    uv_timer_stop(timer);
}

PLAIN_CASE(a_host_can_dump_its_guest_from_a_callback_of_its_loop) {
    host self;
    open_host(&self);
    start_guest(&self, receive_until_cancelled);
    EXPECT_EQ(uv_run(&self.loop, UV_RUN_NOWAIT) != 0, true);
    REQUIRE(uv_timer_start(&self.timer, dump_and_cancel, 1, 1) == 0);
    (void)run_host(&self, 1);
    EXPECT_EQ(self.ticks, 1);
}
