/* Cases that need a process of their own, to watch it abort or to see what it prints. */
#include "internal.h"

#include <signal.h>

/* Windows has no signal in an exit status, so the child itself says that it aborted. */
static void report_abort(int signal_number) {
    (void)signal_number;
    _Exit(TEST_EXIT_ABORTED);
}

int test_child_main(const char *name) {
    for (const test_entry *const *entry = test_entries; *entry; entry++) {
        if ((*entry)->type != TEST_CHILD_PROCESS || strcmp((*entry)->name, name) != 0) continue;
        (void)signal(SIGABRT, report_abort);
        (*entry)->body();
        return test_failures() ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    FAIL("there is no CHILD_PROCESS(%s)", name);
    return TEST_EXIT_USAGE;
}

void test_run_child(const char *name, test_child *child) {
    uv_loop_t loop;
    test_process process = {0};
    REQUIRE(uv_loop_init(&loop) == 0);
    test_process_start(&process, &loop, "--child", &name, 1);
    uv_run(&loop, UV_RUN_DEFAULT);
    REQUIRE(uv_loop_close(&loop) == 0);
    *child = process.result;
}

bool test_expect_abort(test_place place, const char *name, const char *text) {
    test_child child;
    test_run_child(name, &child);
    if (child.exit_status == TEST_EXIT_ABORTED)
        return test_expect_contains(place, "the abort's message", child.output, text);
    test_fail(place, "%s did not abort (exit status %lld, signal %d%s): %s", name,
              (long long)child.exit_status, child.signal, child.timed_out ? ", hung" : "",
              child.output);
    return false;
}
