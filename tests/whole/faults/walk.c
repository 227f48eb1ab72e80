/* Runs each scenario again and again, with the fault at its first call, its second and so on. */
#include "faults.h"

enum { BURST = 3, LONGEST_BURST = 10, LEAK_PATIENCE_MS = 10000 };

typedef struct {
    const char *name;
    int (*run)(void);
} scenario;

static const scenario scenarios[] = {
    {"scopes", scenario_of_scopes},
    {"patterns", scenario_of_patterns},
    {"threads", scenario_of_threads},
    {"streams in memory", scenario_in_memory},
    {"TCP", scenario_of_tcp},
    {"adoption", scenario_of_adoption},
    {"a proxy", scenario_of_a_proxy},
    {"UDP", scenario_of_udp},
    {"polls", scenario_of_polls},
    {"parts and files", scenario_of_parts_and_files},
    {"pipes", scenario_of_pipes},
    {"a local socket", scenario_of_a_local_socket},
    {"processes", scenario_of_processes},
#ifndef _WIN32
    {"signals", scenario_of_signals},
    {"a guest", scenario_of_a_guest},
#endif
#ifdef WALKS_TLS
    {"TLS", scenario_of_tls},
    {"a TLS context", scenario_of_a_tls_context},
#endif
};

typedef struct {
    int64_t handles, blocks, stacks;
} holdings;

static holdings holdings_now(void) {
    return (holdings){(int64_t)test_open_handles(), test_live_blocks(), faults_live_stacks()};
}

/* The thread of an abandoned lookup frees its memory as it leaves. */
static void expect_no_more_than(holdings before) {
    for (int ms = 0; ms < LEAK_PATIENCE_MS && test_live_blocks() > before.blocks; ms++)
        test_block_thread(ROUSE_MS(1));
    holdings after = holdings_now();
    EXPECT_LE(after.handles, before.handles);
    EXPECT_LE(after.blocks, before.blocks);
    EXPECT_LE(after.stacks, before.stacks);
}

/* Gives the first call that got the fault, or NULL. */
static const char *run_with_fault(const scenario *tried, fault_kind kind, size_t nth,
                                  size_t count) {
    rouse_fail(TEST_FAILURE, "%s", "");
    faults_start(kind, nth, count);
    int status = tried->run();
    const char *victim = faults_stop();

    bool may_fail = victim && (kind == FAULT_ALLOCATION || kind == FAULT_ERROR);
    if (may_fail && (status == ROUSE_ENOMEM || (status == ROUSE_EMFILE && kind == FAULT_ERROR)))
        EXPECT(*rouse_error_detail());
    else
        EXPECT_OK(status);
    return victim;
}

/* False once the scenario ends before its `nth` call. */
static bool try_fault(const scenario *tried, fault_kind kind, size_t nth, size_t count) {
    test_progress("ROUSE_TEST_SEED=%zu: %s, with %zu in a row", nth, tried->name, count);
    holdings before = holdings_now();
    const char *victim = run_with_fault(tried, kind, nth, count);
#ifdef _WIN32
    /* The system's thread pool takes handles when a fault first leads to it. A leak grows again. */
    int64_t handles = holdings_now().handles;
    if (handles > before.handles) {
        before.handles = handles;
        run_with_fault(tried, kind, nth, count);
    }
#endif
    expect_no_more_than(before);
    if (test_failures() && victim) printf("the first fault was in %s\n", victim);
    (void)fflush(stdout);
    return victim != NULL;
}

static void walk(const scenario *tried, fault_kind kind, size_t count) {
    size_t nth = test_replay_seed();
    if (nth)
        try_fault(tried, kind, nth, count);
    else
        while (try_fault(tried, kind, ++nth, count)) {
        }
}

/* Only a burst reaches a call that stands in for another that has failed. */
static bool is_tried(size_t count) {
    return count == BURST || (count == 1 && !WALKS_ARE_COSTLY) || test_is_soak();
}

/* Threads change the order of calls from run to run, so a walk can pass one by. */
static void sweep_up(fault_kind kind) {
    for (size_t i = 0; i < COUNT_OF(scenarios); i++)
        try_fault(&scenarios[i], kind, UNTRIED_CALLS, 1);
    faults_expect_all_tried(kind);
}

static void walk_all(fault_kind kind) {
    rouse_fail(TEST_FAILURE, "%s", ""); /* a thread's first failure allocates its detail */
#ifdef WALKS_TLS
    prepare_tls();
#endif
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        REQUIRE_OK(scenarios[i].run()); /* what is set up on first use is no leak */
        for (size_t count = 1; count <= LONGEST_BURST; count++)
            if (is_tried(count)) walk(&scenarios[i], kind, count);
    }
    if (!test_replay_seed()) sweep_up(kind);
#ifdef WALKS_TLS
    release_tls();
#endif
}

PLAIN_CASE(a_failed_allocation_gives_enomem_and_loses_nothing) {
    walk_all(FAULT_ALLOCATION);
}

PLAIN_CASE(a_failed_system_call_gives_its_cause_and_loses_nothing) {
    walk_all(FAULT_ERROR);
}

#ifndef _WIN32
PLAIN_CASE(an_interrupted_system_call_changes_nothing) {
    walk_all(FAULT_INTERRUPTION);
}
#endif

PLAIN_CASE(a_short_count_changes_nothing) {
    walk_all(FAULT_SHORT_COUNT);
}
