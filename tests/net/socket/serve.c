/* The serve helper. */
#include "harness.h"

#include <stdatomic.h>

typedef struct {
    test_server socket;
    rouse_serve_options options;
    rouse_scope *scope;
    int status;
    atomic_int failures, last_failure;
    atomic_uint threads_used; /* a bit for each */
} service;

static int read_command(rouse_stream *stream, char *command) {
    rouse_scope *idle;
    REQUIRE_OK(rouse_stoppable_open(&idle, rouse_never()));
    *command = 'q';
    return rouse_scope_close(idle, rouse_read_exactly(stream, command, 1));
}

static int wrap_and_close(rouse_stream *stream) {
    rouse_stream *wrapper;
    int status = rouse_stream_create(&wrapper, &(rouse_stream_driver){0}, NULL, stream);
    rouse_close(wrapper);
    return status;
}

/* Echoes one-letter commands, but for these: quit, fail, give a false cancel, close the stream,
   close it as a wrapper's transport, and work until the next letter. */
static int obey(rouse_stream *stream, void *arg) {
    service *self = arg;
    atomic_fetch_or(&self->threads_used, 1u << rouse_thread_index());
    char command;
    int status;
    while ((status = read_command(stream, &command)) == 0 && command != 'q') {
        if (command == 'f') return rouse_fail(TEST_FAILURE, "told to fail");
        if (command == '!') return ROUSE_ECANCELED;
        if (command == 't') return wrap_and_close(stream);
        if (command == 'c') {
            rouse_close(stream);
            return rouse_yield();
        }
        status = rouse_write(stream, &command, 1);
        if (!status && command == 'w') status = rouse_read_exactly(stream, &command, 1);
        if (!status && command == 'd') status = test_write_text(stream, "done");
        if (status) break;
    }
    return status == ROUSE_EOF ? 0 : status;
}

static void note_failure(int status, void *arg) {
    service *self = arg;
    if (status == TEST_FAILURE) EXPECT_DETAIL("told to fail");
    self->last_failure = status;
    self->failures++;
}

static int run_service(void *arg) {
    service *self = arg;
    self->status = rouse_serve(self->socket.listener, obey, self, &self->options);
    return 0;
}

static void start_service(service *self, rouse_serve_options options) {
    *self = (service){.socket = test_listen(), .options = options};
    self->options.on_failure = note_failure;
    REQUIRE_OK(rouse_token_create(&self->options.stop));
    self->scope = test_scope();
    REQUIRE_OK(rouse_spawn(self->scope, run_service, self));
}

static int join_service(service *self) {
    EXPECT_OK(rouse_scope_close(self->scope, 0));
    rouse_token_destroy(self->options.stop);
    return self->status;
}

static int stop_service(service *self) {
    rouse_token_cancel(self->options.stop);
    return join_service(self);
}

static rouse_stream *send_command(const service *self, const char *command) {
    rouse_stream *client;
    REQUIRE_OK(rouse_tcp_connect(&client, self->socket.address));
    EXPECT_OK(test_write_text(client, command));
    return client;
}

static rouse_stream *served_client(const service *self, const char *command) {
    rouse_stream *client = send_command(self, command);
    EXPECT_READ(client, command);
    return client;
}

static void expect_ending(rouse_stream *client, int ending) {
    EXPECT_STATUS(test_read_status(client), ending);
    rouse_close(client);
}

static const rouse_serve_options in_parallel = {.flags = ROUSE_SERVE_IN_PARALLEL};

TASK_CASE(a_failing_handler_resets_its_own_client_alone) {
    service server;
    start_service(&server, in_parallel);
    rouse_stream *bystander = served_client(&server, "a");
    expect_ending(send_command(&server, "f"), ROUSE_ECONNRESET);
    EXPECT_OK(test_write_text(bystander, "bq"));
    EXPECT_READ(bystander, "b");
    expect_ending(bystander, ROUSE_EOF);
    EXPECT_OK(rouse_finish(served_client(&server, "z")));
    EXPECT_OK(stop_service(&server));
    EXPECT_EQ(server.failures, 1);
    EXPECT_STATUS(server.last_failure, TEST_FAILURE);
}

TASK_CASE(a_cancel_from_a_handler_that_was_not_cancelled_is_reported_as_misuse) {
    service server;
    start_service(&server, (rouse_serve_options){0});
    expect_ending(send_command(&server, "!"), ROUSE_ECONNRESET);
    EXPECT_OK(stop_service(&server));
    EXPECT_STATUS(server.last_failure, ROUSE_EMISUSE);
}

TASK_CASE(a_handler_may_close_its_stream) {
    service server;
    start_service(&server, in_parallel);
    expect_ending(send_command(&server, "c"), ROUSE_EOF);
    expect_ending(send_command(&server, "t"), ROUSE_EOF);
    EXPECT_OK(stop_service(&server));
    EXPECT_EQ(server.failures, 0);
}

TASK_CASE(a_client_past_the_limit_waits_its_turn) {
    service server;
    start_service(&server, (rouse_serve_options){.max_connections = 2, .flags = in_parallel.flags});
    rouse_stream *first = served_client(&server, "a"), *second = served_client(&server, "b");
    rouse_stream *third = send_command(&server, "z");
    rouse_scope *scope = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(scope, rouse_wait_readable(third)), ROUSE_EDEADLINE);
    EXPECT_OK(test_write_text(first, "f"));
    expect_ending(first, ROUSE_ECONNRESET);
    EXPECT_READ(third, "z");
    rouse_token_cancel(server.options.stop); /* while it waits for a free place */
    expect_ending(second, ROUSE_EOF);
    expect_ending(third, ROUSE_EOF);
    EXPECT_OK(join_service(&server));
}

TASK_CASE(a_client_that_never_ends_its_side_gives_up_its_place) {
    service server;
    start_service(&server,
                  (rouse_serve_options){.max_connections = 1, .finish_timeout = TEST_SOON});
    rouse_instant start = rouse_now();
    rouse_stream *lingerer = send_command(&server, "q");
    EXPECT_OK(rouse_finish(served_client(&server, "a")));
    EXPECT_GE(rouse_now().ns - start.ns, TEST_SOON);
    rouse_close(lingerer);
    EXPECT_OK(stop_service(&server));
    EXPECT_EQ(server.failures, 0);
}

/* A scope's stop reaches the connections and the accept at the same time, and on IOCP the listener
   closes only when the cancelled accept's packet has come. A client may get in until then. */
static void outlast_the_accept(const service *self) {
    if (strcmp(rouse_current_backend(), "iocp") != 0) return;
    for (rouse_stream *client; rouse_tcp_connect(&client, self->socket.address) == 0;) {
        (void)test_read_status(client);
        rouse_close(client);
    }
}

static void check_drain(bool by_token) {
    service server;
    start_service(&server, (rouse_serve_options){.grace = TEST_LONG, .flags = in_parallel.flags});
    rouse_stream *idle = served_client(&server, "a"), *busy = served_client(&server, "w");
    if (by_token)
        rouse_token_cancel(server.options.stop);
    else
        rouse_scope_stop(server.scope, TEST_LONG);
    expect_ending(idle, ROUSE_EOF);
    test_settle();
    if (!by_token) outlast_the_accept(&server);
    rouse_stream *late;
    EXPECT_STATUS(rouse_tcp_connect(&late, server.socket.address), ROUSE_ECONNREFUSED);
    EXPECT_OK(test_write_text(busy, "d"));
    EXPECT_READ(busy, "done");
    expect_ending(busy, ROUSE_EOF);
    EXPECT_OK(join_service(&server));
    EXPECT_EQ(server.failures, 0);
}

TASK_CASE(a_stop_refuses_new_clients_dismisses_idle_ones_and_lets_work_finish) {
    check_drain(true);
    check_drain(false);
}

TASK_CASE(work_that_outlasts_the_grace_period_is_reset) {
    service server;
    start_service(&server, (rouse_serve_options){.grace = TEST_SOON, .flags = in_parallel.flags});
    rouse_stream *busy = served_client(&server, "w");
    rouse_instant start = rouse_now();
    EXPECT_STATUS(stop_service(&server), ROUSE_EDEADLINE);
    EXPECT_GE(rouse_now().ns - start.ns, TEST_SOON);
    expect_ending(busy, ROUSE_ECONNRESET);
}

TASK_CASE(a_cancelled_server_resets_its_clients_and_reports_no_failure) {
    service server;
    start_service(&server, in_parallel);
    rouse_stream *client = served_client(&server, "a");
    rouse_scope_cancel(server.scope);
    EXPECT_STATUS(join_service(&server), ROUSE_ECANCELED);
    expect_ending(client, ROUSE_ECONNRESET);
    EXPECT_EQ(server.failures, 0);
}

static unsigned threads_used_by_many_clients(rouse_serve_options options) {
    service server;
    rouse_stream *clients[40];
    start_service(&server, options);
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        test_progress("client %zu", i);
        clients[i] = served_client(&server, "a");
    }
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        EXPECT_OK(rouse_finish(clients[i]));
    EXPECT_OK(stop_service(&server));
    EXPECT_EQ(server.failures, 0);
    return server.threads_used;
}

TASK_CASE(connections_spread_over_all_threads_only_on_request) {
    EXPECT_EQ(threads_used_by_many_clients((rouse_serve_options){0}), 1u << rouse_thread_index());
    EXPECT_EQ(threads_used_by_many_clients(in_parallel), (1u << test_threads()) - 1);
}

TASK_CASE(a_server_outlives_any_one_failed_allocation) {
    for (size_t nth = 1; nth < 8; nth++) {
        service server;
        start_service(&server, (rouse_serve_options){.max_connections = 1});
        test_settle();
        test_socket unlucky = test_socket_connect(server.socket.port);
        test_socket_half_close(&unlucky);
        test_fail_allocation(nth);
        while (!test_socket_is_ready(&unlucky, 0))
            EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
        test_fail_allocation(0);
        test_socket_close(&unlucky);
        EXPECT_OK(rouse_finish(served_client(&server, "a")));
        EXPECT_OK(stop_service(&server));
    }
}

TASK_CASE(serve_refuses_bad_arguments_and_still_closes_the_listener) {
    const rouse_serve_options bad[] = {{.flags = 64}, {.grace = -1}, {.finish_timeout = -1}};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        EXPECT_STATUS(rouse_serve(test_listen().listener, obey, NULL, &bad[i]), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_serve(test_listen().listener, NULL, NULL, NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_serve(NULL, obey, NULL, NULL), ROUSE_EINVAL);
}
