/* A program that was started without stdin, stdout or stderr. */
#include "harness.h"

#ifndef _WIN32

#include <errno.h>
#include <unistd.h>

/* With stderr closed only the exit status can tell of a failure. */
static void insist(bool holds) {
    if (!holds) _exit(1);
}

/* A socket or a pipe of the library's would take these bytes, and its peer would get them. */
static void expect_no_output(void) {
    for (int standard = STDOUT_FILENO; standard <= STDERR_FILENO; standard++)
        insist(write(standard, "stray", 5) < 0 && errno == EBADF);
}

static int converse(void *arg) {
    (void)arg;
    test_pair pair = test_tcp_pair();
    expect_no_output();
    char byte;
    insist(read(STDIN_FILENO, &byte, 1) < 0 && errno == EBADF);
    test_pair_close(&pair);
    return rouse_sleep(1);
}

static void close_standard_descriptors(void) {
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
        close(standard);
}

CHILD_PROCESS(runs_without_standard_descriptors) {
    for (size_t threads = 1; threads <= 2; threads++) {
        close_standard_descriptors();
        insist(rouse_run(converse, NULL, &(rouse_options){.threads = threads}) == 0);
    }
    close_standard_descriptors();
    rouse_token *token;
    rouse_signal_watch *watch;
    insist(rouse_token_create(&token) == 0);
    insist(rouse_signal_watch_start(&watch, token) == 0);
    expect_no_output();
    rouse_signal_watch_stop(watch);
    rouse_token_destroy(token);
    exit(0); /* through libuv's clean-up, which checks its descriptors again */
}

PLAIN_CASE(a_run_needs_no_standard_descriptors_and_takes_none_of_their_numbers) {
    test_child child;
    test_run_child("runs_without_standard_descriptors", &child);
    EXPECT_EQ(child.exit_status, 0);
    EXPECT(!child.timed_out && !child.signal);
}

#endif
