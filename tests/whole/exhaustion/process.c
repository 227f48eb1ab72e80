/* A process that is stopped, or that forks, in the middle of a run. */
#include "harness.h"

#ifndef _WIN32

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SLEEPERS = 20 };

static pid_t fork_or_stop(void) {
    pid_t child = fork();
    REQUIRE(child >= 0);
    return child;
}

static void expect_clean_exit(pid_t child) {
    int status = -1;
    EXPECT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
}

typedef struct {
    rouse_instant due;
    size_t *woken;
} sleeper;

static int sleep_until_due(void *arg) {
    sleeper *self = arg;
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, self->due, NULL));
    EXPECT_STATUS(rouse_scope_close(scope, rouse_sleep(TEST_LONG)), ROUSE_EDEADLINE);
    EXPECT_GE(rouse_now().ns, self->due.ns);
    ++*self->woken;
    return 0;
}

/* The stop finds the parent in its back end's wait, unless the machine is very busy. */
static pid_t stop_parent_for_a_while(const test_socket *peer) {
    pid_t parent = getpid(), child = fork_or_stop();
    if (child) return child;
    test_block_thread(ROUSE_MS(30));
    bool done = kill(parent, SIGSTOP) == 0 && test_socket_send_text(peer, "meanwhile");
    test_block_thread(ROUSE_MS(300));
    _exit(kill(parent, SIGCONT) == 0 && done ? 0 : 1);
}

TASK_CASE(after_a_stop_past_its_deadlines_each_fires_none_early_and_no_byte_is_lost) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    sleeper sleepers[SLEEPERS];
    size_t woken = 0;
    test_sleeper distant = {.duration = TEST_LONG};
    rouse_scope *outer = test_scope();
    test_spawn_sleeper(outer, &distant);

    /* Most are due during the stop, and the rest after it. */
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < SLEEPERS; i++) {
        sleepers[i] = (sleeper){rouse_after(ROUSE_MS(100 + 15 * (int64_t)i)), &woken};
        REQUIRE_OK(rouse_spawn(scope, sleep_until_due, &sleepers[i]));
    }
    pid_t stopper = stop_parent_for_a_while(&peer);
    char data[16];
    size_t count;
    rouse_scope *brief = test_scope_within(ROUSE_MS(150));
    int verdict = rouse_scope_close(brief, rouse_read(stream, data, 4, &count));
    if (verdict) EXPECT_STATUS(verdict, ROUSE_EDEADLINE);
    EXPECT_BYTES(data, count, verdict ? "" : "mean");
    EXPECT_READ(stream, verdict ? "meanwhile" : "while");
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(woken, SLEEPERS);
    expect_clean_exit(stopper);

    /* The loop still blocks, and still wakes. */
    rouse_duration cpu_time = test_cpu_time();
    EXPECT_OK(rouse_sleep(ROUSE_MS(100)));
    EXPECT_LE(test_cpu_time() - cpu_time, ROUSE_MS(30));
    EXPECT(!distant.ended);
    rouse_scope_cancel(outer);
    EXPECT_OK(rouse_scope_close(outer, 0));
    rouse_close(stream);
    test_socket_close(&peer);
}

/* A child that never calls rouse, and holds its copy of every descriptor until it is dismissed. */
typedef struct {
    pid_t id;
    int leash;
} bystander;

static bystander fork_bystander(void) {
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    pid_t child = fork_or_stop();
    close(ends[child ? 0 : 1]);
    char byte;
    if (!child) _exit((int)read(ends[0], &byte, 1));
    return (bystander){child, ends[1]};
}

static void dismiss(bystander child) {
    close(child.leash);
    expect_clean_exit(child.id);
}

TASK_CASE(a_forked_child_that_leaves_rouse_alone_disturbs_no_wait) {
    test_pair pair = test_tcp_pair();
    test_call before, after;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &before, pair.server);
    test_start_read(scope, &after, pair.client);
    bystander child = fork_bystander();

    EXPECT_OK(rouse_shutdown(pair.client));
    while (!before.done)
        REQUIRE_OK(rouse_sleep(ROUSE_MS(1)));
    EXPECT_STATUS(before.status, ROUSE_EOF);
    dismiss(child);
    EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
    EXPECT_OK(rouse_scope_close(scope, test_write_text(pair.server, "x")));
    EXPECT_BYTES(after.data, after.count, "x");
    test_pair_close(&pair);
}

TASK_CASE(a_close_reaches_the_peer_only_once_a_forked_copy_is_gone) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    rouse_scope *brief = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(brief, test_read_status(stream)), ROUSE_EDEADLINE);
    bystander child = fork_bystander();
    rouse_close(stream);
    EXPECT(!test_socket_is_ready(&peer, 20));

    /* The copy becomes readable, and the loop must not hear of it: the stream is freed. */
    test_socket_half_close(&peer);
    rouse_duration cpu_time = test_cpu_time();
    EXPECT_OK(rouse_sleep(ROUSE_MS(100)));
    EXPECT_LE(test_cpu_time() - cpu_time, ROUSE_MS(30));
    dismiss(child);
    EXPECT_STATUS(test_socket_drain(&peer, NULL), ROUSE_EOF);
    test_socket_close(&peer);
}

static int exchange_a_byte(void *arg) {
    (void)arg;
    test_pair pair = test_tcp_pair();
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, pair.server);
    EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
    EXPECT_OK(rouse_scope_close(scope, test_write_text(pair.client, "x")));
    EXPECT_BYTES(reader.data, reader.count, "x");
    test_pair_close(&pair);
    return 0;
}

PLAIN_CASE(after_a_fork_between_runs_both_processes_can_run) {
    EXPECT_OK(test_run(exchange_a_byte, NULL));
    pid_t child = fork_or_stop();
    EXPECT_OK(test_run(exchange_a_byte, NULL));
    if (!child) _exit(test_failures() ? 1 : 0);
    expect_clean_exit(child);
}

TASK_CASE(a_forked_child_is_outside_the_run_and_cannot_take_its_parents_wake_ups) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    rouse_scope *brief = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(brief, test_read_status(stream)), ROUSE_EDEADLINE);
    EXPECT(test_socket_send_text(&peer, "x"));
    pid_t child = fork_or_stop();
    if (!child) {
        EXPECT_STATUS(test_read_status(stream), ROUSE_EMISUSE);
        EXPECT_STATUS(rouse_sleep(ROUSE_MS(1)), ROUSE_EMISUSE);
        rouse_close(stream);
        EXPECT_OK(rouse_run(exchange_a_byte, NULL, NULL));
        _exit(test_failures() ? 1 : 0);
    }
    expect_clean_exit(child);
    EXPECT_READ(stream, "x");
    rouse_close(stream);
    test_socket_close(&peer);
}

static int fork_and_return(void *child) {
    *(pid_t *)child = fork_or_stop();
    return 0;
}

TASK_CASE(a_forked_child_that_returns_from_its_task_aborts) {
    pid_t child;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_scope_close(scope, rouse_spawn(scope, fork_and_return, &child)));
    int status;
    REQUIRE(waitpid(child, &status, 0) == child);
    EXPECT(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

#endif
