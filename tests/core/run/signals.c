/* Each case signals only its own process, or a child of its own. */
#include "signal_delivery.h"

#ifndef _WIN32
#include <sys/wait.h>
#endif

typedef struct {
    rouse_token *token;
    rouse_signal_watch *watch;
    int number;
} watched;

static watched watch_as_inherited(int number) {
    watched self = {.number = number};
    REQUIRE_OK(rouse_token_create(&self.token));
    REQUIRE_OK(rouse_signal_watch_start(&self.watch, self.token));
    return self;
}

static watched start_watch(int number) {
    (void)signal(SIGINT, SIG_DFL); /* the suite may be a background job, which ignores it */
    return watch_as_inherited(number);
}

static void stop_watch(watched *self) {
    rouse_signal_watch_stop(self->watch);
    rouse_token_destroy(self->token);
}

static int read_until_signal(void *arg) {
    watched *self = arg;
    test_pair pair = test_tcp_pair();
    test_call reader = {0};
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, rouse_never(), self->token));
    test_start_read(scope, &reader, pair.client);
    EXPECT_EQ(rouse_signal_received(self->watch), 0);
    test_deliver_signal(self->number);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECANCELED);
    EXPECT_EQ(rouse_signal_received(self->watch), self->number);
    test_pair_close(&pair);
    return 0;
}

TASK_CASE(an_interrupt_wakes_a_parked_read) {
    watched self = start_watch(ROUSE_SIGNAL_INTERRUPT);
    read_until_signal(&self);
    stop_watch(&self);
}

CHILD_PROCESS(terminated) {
    /* libuv's first use adds a console handler, which after a close event would have to wait. */
    (void)test_real_time();
    watched self = start_watch(ROUSE_SIGNAL_TERMINATE);
    EXPECT_OK(rouse_run(read_until_signal, &self, NULL));
    test_block_thread(ROUSE_MS(50));
    stop_watch(&self);
    puts("cleaned up");
}

PLAIN_CASE(a_terminated_process_gets_to_clean_up) {
    test_child child;
    test_run_child("terminated", &child);
    EXPECT(child.exit_status == 0 && child.signal == 0);
    EXPECT_CONTAINS(child.output, "cleaned up");
}

static void expect_fatal_interrupt(void) {
    puts("alive so far");
    (void)fflush(stdout);
    test_deliver_signal(SIGINT);
    test_block_thread(ROUSE_SEC(20));
    puts("survived");
}

CHILD_PROCESS(interrupted_twice) {
    watched self = start_watch(ROUSE_SIGNAL_INTERRUPT);
    EXPECT_OK(rouse_run(read_until_signal, &self, NULL));
    expect_fatal_interrupt();
}

CHILD_PROCESS(interrupted_after_the_watch) {
    watched self = start_watch(0);
    stop_watch(&self);
    expect_fatal_interrupt();
}

PLAIN_CASE(a_second_interrupt_or_one_after_the_watch_ends_the_process) {
    static const char *const children[] = {"interrupted_twice", "interrupted_after_the_watch"};
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        test_child child;
        test_run_child(children[i], &child);
        EXPECT_CONTAINS(child.output, "alive so far");
        EXPECT(!strstr(child.output, "survived") && !child.timed_out);
    }
}

PLAIN_CASE(there_is_one_watch_at_a_time_and_it_keeps_its_token_alive) {
    watched self = start_watch(0);
    rouse_signal_watch *second;
    EXPECT_STATUS(rouse_signal_watch_start(&second, self.token), ROUSE_EBUSY);
    EXPECT_STATUS(rouse_signal_watch_start(&second, NULL), ROUSE_EINVAL);
    EXPECT(!second && !rouse_signal_received(second));
    rouse_signal_watch_stop(second);
    rouse_token_destroy(self.token);
    test_deliver_signal(SIGINT);
    while (!rouse_signal_received(self.watch))
        test_block_thread(ROUSE_MS(1));
    rouse_signal_watch_stop(self.watch);
}

#ifndef _WIN32
/* The watch takes only the first signal, so it would name the ignored one if it had heard that. */
static void expect_only_the_other(int ignored, int other) {
    (void)signal(ignored, SIG_IGN);
    (void)signal(other, SIG_DFL);
    watched self = watch_as_inherited(other);
    REQUIRE(raise(ignored) == 0);
    EXPECT_OK(rouse_run(read_until_signal, &self, NULL));
    stop_watch(&self);
    EXPECT(signal(ignored, SIG_DFL) == SIG_IGN);
}

CHILD_PROCESS(ignores_one_signal) {
    expect_only_the_other(SIGINT, SIGTERM);
    expect_only_the_other(SIGTERM, SIGINT);
}

PLAIN_CASE(a_signal_that_was_ignored_stays_ignored_and_the_other_is_heard) {
    test_child child;
    test_run_child("ignores_one_signal", &child);
    EXPECT_TEXT(child.output, "");
    EXPECT(child.exit_status == 0 && child.signal == 0);
}

static volatile sig_atomic_t passed_on;

static void note_passed_on(int number) {
    (void)number;
    passed_on = 1;
}

static void interrupt_from_outside(void) {
    pid_t target = getpid(), sender = fork();
    REQUIRE(sender >= 0);
    if (sender == 0) _exit(kill(target, SIGINT));
    while (waitpid(sender, NULL, 0) != sender) {
    }
}

/* False if the machine was too slow for the second signal to count as an echo. */
static bool try_an_echo(void) {
    passed_on = 0;
    (void)signal(SIGINT, note_passed_on);
    watched self = watch_as_inherited(SIGINT);
    rouse_duration start = test_real_time();
    interrupt_from_outside();
    while (!rouse_token_is_cancelled(self.token))
        test_block_thread(ROUSE_MS(1));
    interrupt_from_outside();
    bool was_quick = test_real_time() - start < ROUSE_MS(100);
    if (was_quick) EXPECT(!passed_on);
    while (!passed_on)
        test_block_thread(ROUSE_MS(20));
    if (was_quick) EXPECT_GE(test_real_time() - start, ROUSE_SEC(1));
    stop_watch(&self);
    return was_quick;
}

CHILD_PROCESS(hears_an_echo) {
    while (!try_an_echo()) {
    }
    /* An echo may also come while a quick program is stopping its watch. */
    watched self = start_watch(SIGINT);
    rouse_duration start = test_real_time();
    EXPECT_OK(rouse_run(read_until_signal, &self, NULL));
    (void)signal(SIGINT, note_passed_on);
    stop_watch(&self);
    EXPECT_GE(test_real_time() - start, ROUSE_MS(100));
    EXPECT(signal(SIGINT, SIG_DFL) == note_passed_on);
}

PLAIN_CASE(a_repeat_from_outside_is_passed_on_only_after_a_second) {
    test_child child;
    test_run_child("hears_an_echo", &child);
    EXPECT_TEXT(child.output, "");
    EXPECT(child.exit_status == 0 && child.signal == 0);
}

/* Not in the case's own process, where Check has a handler that passes SIGTERM to the group. */
CHILD_PROCESS(forks_under_a_watch) {
    watched self = start_watch(0);
    pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) _exit(raise(SIGTERM));
    int status;
    REQUIRE(waitpid(child, &status, 0) == child);
    EXPECT(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
    rouse_signal_watch_stop(self.watch);
    EXPECT(!rouse_token_is_cancelled(self.token));
    rouse_token_destroy(self.token);
}

PLAIN_CASE(the_signal_of_a_forked_child_is_its_own) {
#ifdef __SANITIZE_THREAD__
    test_skip("ThreadSanitizer runs no signal handler in the child of a process with threads");
#endif
    test_child child;
    test_run_child("forks_under_a_watch", &child);
    EXPECT_TEXT(child.output, "");
    EXPECT(child.exit_status == 0 && child.signal == 0);
}
#endif
