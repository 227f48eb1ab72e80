/* The one header that a test includes. tests/README.md is the guide. */
#ifndef TEST_HARNESS_H
#define TEST_HARNESS_H

#include <rouse.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "expect.h"
#include "fixtures.h"
#include "measure.h"
#include "peer.h"
#include "pipes.h"

typedef enum {
    TEST_TASK,
    TEST_VIRTUAL,
    TEST_PLAIN,
    TEST_STREAM,
    TEST_STREAM_KIND,
    TEST_CHILD_PROCESS
} test_entry_type;

typedef struct {
    const char *group;
    const char *name;
    test_entry_type type;
    void (*body)(void);
    void (*pair_body)(test_pair *pair);
} test_entry;

/* Written by scan_cases.cmake; ends with NULL. */
extern const test_entry *const test_entries[];

/* The scan also defines test_group_NAME, so a case that it misses fails to link. */
#define TEST_ENTRY(id, entry_type, field, parameter)                                               \
    static void test_body_##id(parameter);                                                         \
    extern const char test_group_##id[];                                                           \
    const test_entry test_entry_##id = {                                                           \
        .group = test_group_##id, .name = #id, .type = (entry_type), .field = test_body_##id};     \
    static void test_body_##id(parameter)

/* A case whose body is a task. */
#define TASK_CASE(name) TEST_ENTRY(name, TEST_TASK, body, void)
/* A case whose body is a task on the virtual clock, which has one thread. */
#define VIRTUAL_CASE(name) TEST_ENTRY(name, TEST_VIRTUAL, body, void)
/* A case whose body runs outside rouse_run, with $ROUSE_BACKEND set. */
#define PLAIN_CASE(name) TEST_ENTRY(name, TEST_PLAIN, body, void)
/* A task that is given a connected `pair` of each STREAM_KIND in turn. */
#define STREAM_CASE(name) TEST_ENTRY(name, TEST_STREAM, pair_body, test_pair *pair)
/* A kind of stream for every STREAM_CASE to run on. The body fills in `pair`. */
#define STREAM_KIND(name) TEST_ENTRY(name, TEST_STREAM_KIND, pair_body, test_pair *pair)
/* Not a case: the main function of a process that test_run_child starts. */
#define CHILD_PROCESS(name) TEST_ENTRY(name, TEST_CHILD_PROCESS, body, void)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* The back end and the number of threads of the present run. */
const char *test_backend(void);
size_t test_threads(void);

/* rouse_run on that back end and that many threads, with `task` on the last of them. */
int test_run(rouse_task_fn task, void *arg);

/* `count` in the run with one thread and a tenth of it in the others, for costly loops. */
size_t test_scaled(size_t count);

/* Whether $ROUSE_SOAK asks for the long form. */
bool test_is_soak(void);

/* The seed that $ROUSE_TEST_SEED asks to replay, or 0. */
uint64_t test_replay_seed(void);

/* Ends the case, on every back end, and has the summary give the reason. */
_Noreturn void test_skip(const char *reason);

/* Skips the case if its back end is "sim". The fixtures that need the system call it. */
void test_needs_the_system(void);

/* Sets a variable for getenv and for child processes. NULL removes it. */
void test_set_environment(const char *name, const char *value);

typedef struct {
    bool timed_out;
    int signal;
    int64_t exit_status;
    char output[8192]; /* the start of stdout and stderr, together */
} test_child;

/* Runs the CHILD_PROCESS of this name to its end, blocking the thread. */
void test_run_child(const char *name, test_child *child);

/* The CHILD_PROCESS `name` aborts, and says `text` first. */
#define EXPECT_ABORT(name, text) test_expect_abort(TEST_HERE, #name, text)
bool test_expect_abort(test_place place, const char *name, const char *text);

#endif
