/* Shared among the harness's own files. */
#ifndef TEST_INTERNAL_H
#define TEST_INTERNAL_H

#include "harness.h"

#include <uv.h>

#define TEST_RUN_MARK "run on "
#define TEST_NEXT_CASE_MARK "on to the next case"
#define TEST_PROGRESS_MARK "now at: "
#define TEST_SKIP_MARK "skipped: "
enum { TEST_EXIT_USAGE = 2, TEST_EXIT_SKIPPED = 77, TEST_EXIT_ABORTED = 86 };

typedef struct {
    char name[200]; /* GROUP/NAME, or GROUP/KIND/NAME for a stream case */
    const test_entry *entry;
    const test_entry *stream_kind;
} test_case;

/* case.c: runs one case in this process, on each back end and thread count. Gives an exit code. */
int test_run_case(const test_case *selected);

/* supervisor.c: runs the cases in other processes. Gives an exit code. */
enum { TEST_BATCH_MAX = 40 };
typedef struct {
    size_t jobs; /* processes side by side */
    bool share;  /* a process may run up to TEST_BATCH_MAX cases, one after another */
} test_schedule;
int test_supervise(const test_case *cases, size_t count, test_schedule schedule);

/* pipes.c: of the present STREAM_CASE. */
extern bool test_pair_lacks_half_close;

/* child.c: the main function of a CHILD_PROCESS. */
int test_child_main(const char *name);

/* process.c: a copy of this program, under a timeout, with its output kept. */
typedef struct test_process test_process;
struct test_process {
    void (*on_next_case)(test_process *process); /* may be NULL */
    void (*on_end)(test_process *process);       /* may be NULL */
    test_child result;                           /* with the output of the present case */
    bool summary_seen;                           /* Check's line for a run with no failure */
    char line[160];                              /* the start of the line that is being read */
    char progress[160];                          /* the latest line from test_progress */
    size_t line_start;                           /* in the output */
    size_t output_size;
    char chunk[1024];
    int handles_open;
    uv_process_t process;
    uv_pipe_t pipe;
    uv_timer_t timer;
};
/* All of `process` must be zero, but for the two callbacks. */
void test_process_start(test_process *process, uv_loop_t *loop, const char *option,
                        const char *const *names, size_t name_count);

/* system_posix.c, system_win32.c */
void test_system_prepare_child(void);
/* Brings about what only this system sets up on first use. */
void test_system_warm_up(void);
void test_system_end_process(uv_process_t *process);

#endif
