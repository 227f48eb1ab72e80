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

static bool is_marked;

TASK_CASE(faulty_mark) {
    is_marked = true;
}

TASK_CASE(faulty_after_a_mark) {
    EXPECT(!is_marked);
}

PLAIN_CASE(faulty_plain_after_a_mark) {
    EXPECT(!is_marked);
}

TASK_CASE(faulty_task_that_hangs) {
    test_block_thread(TEST_LONG);
}

TASK_CASE(faulty_skip) {
    test_skip("it was told to");
}

static test_case case_named(const char *name) {
    const test_entry *const *entry = test_entries;
    while (*entry && strcmp((*entry)->name, name) != 0)
        entry++;
    REQUIRE(*entry);
    test_case found = {.entry = *entry};
    (void)snprintf(found.name, sizeof found.name, "%s/%s", found.entry->group, name);
    return found;
}

CHILD_PROCESS(supervises_faulty_cases) {
    char names[200];
    size_t size = sizeof names, count = 0;
    REQUIRE(uv_os_getenv("FAULTY_CASES", names, &size) == 0);
    if (strstr(names, "hang")) test_set_environment("ROUSE_TEST_TIMEOUT", "0.3");
    test_case cases[4];
    for (char *name = strtok(names, " "); name; name = strtok(NULL, " ")) {
        REQUIRE(count < COUNT_OF(cases));
        cases[count++] = case_named(name);
    }
    printf("gave %d\n", test_supervise(cases, count, (test_schedule){.jobs = 1, .share = true}));
}

static test_child report_on(const char *names) {
    test_child suite;
    test_set_environment("FAULTY_CASES", names);
    test_run_child("supervises_faulty_cases", &suite);
    EXPECT_EQ(suite.exit_status, 0);
    return suite;
}

static void expect_report(const char *name, const char *cause) {
    test_child suite = report_on(name);
    EXPECT_CONTAINS(suite.output, name);
    EXPECT_CONTAINS(suite.output, cause);
    EXPECT_CONTAINS(suite.output, "0 passed, 1 failed, 0 skipped\ngave 1");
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

PLAIN_CASE(a_failure_in_a_shared_process_is_named_and_the_rest_still_run) {
    test_child suite = report_on("faulty_mark faulty_after_a_mark faulty_status faulty_skip");
    EXPECT_CONTAINS(suite.output, "FAIL  self_test/faulty_after_a_mark: exit status 1");
    EXPECT_CONTAINS(suite.output, "--case self_test/faulty_mark self_test/faulty_after_a_mark");
    EXPECT_CONTAINS(suite.output, "FAIL  self_test/faulty_status");
    EXPECT_CONTAINS(suite.output, "1 passed, 2 failed, 1 skipped\ngave 1");
}

PLAIN_CASE(a_hang_in_a_shared_process_is_named) {
    test_child suite = report_on("faulty_mark faulty_task_that_hangs");
    EXPECT_CONTAINS(suite.output, "FAIL  self_test/faulty_task_that_hangs: hung");
}

PLAIN_CASE(a_plain_case_shares_no_process) {
    test_child suite = report_on("faulty_mark faulty_plain_after_a_mark");
    EXPECT_CONTAINS(suite.output, "2 passed, 0 failed, 0 skipped\ngave 0");
}

PLAIN_CASE(the_cases_around_a_skip_count_once) {
    test_child suite = report_on("faulty_after_a_mark faulty_skip faulty_mark");
    EXPECT_CONTAINS(suite.output, "SKIP  self_test/faulty_skip: it was told to");
    EXPECT_CONTAINS(suite.output, "2 passed, 0 failed, 1 skipped\ngave 0");
}

#ifdef __SANITIZE_ADDRESS__
/* The harness does not count what the C library allocates, so only the sanitizer sees this. */
TASK_CASE(faulty_leak_of_a_copy) {
    for (int i = 0; i < 10; i++)
        kept_block = strdup("lost");
}

PLAIN_CASE(a_skip_hides_no_earlier_leak_from_the_sanitizer) {
    test_child suite = report_on("faulty_leak_of_a_copy faulty_skip");
    EXPECT_CONTAINS(suite.output, "LeakSanitizer");
    EXPECT_CONTAINS(suite.output, "0 passed, 1 failed, 1 skipped\ngave 1");
}
#endif

PLAIN_CASE(the_chosen_allocation_fails_and_no_other) {
    test_fail_allocation(2);
    for (int nth = 1; nth <= 3; nth++) {
        kept_block = malloc(1);
        EXPECT_EQ(kept_block == NULL, nth == 2);
        free(kept_block);
    }
    EXPECT(test_fail_allocation(0));
}
