/* The harness must be seen to catch what it claims to. Each `faulty_` case has one real fault; the
   other cases run the suite on it and read the report. */
#include "internal.h"

static void *volatile kept_block;

TASK_CASE(faulty_status) {
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_OK(rouse_sleep(TEST_LONG));
    EXPECT_OK(rouse_scope_close(scope, 0));
}

PLAIN_CASE(faulty_hang) {
    test_block_thread(TEST_LONG);
}

PLAIN_CASE(faulty_early_exit) {
    _Exit(EXIT_SUCCESS);
}

PLAIN_CASE(faulty_socket_leak) {
    (void)test_socket_listen();
}

PLAIN_CASE(faulty_memory_leak) {
    kept_block = malloc(1);
}

CHILD_PROCESS(returns_quietly) {}

PLAIN_CASE(faulty_missing_abort) {
    EXPECT_ABORT(returns_quietly, "");
}

static int supervise(const test_entry *entry) {
    test_case faulty = {.entry = entry};
    (void)snprintf(faulty.name, sizeof faulty.name, "%s/%s", entry->group, entry->name);
    return test_supervise(&faulty, 1, 1);
}

CHILD_PROCESS(supervises_a_faulty_case) {
    const char *name = getenv("FAULTY_CASE");
    REQUIRE(name);
    if (strcmp(name, "faulty_hang") == 0) test_set_environment("ROUSE_TEST_TIMEOUT", "0.3");
    for (const test_entry *const *entry = test_entries; *entry; entry++)
        if (strcmp((*entry)->name, name) == 0) EXPECT_EQ(supervise(*entry), EXIT_FAILURE);
}

static void expect_report(const char *name, const char *cause) {
    test_child suite;
    test_set_environment("FAULTY_CASE", name);
    test_run_child("supervises_a_faulty_case", &suite);
    EXPECT_EQ(suite.exit_status, 0);
    EXPECT_CONTAINS(suite.output, name);
    EXPECT_CONTAINS(suite.output, cause);
    EXPECT_CONTAINS(suite.output, "0 passed, 1 failed");
}

PLAIN_CASE(a_wrong_status_in_a_task_is_named) {
    expect_report("faulty_status", "gave ROUSE_ECANCELED");
}

PLAIN_CASE(a_hang_is_a_failure) {
    expect_report("faulty_hang", "hung");
}

PLAIN_CASE(an_exit_without_a_summary_is_a_failure) {
    expect_report("faulty_early_exit", "without Check's summary");
}

PLAIN_CASE(a_leaked_socket_is_a_failure) {
    expect_report("faulty_socket_leak", "leaked 1 descriptors or handles");
}

PLAIN_CASE(a_leaked_block_is_a_failure) {
    (void)test_allocations(); /* skips where they are not counted */
    expect_report("faulty_memory_leak", "leaked 1 blocks of memory");
}

PLAIN_CASE(a_missing_abort_is_a_failure) {
    expect_report("faulty_missing_abort", "did not abort");
}

PLAIN_CASE(the_chosen_allocation_fails_and_no_other) {
    test_fail_allocation(2);
    for (int nth = 1; nth <= 3; nth++) {
        kept_block = malloc(1);
        EXPECT_EQ(kept_block == NULL, nth == 2);
        free(kept_block);
    }
    EXPECT(test_fail_allocation(0));
}
