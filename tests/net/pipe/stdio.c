/* Standard streams of every sort. stdio_terminal.c has what only terminals can show. */
#include "standard.h"

#include <errno.h>
#include <signal.h>
#ifndef _WIN32
#include <fcntl.h>
#include <sys/stat.h>
#endif

/* What the stream is to use, and the other end of each. */
typedef struct {
    intptr_t input, output;
    intptr_t feed, sink;
} wiring;

static wiring wire_pipes(void) {
    test_pipe in = test_pipe_open(), out = test_pipe_open();
    return (wiring){in.read_end, out.write_end, in.write_end, out.read_end};
}

static void unwire(const wiring *wires) {
    const intptr_t handles[] = {wires->input, wires->output, wires->feed, wires->sink};
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        if (handles[i] != ROUSE_NO_HANDLE) test_handle_close(handles[i]);
}

static void expect_raw(intptr_t handle, const char *wanted) {
    char data[64];
    size_t size = 0;
    for (size_t count = 1; count && size < strlen(wanted); size += count)
        count = test_handle_read(handle, data + size, strlen(wanted) - size);
    EXPECT_BYTES(data, size, wanted);
}

static void check_that_no_byte_is_taken(wiring wires) {
    rouse_stream *stream = test_open_stdio_on(wires.input, wires.output);
    test_expect_read_to_time_out(stream);
    test_handle_write(wires.feed, "for the shell\n", 14);
    EXPECT_OK(rouse_sleep(TEST_SOON));
    expect_raw(wires.input, "for the shell\n");

    test_handle_write(wires.feed, "ours, theirs\n", 13);
    size_t chosen;
    EXPECT_OK(rouse_try_select((rouse_arm[]){rouse_arm_readable(stream)}, 1, &chosen));
    EXPECT_OK(rouse_wait_readable(stream));
    EXPECT_READ(stream, "ours,");
    EXPECT_OK(rouse_select((rouse_arm[]){rouse_arm_readable(stream)}, 1, &chosen));
    rouse_close(stream);
    expect_raw(wires.input, " theirs\n");
    unwire(&wires);
}

static void check_that_a_write_wakes(wiring wires) {
    test_call writer;
    rouse_stream *stream = test_open_stdio_on(wires.input, wires.output);
    rouse_scope *scope = test_scope();
    test_start_stalled_write(scope, &writer, stream);
    rouse_scope_set_deadline(scope, rouse_now());
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    EXPECT_STATUS(writer.status, ROUSE_ECANCELED);
    rouse_close(stream);
    unwire(&wires);
}

TASK_CASE(a_pipe_as_stdin_keeps_every_byte_that_no_read_returned) {
    check_that_no_byte_is_taken(wire_pipes());
}

TASK_CASE(a_deadline_wakes_a_write_to_a_full_pipe_as_stdout) {
    check_that_a_write_wakes(wire_pipes());
}

TASK_CASE(standard_streams_translate_no_byte) {
    static const char awkward[] = "a\nb\r\nc\x1a\xff";
    wiring wires = wire_pipes();
    rouse_stream *stream = test_open_stdio_on(wires.input, wires.output);
    test_handle_write(wires.feed, awkward, strlen(awkward));
    EXPECT_READ(stream, awkward);
    EXPECT_OK(test_write_text(stream, awkward));
    expect_raw(wires.sink, awkward);
    EXPECT(!rouse_stream_can_reset(stream) && rouse_stream_can_half_close(stream));
    rouse_close(stream);
    unwire(&wires);
}

TASK_CASE(a_stdout_with_no_reader_raises_no_signal_and_stdin_goes_on) {
#ifndef _WIN32
    REQUIRE(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
#endif
    wiring wires = wire_pipes();
    rouse_stream *stream = test_open_stdio_on(wires.input, wires.output);
    test_call writer;
    rouse_scope *scope = test_scope();
    test_start_stalled_write(scope, &writer, stream);
    test_handle_close(wires.sink);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(writer.status, ROUSE_ECONNRESET);
    test_handle_write(wires.feed, "still", 5);
    test_handle_close(wires.feed);
    EXPECT_READ(stream, "still");
    EXPECT_STATUS(test_read_status(stream), ROUSE_EOF);
    rouse_close(stream);
    wires.feed = wires.sink = ROUSE_NO_HANDLE;
    unwire(&wires);
}

TASK_CASE(a_tcp_socket_as_both_standard_streams_wakes_and_reports_its_reset) {
    test_socket listener = test_socket_listen();
    rouse_stream *peer;
    REQUIRE_OK(rouse_tcp_connect(&peer, listener.address));
    test_socket shared = test_socket_accept(&listener);
    rouse_stream *stream = test_open_stdio_on(shared.handle, shared.handle);
    test_expect_read_to_time_out(stream);
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, stream);
    EXPECT_OK(test_write_text(stream, "ping"));
    EXPECT_READ(peer, "ping");
    EXPECT_OK(rouse_scope_close(scope, test_write_text(peer, "pong")));
    EXPECT_BYTES(reader.data, reader.count, "pong");
    rouse_abort(peer);
    EXPECT_STATUS(test_read_status(stream), ROUSE_ECONNRESET);
    rouse_close(stream);
    rouse_close(peer);
    test_socket_close(&shared);
    test_socket_close(&listener);
}

#ifndef _WIN32
static wiring wire_sockets(void) {
    int in[2], out[2];
    REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, in) && !socketpair(AF_UNIX, SOCK_STREAM, 0, out));
    return (wiring){in[0], out[0], in[1], out[1]};
}

TASK_CASE(a_socket_as_stdin_keeps_every_byte_that_no_read_returned) {
    check_that_no_byte_is_taken(wire_sockets());
}

TASK_CASE(a_deadline_wakes_a_write_to_a_full_socket_as_stdout) {
    check_that_a_write_wakes(wire_sockets());
}

/* As for a program that runs as another user than the shell that made its pipes. Root can open
   anything, so the user changes too. That cannot be undone, hence the process of its own. */
static int use_foreign_pipes(void *arg) {
    check_that_no_byte_is_taken(((wiring *)arg)[0]);
    check_that_a_write_wakes(((wiring *)arg)[1]);
    return 0;
}

CHILD_PROCESS(with_pipes_that_it_may_not_open) {
    wiring wires[] = {wire_pipes(), wire_pipes()};
    for (size_t i = 0; i < COUNT_OF(wires); i++)
        (void)fchmod((int)wires[i].input, 0), (void)fchmod((int)wires[i].output, 0);
    if (!geteuid() && seteuid(65534)) printf("the pipes can be opened again after all\n");
    EXPECT_OK(rouse_run(use_foreign_pipes, wires, NULL));
    (void)fflush(stdout);
    _Exit(test_failures() != 0); /* a leak checker could not attach any more */
}

PLAIN_CASE(pipes_that_cannot_be_opened_again_still_wake) {
    test_child child;
    test_run_child("with_pipes_that_it_may_not_open", &child);
    if (child.exit_status || child.signal || child.timed_out) FAIL("%s", child.output);
}

TASK_CASE(the_flags_of_standard_streams_stay_as_they_were) {
    const wiring sorts[] = {wire_pipes(), wire_sockets()};
    for (size_t i = 0; i < COUNT_OF(sorts); i++) {
        int input = (int)sorts[i].input, output = (int)sorts[i].output;
        int input_flags = fcntl(input, F_GETFL), output_flags = fcntl(output, F_GETFL);
        rouse_stream *stream = test_open_stdio_on(input, output);
        test_expect_read_to_time_out(stream);
        EXPECT_OK(test_write_text(stream, "x"));
        EXPECT_EQ(fcntl(input, F_GETFL), input_flags);
        EXPECT_EQ(fcntl(output, F_GETFL), output_flags);
        rouse_close(stream);
        unwire(&sorts[i]);
    }
}

TASK_CASE(a_fifo_whose_writer_left_before_the_open_still_has_an_end) {
    test_path path = test_temporary_path();
    REQUIRE(!mkfifo(path.text, 0600));
    int input = open(path.text, O_RDONLY | O_NONBLOCK), feed = open(path.text, O_WRONLY);
    REQUIRE(!unlink(path.text));
    test_handle_write(feed, "last", 4);
    test_handle_close(feed);
    rouse_stream *stream = test_open_stdio_on(input, ROUSE_NO_HANDLE);
    EXPECT_READ(stream, "last");
    EXPECT_OK(rouse_wait_readable(stream));
    EXPECT_STATUS(test_read_status(stream), ROUSE_EOF);
    rouse_close(stream);
    test_handle_close(input);
}
#endif

#ifdef __linux__
TASK_CASE(a_full_disk_is_no_lack_of_memory) {
    int full = open("/dev/full", O_WRONLY);
    rouse_stream *stream = test_open_stdio_on(ROUSE_NO_HANDLE, full);
    EXPECT_STATUS(test_write_text(stream, "x"), ROUSE_EIO);
    EXPECT_DETAIL("space");
    rouse_close(stream);
    test_handle_close(full);
}
#endif

/* The rest needs a process whose standard streams are its own. */

static int copy_five_bytes(void *arg) {
    (void)arg;
    char data[5];
    size_t count;
    rouse_stream *stream;
    int status = rouse_stdio_open(&stream);
    if (!status) status = rouse_wait_readable(stream);
    if (!status) status = rouse_read(stream, data, sizeof data, &count);
    if (!status) status = rouse_write(stream, data, count);
    rouse_close(stream);
    return status;
}

CHILD_PROCESS(copy_five_bytes_twice) {
    EXPECT_OK(rouse_run(copy_five_bytes, NULL, NULL));
    EXPECT_OK(rouse_run(copy_five_bytes, NULL, NULL));
}

TASK_CASE(files_as_standard_streams_go_on_where_the_last_user_stopped) {
    test_path input = test_temporary_path(), output = test_temporary_path();
    test_write_file(input.text, "one\r\ntwo\n\x1arest");
    test_write_file(output.text, "old ");
    rouse_process_options options = {.input = {ROUSE_REDIRECT_FILE, input.text, NULL},
                                     .output = {ROUSE_REDIRECT_APPEND, output.text, NULL}};
    rouse_scope *scope = test_scope();
    EXPECT_EQ(test_exit_status(test_start_process(scope, "copy_five_bytes_twice", &options)), 0);
    EXPECT_OK(rouse_scope_close(scope, 0));
    test_expect_file_and_remove(output.text, "old one\r\ntwo\n\x1a");
    REQUIRE(!remove(input.text));
}

static int use_nothing(void *arg) {
    (void)arg;
    rouse_stream *stream;
    REQUIRE_OK(rouse_stdio_open(&stream));
    EXPECT_OK(rouse_wait_readable(stream));
    EXPECT_STATUS(test_read_status(stream), ROUSE_EOF);
    EXPECT_OK(test_write_text(stream, "dropped"));
    return rouse_finish(stream);
}

CHILD_PROCESS(on_the_null_device) {
    EXPECT_OK(rouse_run(use_nothing, NULL, NULL));
}

/* Neither the run nor a socket may have got their numbers, and they still refuse plain calls. */
static int use_closed_streams(void *arg) {
#ifndef _WIN32
    char byte = 0;
    test_pair pair = test_tcp_pair();
    EXPECT(read(0, &byte, 1) < 0 && errno == EBADF);
    EXPECT(write(1, &byte, 1) < 0 && errno == EBADF);
    test_pair_close(&pair);
#endif
    return use_nothing(arg);
}

CHILD_PROCESS(with_closed_streams) {
    REQUIRE(!close(0) && !close(1));
    EXPECT_OK(rouse_run(use_closed_streams, NULL, NULL));
}

TASK_CASE(null_and_closed_standard_streams_are_empty_and_take_anything) {
    rouse_process_options null = {.input.to = ROUSE_REDIRECT_NULL,
                                  .output.to = ROUSE_REDIRECT_NULL};
    rouse_scope *scope = test_scope();
    EXPECT_EQ(test_exit_status(test_start_process(scope, "on_the_null_device", &null)), 0);
    EXPECT_EQ(test_exit_status(test_start_process(scope, "with_closed_streams", NULL)), 0);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

static int end_stdout_and_echo_to_stderr(void *arg) {
    (void)arg;
    rouse_stream *stream, *errors;
    REQUIRE_OK(rouse_stdio_open(&stream));
    REQUIRE_OK(rouse_stderr_open(&errors));
    EXPECT_STATUS(test_read_status(errors), ROUSE_ENOTSUP);
    EXPECT_OK(test_write_text(stream, "all"));
    EXPECT_OK(rouse_shutdown(stream));
    /* A socket that had got the number of stdout would receive this. */
    test_pair pair = test_tcp_pair();
    EXPECT(printf("stray") == 5 && !fflush(stdout));
    EXPECT_OK(rouse_shutdown(pair.client));
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_EOF);
    test_pair_close(&pair);
    EXPECT_OK(rouse_copy(stream, errors, NULL));
    rouse_close(stream);
    return rouse_finish(errors);
}

CHILD_PROCESS(end_stdout_early) {
    EXPECT_OK(rouse_run(end_stdout_and_echo_to_stderr, NULL, NULL));
}

static int watch_stdout_end(void *arg) {
    (void)arg;
    rouse_scope *scope = test_scope();
    rouse_process *process = test_start_process(
        scope, "end_stdout_early", &(rouse_process_options){.errors.to = ROUSE_REDIRECT_STREAM});
    rouse_stream *stream = rouse_process_stream(process);
    EXPECT_READ(stream, "all");
    EXPECT_STATUS(test_read_status(stream), ROUSE_EOF);
    EXPECT_OK(test_write_text(stream, "alive\n"));
    EXPECT_READ(rouse_process_error_stream(process), "alive\n");
    EXPECT_OK(rouse_shutdown(stream));
    EXPECT_EQ(test_exit_status(process), 0);
    EXPECT_OK(rouse_scope_close(scope, 0));
    return 0;
}

CHILD_PROCESS(watch_stdout_end_run) {
    EXPECT_OK(rouse_run(watch_stdout_end, NULL, NULL));
}

TASK_CASE(a_shutdown_ends_stdout_while_stdin_and_stderr_go_on) {
    test_expect_to_pass_on_a_console("watch_stdout_end_run");
}
