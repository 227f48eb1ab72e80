/* Runs cases in other processes, side by side, and reports on them. */
#include "internal.h"

/* The cases that one process runs in turn. If it ends early, a new one takes the rest. */
typedef struct {
    const char *names[TEST_BATCH_MAX];
    size_t count;
} batch;

typedef struct {
    uv_loop_t loop;
    batch *batches;
    size_t batch_count, batches_started;
    size_t passed, failed, skipped;
} supervisor;

typedef struct {
    test_process process; /* first, so that a process leads back to its job */
    supervisor *owner;
    batch *work;
    size_t first, running; /* in the batch: the first case of this process, and its present one */
    size_t reported;       /* cases of the batch that have a line in the report */
    rouse_duration start;
} job;

static void print_cause(const test_child *result) {
    if (result->timed_out)
        printf("hung\n");
    else if (result->signal)
        printf("killed by signal %d\n", result->signal);
    else if (result->exit_status)
        printf("exit status %lld\n", (long long)result->exit_status);
    else
        printf("ended without Check's summary\n");
}

/* A case that runs again after a skip may end otherwise than it did. */
static void take_back_any_pass(const job *ended) {
    if (ended->running < ended->reported) ended->owner->passed--;
}

static void report_failure(const job *ended) {
    take_back_any_pass(ended);
    ended->owner->failed++;
    printf("FAIL  %s: ", ended->work->names[ended->running]);
    print_cause(&ended->process.result);
    for (const char *line = ended->process.result.output; *line;) {
        size_t length = strcspn(line, "\n");
        printf("      %.*s\n", (int)length, line);
        line += length + (line[length] == '\n');
    }
    if (*ended->process.progress) printf("      %s\n", ended->process.progress);

    /* An earlier case may be to blame, and the strict layer's dice depend on all the names. */
    if (ended->work->count - ended->first == 1) return;
    printf("      it shared a process: --case");
    for (size_t i = ended->first; i < ended->work->count; i++)
        printf(" %s", ended->work->names[i]);
    printf("\n");
}

static void report_pass(job *ended) {
    if (ended->running < ended->reported) return;
    ended->reported = ended->running + 1;
    ended->owner->passed++;
    printf("ok    %s (%.2f s)\n", ended->work->names[ended->running],
           (double)(test_real_time() - ended->start) / 1e9);
}

/* A skip leaves the process without the checks that a sanitizer makes at the exit, as for leaks. So
   under a sanitizer the cases before it run again. */
static void skip_case(job *ended, const char *reason) {
    batch *work = ended->work;
    const char **skipped = &work->names[ended->running];
    take_back_any_pass(ended);
    ended->owner->skipped++;
    printf("SKIP  %s: %s", *skipped, reason);
    memmove(skipped, skipped + 1, (--work->count - ended->running) * sizeof *skipped);
    if (ended->running < ended->reported) ended->reported--;
    if (TEST_SANITIZED) ended->running = ended->first;
}

static void conclude_last_case(job *ended) {
    const test_child *result = &ended->process.result;
    const char *skip = strstr(result->output, TEST_SKIP_MARK);
    bool exited = !result->timed_out && !result->signal;
    if (exited && result->exit_status == TEST_EXIT_SKIPPED && skip) {
        skip_case(ended, skip + strlen(TEST_SKIP_MARK));
        return;
    }
    if (exited && result->exit_status == 0 && ended->process.summary_seen)
        report_pass(ended);
    else
        report_failure(ended);
    ended->running++;
}

static void on_next_case(test_process *process) {
    job *busy = (job *)process;
    REQUIRE(busy->running + 1 < busy->work->count);
    report_pass(busy);
    (void)fflush(stdout);
    busy->running++;
    busy->start = test_real_time();
}

static void start_process(job *idle);

static void on_process_end(test_process *process) {
    job *ended = (job *)process;
    conclude_last_case(ended);
    (void)fflush(stdout);
    start_process(ended);
}

static void start_process(job *idle) {
    supervisor *owner = idle->owner;
    if (!idle->work || idle->running == idle->work->count) {
        if (owner->batches_started == owner->batch_count) return;
        idle->work = &owner->batches[owner->batches_started++];
        idle->running = idle->reported = 0;
    }
    idle->first = idle->running;
    idle->start = test_real_time();
    idle->process = (test_process){.on_next_case = on_next_case, .on_end = on_process_end};
    test_process_start(&idle->process, &owner->loop, "--case", idle->work->names + idle->first,
                       idle->work->count - idle->first);
}

/* A plain case may depend on being the first to use something, or may cap the process. */
static bool may_share(const test_case *candidate, test_schedule schedule) {
    return schedule.share && candidate->entry->type != TEST_PLAIN;
}

/* Neighbours take about equally long, so they are dealt out like cards. The batches depend on
   nothing but the arguments, which lets a failure be repeated. */
static void plan_batches(supervisor *state, const test_case *cases, size_t count,
                         test_schedule schedule) {
    size_t sharing = 0;
    for (size_t i = 0; i < count; i++)
        sharing += may_share(&cases[i], schedule);
    size_t shared_batches = (sharing + TEST_BATCH_MAX - 1) / TEST_BATCH_MAX;
    if (shared_batches < schedule.jobs) shared_batches = schedule.jobs;
    if (shared_batches > sharing) shared_batches = sharing;

    state->batch_count = shared_batches + count - sharing;
    state->batches = calloc(state->batch_count, sizeof *state->batches);
    REQUIRE(state->batches);
    for (size_t i = 0, dealt = 0, alone = shared_batches; i < count; i++) {
        size_t index = may_share(&cases[i], schedule) ? dealt++ % shared_batches : alone++;
        batch *chosen = &state->batches[index];
        chosen->names[chosen->count++] = cases[i].name;
    }
}

int test_supervise(const test_case *cases, size_t count, test_schedule schedule) {
    supervisor state = {0};
    plan_batches(&state, cases, count, schedule);
    REQUIRE(uv_loop_init(&state.loop) == 0);
    job *slots = calloc(schedule.jobs, sizeof *slots);
    REQUIRE(slots);
    for (size_t i = 0; i < schedule.jobs; i++) {
        slots[i].owner = &state;
        start_process(&slots[i]);
    }
    uv_run(&state.loop, UV_RUN_DEFAULT);
    REQUIRE(uv_loop_close(&state.loop) == 0);
    free(slots);
    free(state.batches);
    printf("%zu passed, %zu failed, %zu skipped\n", state.passed, state.failed, state.skipped);
    return state.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
