/* The scenarios of pipes, standard streams, local sockets and child processes. */
#include "faults.h"

#ifndef _WIN32
#include <sys/stat.h>
#endif

typedef int adopter(rouse_stream **stream, intptr_t input, intptr_t output);

static int adopt(int status, adopter *take, rouse_stream **stream, test_pipe from, test_pipe to) {
    if (!status) status = take(stream, from.read_end, to.write_end);
    if (!status) return 0;
    faults_pause();
    test_handle_close(from.read_end);
    test_handle_close(to.write_end);
    faults_resume();
    return status;
}

/* On Windows one direction blocks, and the other is overlapped. On POSIX the client is a standard
   stream, which has to do with handles that block if it cannot open them anew. */
static int talk_over_pipes(void *arg) {
    (void)arg;
    faults_pause();
    test_pipe there = test_pipe_open(), back = test_overlapped_pipe_open(true);
    faults_resume();
    rouse_stream *client = NULL, *server = NULL, *standard = NULL;
    int status = rouse_stdio_open(&standard);
    rouse_close(standard);
    if (!status) status = rouse_stderr_open(&standard);
    if (!status) rouse_close(standard);
#ifdef _WIN32
    status = adopt(status, rouse_pipe_adopt, &client, back, there);
#else
    status = adopt(status, test_stdio_adopt, &client, back, there);
#endif
    status = adopt(status, rouse_pipe_adopt, &server, there, back);
    return exchange_messages(status, client, server);
}

int scenario_of_pipes(void) {
    return test_run_on(1, talk_over_pipes, NULL);
}

static int greet(rouse_stream *from, rouse_stream *to) {
    char line[8];
    size_t size;
    int status = test_write_text(from, "hello\n");
    if (!status) status = rouse_read_until(to, "\n", 1, line, sizeof line, &size);
    if (!status) EXPECT_BYTES(line, size, "hello\n");
    return status;
}

static int talk_locally(void *path) {
    rouse_listener *listener;
    rouse_stream *client = NULL, *server = NULL;
    int status = rouse_local_listen(&listener, path);
    if (!status) status = rouse_local_connect(&client, path);
    if (!status) status = rouse_accept(listener, &server);
    rouse_listener_close(listener);
    if (status || rouse_stream_can_half_close(client))
        return exchange_messages(status, client, server);
    status = greet(client, server);
    rouse_close(client);
    rouse_close(server);
    return status;
}

/* On POSIX it first has to clear a dead socket away. */
int scenario_of_a_local_socket(void) {
    test_path path = test_local_path();
#ifndef _WIN32
    REQUIRE(!mknod(path.text, S_IFSOCK | 0600, 0));
#endif
    int status = test_run_on(1, talk_locally, path.text);
    bool left_a_file = !remove(path.text);
    if (!status) EXPECT(!left_a_file);
    return status;
}

CHILD_PROCESS(repeats_its_input) {
    for (int byte; (byte = getchar()) != EOF;)
        REQUIRE(putchar(byte) != EOF && !fflush(stdout));
}

static int start_repeater(rouse_process **process, rouse_scope *scope,
                          rouse_process_options options) {
#ifdef _WIN32
    /* Finding the program allocates, so that is left to the first run, which has no fault. */
    static test_command command;
    if (!command.count) test_child_command(&command, "repeats_its_input");
    const char *const *arguments = command.arguments;
#else
    const char *const arguments[] = {"cat", NULL}; /* which starts far sooner under a sanitizer */
#endif
    return rouse_process_start(process, scope, arguments, &options);
}

/* The first process is ended by the close and the second by its abort. */
static int use_processes(rouse_scope *scope, void *arg) {
    (void)arg;
    rouse_process *process;
    char echo;
    int exit_status = 0;
    int status =
        start_repeater(&process, scope, (rouse_process_options){.errors.to = ROUSE_REDIRECT_NULL});
    if (!status) status = test_write_text(rouse_process_stream(process), "xy");
    if (!status) status = rouse_read_exactly(rouse_process_stream(process), &echo, 1);
    if (!status) EXPECT_EQ(echo, 'x');
    /* Under Wine each start takes a tenth of a second, and a walk makes hundreds. */
    if (status || WALKS_ARE_COSTLY) return status;
    status = start_repeater(&process, scope,
                            (rouse_process_options){.output.to = ROUSE_REDIRECT_PROCESS});
    if (!status) rouse_abort(rouse_process_stream(process));
    if (!status) status = rouse_process_wait(process, &exit_status);
    if (!status) EXPECT(exit_status < 0);
    return status;
}

static int run_processes(void *arg) {
    return rouse_scope_run(use_processes, arg, rouse_never(), NULL);
}

int scenario_of_processes(void) {
    return test_run_on(1, run_processes, NULL);
}
