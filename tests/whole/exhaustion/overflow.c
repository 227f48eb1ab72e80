/* What a stack overflow leaves of its neighbours. On Windows the system guards the stacks. */
#include "harness.h"

#ifndef _WIN32

#include <signal.h>
#include <unistd.h>

enum { NEIGHBOURS = 16, CANARY_SIZE = 128 * 1024, CANARY = 0x5A };
enum { EXIT_INTACT = 70, EXIT_CORRUPTED = 71 };

static const volatile char *canaries[NEIGHBOURS];

static void on_fault(int signal_number) {
    (void)signal_number;
    for (size_t i = 0; i < NEIGHBOURS; i++)
        for (size_t at = 0; at < CANARY_SIZE; at++)
            if (canaries[i][at] != CANARY) _exit(EXIT_CORRUPTED);
    _exit(EXIT_INTACT);
}

static void catch_faults(void) {
    static char stack[256 * 1024];
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGBUS, &action, NULL) == 0);
}

/* It covers the top of its stack, where the stack above would spill first. */
static int keep_a_canary(void *slot) {
    volatile char canary[CANARY_SIZE];
    for (size_t at = 0; at < sizeof canary; at++)
        canary[at] = CANARY;
    *(const volatile char **)slot = canary;
    return rouse_sleep(TEST_LONG) + canary[0];
}

/* A frame is filled from its far end, as a buffer is, and so would step over a guard of one page.
 */
static int descend(size_t levels) {
    volatile char frame[60 * 1024];
    for (size_t at = 0; at < sizeof frame; at++)
        frame[at] = 0;
    /* Inlined, several levels would make one frame that is wider than the guard. */
    int (*volatile next_level)(size_t) = descend;
    return levels ? next_level(levels - 1) + frame[0] : 0;
}

static int overflow(void *arg) {
    (void)arg;
    REQUIRE_OK(rouse_sleep(ROUSE_MS(1)));
    return descend(1000);
}

static int overflow_among_canaries(void *arg) {
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < NEIGHBOURS; i++) {
        REQUIRE_OK(rouse_spawn(scope, keep_a_canary, (void *)&canaries[i]));
        if (i == NEIGHBOURS / 2) REQUIRE_OK(rouse_spawn(scope, overflow, arg));
    }
    return rouse_scope_close(scope, 0);
}

CHILD_PROCESS(overflows_among_canaries) {
    catch_faults();
    EXPECT_OK(test_run(overflow_among_canaries, NULL));
}

PLAIN_CASE(an_overflow_by_large_frames_faults_before_it_touches_a_neighbour) {
    test_child child;
    test_run_child("overflows_among_canaries", &child);
    EXPECT_TEXT(child.output, "");
    EXPECT_EQ(child.exit_status, EXIT_INTACT);
}

#endif
