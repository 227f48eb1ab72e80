/* rouse_run, its options, and statuses. */
#include "harness.h"

#include <uv.h>

static int count_run(void *runs) {
    ++*(int *)runs;
    return rouse_sleep(ROUSE_US(1));
}

static void expect_runs(const rouse_options *options, size_t options_size) {
    int runs = 0;
    EXPECT_OK(rouse_run_sized(count_run, &runs, options, options_size));
    EXPECT_EQ(runs, 1);
}

static void expect_refused(const rouse_options *options, size_t options_size, const char *detail) {
    int runs = 0;
    EXPECT_STATUS(rouse_run_sized(count_run, &runs, options, options_size), ROUSE_EINVAL);
    EXPECT_DETAIL(detail);
    EXPECT_EQ(runs, 0);
}

PLAIN_CASE(a_run_gives_the_status_and_detail_of_its_task) {
    test_sleeper root = {.failure = TEST_FAILURE, .detail = "from the root"};
    EXPECT_STATUS(test_run(test_sleeper_task, &root), TEST_FAILURE);
    EXPECT_DETAIL("from the root");
    EXPECT_STATUS(rouse_run(NULL, NULL, NULL), ROUSE_EINVAL);
}

PLAIN_CASE(a_long_detail_is_cut) {
    EXPECT_STATUS(rouse_fail(TEST_FAILURE, "%*d", 2 * ROUSE_DETAIL_SIZE, 1), TEST_FAILURE);
    EXPECT_EQ(strlen(rouse_error_detail()), ROUSE_DETAIL_SIZE - 1);
}

#ifndef _WIN32
static void fail_first_without_memory(void *arg) {
    (void)arg;
    test_fail_allocation(1);
    EXPECT_STATUS(rouse_fail(TEST_FAILURE, "lost"), TEST_FAILURE);
    EXPECT(test_fail_allocation(0));
    EXPECT_DETAIL("out of memory");
    rouse_fail(TEST_FAILURE, "kept");
    EXPECT_DETAIL("kept");
}

PLAIN_CASE(a_threads_detail_survives_a_lack_of_memory_and_ends_with_the_thread) {
    (void)test_allocations(); /* only this thread may skip the case */
    int64_t blocks = test_live_blocks();
    uv_thread_t thread;
    REQUIRE(uv_thread_create(&thread, fail_first_without_memory, NULL) == 0);
    REQUIRE(uv_thread_join(&thread) == 0);
    EXPECT_EQ(test_live_blocks(), blocks);
}
#endif

PLAIN_CASE(no_options_and_zeroed_options_mean_the_defaults) {
    test_set_environment("ROUSE_BACKEND", NULL);
    expect_runs(NULL, sizeof(rouse_options));
    expect_runs(&(rouse_options){0}, sizeof(rouse_options));
}

PLAIN_CASE(an_unknown_or_unbuilt_back_end_is_refused_by_name) {
#ifdef _WIN32
    const char *const names[] = {"epoll", "carrier-pigeon", "iocp2"};
#else
    const char *const names[] = {"iocp", "carrier-pigeon", "epol"};
#endif
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        test_set_environment("ROUSE_BACKEND", test_backend());
        expect_refused(&(rouse_options){.backend = names[i]}, sizeof(rouse_options), names[i]);
        test_set_environment("ROUSE_BACKEND", names[i]);
        expect_refused(NULL, sizeof(rouse_options), names[i]);
        expect_refused(&(rouse_options){0}, sizeof(rouse_options), names[i]);
    }
}

static int expect_backend(void *name) {
    EXPECT_TEXT(rouse_current_backend(), name);
    return 0;
}

PLAIN_CASE(the_back_end_is_the_option_else_the_environment_else_the_native_one) {
    rouse_options chosen = {.backend = test_backend()};
    EXPECT_OK(rouse_run(expect_backend, (void *)test_backend(), NULL));
    for (size_t i = 0; rouse_backend_name(i); i++) {
        test_set_environment("ROUSE_BACKEND", rouse_backend_name(i));
        EXPECT_OK(rouse_run(expect_backend, (void *)test_backend(), &chosen));
    }
    test_set_environment("ROUSE_BACKEND", NULL);
    EXPECT_OK(rouse_run(expect_backend, (void *)rouse_backend_name(0), NULL));
    test_set_environment("ROUSE_BACKEND", "");
    EXPECT_OK(rouse_run(expect_backend, (void *)rouse_backend_name(0), NULL));
}

PLAIN_CASE(a_bad_environment_does_not_matter_when_the_option_is_set) {
    test_set_environment("ROUSE_BACKEND", "carrier-pigeon");
    expect_runs(&(rouse_options){.backend = test_backend()}, sizeof(rouse_options));
}

PLAIN_CASE(options_from_an_older_header_are_not_read_past_their_size) {
    rouse_options options;
    memset(&options, 0xff, sizeof options);
    options.backend = test_backend();
    expect_runs(&options, offsetof(rouse_options, stack_size));
}

PLAIN_CASE(options_from_a_newer_header_work_only_if_the_new_ones_are_unset) {
    struct {
        rouse_options known;
        size_t newer;
    } options;
    memset(&options, 0, sizeof options);
    expect_runs(&options.known, sizeof options);
    options.newer = 1;
    expect_refused(&options.known, sizeof options, "option");
}

PLAIN_CASE(an_unknown_flag_is_refused) {
    expect_refused(&(rouse_options){.flags = (size_t)1 << 30}, sizeof(rouse_options), "flag");
}

/* Touches each page on the way down, so that it cannot step over a guard. */
static size_t descend(size_t bytes, void (*at_bottom)(void)) {
    volatile char frame[1000];
    frame[bytes % sizeof frame] = 1; /* with fixed indices clang keeps only the bytes in use */
    frame[0] = frame[sizeof frame - 1] = 1;
    if (bytes > sizeof frame) return descend(bytes - sizeof frame, at_bottom) + (size_t)frame[0];
    if (at_bottom) at_bottom();
    return 0;
}

static int use_stack(void *bytes) {
    EXPECT_GE(descend(*(const size_t *)bytes, NULL), 1);
    return 0;
}

static int use_stack_here_and_in_a_child(void *bytes) {
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, use_stack, bytes));
    return rouse_scope_close(scope, use_stack(bytes));
}

PLAIN_CASE(a_task_has_the_stack_that_was_asked_for) {
    size_t bytes = 160 * 1024;
    EXPECT_OK(test_run(use_stack_here_and_in_a_child, &bytes));
    bytes = 3 * 1024 * 1024;
    rouse_options options = {.stack_size = 5 * 1024 * 1024 + 1};
    EXPECT_OK(rouse_run(use_stack_here_and_in_a_child, &bytes, &options));
}

PLAIN_CASE(a_tiny_stack_is_rounded_up) {
    size_t bytes = 16 * 1024;
    EXPECT_OK(rouse_run(use_stack_here_and_in_a_child, &bytes, &(rouse_options){.stack_size = 1}));
}

PLAIN_CASE(a_stack_or_a_thread_count_past_its_limit_is_refused) {
    size_t size = sizeof(rouse_options);
    expect_refused(&(rouse_options){.stack_size = ((size_t)1 << 30) + 1}, size, "of 1073741824");
    expect_refused(&(rouse_options){.stack_size = SIZE_MAX}, size, "stack_size");
    expect_refused(&(rouse_options){.threads = 1025}, size, "of 1024");
}

static void say(const char *words) {
    (void)puts(words);
    (void)fflush(stdout);
}

static void report_survival(void) {
    say("survived");
    test_stop();
}

static int overflow(void *arg) {
    (void)arg;
    say("descending");
    return (int)descend(3 * 1024 * 1024, report_survival);
}

/* With stacks on both sides, only a guard stops the overflow. */
static int overflow_among_neighbours(void *arg) {
    test_sleeper neighbours[40] = {0};
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        neighbours[i].duration = TEST_LONG;
        test_spawn_sleeper(scope, &neighbours[i]);
        if (i == COUNT_OF(neighbours) / 2) EXPECT_OK(rouse_spawn(scope, overflow, arg));
    }
    return rouse_scope_close(scope, 0);
}

CHILD_PROCESS(overflows_a_stack) {
    EXPECT_OK(test_run(overflow_among_neighbours, NULL));
}

PLAIN_CASE(a_stack_overflow_stops_at_the_guard) {
    if (test_threads() > 1) return; /* a child process has one thread */
    test_child child;
    test_run_child("overflows_a_stack", &child);
    EXPECT_CONTAINS(child.output, "descending");
    EXPECT(!strstr(child.output, "survived"));
    EXPECT(!child.timed_out);
}

PLAIN_CASE(every_status_has_its_own_text) {
    for (int status = ROUSE_ECANCELED; status >= ROUSE_ERESOLVER; status--) {
        EXPECT(*rouse_strerror(status));
        EXPECT(strcmp(rouse_strerror(status), rouse_strerror(TEST_FAILURE)) != 0);
        for (int other = ROUSE_ECANCELED; other > status; other--)
            EXPECT(strcmp(rouse_strerror(status), rouse_strerror(other)) != 0);
    }
}
