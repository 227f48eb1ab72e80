/* An echo that serves one client alone: a task at the other end of a connection in memory, a local
 * socket or two pipes, or else a child process. */
#include "mixture.h"

enum { EXIT_WRITE_REFUSED = 3, EXIT_TOOK_A_PART = 4 };

static int read_through(void *inner, void *buffer, size_t capacity, size_t *count) {
    return rouse_read(inner, buffer, capacity, count);
}

static int write_through(void *inner, const void *data, size_t size, size_t *count) {
    return rouse_write_some(inner, data, size, count);
}

int maybe_wrap_in_driver(dice *from, rouse_stream **stream) {
    static const rouse_stream_driver driver = {.read = read_through, .write_some = write_through};
    return roll(from, 3) ? 0 : rouse_stream_create(stream, &driver, *stream, *stream);
}

static int run_partner(void *arg) {
    partner *self = arg;
    const test_tls *tls = self->server.tls;
    self->server.tls = NULL; /* there is no rouse_serve to end the wrapper */
    int status = tls ? rouse_tls_server(&self->stream, self->stream, tls->server) : 0;
    if (!status) status = serve_client(self->stream, &self->server);
    if (!status) status = rouse_shutdown(self->stream);
    if (status && status != ROUSE_ECANCELED && !is_loss(status)) EXPECT_OK(status);
    if (status) rouse_abort(self->stream);
    rouse_close(self->stream);
    return 0;
}

static int echo_standard_streams(void *arg) {
    (void)arg;
    rouse_stream *stream;
    header wanted;
    uint64_t total = 0;
    REQUIRE_OK(rouse_stdio_open(&stream));
    int status = rouse_read_exactly(stream, &wanted, sizeof wanted);
    if (!status) status = rouse_copy(stream, stream, &total);
    rouse_close(stream);
    if (status == ROUSE_ECONNRESET) return EXIT_WRITE_REFUSED;
    return status || total != wanted.size ? EXIT_TOOK_A_PART : 0;
}

CHILD_PROCESS(mixture_echo) {
    _Exit(rouse_run(echo_standard_streams, NULL, NULL));
}

static int start_process(partner *self, rouse_scope *scope, rouse_stream **stream) {
    test_command command;
    const rouse_process_options options = {.grace = ROUSE_MS(100)};
    int status = rouse_process_start(&self->process, scope,
                                     test_child_command(&command, "mixture_echo"), &options);
    *stream = status ? NULL : rouse_process_stream(self->process);
    return status;
}

/* A pipe has no reset, so a process whose input is cut off has to be ended before it can notice. */
void judge_exit(rouse_process *process) {
    rouse_scope *shield;
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
    EXPECT(test_exit_status(process) != EXIT_TOOK_A_PART);
    EXPECT_OK(rouse_scope_close(shield, 0));
}

static test_pair make_link(dice *from) {
    test_pair pair = {0};
    size_t kind = roll(from, 3);
    rouse_scope *shield; /* the fixtures do not expect a cancel */
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
    if (kind == 0)
        REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 500 + roll(from, 20000)));
    else
        pair = kind == 1 && LOCAL_SOCKETS_HALF_CLOSE ? test_local_pair() : test_pipe_pair();
    EXPECT_OK(rouse_scope_close(shield, 0));
    return pair;
}

int start_partner(partner *self, dice *from, rouse_scope *scope, rouse_stream **stream) {
    if (!roll(from, 6)) return start_process(self, scope, stream);
    const test_tls *tls = roll(from, 2) ? &self->server.world->tls[roll(from, 2)] : NULL;
    test_pair link = make_link(from);
    self->server.tls = tls;
    self->stream = link.server;
    *stream = link.client;
    REQUIRE_OK(rouse_stream_hand_over(self->stream));
    REQUIRE_OK(rouse_spawn_on(scope, roll_thread(from), run_partner, self));
    int status = maybe_wrap_in_driver(from, stream);
    return status || !tls ? status : rouse_tls_client(stream, *stream, "localhost", tls->client);
}
