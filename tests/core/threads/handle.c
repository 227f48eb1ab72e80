/* The life of a handle: whichever stream of a chain is closed, from whichever thread, and whenever.
   handle_programs.c tries the same at random. */
#include "sync.h"

#include <stdatomic.h>
#include <uv.h>

/* A wrapper that passes everything through, and notes its close. */
typedef struct {
    rouse_stream *stream, *transport;
    char letter;
    char *log;    /* gets the letter at the close, as a capital for a reset */
    bool shields; /* its read cannot be cancelled */
    void (*on_close)(void *arg);
    void *arg;
    atomic_bool is_closed;
} layer;

static int layer_read(void *state, void *buffer, size_t capacity, size_t *count) {
    layer *self = state;
    rouse_scope *shield = NULL;
    if (self->shields) REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
    return rouse_scope_close(shield, rouse_read(self->transport, buffer, capacity, count));
}

static int layer_write_some(void *state, const void *data, size_t size, size_t *count) {
    return rouse_write_some(((layer *)state)->transport, data, size, count);
}

static void layer_close(void *state, bool reset) {
    layer *self = state;
    if (self->log) self->log[strlen(self->log)] = (char)(self->letter + (reset ? 'A' - 'a' : 0));
    if (self->on_close) self->on_close(self->arg);
    self->is_closed = true;
}

static const rouse_stream_driver layer_driver = {
    .read = layer_read, .write_some = layer_write_some, .close = layer_close};

static rouse_stream *wrap(layer *self, rouse_stream *transport) {
    self->transport = transport;
    REQUIRE_OK(rouse_stream_create(&self->stream, &layer_driver, self, transport));
    return self->stream;
}

static void close_stream(void *stream) {
    rouse_close(stream);
}

static void abort_stream(void *stream) {
    rouse_abort(stream);
}

static void call_on_plain_thread(void (*call)(void *arg), void *arg) {
    uv_thread_t thread;
    REQUIRE_OK(uv_thread_create(&thread, call, arg));
    REQUIRE_OK(uv_thread_join(&thread));
}

STREAM_CASE(closing_the_transport_ends_its_wrappers_first_and_once) {
    char log[8] = "";
    layer inner = {.letter = 'i', .log = log}, outer = {.letter = 'o', .log = log};
    rouse_stream *transport = pair->server;
    pair->server = wrap(&outer, wrap(&inner, transport));
    rouse_scope *scope = test_scope();
    test_call reader;
    test_start_read(scope, &reader, pair->server);
    rouse_close(transport);
    EXPECT_TEXT(log, "");
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECLOSED);
    EXPECT_TEXT(log, "oi");
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
    EXPECT_STATUS(test_write_text(pair->server, "x"), ROUSE_ECLOSED);
    test_close(&pair->server);
    EXPECT_TEXT(log, "oi");
}

STREAM_CASE(aborting_the_transport_wakes_even_a_shielded_wrapper) {
    char log[8] = "";
    layer wrapper = {.letter = 'w', .log = log, .shields = true};
    pair->server = wrap(&wrapper, pair->server);
    rouse_scope *scope = test_scope();
    test_call reader;
    test_start_read(scope, &reader, pair->server);
    call_on_plain_thread(abort_stream, wrapper.transport);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECLOSED);
    EXPECT_TEXT(log, "W");
    EXPECT_CUT_OFF(pair, test_read_status(pair->client));
    test_close(&pair->server);
}

STREAM_CASE(the_close_of_a_wrapper_can_still_have_its_transport_reset) {
    layer wrapper = {.on_close = abort_stream, .arg = pair->server};
    pair->server = wrap(&wrapper, pair->server);
    test_close(&pair->server);
    EXPECT_CUT_OFF(pair, test_read_status(pair->client));
}

TASK_CASE(a_wrapper_around_an_aborted_stream_is_closed_with_it) {
    char log[8] = "";
    test_pair pair = test_tcp_pair();
    rouse_abort(pair.server);
    layer wrapper = {.letter = 'w', .log = log, .on_close = abort_stream, .arg = pair.server};
    pair.server = wrap(&wrapper, pair.server);
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_ECLOSED);
    EXPECT_OK(rouse_stream_hand_over(pair.server));
    rouse_scope *cancelled = test_scope_cancelled();
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_shutdown(pair.server), ROUSE_ECLOSED);
    EXPECT_OK(rouse_scope_close(cancelled, 0));
    EXPECT_TEXT(log, "");
    test_pair_close(&pair);
    EXPECT_TEXT(log, "W");
}

TASK_CASE(a_stream_takes_only_one_wrapper) {
    test_pair pair = test_tcp_pair();
    layer first = {0};
    pair.server = wrap(&first, pair.server);
    rouse_stream *second;
    EXPECT_STATUS(rouse_stream_create(&second, &layer_driver, NULL, first.transport),
                  ROUSE_EMISUSE);
    EXPECT_DETAIL("has a wrapper already");
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_ECLOSED);
    test_pair_close(&pair);
}

TASK_CASE(a_stream_is_not_handed_over_during_a_call_on_its_transport) {
    test_pair pair = test_tcp_pair();
    layer wrapper = {0};
    pair.server = wrap(&wrapper, pair.server);
    rouse_scope *scope = test_scope();
    test_call reader;
    test_start_read(scope, &reader, wrapper.transport);
    EXPECT_STATUS(rouse_stream_hand_over(pair.server), ROUSE_EBUSY);
    test_close(&pair.server);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECLOSED);
    test_pair_close(&pair);
}

/* The abort of a stream that has no owner, against its first use on another thread. */

typedef struct {
    rouse_stream *stream;
    atomic_bool may_read, has_read;
    int status;
} first_use;

static void block_until(atomic_bool *flag) {
    while (!*flag)
        test_block_thread(ROUSE_US(100));
}

static int read_when_told(void *arg) {
    first_use *use = arg;
    block_until(&use->may_read);
    use->status = test_read_status(use->stream);
    use->has_read = true;
    return 0;
}

static void let_the_read_in(void *arg) {
    first_use *use = arg;
    use->may_read = true;
    block_until(&use->has_read);
}

static int abort_around_the_first_read(void *from_outside) {
    test_pair pair = test_tcp_pair();
    first_use use = {0};
    layer wrapper = {.on_close = let_the_read_in, .arg = &use};
    use.stream = pair.server = wrap(&wrapper, pair.server);
    REQUIRE_OK(rouse_stream_hand_over(use.stream));
    rouse_scope *scope = test_scope();
    test_spawn_away(scope, read_when_told, &use);
    if (from_outside)
        call_on_plain_thread(abort_stream, use.stream);
    else
        rouse_abort(use.stream);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(use.status, ROUSE_ECLOSED);
    test_pair_close(&pair);
    return 0;
}

PLAIN_CASE(a_first_read_in_the_middle_of_an_abort_is_refused) {
    EXPECT_OK(test_run_on(2, abort_around_the_first_read, NULL));
    EXPECT_OK(test_run_on(2, abort_around_the_first_read, "from outside the run"));
}

static int expect_closed_read(void *stream) {
    EXPECT_STATUS(test_read_status(stream), ROUSE_ECLOSED);
    return 0;
}

STREAM_CASE(an_abort_from_any_thread_wakes_the_read) {
    REQUIRE_OK(rouse_stream_hand_over(pair->server));
    rouse_scope *scope = test_scope();
    test_spawn_away(scope, expect_closed_read, pair->server);
    EXPECT_OK(rouse_sleep(ROUSE_MS(2)));
    rouse_abort(pair->server);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_CUT_OFF(pair, test_read_status(pair->client));
}

static int select_on(void *stream) {
    size_t chosen;
    EXPECT_STATUS(rouse_select((rouse_arm[]){rouse_arm_readable(stream)}, 1, &chosen),
                  ROUSE_EMISUSE);
    EXPECT_EQ(chosen, 0);
    return 0;
}

static int hand_over_and_close(void *stream) {
    EXPECT_STATUS(rouse_stream_hand_over(stream), ROUSE_EMISUSE);
    rouse_close(stream);
    return 0;
}

static int select_then_close(void *stream) {
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, select_on, stream));
    return rouse_scope_close(scope, rouse_spawn(scope, hand_over_and_close, stream));
}

static int trespass_with_a_select(void *arg) {
    (void)arg;
    test_pair pair = test_tcp_pair();
    rouse_scope *scope = test_scope();
    test_spawn_away(scope, select_then_close, pair.server);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_close(pair.client);
    return 0;
}

PLAIN_CASE(a_select_on_the_wrong_thread_fails_before_the_stream_can_be_freed) {
    EXPECT_OK(test_run_on(2, trespass_with_a_select, NULL));
}

/* A close that is still in the mail. */

static int end_the_run_with_a_close_in_the_mail(void *arg) {
    rouse_stream *left, *right;
    REQUIRE_OK(rouse_stream_pair(&left, &right, 16));
    rouse_close(left);
    call_on_plain_thread(close_stream, wrap(arg, right));
    return 0;
}

PLAIN_CASE(a_close_that_the_run_never_read_is_carried_out_at_its_end) {
    char log[8] = "";
    layer wrapper = {.letter = 'w', .log = log};
    EXPECT_OK(test_run(end_the_run_with_a_close_in_the_mail, &wrapper));
    EXPECT_TEXT(log, "w");
}

TASK_CASE(an_abort_in_the_mail_is_not_lost_to_a_hand_over) {
    test_pair pair = test_tcp_pair();
    call_on_plain_thread(abort_stream, pair.server);
    EXPECT_OK(rouse_stream_hand_over(pair.server));
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_ECONNRESET);
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_ECLOSED);
    test_pair_close(&pair);
}

static void close_listener(void *listener) {
    rouse_listener_close(listener);
}

static void close_udp(void *udp) {
    rouse_udp_close(udp);
}

static int receive_datagram(test_waiter *waiter) {
    char byte;
    size_t count;
    return rouse_udp_recv(waiter->object, &byte, 1, &count, NULL);
}

TASK_CASE(listeners_and_udp_sockets_end_as_streams_do) {
    rouse_listener *listener = test_listen().listener;
    rouse_udp *udp;
    REQUIRE_OK(rouse_udp_bind(&udp, "127.0.0.1:0"));
    rouse_scope *scope = test_scope();
    test_call acceptor;
    test_waiter receiver;
    test_start_accept(scope, &acceptor, listener);
    test_start_waiter(scope, &receiver, receive_datagram, udp, 0);
    call_on_plain_thread(close_listener, listener);
    call_on_plain_thread(close_udp, udp);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(acceptor.status, ROUSE_ECLOSED);
    EXPECT_STATUS(receiver.status, ROUSE_ECLOSED);
}

/* What rouse_serve does about a wrapper. */

typedef enum { LEAVES_IT_OPEN, CLOSES_THE_WRAPPER, CLOSES_THE_TRANSPORT } ending;

typedef struct {
    ending ending;
    int status;
    bool lends, has_parked_write;
    rouse_scope *outside; /* where the parked write is made */
    layer inner, outer;
    char log[8];
    test_call writer;
    rouse_listener *listener;
    rouse_token *stop;
    int failures;
} served;

static int greet(void *stream) {
    return test_write_text(stream, "hello");
}

static int wrap_and_end(rouse_stream *transport, void *arg) {
    served *self = arg;
    self->inner = (layer){.letter = 'i', .log = self->log};
    self->outer = (layer){.letter = 'o', .log = self->log};
    rouse_stream *stream = wrap(&self->outer, wrap(&self->inner, transport));
    if (self->lends) REQUIRE_OK(rouse_stream_hand_over(stream));
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn_on(scope, test_thread_after(self->lends), greet, stream));
    EXPECT_OK(rouse_scope_close(scope, 0));
    if (self->has_parked_write) test_start_stalled_write(self->outside, &self->writer, stream);
    if (self->ending == CLOSES_THE_WRAPPER) rouse_close(stream);
    if (self->ending == CLOSES_THE_TRANSPORT) rouse_close(transport);
    rouse_token_cancel(self->stop);
    return self->status;
}

static void count_failure(int status, void *arg) {
    (void)status;
    ((served *)arg)->failures++;
}

static int serve(void *arg) {
    served *self = arg;
    const rouse_serve_options options = {.stop = self->stop, .on_failure = count_failure};
    return rouse_serve(self->listener, wrap_and_end, self, &options);
}

/* Serves one client, which reads once the server has ended. Gives how that read ends. */
static int serve_one(served *self) {
    test_server server = test_listen();
    self->listener = server.listener;
    REQUIRE_OK(rouse_token_create(&self->stop));
    rouse_stream *client;
    REQUIRE_OK(rouse_tcp_connect(&client, server.address));
    EXPECT_OK(rouse_shutdown(client));
    self->outside = test_scope();
    EXPECT_OK(rouse_scope_close(self->outside, rouse_spawn(self->outside, serve, self)));
    size_t total = 0;
    int status = test_drain(client, &total);
    if (status == ROUSE_EOF) EXPECT_EQ(total, 5);
    EXPECT(self->outer.is_closed && self->inner.is_closed);
    rouse_close(client);
    rouse_token_destroy(self->stop);
    return status;
}

TASK_CASE(the_server_ends_what_its_handler_wrapped_around_the_stream) {
    for (int lends = 0; lends <= 1; lends++) {
        for (int end = LEAVES_IT_OPEN; end <= CLOSES_THE_TRANSPORT; end++) {
            served self = {.ending = (ending)end, .lends = lends};
            EXPECT_STATUS(serve_one(&self), ROUSE_EOF);
            EXPECT_TEXT(self.log, "oi");
            EXPECT_EQ(self.failures, 0);
        }
        served failed = {.status = TEST_FAILURE, .lends = lends};
        EXPECT_STATUS(serve_one(&failed), ROUSE_ECONNRESET);
        EXPECT_TEXT(failed.log, "OI");
        EXPECT_EQ(failed.failures, 1);
    }
}

TASK_CASE(a_handler_may_return_while_another_task_is_parked_on_its_wrapper) {
    served cases[] = {{.ending = CLOSES_THE_WRAPPER},
                      {.ending = CLOSES_THE_WRAPPER, .status = TEST_FAILURE},
                      {.ending = LEAVES_IT_OPEN, .status = TEST_FAILURE}};
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        served *self = &cases[index];
        self->has_parked_write = true;
        EXPECT_STATUS(serve_one(self), ROUSE_ECONNRESET);
        EXPECT_STATUS(self->writer.status, ROUSE_ECLOSED);
        EXPECT_TEXT(self->log, "OI");
    }
}

#ifdef ROUSE_HAS_OPENSSL

#include "tls_fixtures.h"

static int accept_tls(test_waiter *waiter) {
    void **transport_and_context = waiter->object;
    rouse_stream *stream;
    int status = rouse_tls_server(&stream, transport_and_context[0], transport_and_context[1]);
    EXPECT(!stream);
    return status;
}

TASK_CASE(closing_the_transport_ends_a_handshake) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    for (int way = 0; way < 4; way++) {
        test_pair pair = test_tcp_pair();
        rouse_scope *scope = test_scope();
        test_waiter server;
        void *arguments[] = {pair.server, tls.server};
        test_start_waiter(scope, &server, accept_tls, arguments, 0);
        void (*end)(void *) = way % 2 ? abort_stream : close_stream;
        if (way < 2)
            end(pair.server);
        else
            call_on_plain_thread(end, pair.server);
        EXPECT_OK(rouse_scope_close(scope, 0));
        EXPECT_STATUS(server.status, ROUSE_ECLOSED);
        EXPECT_STATUS(test_read_status(pair.client), ROUSE_ECONNRESET);
        rouse_close(pair.client);
    }
    test_tls_free(&tls);
}

TASK_CASE(closing_the_transport_lets_tls_send_its_close_notify) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_pair transports = test_tcp_pair(), pair = test_tls_over(&tls, transports);
    EXPECT_OK(test_write_text(pair.server, "whole"));
    rouse_close(transports.server);
    EXPECT_READ(pair.client, "whole");
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_EOF);
    test_pair_close(&pair);
    test_tls_free(&tls);
}

#endif
