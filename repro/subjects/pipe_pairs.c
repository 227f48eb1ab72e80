/* Programs that read a pipe under a timeout. Each faulty one is written as is usual without rouse,
 * and its twin uses the call that rouse has for the job. */
#include "common/text.h"
#include "subjects/pairs.h"

#include <rouse.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

/* Stdin, which the program goes on reading after a timeout. */

struct thread_read {
    uv_sem_t done;
    char buffer[4096];
    int count;
};

static int read_stdin_on_a_thread(void *argument) {
    struct thread_read *read = argument;
    uv_fs_t request;
    uv_buf_t room = uv_buf_init(read->buffer, sizeof read->buffer);
    read->count = uv_fs_read(NULL, &request, 0, &room, 1, -1, NULL);
    uv_fs_req_cleanup(&request);
    return 0;
}

static void release_read(void *argument) {
    uv_sem_post(&((struct thread_read *)argument)->done);
}

/* The fault: a timeout abandons the thread, whose read goes on and takes the next line. */
static int copy_through_threads(void *argument) {
    const struct assignment *assignment = argument;
    static struct thread_read read;
    if (uv_sem_init(&read.done, 0)) return 1;
    subject_announce(SUBJECT_OPENED);
    for (bool has_begun = false;; has_begun = true) {
        rouse_scope *scope;
        rouse_instant deadline =
            has_begun ? rouse_after(ROUSE_MS(assignment->timeout_ms)) : rouse_never();
        int status = rouse_scope_open(&scope, deadline, NULL);
        if (!status) status = rouse_call_abandonable(read_stdin_on_a_thread, &read, release_read);
        status = rouse_scope_close(scope, status);
        if (status == ROUSE_EDEADLINE) {
            subject_announce(SUBJECT_INTERRUPTED);
            uv_sem_wait(&read.done); /* other work, in the course of which the line comes */
        } else if (status || read.count <= 0) {
            return status;
        } else {
            subject_emit(read.buffer, (size_t)read.count);
        }
    }
}

static int abandoned_read(const struct assignment *assignment, bool fixed) {
    struct assignment own = *assignment;
    own.transport = TRANSPORT_PIPE;
    own.bound = BOUND_DEADLINE;
    if (fixed) return rouse_subject(&own);
    return rouse_run(copy_through_threads, &own, NULL) ? SUBJECT_SURPRISED : SUBJECT_CLEAN_END;
}

/* A command that fetches the stream, and whose output the program passes on. The command is a shell
   of sorts: it leaves the work to a child of its own, which inherits the pipe. */

#define ROLE_SHELL "shell"
#define ROLE_FETCHER "fetcher"

struct command {
    char path[4096];
    char port[16];
    char *arguments[6];
    int timeout_ms;
};

static bool prepare_command(struct command *command, const struct assignment *assignment,
                            char *role) {
    size_t size = sizeof command->path;
    *command =
        (struct command){.arguments = {command->path, SUBJECT_COMMAND, command->port, "0", role},
                         .timeout_ms = assignment->timeout_ms};
    (void)snprintf(command->port, sizeof command->port, "%d", assignment->port);
    return uv_exepath(command->path, &size) == 0;
}

static bool start_command(uv_process_t *process, const struct assignment *assignment, char *role,
                          uv_stdio_container_t output, unsigned flags) {
    struct command command;
    uv_stdio_container_t streams[] = {
        {.flags = UV_IGNORE}, output, {.flags = UV_INHERIT_FD, .data.fd = 2}};
    const uv_process_options_t options = {.file = command.path,
                                          .args = command.arguments,
                                          .flags = flags,
                                          .stdio_count = (int)COUNT_OF(streams),
                                          .stdio = streams};
    return prepare_command(&command, assignment, role) &&
           uv_spawn(uv_default_loop(), process, &options) == 0;
}

static int be_the_shell(const struct assignment *assignment) {
#ifdef _WIN32
    const unsigned flags = UV_PROCESS_DETACHED; /* or libuv would end the child with the shell */
#else
    const unsigned flags = 0;
#endif
    static uv_process_t fetcher;
    const uv_stdio_container_t output = {.flags = UV_INHERIT_FD, .data.fd = 1};
    if (!start_command(&fetcher, assignment, ROLE_FETCHER, output, flags)) return SUBJECT_SURPRISED;
    return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}

bool is_part_of_a_command(const char *name) {
    return strcmp(name, ROLE_SHELL) == 0 || strcmp(name, ROLE_FETCHER) == 0;
}

int play_part_of_a_command(const char *name, int port) {
    struct wire wire;
    if (strcmp(name, ROLE_SHELL) == 0) return be_the_shell(&(struct assignment){.port = port});
    char buffer[4096];
    int count = pair_connect(&wire, port, -1) ? 1 : UV_ETIMEDOUT;
    while (count > 0 && (count = pair_receive(&wire, buffer, sizeof buffer, -1)) > 0)
        subject_emit(buffer, (size_t)count);
    return subject_status_after(count);
}

/* In both versions the timeout starts with the first output, so that a slow start cannot use it up.
 */

struct command_run {
    uv_process_t shell;
    uv_pipe_t output;
    uv_timer_t timer;
    int timeout_ms;
    char buffer[4096];
};

/* The fault: this kills the command alone, and the program then waits for the end of the pipe. */
static void on_timeout(uv_timer_t *timer) {
    struct command_run *run = timer->loop->data;
    (void)uv_process_kill(&run->shell, SIGTERM);
}

static void lend_buffer(uv_handle_t *output, size_t suggested_size, uv_buf_t *buffer) {
    (void)suggested_size;
    struct command_run *run = output->loop->data;
    *buffer = uv_buf_init(run->buffer, sizeof run->buffer);
}

static void on_output(uv_stream_t *output, ssize_t count, const uv_buf_t *buffer) {
    struct command_run *run = output->loop->data;
    if (count < 0) (void)uv_read_stop(output);
    if (count <= 0) return;
    subject_emit(buffer->base, (size_t)count);
    (void)uv_timer_start(&run->timer, on_timeout, (uint64_t)run->timeout_ms, 0);
}

static int run_command_with_libuv(const struct assignment *assignment) {
    static struct command_run run;
    uv_loop_t *loop = uv_default_loop();
    loop->data = &run;
    run.timeout_ms = assignment->timeout_ms;
    (void)uv_timer_init(loop, &run.timer);
    (void)uv_pipe_init(loop, &run.output, 0);
    const uv_stdio_container_t output = {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE,
                                         .data.stream = (uv_stream_t *)&run.output};
    if (!start_command(&run.shell, assignment, ROLE_SHELL, output, 0) ||
        uv_read_start(output.data.stream, lend_buffer, on_output))
        return SUBJECT_SURPRISED;
    (void)uv_run(loop, UV_RUN_DEFAULT);
    return SUBJECT_CUT_OFF;
}

static int pass_output_on(rouse_scope *scope, void *argument) {
    const struct command *command = argument;
    rouse_process *shell;
    int status = rouse_process_start(&shell, scope, (const char *const *)command->arguments,
                                     &(rouse_process_options){.grace = ROUSE_MS(100)});
    char buffer[4096];
    size_t count;
    while (!status &&
           !(status = rouse_read(rouse_process_stream(shell), buffer, sizeof buffer, &count))) {
        subject_emit(buffer, count);
        rouse_scope_set_deadline(scope, rouse_after(ROUSE_MS(command->timeout_ms)));
    }
    return status;
}

static int run_command_in_a_scope(void *command) {
    return rouse_scope_run(pass_output_on, command, rouse_never(), NULL);
}

static int grandchild_holds_pipe(const struct assignment *assignment, bool fixed) {
    struct command command;
    if (!fixed) return run_command_with_libuv(assignment);
    bool timed_out = prepare_command(&command, assignment, ROLE_SHELL) &&
                     rouse_run(run_command_in_a_scope, &command, NULL) == ROUSE_EDEADLINE;
    return timed_out ? SUBJECT_CUT_OFF : SUBJECT_SURPRISED;
}

const struct control_pair pipe_pairs[] = {{"abandoned-read", abandoned_read},
                                          {"grandchild-holds-pipe", grandchild_holds_pipe},
                                          {NULL, NULL}};
