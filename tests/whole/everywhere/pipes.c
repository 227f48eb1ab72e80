/* Pipes, local sockets and child processes. */
#include "trial.h"

#ifndef _WIN32
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#endif

PLAIN_CASE(pipe_streams) {
    try_stream_rows(&(stream_kind){.connect = test_pipe_pair});
}

#ifdef _WIN32
PLAIN_CASE(overlapped_pipe_streams) {
    try_stream_rows(&(stream_kind){.connect = test_overlapped_pipe_pair});
}
enum { IS_NAMED_PIPE = 1 };
#else
PLAIN_CASE(standard_streams_on_pipes) {
    try_stream_rows(&(stream_kind){.connect = test_stdio_pipe_pair});
}

PLAIN_CASE(standard_streams_on_a_socket) {
    try_stream_rows(&(stream_kind){.connect = test_stdio_socket_pair});
}
enum { IS_NAMED_PIPE = 0 };
#endif

PLAIN_CASE(local_streams) {
    try_stream_rows(&(stream_kind){.connect = test_local_pair, .lacks_half_close = IS_NAMED_PIPE});
}

static test_path path;

static int call_listen(trial *self) {
    path = test_local_path();
    return rouse_local_listen(&self->server.listener, path.text);
}

static void listener_if_succeeded(trial *self) {
    EXPECT_EQ(self->server.listener != NULL, self->status == 0);
}

static void listen_locally(trial *self) {
    REQUIRE_OK(call_listen(self));
}

static void knock(trial *self) {
    if (self->server.listener) REQUIRE_OK(rouse_local_connect(&self->pair.server, path.text));
}

#ifdef _WIN32
/* The queue of a named pipe has one place. */
static void fill_queue(trial *self) {
    listen_locally(self);
    knock(self);
}

static void make_room(trial *self) {
    REQUIRE_OK(rouse_accept(self->server.listener, &self->pair.client));
}

#define verify_connect trial_expect_stream_if_succeeded
#elif defined(__linux__)
static void fill_queue(trial *self) {
    path = test_local_path();
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, path.text, sizeof path.text);
    self->item = socket(AF_UNIX, SOCK_STREAM, 0);
    REQUIRE(!bind(self->item, (struct sockaddr *)&address, sizeof address) &&
            !listen(self->item, 0));
    REQUIRE_OK(rouse_local_connect(&self->pair.server, path.text));
}

static void make_room(trial *self) {
    test_handle_close(accept(self->item, NULL, NULL));
}

static void verify_connect(trial *self) {
    trial_expect_stream_if_succeeded(self);
    test_handle_close(self->item);
    REQUIRE(!unlink(path.text));
}
#endif

#if defined(_WIN32) || defined(__linux__)
static int call_connect(trial *self) {
    return rouse_local_connect(&self->made, path.text);
}

PLAIN_CASE(a_connect_to_a_full_queue) {
    static const row rows[] = {
        ROW(rouse_local_connect, "", call_connect, fill_queue, make_room, verify_connect)};
    try_rows(rows, COUNT_OF(rows), NULL);
}
#endif

PLAIN_CASE(local_listeners) {
    static const row rows[] = {
        ROW(rouse_local_listen, "", call_listen, .verify = listener_if_succeeded,
            .may_not_wait = true),
        ROW(rouse_accept, "of a local socket", trial_accept, listen_locally, knock,
            trial_expect_no_client_lost, .close = trial_close_listener),
    };
    try_rows(rows, COUNT_OF(rows), NULL);
}

enum { EXIT_CODE = 7 };

CHILD_PROCESS(exit_at_the_end_of_input) {
    while (getchar() != EOF) {
    }
    _Exit(EXIT_CODE);
}

static int call_start(trial *self) {
    test_command command;
    return rouse_process_start((rouse_process **)&self->state, self->helpers,
                               test_child_command(&command, "exit_at_the_end_of_input"), NULL);
}

static void process_if_succeeded(trial *self) {
    EXPECT_EQ(self->state != NULL, self->status == 0);
}

static void start_process(trial *self) {
    REQUIRE_OK(call_start(self));
}

/* The exit takes far more turns than a trial tries, so this blocks the thread until it has come. */
static void have_it_exit(trial *self) {
    REQUIRE_OK(rouse_shutdown(rouse_process_stream(self->state)));
    test_await_exit(rouse_process_id(self->state));
}

static int call_wait(trial *self) {
    return rouse_process_wait(self->state, &self->item);
}

static void the_status_is_kept(trial *self) {
    EXPECT_EQ(self->item, self->status ? 0 : EXIT_CODE);
    if (self->completed) EXPECT_EQ(test_exit_status(self->state), EXIT_CODE);
}

PLAIN_CASE(child_processes) {
    static const row rows[] = {
        ROW(rouse_process_start, "", call_start, .verify = process_if_succeeded,
            .may_not_wait = true),
        ROW(rouse_process_wait, "", call_wait, start_process, have_it_exit, the_status_is_kept),
    };
    try_rows(rows, COUNT_OF(rows), NULL);
}
