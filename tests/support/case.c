/* Runs one case in this process: once for each back end and thread count, each time with a check
   for leaks. */
#include "internal.h"

#include <check.h>

enum { RUNS_MAX = 32, LEAK_GOES = 3, LEAK_PATIENCE_MS = 2000, LEAK_POLL_MS = 20 };

typedef struct {
    const char *backend;
    size_t threads;
} run_settings;

static const test_case *current_case;
static run_settings runs[RUNS_MAX];
static int run_count;
static run_settings current_run = {NULL, 1};

const char *test_backend(void) {
    return current_run.backend ? current_run.backend : getenv("ROUSE_BACKEND");
}

void test_needs_the_system(void) {
    if (current_run.backend && strcmp(current_run.backend, "sim") == 0)
        test_skip("it needs the system, which \"sim\" does not have");
}

size_t test_threads(void) {
    return current_run.threads;
}

size_t test_scaled(size_t count) {
    return test_threads() == 1 ? count : (count + 9) / 10;
}

bool test_is_soak(void) {
    const char *setting = getenv("ROUSE_SOAK");
    return setting && *setting && strcmp(setting, "0") != 0;
}

uint64_t test_replay_seed(void) {
    const char *setting = getenv("ROUSE_TEST_SEED");
    if (!setting) return 0;
    char *end;
    uint64_t seed = strtoull(setting, &end, 10);
    if (!*end) return seed;
    FAIL("ROUSE_TEST_SEED must be a number");
    test_stop();
}

typedef struct {
    rouse_task_fn task;
    void *arg;
} placed_task;

static int spawn_on_last_thread(rouse_scope *scope, void *arg) {
    const placed_task *placed = arg;
    return rouse_spawn_on(scope, test_threads() - 1, placed->task, placed->arg);
}

static int run_on_last_thread(void *arg) {
    return rouse_scope_run(spawn_on_last_thread, arg, rouse_never(), NULL);
}

int test_run(rouse_task_fn task, void *arg) {
    rouse_options options = {.backend = test_backend(), .threads = test_threads()};
    if (options.threads == 1) return rouse_run(task, arg, &options);
    placed_task placed = {task, arg};
    return rouse_run(run_on_last_thread, &placed, &options);
}

static int case_task(void *arg) {
    (void)arg;
    EXPECT_TEXT(rouse_current_backend(), test_backend());
    EXPECT_EQ(rouse_thread_index(), test_threads() - 1);
    if (!current_case->stream_kind) {
        current_case->entry->body();
        return 0;
    }
    test_pair pair = {.reset_status = ROUSE_ECONNRESET};
    current_case->stream_kind->pair_body(&pair);
    REQUIRE(pair.client && pair.server);
    test_pair_lacks_half_close = !rouse_stream_can_half_close(pair.client);
    current_case->entry->pair_body(&pair);
    test_pair_close(&pair);
    return 0;
}

static void run_body(void) {
    rouse_options virtual_clock = {.backend = test_backend(), .flags = ROUSE_VIRTUAL_CLOCK};
    switch (current_case->entry->type) {
    case TEST_PLAIN: current_case->entry->body(); break;
    case TEST_VIRTUAL: EXPECT_OK(rouse_run(case_task, NULL, &virtual_clock)); break;
    default: EXPECT_OK(test_run(case_task, NULL));
    }
}

typedef struct {
    int64_t handles;
    int64_t blocks;
} resources;

static resources resources_held(void) {
    return (resources){(int64_t)test_open_handles(), test_live_blocks()};
}

static bool holds_more_than(resources before) {
    resources now = resources_held();
    return now.handles > before.handles || now.blocks > before.blocks;
}

/* The supervisor starts the timeout afresh at this line. */
static void announce_run(const char *remark) {
    printf(TEST_RUN_MARK "%s, threads = %zu%s\n", current_run.backend, current_run.threads, remark);
    (void)fflush(stdout);
}

/* libuv, Winsock, OpenSSL and the resolver keep what they set up on first use. A leak differs in
   that it comes again, so a body that leaves something behind gets another go. Timing can put a
   first use off, so there are several. */
static void run_body_and_check_leaks(void) {
    size_t failures = test_failures();
    resources before = resources_held();
    run_body();
    for (int go = 1; go < LEAK_GOES; go++) {
        if (test_failures() != failures || !holds_more_than(before)) return;
        announce_run(", again to tell a leak from first use");
        before = resources_held();
        run_body();
    }
    /* A thread that was abandoned on purpose may still be on its way out. */
    for (int ms = 0; ms < LEAK_PATIENCE_MS && holds_more_than(before); ms += LEAK_POLL_MS)
        uv_sleep(LEAK_POLL_MS);
    resources after = resources_held();
    if (after.handles > before.handles)
        FAIL("leaked %lld descriptors or handles", (long long)(after.handles - before.handles));
    if (after.blocks > before.blocks)
        FAIL("leaked %lld blocks of memory", (long long)(after.blocks - before.blocks));
}

static void do_nothing(void *arg) {
    (void)arg;
}

/* Spares most cases the further goes. */
static void warm_up(void) {
    uv_loop_t loop;
    REQUIRE(uv_loop_init(&loop) == 0 && uv_loop_close(&loop) == 0);
    test_socket listener = test_socket_listen();
    test_socket_close(&listener);
    uv_thread_t thread;
    REQUIRE(uv_thread_create(&thread, do_nothing, NULL) == 0 && uv_thread_join(&thread) == 0);
    test_system_warm_up();
}

START_TEST(each_run) {
    current_run = runs[_i];
    test_set_environment("ROUSE_BACKEND", current_run.backend);
    announce_run("");
    size_t failures = test_failures();
    run_body_and_check_leaks();
    ck_assert_msg(test_failures() == failures, "failed on %s", current_run.backend);
}
END_TEST

static void plan_runs_on(const char *backend) {
    const char *list = getenv("ROUSE_TEST_THREADS");
    if (!list || !*list || current_case->entry->type == TEST_VIRTUAL) list = "1";
    while (*list) {
        char *end;
        size_t threads = strtoul(list, &end, 10);
        if (threads == 0 || run_count == RUNS_MAX) {
            FAIL("ROUSE_TEST_THREADS must be a short list of counts, such as 1,2,8");
            test_stop();
        }
        runs[run_count++] = (run_settings){backend, threads};
        list = end + (*end == ',');
    }
}

static void plan_runs(void) {
    const char *only = getenv("ROUSE_BACKEND");
    run_count = 0;
    if (only && strcmp(only, "sim") == 0) plan_runs_on(only);
    for (size_t i = 0; rouse_backend_name(i); i++)
        if (!only || !*only || strcmp(only, rouse_backend_name(i)) == 0)
            plan_runs_on(rouse_backend_name(i));
    if (run_count > 0) return;
    FAIL("ROUSE_BACKEND names no back end of this build");
    test_stop();
}

int test_run_case(const test_case *selected) {
    if (!current_case) warm_up();
    current_case = selected;
    test_pair_lacks_half_close = false;
    plan_runs();
    /* Each run sets this variable, and the next case must plan from what it was before. */
    char chosen_backend[32] = "";
    size_t size = sizeof chosen_backend;
    (void)uv_os_getenv("ROUSE_BACKEND", chosen_backend, &size);

    TCase *runs_of_case = tcase_create(selected->name);
    tcase_add_loop_test(runs_of_case, each_run, 0, run_count);
    Suite *suite = suite_create(selected->name);
    suite_add_tcase(suite, runs_of_case);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run(runner, selected->name, selected->name, CK_MINIMAL);
    bool passed = !test_failures() && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    test_set_environment("ROUSE_BACKEND", *chosen_backend ? chosen_backend : NULL);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
