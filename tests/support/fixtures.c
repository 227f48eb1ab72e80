#include "internal.h"

rouse_scope *test_scope(void) {
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, rouse_never(), NULL));
    return scope;
}

rouse_scope *test_scope_within(rouse_duration timeout) {
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, rouse_after(timeout), NULL));
    return scope;
}

rouse_scope *test_scope_cancelled(void) {
    rouse_scope *scope = test_scope();
    rouse_scope_cancel(scope);
    return scope;
}

void test_settle(void) {
    for (int turn = 0; turn < 8; turn++)
        if (rouse_yield() != 0) return;
}

int test_sleeper_task(void *sleeper) {
    test_sleeper *self = sleeper;
    self->started = true;
    self->sleep_status = rouse_sleep(self->duration);
    self->ended = true;
    if (!self->failure) return self->sleep_status;
    return rouse_fail(self->failure, "%s", self->detail ? self->detail : "a sleeper failed");
}

void test_spawn_sleeper(rouse_scope *scope, test_sleeper *sleeper) {
    REQUIRE_OK(rouse_spawn(scope, test_sleeper_task, sleeper));
}

test_server test_listen(void) {
    test_server server;
    REQUIRE_OK(rouse_tcp_listen(&server.listener, "127.0.0.1:0"));
    server.port = rouse_listener_port(server.listener);
    (void)snprintf(server.address, sizeof server.address, "127.0.0.1:%d", server.port);
    return server;
}

test_pair test_tcp_pair(void) {
    test_pair pair = {.reset_status = ROUSE_ECONNRESET};
    test_server server = test_listen();
    REQUIRE_OK(rouse_tcp_connect(&pair.client, server.address));
    REQUIRE_OK(rouse_accept(server.listener, &pair.server));
    rouse_listener_close(server.listener);
    return pair;
}

void test_close(rouse_stream **stream) {
    rouse_close(*stream);
    *stream = NULL;
}

void test_pair_close(test_pair *pair) {
    test_close(&pair->client);
    test_close(&pair->server);
}

rouse_stream *test_stream_to_socket(test_socket *other_end) {
    test_socket listener = test_socket_listen();
    rouse_stream *stream;
    REQUIRE_OK(rouse_tcp_connect(&stream, listener.address));
    *other_end = test_socket_accept(&listener);
    test_socket_close(&listener);
    return stream;
}

int test_write_text(rouse_stream *stream, const char *text) {
    return rouse_write(stream, text, strlen(text));
}

int test_read_status(rouse_stream *stream) {
    char data[64];
    size_t count = SIZE_MAX;
    int status = rouse_read(stream, data, sizeof data, &count);
    EXPECT(status ? count == 0 : count > 0 && count <= sizeof data);
    return status;
}

int test_drain(rouse_stream *stream, size_t *total) {
    char data[16384];
    size_t sum = 0;
    int status = 0;
    for (size_t count = 0; !status; sum += count)
        status = rouse_read(stream, data, sizeof data, &count);
    if (total) *total = sum;
    return status;
}

static int read_once(void *arg) {
    test_call *call = arg;
    call->status = rouse_read(call->stream, call->data, sizeof call->data, &call->count);
    call->done = true;
    return 0;
}

static int accept_once(void *arg) {
    test_call *call = arg;
    call->status = rouse_accept(call->listener, &call->stream);
    call->done = true;
    return 0;
}

/* In pieces, since Windows takes one write of any size without waiting. */
static int write_until_failure(void *arg) {
    enum { PIECE_BYTES = 256 * 1024 };
    test_call *call = arg;
    char *piece = calloc(1, PIECE_BYTES);
    REQUIRE(piece);
    while (!call->stop && (call->status = rouse_write(call->stream, piece, PIECE_BYTES)) == 0)
        call->count += PIECE_BYTES;
    free(piece);
    call->done = true;
    return 0;
}

static void start_call(rouse_scope *scope, rouse_task_fn task, test_call *call) {
    REQUIRE_OK(rouse_spawn(scope, task, call));
    test_settle();
}

void test_start_read(rouse_scope *scope, test_call *call, rouse_stream *stream) {
    *call = (test_call){.stream = stream};
    start_call(scope, read_once, call);
}

void test_start_accept(rouse_scope *scope, test_call *call, rouse_listener *listener) {
    *call = (test_call){.listener = listener};
    start_call(scope, accept_once, call);
}

void test_start_stalled_write(rouse_scope *scope, test_call *call, rouse_stream *stream) {
    /* A send that has room may still be waiting for its completion packet. */
    int naps = strcmp(rouse_current_backend(), "iocp") == 0 ? 12 : 3;
    *call = (test_call){.stream = stream};
    start_call(scope, write_until_failure, call);
    for (int quiet_naps = 0; quiet_naps < naps;) {
        size_t before = call->count;
        REQUIRE_OK(rouse_sleep(ROUSE_MS(10)));
        quiet_naps = call->count == before ? quiet_naps + 1 : 0;
    }
    if (call->done) REQUIRE_OK(call->status);
}

#define FOUR(n) (n), (n) + 1, (n) + 2, (n) + 3
#define SIXTEEN(n) FOUR(n), FOUR((n) + 4), FOUR((n) + 8), FOUR((n) + 12)
#define SIXTY_FOUR(n) SIXTEEN(n), SIXTEEN((n) + 16), SIXTEEN((n) + 32), SIXTEEN((n) + 48)

/* The pattern is made of runs of rising bytes, since a sanitizer checks a whole run far sooner than
   each of its bytes. This gives the run at `offset`, and its length up to `most`. */
static size_t pattern_run(size_t offset, size_t most, const unsigned char **run) {
    static const unsigned char rising[] = {SIXTY_FOUR(0), SIXTY_FOUR(64), SIXTY_FOUR(128),
                                           SIXTY_FOUR(192)};
    size_t first = (offset + (offset >> 8) * 7 + (offset >> 16) * 13) % 256;
    size_t length = 256 - (first > offset % 256 ? first : offset % 256);
    *run = rising + first;
    return length < most ? length : most;
}

void test_fill_pattern(void *data, size_t size, size_t offset) {
    for (size_t done = 0, length; done < size; done += length) {
        const unsigned char *run;
        length = pattern_run(offset + done, size - done, &run);
        memcpy((char *)data + done, run, length);
    }
}

bool test_is_pattern(const void *data, size_t size, size_t offset) {
    for (size_t done = 0, length; done < size; done += length) {
        const unsigned char *run;
        length = pattern_run(offset + done, size - done, &run);
        if (memcmp((const char *)data + done, run, length) != 0) return false;
    }
    return true;
}
