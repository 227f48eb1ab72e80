/* How a process ends with its scope. */
#include "system.h"

#include <signal.h>
#include <uv.h>
#ifndef _WIN32
#include <fcntl.h>
#include <sys/ioctl.h>
#endif

enum { KILLED = -9, SAW_THE_END = 3 };
/* A child that Windows starts for a program without a console cannot be asked. */
#ifdef _WIN32
enum { ENDED = KILLED };
#define LOSE_THE_CONSOLE() FreeConsole()
#else
enum { ENDED = -SIGTERM };
#define LOSE_THE_CONSOLE() (void)0
#endif

static void say(const char *text) {
    REQUIRE(fputs(text, stdout) >= 0 && !fflush(stdout));
}

static void read_to_the_end(void) {
    while (getchar() != EOF) {
    }
}

static void print_more_than_a_pipe_holds(void) {
    static char block[64 * 1024];
    for (int i = 0; i < 8; i++)
        REQUIRE(fwrite(block, 1, sizeof block, stdout) && fwrite(block, 1, sizeof block, stderr));
    REQUIRE(!fflush(stdout));
}

/* Not for ever, so that a failed case leaves nothing behind for long. */
static void linger(void) {
    uv_sleep(100 * 1000);
}

CHILD_PROCESS(sleeper) {
    say("ready");
    linger();
}

CHILD_PROCESS(reader) {
    say("ready");
    read_to_the_end();
    _Exit(SAW_THE_END);
}

CHILD_PROCESS(talks_after_its_input) {
    read_to_the_end();
    print_more_than_a_pipe_holds();
    _Exit(SAW_THE_END);
}

typedef struct {
    rouse_process *process;
    int exit_status;
} outcome;

static int note_outcome(void *arg) {
    outcome *self = arg;
    rouse_scope *shield;
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
    self->exit_status = test_exit_status(self->process);
    rouse_close(rouse_process_stream(self->process));
    return rouse_scope_close(shield, 0);
}

/* The action is deferred before the start, so it is the last thing that the close does. */
static rouse_stream *start(rouse_scope *scope, outcome *self, const char *name,
                           rouse_process_options options) {
    LOSE_THE_CONSOLE();
    REQUIRE_OK(rouse_scope_defer(scope, note_outcome, self));
    self->process = test_start_process(scope, name, &options);
    return rouse_process_stream(self->process);
}

static const rouse_process_options plainly = {0};

TASK_CASE(the_close_ends_the_input_drops_the_output_and_waits) {
    outcome child;
    rouse_scope *scope = test_scope();
    start(scope, &child, "talks_after_its_input",
          (rouse_process_options){.errors.to = ROUSE_REDIRECT_STREAM});
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(child.exit_status, SAW_THE_END);
}

static int write_late(void *stream) {
    EXPECT_OK(rouse_sleep(TEST_SOON));
    return test_write_text(stream, "late");
}

TASK_CASE(the_input_stays_open_until_the_last_task_has_ended) {
    outcome child;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, write_late, start(scope, &child, "reader", plainly)));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(child.exit_status, SAW_THE_END);
}

TASK_CASE(a_deadline_ends_a_process_and_counts_as_work_cut_short) {
    outcome child;
    rouse_scope *scope = test_scope();
    EXPECT_READ(start(scope, &child, "sleeper", plainly), "ready");
    rouse_scope_set_deadline(scope, rouse_after(TEST_SOON));
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    EXPECT_EQ(child.exit_status, ENDED);
}

TASK_CASE(a_process_that_exited_in_time_is_no_timeout) {
    outcome child;
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_shutdown(start(scope, &child, "reader", plainly)));
    EXPECT_EQ(test_exit_status(child.process), SAW_THE_END);
    rouse_scope_set_deadline(scope, rouse_now());
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(a_cancel_ends_a_process_before_the_close) {
    outcome child;
    rouse_scope *scope = test_scope(), *shield;
    EXPECT_READ(start(scope, &child, "reader", plainly), "ready");
    rouse_scope_cancel(scope);
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
    EXPECT_EQ(test_exit_status(child.process), ENDED);
    EXPECT_OK(rouse_scope_close(shield, 0));
    EXPECT_OK(rouse_scope_close(scope, 0));
}

static int wait_for_process(void *process) {
    return rouse_process_wait(process, NULL);
}

static void note_wait(const rouse_node *node, void *waits_for) {
    if (!strcmp(node->name, "waiter")) (void)snprintf(waits_for, 40, "%s", node->waits_for);
}

TASK_CASE(a_dump_names_the_wait_for_a_process) {
    outcome child;
    char waits_for[40] = "ready";
    rouse_scope *scope = test_scope();
    start(scope, &child, "sleeper", plainly);
    REQUIRE_OK(rouse_spawn_named(scope, "waiter", wait_for_process, child.process));
    while (strncmp(waits_for, "rouse_", 6) != 0) {
        REQUIRE_OK(rouse_sleep(ROUSE_MS(1)));
        REQUIRE_OK(rouse_dump(note_wait, waits_for));
    }
    EXPECT_TEXT(waits_for, "rouse_process_wait");
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(a_process_whose_input_is_cut_off_never_sees_an_end) {
    outcome aborted, interrupted;
    rouse_scope *scope = test_scope();
    rouse_stream *stream = start(scope, &aborted, "reader", plainly);
    EXPECT_READ(stream, "ready");
    rouse_abort(stream);
    EXPECT_EQ(test_exit_status(aborted.process), ENDED);

    stream = start(scope, &interrupted, "reader", plainly);
    EXPECT_READ(stream, "ready");
    rouse_scope *cancelled = test_scope_cancelled();
    EXPECT_STATUS(test_write_text(stream, "lost"), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(cancelled, 0));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(interrupted.exit_status, ENDED);
}

CHILD_PROCESS(closes_its_input) {
    REQUIRE(!fclose(stdin));
    say("ready");
    uv_sleep(200);
    say("result");
}

static int write_to_a_closed_input(void *arg) {
    (void)arg;
    outcome child;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_scope_defer(scope, note_outcome, &child));
    child.process = test_start_process(scope, "closes_its_input", NULL);
    rouse_stream *stream = rouse_process_stream(child.process);
    EXPECT_READ(stream, "ready");
    EXPECT_STATUS(test_write_text(stream, "unwanted"), ROUSE_ECONNRESET);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(child.exit_status, 0);
    return 0;
}

CHILD_PROCESS(write_to_a_closed_input_run) {
    EXPECT_OK(rouse_run(write_to_a_closed_input, NULL, NULL));
}

TASK_CASE(a_process_that_closed_its_own_input_is_left_alone) {
    test_expect_to_pass_on_a_console("write_to_a_closed_input_run");
}

/* It starts a sleeper that shares its stdout and its process group, and leaves that behind. */
CHILD_PROCESS(leaves_a_descendant) {
    test_command command;
    char **arguments = (char **)test_child_command(&command, "sleeper");
#ifdef _WIN32
    char line[1100];
    (void)snprintf(line, sizeof line, "\"%s\" --program sleeper", arguments[0]);
    STARTUPINFOA startup = {sizeof startup, .dwFlags = STARTF_USESTDHANDLES,
                            .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE)};
    PROCESS_INFORMATION started;
    REQUIRE(CreateProcessA(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &started));
#else
    if (!fork()) execvp(arguments[0], arguments);
#endif
}

CHILD_PROCESS(passes_on) {
    for (int byte; (byte = getchar()) != EOF;)
        say((char[]){(char)byte, '\0'});
}

/* The watcher reads the pipe that the descendant holds, so it exits when that one is gone. */
TASK_CASE(a_descendant_holds_up_no_wait_and_ends_with_the_scope) {
    rouse_scope *outer = test_scope(), *inner = test_scope();
    rouse_process *parent =
        test_start_process(inner, "leaves_a_descendant",
                           &(rouse_process_options){.output.to = ROUSE_REDIRECT_PROCESS});
    rouse_process *watcher = test_start_process(
        outer, "passes_on",
        &(rouse_process_options){.input = {ROUSE_REDIRECT_PROCESS, NULL, parent}});
    EXPECT_EQ(test_exit_status(parent), 0);
    EXPECT_READ(rouse_process_stream(watcher), "ready");
    rouse_scope *brief = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(brief, rouse_process_wait(watcher, NULL)), ROUSE_EDEADLINE);
    EXPECT_OK(rouse_scope_close(inner, 0));
    EXPECT_EQ(test_exit_status(watcher), 0);
    EXPECT_OK(rouse_scope_close(outer, 0));
}

static void count_close(void *closes, bool reset) {
    EXPECT(!reset);
    ++*(int *)closes;
}

TASK_CASE(a_wrapper_that_was_left_open_goes_with_the_scope) {
    outcome child;
    int closes = 0;
    rouse_scope *scope = test_scope();
    rouse_stream *wrapper;
    REQUIRE_OK(rouse_stream_create(&wrapper, &(rouse_stream_driver){.close = count_close}, &closes,
                                   start(scope, &child, "reader", plainly)));
    EXPECT(!rouse_stream_can_reset(wrapper));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(closes, 1);
    EXPECT_EQ(child.exit_status, SAW_THE_END);
}

typedef struct {
    rouse_scope *scope;
    outcome child;
} errand;

static int start_and_leave_it(void *arg) {
    errand *self = arg;
    EXPECT_READ(start(self->scope, &self->child, "reader", plainly), "ready");
    return 0;
}

TASK_CASE(a_process_may_be_started_from_another_thread_than_its_scopes) {
    errand self = {.scope = test_scope()};
    REQUIRE_OK(rouse_spawn_on(self.scope, 0, start_and_leave_it, &self));
    EXPECT_OK(rouse_scope_close(self.scope, 0));
    EXPECT_EQ(self.child.exit_status, SAW_THE_END);
}

#ifdef _WIN32
static BOOL WINAPI leave_politely(DWORD event) {
    if (event == CTRL_BREAK_EVENT) _Exit(SAW_THE_END);
    return FALSE;
}

CHILD_PROCESS(listens_for_ctrl_break) {
    REQUIRE(SetConsoleCtrlHandler(leave_politely, TRUE));
    say("ready");
    linger();
}

static int ask_a_child_on_our_console(void *arg) {
    (void)arg;
    outcome child;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_scope_defer(scope, note_outcome, &child));
    child.process = test_start_process(scope, "listens_for_ctrl_break", NULL);
    EXPECT_READ(rouse_process_stream(child.process), "ready");
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    /* Wine 8 refuses to send Ctrl-Break, so there this shows only that the process is killed. */
    bool is_wine = GetProcAddress(GetModuleHandleA("ntdll.dll"), "wine_get_version") != NULL;
    if (!is_wine || child.exit_status != KILLED) EXPECT_EQ(child.exit_status, SAW_THE_END);
    return 0;
}

CHILD_PROCESS(has_a_console) {
    EXPECT_OK(rouse_run(ask_a_child_on_our_console, NULL, NULL));
}

TASK_CASE(a_process_on_our_console_is_asked_by_ctrl_break) {
    test_expect_to_pass_on_a_console("has_a_console");
}
#else
CHILD_PROCESS(stubborn) {
    REQUIRE(signal(SIGTERM, SIG_IGN) != SIG_ERR);
    say("ready");
    read_to_the_end();
    _Exit(SAW_THE_END);
}

TASK_CASE(a_shield_gets_the_last_output_and_the_status_of_a_process_that_timed_out) {
    const char *const shell[] = {"sh", "-c",
                                 "trap 'printf last; exit 7' TERM; printf ready; read line", NULL};
    rouse_process *process;
    rouse_scope *scope = test_scope(), *shield;
    REQUIRE_OK(
        rouse_process_start(&process, scope, shell, &(rouse_process_options){.grace = TEST_LONG}));
    EXPECT_READ(rouse_process_stream(process), "ready");
    rouse_scope_set_deadline(scope, rouse_after(TEST_SOON));
    EXPECT_STATUS(test_read_status(rouse_process_stream(process)), ROUSE_ECANCELED);
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
    EXPECT_READ(rouse_process_stream(process), "last");
    EXPECT_EQ(test_exit_status(process), 7);
    EXPECT_OK(rouse_scope_close(shield, 0));
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
}

TASK_CASE(a_process_that_ignores_the_request_is_killed_after_the_grace_period) {
    outcome child;
    rouse_scope *scope = test_scope();
    EXPECT_READ(start(scope, &child, "stubborn", (rouse_process_options){.grace = ROUSE_MS(100)}),
                "ready");
    rouse_duration before = test_real_time();
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_GE(test_real_time() - before, ROUSE_MS(100));
    EXPECT_EQ(child.exit_status, KILLED);
}

CHILD_PROCESS(has_last_words) {
    sigset_t request;
    int number;
    REQUIRE(!sigemptyset(&request) && !sigaddset(&request, SIGTERM));
    REQUIRE(!sigprocmask(SIG_BLOCK, &request, NULL));
    say("ready");
    REQUIRE(!raise(SIGSTOP) && !sigwait(&request, &number));
    print_more_than_a_pipe_holds();
}

TASK_CASE(even_a_stopped_process_gets_the_request_and_may_print_on_its_way_out) {
    outcome child;
    rouse_process_options options = {.errors.to = ROUSE_REDIRECT_STREAM, .grace = INT64_MAX};
    rouse_scope *scope = test_scope();
    EXPECT_READ(start(scope, &child, "has_last_words", options), "ready");
    test_await_stop(rouse_process_id(child.process));
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(child.exit_status, 0);
}

static int cancel_and_close_the_streams(void *arg) {
    errand *self = arg;
    rouse_process_options options = {.errors.to = ROUSE_REDIRECT_STREAM, .grace = INT64_MAX};
    rouse_stream *stream = start(self->scope, &self->child, "has_last_words", options);
    EXPECT_READ(stream, "ready");
    test_await_stop(rouse_process_id(self->child.process));
    EXPECT_OK(rouse_shutdown(stream));
    rouse_scope_cancel(self->scope);
    rouse_close(stream);
    rouse_close(rouse_process_error_stream(self->child.process));
    return 0;
}

/* A task that is cancelled closes its streams, and may get to that before the process is asked. */
TASK_CASE(a_process_may_print_on_its_way_out_although_a_cancelled_task_closed_its_streams) {
    for (int is_remote = 0; is_remote < 2; is_remote++) {
        errand self = {.scope = test_scope()};
        EXPECT_OK(is_remote ? rouse_spawn_on(self.scope, 0, cancel_and_close_the_streams, &self)
                            : cancel_and_close_the_streams(&self));
        EXPECT_OK(rouse_scope_close(self.scope, 0));
        EXPECT_EQ(self.child.exit_status, 0);
    }
}

TASK_CASE(without_a_cancel_a_close_breaks_the_pipe_of_a_process_or_its_descendant) {
    outcome child;
    rouse_scope *scope = test_scope();
    rouse_close(start(scope, &child, "talks_after_its_input",
                      (rouse_process_options){.errors.to = ROUSE_REDIRECT_NULL}));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(child.exit_status, -SIGPIPE);

    const char *const shell[] = {
        "sh", "-c", "trap '' PIPE; (while echo more 2>/dev/null; do :; done; echo broken >&2) &",
        NULL};
    rouse_process *process;
    scope = test_scope();
    REQUIRE_OK(rouse_process_start(&process, scope, shell,
                                   &(rouse_process_options){.errors.to = ROUSE_REDIRECT_STREAM}));
    EXPECT_EQ(test_exit_status(process), 0);
    rouse_close(rouse_process_stream(process));
    EXPECT_READ(rouse_process_error_stream(process), "broken\n");
    EXPECT_OK(rouse_scope_close(scope, 0));
}

TASK_CASE(only_a_process_in_the_foreground_shares_our_group_and_ids_stay_reserved) {
    outcome apart, beside;
    rouse_scope *scope = test_scope();
    rouse_stream *stream = start(scope, &apart, "reader", plainly);
    EXPECT_READ(stream, "ready");
    EXPECT_READ(start(scope, &beside, "sleeper",
                      (rouse_process_options){.flags = ROUSE_PROCESS_FOREGROUND}),
                "ready");
    pid_t id = (pid_t)rouse_process_id(apart.process);
    EXPECT_EQ(getpgid(id), id);
    EXPECT_EQ(getpgid((pid_t)rouse_process_id(beside.process)), getpgrp());
    rouse_close(stream);
    EXPECT_EQ(test_exit_status(apart.process), SAW_THE_END);
    test_await_exit(id); /* which fails if it has been reaped */
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(beside.exit_status, ENDED);
}

static int let_two_read_the_terminal(void *keyboard) {
    outcome apart, beside;
    rouse_process_options options = {.input.to = ROUSE_REDIRECT_INHERIT};
    rouse_scope *scope = test_scope();
    EXPECT_READ(start(scope, &apart, "reader", options), "ready");
    test_await_stop(rouse_process_id(apart.process));
    options.flags = ROUSE_PROCESS_FOREGROUND;
    start(scope, &beside, "reader", options);
    test_handle_write(*(int *)keyboard, "\x04", 1);
    EXPECT_EQ(test_exit_status(beside.process), SAW_THE_END);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(apart.exit_status, ENDED);
    return 0;
}

CHILD_PROCESS(has_a_terminal) {
    int keyboard = posix_openpt(O_RDWR | O_NOCTTY);
    REQUIRE(keyboard >= 0 && !grantpt(keyboard) && !unlockpt(keyboard) && setsid() > 0);
    int device = open(ptsname(keyboard), O_RDWR);
    REQUIRE(device >= 0 && !ioctl(device, TIOCSCTTY, 0) && dup2(device, 0) == 0);
    REQUIRE(signal(SIGTTIN, SIG_DFL) != SIG_ERR && signal(SIGHUP, SIG_IGN) != SIG_ERR);
    EXPECT_OK(rouse_run(let_two_read_the_terminal, &keyboard, NULL));
}

TASK_CASE(a_process_that_reads_the_terminal_is_stopped_unless_it_is_in_the_foreground) {
    outcome child;
    rouse_scope *scope = test_scope();
    /* The head of a process group could not start a session. */
    start(scope, &child, "has_a_terminal",
          (rouse_process_options){.output.to = ROUSE_REDIRECT_INHERIT,
                                  .flags = ROUSE_PROCESS_FOREGROUND});
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_EQ(child.exit_status, 0);
}

TASK_CASE(with_sigchld_ignored_the_wait_wakes_and_says_that_the_status_is_lost) {
    REQUIRE(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    rouse_scope *scope = test_scope();
    rouse_process *process = test_start_process(scope, "reader", NULL);
    EXPECT_OK(rouse_shutdown(rouse_process_stream(process)));
    EXPECT_STATUS(rouse_process_wait(process, NULL), ROUSE_EIO);
    EXPECT_DETAIL("SIGCHLD");
    EXPECT_OK(rouse_scope_close(scope, 0));
    REQUIRE(signal(SIGCHLD, SIG_DFL) != SIG_ERR);
}

TASK_CASE(two_hundred_running_children_add_no_thread) {
    enum { CHILDREN = 200 };
    rouse_process *processes[CHILDREN];
    size_t threads = test_thread_count(), count = test_scaled(CHILDREN);
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < count; i++) {
        REQUIRE_OK(rouse_process_start(&processes[i], scope, (const char *[]){"cat", NULL}, NULL));
        EXPECT_OK(test_write_text(rouse_process_stream(processes[i]), "x"));
    }
    for (size_t i = 0; i < count; i++)
        EXPECT_READ(rouse_process_stream(processes[i]), "x");
    EXPECT_LE(test_thread_count(), threads);
    EXPECT_OK(rouse_scope_close(scope, 0));
}
#endif
