/* Runs cases side by side, a process each, and reports on them. */
#include "internal.h"

typedef struct {
    uv_loop_t loop;
    const test_case *cases;
    size_t count, started, passed, failed, skipped;
} supervisor;

typedef struct {
    test_process process; /* first, so that a process leads back to its job */
    supervisor *owner;
    const test_case *running;
    rouse_duration start;
} job;

static void report_failure(const char *name, const test_child *result) {
    printf("FAIL  %s: ", name);
    if (result->timed_out)
        printf("hung\n");
    else if (result->signal)
        printf("killed by signal %d\n", result->signal);
    else if (result->exit_status)
        printf("exit status %lld\n", (long long)result->exit_status);
    else
        printf("ended without Check's summary\n");
    for (const char *line = result->output; *line;) {
        size_t length = strcspn(line, "\n");
        printf("      %.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
}

static void report(const job *ended) {
    const test_child *result = &ended->process.result;
    const char *name = ended->running->name;
    const char *skip = strstr(result->output, TEST_SKIP_MARK);
    bool exited = !result->timed_out && !result->signal;
    if (exited && result->exit_status == 0 && ended->process.summary_seen) {
        ended->owner->passed++;
        printf("ok    %s (%.2f s)\n", name, (double)(test_real_time() - ended->start) / 1e9);
    } else if (exited && result->exit_status == TEST_EXIT_SKIPPED && skip) {
        ended->owner->skipped++;
        printf("SKIP  %s: %s", name, skip + strlen(TEST_SKIP_MARK));
    } else {
        ended->owner->failed++;
        report_failure(name, result);
        if (*ended->process.progress) printf("      %s\n", ended->process.progress);
    }
    (void)fflush(stdout);
}

static void start_next(job *idle);

static void on_case_end(test_process *process) {
    report((job *)process);
    start_next((job *)process);
}

static void start_next(job *idle) {
    supervisor *owner = idle->owner;
    if (owner->started == owner->count) return;
    idle->running = &owner->cases[owner->started++];
    idle->start = test_real_time();
    test_process_start(&idle->process, &owner->loop, "--case", idle->running->name, on_case_end);
}

int test_supervise(const test_case *cases, size_t count, size_t jobs) {
    supervisor state = {.cases = cases, .count = count};
    REQUIRE(uv_loop_init(&state.loop) == 0);
    job *slots = calloc(jobs, sizeof *slots);
    REQUIRE(slots);
    for (size_t i = 0; i < jobs; i++) {
        slots[i].owner = &state;
        start_next(&slots[i]);
    }
    uv_run(&state.loop, UV_RUN_DEFAULT);
    REQUIRE(uv_loop_close(&state.loop) == 0);
    free(slots);
    printf("%zu passed, %zu failed, %zu skipped\n", state.passed, state.failed, state.skipped);
    return state.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
