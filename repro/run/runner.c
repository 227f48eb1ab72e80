#include "run/runner.h"

#include "base/clock.h"
#include "base/loop.h"
#include "run/authority_file.h"
#include "run/case.h"
#include "run/conclusion.h"
#include "run/judge.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct runner {
    struct arena arena; /* its mutex guards the fields after `results` too */
    const struct plan *plan;
    struct results *results;
    const struct test_case *healthy; /* runs first; or NULL */
    bool fails_in_health;
    size_t started;
    size_t finished;
    size_t failed;
    size_t workers_left;
    bool ever_connected;
    bool never_starts; /* so that each remaining case need not wait out the start-up time */
    struct text trouble;
};

/* The case that shows whether the program works at all, if another depends on that. */
static const struct test_case *find_healthy_case(const struct plan *plan) {
    const struct test_case *healthy = NULL;
    bool is_needed = protocol_has_http(plan->settings->protocol);
    for (size_t index = plan->case_count; index-- > 0;) {
        const struct test_case *test_case = &plan->cases[index];
        bool wants_success = test_case->script->want == WANT_SUCCESS;
        if (wants_success && (!healthy || !test_case->script->next)) healthy = test_case;
        if (!wants_success && !test_case->skip_reason) is_needed = true;
    }
    return plan->settings->command == COMMAND_CLIENT && is_needed ? healthy : NULL;
}

/* Under the mutex. */
static void learn_from(struct runner *runner, const struct case_facts *facts) {
    if (facts->trouble.size && !runner->arena.abandoned) {
        text_add(&runner->trouble, facts->trouble.data);
        runner->arena.abandoned = true;
    }
    if (facts->connected) runner->ever_connected = true;
    runner->never_starts = !runner->ever_connected && facts->never_started;
}

/* Under the mutex, which it lets go of while the case runs. */
static void run_next(struct runner *runner) {
    const struct plan *plan = runner->plan;
    size_t round = runner->started / plan->case_count;
    size_t index = runner->started++ % plan->case_count;
    size_t healthy_index = runner->healthy ? (size_t)(runner->healthy - plan->cases) : 0;
    if (index <= healthy_index) index = index ? index - 1 : healthy_index;
    const struct test_case *test_case = &plan->cases[index];
    struct result *result = &runner->results->items[index * (size_t)plan->settings->repeat + round];
    bool is_healthy_case = runner->healthy && index == healthy_index && round == 0;
    const char *skip_reason = test_case->skip_reason;
    if (!skip_reason && runner->never_starts)
        skip_reason = "the program never got as far as a connection in the cases before";
    if (is_healthy_case) runner->arena.awaits_healthy_case = true;

    struct case_facts facts = {0};
    uv_mutex_unlock(&runner->arena.mutex);
    if (skip_reason)
        judge_skipped(skip_reason, result);
    else
        facts = run_case(&runner->arena, test_case, is_healthy_case, result);
    uv_mutex_lock(&runner->arena.mutex);

    if (!skip_reason) learn_from(runner, &facts);
    if (is_healthy_case) {
        runner->arena.awaits_healthy_case = false;
        runner->fails_in_health = result->verdict == VERDICT_FAIL && facts.program_failed;
    }
    runner->finished++;
    runner->failed += result->verdict == VERDICT_FAIL;
    text_free(&facts.trouble);
}

/* Results are stored case by case, but run round by round, so that the load stays mixed. */
static void work(void *argument) {
    enum { CHECK_EVERY_MS = 10 };
    struct runner *runner = argument;
    uv_mutex_lock(&runner->arena.mutex);
    while (!runner->arena.abandoned && runner->started < runner->results->count) {
        if (!runner->arena.awaits_healthy_case) {
            run_next(runner);
            continue;
        }
        uv_mutex_unlock(&runner->arena.mutex);
        uv_sleep(CHECK_EVERY_MS);
        uv_mutex_lock(&runner->arena.mutex);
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
                                .planted = test_case->planted,
                                .is_twin = strcmp(test_case->backend, BACKEND_TWIN) == 0};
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

    runner.healthy = find_healthy_case(plan);

    interruptions_open(&interruptions);
    system_adopt_strays(&strays);
    struct text authority_path = {0};
    if (authority_file_create(plan, &authority_path, &runner.trouble)) {
        runner.arena.authority_path = authority_path.data;
        run_workers(&runner, &interruptions);
    }
    authority_file_remove(&authority_path);
    system_kill_strays(&strays);
    close_loop(&interruptions.loop);

    uv_mutex_destroy(&runner.arena.mutex);
    uv_mutex_destroy(&runner.arena.spawn_mutex);
    results->elapsed_ms = now_ms() - started_ms;
    int status = runner.trouble.size ? STATUS_WRONG_USE : 0;
    if (interruptions.signal_number) status = 128 + interruptions.signal_number;
    if (!status)
        conclude(plan, (struct health){runner.healthy, runner.fails_in_health, runner.arena.bodies},
                 results);
    if (status) (void)complain("%s", runner.trouble.size ? runner.trouble.data : "interrupted");
    text_free(&runner.trouble);
    return status;
}
