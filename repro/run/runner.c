#include "run/runner.h"

#include "base/clock.h"
#include "base/loop.h"
#include "run/judge.h"

#include <stdio.h>
#include <stdlib.h>

struct runner {
    struct arena arena; /* its mutex guards the fields after `results` too */
    const struct plan *plan;
    struct results *results;
    size_t started;
    size_t finished;
    size_t failed;
    size_t workers_left;
    bool ever_connected;
    bool never_starts; /* so that each remaining case need not wait out the start-up time */
    struct text trouble;
};

static uint64_t seed_of(const struct result *result) {
    if (result->seed < 0) return 0;
    uint64_t hash = UINT64_C(14695981039346656037) ^ (uint64_t)result->seed; /* FNV-1a */
    for (const char *at = result->name; *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(1099511628211);
    return hash | UINT64_C(1) << 63;
}

static void run_case(struct runner *runner, const struct test_case *test_case,
                     struct result *result) {
    struct trial *trial = allocate(1, sizeof *trial);
    trial->arena = &runner->arena;
    trial->test_case = test_case;
    trial->seed = seed_of(result);
    if (runner->arena.settings->command == COMMAND_SERVER)
        hold_server_trial(trial);
    else
        hold_client_trial(trial);
    trial_finish(trial);
    result->elapsed_ms = now_ms() - trial->evidence.started_ms;
    if (!trial->trouble.size) judge_trial(trial, result);

    uv_mutex_lock(&runner->arena.mutex);
    if (trial->trouble.size && !runner->arena.abandoned) {
        text_add(&runner->trouble, trial->trouble.data);
        runner->arena.abandoned = true;
    }
    if (trial->evidence.peer.connected_ms) runner->ever_connected = true;
    runner->never_starts = !runner->ever_connected && trial->evidence.hung;
    uv_mutex_unlock(&runner->arena.mutex);

    text_free(&trial->trouble);
    text_free(&trial->child.output.capture.head);
    text_free(&trial->child.errors.capture.head);
    free(trial);
}

/* Results are stored case by case, but run round by round, so that the load stays mixed. */
static void work(void *argument) {
    struct runner *runner = argument;
    const struct plan *plan = runner->plan;
    uv_mutex_lock(&runner->arena.mutex);
    while (!runner->arena.abandoned && runner->started < runner->results->count) {
        size_t round = runner->started / plan->case_count;
        size_t index = runner->started++ % plan->case_count;
        struct result *result =
            &runner->results->items[index * (size_t)plan->settings->repeat + round];
        const char *skip_reason = plan->cases[index].skip_reason;
        if (!skip_reason && runner->never_starts)
            skip_reason = "the program never got as far as a connection in the cases before";
        uv_mutex_unlock(&runner->arena.mutex);
        if (skip_reason)
            judge_skipped(skip_reason, result);
        else
            run_case(runner, &plan->cases[index], result);
        uv_mutex_lock(&runner->arena.mutex);
        runner->finished++;
        runner->failed += result->verdict == VERDICT_FAIL;
    }
    runner->workers_left--;
    uv_mutex_unlock(&runner->arena.mutex);
}

static void lay_out_results(const struct plan *plan, struct results *results) {
    const struct settings *settings = plan->settings;
    *results = (struct results){.platform = system_platform()};
    results->items = allocate(plan->case_count * (size_t)settings->repeat, sizeof *results->items);
    for (size_t index = 0; index < plan->case_count; index++) {
        const struct test_case *test_case = &plan->cases[index];
        for (int64_t round = 0; round < settings->repeat; round++) {
            int64_t seed = (int64_t)(((uint64_t)settings->seed + (uint64_t)round) & INT64_MAX);
            results->items[results->count++] =
                (struct result){.name = test_case->name,
                                .backend = test_case->backend,
                                .round = round + 1,
                                .seed = settings->seed < 0 ? -1 : seed,
                                .planted = test_case->planted};
        }
    }
}

static void supervise(struct runner *runner, struct interruptions *interruptions) {
    enum { CHECK_EVERY_MS = 25 };
    bool shows_progress = system_is_terminal(2);
    size_t shown = SIZE_MAX;
    for (bool working = true; working;) {
        uv_sleep(CHECK_EVERY_MS);
        bool interrupted = interruptions_check(interruptions) != 0;
        uv_mutex_lock(&runner->arena.mutex);
        if (interrupted) runner->arena.abandoned = true;
        working = runner->workers_left > 0;
        size_t finished = runner->finished;
        size_t failed = runner->failed;
        uv_mutex_unlock(&runner->arena.mutex);
        if (shows_progress && !interrupted && finished != shown)
            (void)fprintf(stderr, "\r%zu of %zu cases done, %zu failed", finished,
                          runner->results->count, failed);
        shown = finished;
    }
    if (shows_progress) (void)fprintf(stderr, "\r%48s\r", "");
}

static void run_workers(struct runner *runner, struct interruptions *interruptions) {
    size_t wanted = (size_t)smaller(runner->plan->settings->jobs, (int64_t)runner->results->count);
    uv_thread_t *threads = allocate(wanted, sizeof *threads);
    size_t count = 0;
    uv_mutex_lock(&runner->arena.mutex);
    while (count < wanted && uv_thread_create(&threads[count], work, runner) == 0)
        runner->workers_left = ++count;
    uv_mutex_unlock(&runner->arena.mutex);
    if (!count) text_add(&runner->trouble, "cannot start a thread");
    supervise(runner, interruptions);
    while (count > 0)
        (void)uv_thread_join(&threads[--count]);
    free(threads);
}

int run_plan(const struct plan *plan, struct results *results) {
    struct runner runner = {.arena.settings = plan->settings,
                            .arena.identity = plan->identity,
                            .plan = plan,
                            .results = results};
    struct interruptions interruptions;
    struct strays strays;
    size_t path_size = sizeof runner.arena.own_path;
    int64_t started_ms = now_ms();
    lay_out_results(plan, results);
    if (uv_exepath(runner.arena.own_path, &path_size) != 0)
        (void)snprintf(runner.arena.own_path, path_size, "%s", plan->settings->invoked_as);
    if (uv_mutex_init(&runner.arena.mutex) || uv_mutex_init(&runner.arena.spawn_mutex)) abort();

    interruptions_open(&interruptions);
    system_adopt_strays(&strays);
    run_workers(&runner, &interruptions);
    system_kill_strays(&strays);
    close_loop(&interruptions.loop);

    uv_mutex_destroy(&runner.arena.mutex);
    uv_mutex_destroy(&runner.arena.spawn_mutex);
    results->elapsed_ms = now_ms() - started_ms;
    int status = runner.trouble.size ? STATUS_WRONG_USE : 0;
    if (interruptions.signal_number) status = 128 + interruptions.signal_number;
    if (status) (void)complain("%s", runner.trouble.size ? runner.trouble.data : "interrupted");
    text_free(&runner.trouble);
    return status;
}
