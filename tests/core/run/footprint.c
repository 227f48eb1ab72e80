/* What the library costs the process, and what it leaves alone. */
#include "harness.h"

#include <signal.h>

TASK_CASE(a_parked_program_uses_no_cpu) {
    test_pair pair = test_tcp_pair();
    test_server server = test_listen();
    test_call reader, writer, acceptor;

    /* Sockets that are ready, but that nobody waits on, must not keep the loop turning either. */
    test_pair unread = test_tcp_pair();
    test_pair reset = test_tcp_pair();
    rouse_scope *earlier = test_scope();
    test_start_read(earlier, &reader, unread.client);
    test_start_read(earlier, &writer, reset.client);
    rouse_scope_cancel(earlier);
    EXPECT_OK(rouse_scope_close(earlier, 0));
    EXPECT_OK(test_write_text(unread.server, "unread"));
    test_close(&unread.server);
    rouse_abort(reset.server);

    rouse_scope *scope = test_scope_within(TEST_LONG);
    test_start_read(scope, &reader, pair.server);
    test_start_accept(scope, &acceptor, server.listener);
    test_start_stalled_write(scope, &writer, pair.server);
    rouse_duration cpu_time = test_cpu_time();
    EXPECT_OK(rouse_sleep(ROUSE_MS(300)));
    /* Two ticks of the Windows clock. */
    EXPECT_LE(test_cpu_time() - cpu_time, ROUSE_MS(32));

    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_listener_close(server.listener);
    test_pair_close(&pair);
    test_pair_close(&unread);
    test_pair_close(&reset);
}

static int echo_pings(void *stream) {
    char data[16];
    size_t count;
    int status = 0;
    while (!status && (status = rouse_read(stream, data, sizeof data, &count)) == 0)
        status = rouse_write(stream, data, count);
    return status == ROUSE_EOF ? 0 : status;
}

static size_t allocations_of_round_trips(rouse_stream *stream, int round_trips) {
    size_t before = test_allocations();
    for (int i = 0; i < round_trips; i++) {
        rouse_scope *scope = test_scope_within(TEST_LONG);
        EXPECT_OK(test_write_text(stream, "ping"));
        EXPECT_READ(stream, "ping");
        EXPECT_OK(rouse_scope_close(scope, 0));
    }
    return test_allocations() - before;
}

TASK_CASE(a_read_or_write_under_its_own_deadline_allocates_nothing) {
    size_t at_start = test_allocations();
    test_pair pair = test_tcp_pair();
    EXPECT_GE(test_allocations(), at_start + 1); /* so the count does see the library */
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, echo_pings, pair.server));
    (void)allocations_of_round_trips(pair.client, 10);
    /* Other schedulers may still be starting, which costs a few allocations once. */
    size_t allowed = 10 * (test_threads() - 1);
    EXPECT_LE(allocations_of_round_trips(pair.client, 80), allowed);
    EXPECT_OK(rouse_scope_close(scope, rouse_shutdown(pair.client)));
    test_pair_close(&pair);
}

static int run_many_children(void *arg) {
    (void)arg;
    test_sleeper children[50] = {0};
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < COUNT_OF(children); i++)
        test_spawn_sleeper(scope, &children[i]);
    return rouse_scope_close(scope, 0);
}

PLAIN_CASE(a_run_gives_its_stacks_back) {
    /* Stacks so large that a few lost ones stand out from what the allocator maps. */
    rouse_options options = {.stack_size = 64 * 1024 * 1024};
    EXPECT_OK(rouse_run(run_many_children, NULL, &options));
    uint64_t before = test_mapped_bytes();
    for (int run = 0; run < 4; run++)
        EXPECT_OK(rouse_run(run_many_children, NULL, &options));
    EXPECT_LE(test_mapped_bytes(), before + 3 * options.stack_size);
}

CHILD_PROCESS(counts_its_handles) {
    printf("%zu handles", test_open_handles());
}

TASK_CASE(child_processes_inherit_no_socket) {
    test_child before, after;
    test_run_child("counts_its_handles", &before);
    test_pair pair = test_tcp_pair();
    test_server server = test_listen();
    test_call acceptor;
    rouse_scope *scope = test_scope();
    test_start_accept(scope, &acceptor, server.listener);
    test_run_child("counts_its_handles", &after);
    EXPECT_CONTAINS(before.output, "handles");
    EXPECT_TEXT(after.output, before.output);
    rouse_listener_close(server.listener);
    EXPECT_OK(rouse_scope_close(scope, 0));
    test_pair_close(&pair);
}

/* The second write to a closed socket is the one that would raise SIGPIPE. */
static int write_to_a_closed_peer(void *arg) {
    (void)arg;
    test_pair pair = test_tcp_pair();
    test_close(&pair.server);
    int status = 0;
    while (!status && (status = test_write_text(pair.client, "x")) == 0)
        status = rouse_sleep(ROUSE_MS(1));
    EXPECT_STATUS(status, ROUSE_ECONNRESET);
    EXPECT_STATUS(test_write_text(pair.client, "x"), ROUSE_ECONNRESET);
    test_pair_close(&pair);
    return 0;
}

CHILD_PROCESS(meets_many_errors) {
    test_sleeper deadlocked = {.duration = INT64_MAX};
    test_sleeper failing = {.failure = TEST_FAILURE};
    EXPECT_OK(test_run(write_to_a_closed_peer, NULL));
    EXPECT_STATUS(test_run(test_sleeper_task, &deadlocked), ROUSE_EDEADLOCK);
    EXPECT_STATUS(test_run(test_sleeper_task, &failing), TEST_FAILURE);
    EXPECT_STATUS(rouse_sleep(1), ROUSE_EMISUSE);
    rouse_options unknown = {.backend = "none"};
    EXPECT_STATUS(rouse_run(test_sleeper_task, &failing, &unknown), ROUSE_EINVAL);
    printf("the only output");
}

PLAIN_CASE(the_library_prints_nothing) {
    if (test_threads() > 1) return; /* a child process has one thread */
    test_child child;
    test_run_child("meets_many_errors", &child);
    EXPECT_TEXT(child.output, "the only output");
}

#ifndef _WIN32

typedef struct {
    void (*handlers[32])(int);
    bool pipe_signal_blocked;
} signal_state;

static signal_state signals_now(void) {
    signal_state state = {0};
    for (int number = 1; number < (int)COUNT_OF(state.handlers); number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0) state.handlers[number] = action.sa_handler;
    }
    sigset_t blocked;
    REQUIRE(pthread_sigmask(SIG_BLOCK, NULL, &blocked) == 0);
    state.pipe_signal_blocked = sigismember(&blocked, SIGPIPE) == 1;
    return state;
}

static int provoke_a_pipe_signal(void *before) {
    EXPECT_OK(write_to_a_closed_peer(NULL));
    signal_state now = signals_now();
    EXPECT(memcmp(now.handlers, ((signal_state *)before)->handlers, sizeof now.handlers) == 0);
    return 0;
}

PLAIN_CASE(a_write_raises_no_sigpipe_and_no_disposition_changes) {
    signal_state before = signals_now();
    REQUIRE(before.handlers[SIGPIPE] == SIG_DFL && !before.pipe_signal_blocked);
    EXPECT_OK(test_run(provoke_a_pipe_signal, &before));
    signal_state after = signals_now();
    EXPECT(memcmp(after.handlers, before.handlers, sizeof after.handlers) == 0);
    EXPECT(!after.pipe_signal_blocked);
}

#endif
