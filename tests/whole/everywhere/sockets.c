/* Accepting, serving, fetching and receiving datagrams. */
#include "trial.h"

static void knock(trial *self) {
    if (!self->server.listener) return;
    test_socket client = test_socket_connect(self->server.port);
    REQUIRE_OK(rouse_tcp_adopt(&self->pair.server, client.handle));
}

static void listen_to_one_client(trial *self) {
    trial_listen(self);
    knock(self);
    REQUIRE_OK(rouse_token_create(&self->token));
}

static int read_to_the_end(rouse_stream *stream, void *arg) {
    (void)arg;
    int status = test_drain(stream, NULL);
    return status == ROUSE_EOF ? 0 : status;
}

static int call_serve(trial *self) {
    rouse_listener *listener = self->server.listener;
    self->server.listener = NULL;
    rouse_serve_options options = {.stop = self->token, .grace = TEST_LONG};
    if (rouse_thread_count() > 1) options.flags = ROUSE_SERVE_IN_PARALLEL;
    return rouse_serve(listener, read_to_the_end, NULL, &options);
}

static void stop_serving(trial *self) {
    rouse_token_cancel(self->token);
    trial_expect_of_peer(self, rouse_shutdown(self->pair.server));
}

static void client_is_not_left_waiting(trial *self) {
    int status = test_drain(self->pair.server, NULL);
    if (!self->completed) EXPECT_STATUS(status, ROUSE_ECONNRESET);
}

static int greet(void *arg) {
    trial *self = arg;
    int status = rouse_accept(self->server.listener, &self->pair.server);
    trial_expect_of_peer(self, status ? status : test_write_text(self->pair.server, "hello"));
    return 0;
}

static void start_greeting(trial *self) {
    trial_help(self, greet);
}

static int call_fetch_head(trial *self) {
    return rouse_fetch_head(self->server.address, self->text, sizeof self->text, &self->count,
                            TEST_LONG);
}

static int call_fetch_reply(trial *self) {
    return rouse_fetch_reply(self->server.address, "?", 1, self->text, sizeof self->text,
                             &self->count, TEST_LONG);
}

static void send_datagram(trial *self, const char *text) {
    rouse_address address;
    if (!self->udp) return;
    REQUIRE_OK(rouse_udp_local_address(self->udp, &address));
    EXPECT_OK(rouse_udp_send(self->other_udp, text, strlen(text), &address));
}

static void send_hello(trial *self) {
    send_datagram(self, "hello");
}

static int call_udp_recv(trial *self) {
    return rouse_udp_recv(self->udp, self->text, sizeof self->text, &self->count, NULL);
}

static void no_datagram_was_lost(trial *self) {
    trial_expect_hello_if_succeeded(self);
    if (!self->udp) return;
    send_datagram(self, "next");
    EXPECT_OK(call_udp_recv(self));
    EXPECT_BYTES(self->text, self->count, self->completed && self->status ? "hello" : "next");
}

#define SERVES listen_to_one_client, stop_serving, client_is_not_left_waiting
#define FETCHES trial_listen, start_greeting, trial_expect_hello_if_succeeded

static const row rows[] = {
    ROW(rouse_accept, "", trial_accept, trial_listen, knock, trial_expect_no_client_lost,
        .close = trial_close_listener),
    ROW(rouse_serve, "", call_serve, SERVES),
    ROW(rouse_serve, "in parallel", call_serve, SERVES, .threads = 2),
    ROW(rouse_fetch_head, "", call_fetch_head, FETCHES),
    ROW(rouse_fetch_reply, "", call_fetch_reply, FETCHES),
    ROW(rouse_udp_recv, "", call_udp_recv, trial_bind_two, send_hello, no_datagram_was_lost,
        .close = trial_close_udp),
};

PLAIN_CASE(listeners_servers_fetches_and_datagrams) {
    try_rows(rows, COUNT_OF(rows), NULL);
}
