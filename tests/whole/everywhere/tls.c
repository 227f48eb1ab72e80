/* Handshakes, and TLS as a kind of stream. */
#include "trial.h"

#include "tls_fixtures.h"

static test_tls tls;

static void connect_plainly(trial *self) {
    self->pair = test_tcp_pair();
}

static int shake_hands_as_client(rouse_stream **stream, rouse_stream **transport) {
    rouse_stream *taken = *transport;
    *transport = NULL;
    return rouse_tls_client(stream, taken, "localhost", tls.client);
}

static int shake_hands_as_server(rouse_stream **stream, rouse_stream **transport) {
    rouse_stream *taken = *transport;
    *transport = NULL;
    return rouse_tls_server(stream, taken, tls.server);
}

static int call_client(trial *self) {
    return shake_hands_as_client(&self->made, &self->pair.client);
}

static int call_server(trial *self) {
    return shake_hands_as_server(&self->made, &self->pair.client);
}

static int call_connect(trial *self) {
    return rouse_tls_connect(&self->made, self->server.address, tls.client);
}

static int call_fetch_head(trial *self) {
    return rouse_fetch_head_tls(self->server.address, tls.client, self->text, sizeof self->text,
                                &self->count, TEST_LONG);
}

static int call_fetch_reply(trial *self) {
    return rouse_fetch_reply_tls(self->server.address, tls.client, "?", 1, self->text,
                                 sizeof self->text, &self->count, TEST_LONG);
}

static int greet_as_server(void *arg) {
    trial *self = arg;
    rouse_stream **stream = &self->pair.server;
    int status = *stream ? 0 : rouse_accept(self->server.listener, stream);
    if (!status) status = shake_hands_as_server(stream, stream);
    trial_expect_of_peer(self, status ? status : test_write_text(*stream, "hello"));
    return 0;
}

static int greet_as_client(void *arg) {
    trial *self = arg;
    int status = shake_hands_as_client(&self->pair.server, &self->pair.server);
    trial_expect_of_peer(self, status ? status : test_write_text(self->pair.server, "hello"));
    return 0;
}

static void start_server(trial *self) {
    trial_help(self, greet_as_server);
}

static void start_client(trial *self) {
    trial_help(self, greet_as_client);
}

static void works_if_succeeded(trial *self) {
    trial_expect_stream_if_succeeded(self);
    if (self->made) EXPECT_READ(self->made, "hello");
}

/* The transport has no room for a whole close_notify. */
static void connect_narrowly(trial *self) {
    REQUIRE_OK(rouse_stream_pair(&self->pair.client, &self->pair.server, 16));
    self->pair = test_tls_over(&tls, self->pair);
}

static int call_shutdown(trial *self) {
    return rouse_shutdown(self->pair.client);
}

static int read_the_end(void *arg) {
    trial *self = arg;
    self->peer_status = test_read_status(self->pair.server);
    return 0;
}

static void start_reading(trial *self) {
    trial_help(self, read_the_end);
}

static void can_be_repeated(trial *self) {
    if (!self->pair.client || self->status == ROUSE_ECLOSED) return;
    if (!self->completed) start_reading(self);
    int status = call_shutdown(self);
    if (status == ROUSE_ECLOSED) return;
    EXPECT_OK(status);
    while (!self->peer_status)
        test_settle();
    EXPECT_STATUS(self->peer_status, ROUSE_EOF);
}

#define FETCHES trial_listen, start_server, trial_expect_hello_if_succeeded

static const row rows[] = {
    ROW(rouse_tls_client, "", call_client, connect_plainly, start_server, works_if_succeeded),
    ROW(rouse_tls_server, "", call_server, connect_plainly, start_client, works_if_succeeded),
    ROW(rouse_tls_connect, "", call_connect, trial_listen, start_server, works_if_succeeded),
    ROW(rouse_fetch_head_tls, "", call_fetch_head, FETCHES),
    ROW(rouse_fetch_reply_tls, "", call_fetch_reply, FETCHES),
    ROW(rouse_shutdown, "", call_shutdown, connect_narrowly, start_reading, can_be_repeated,
        trial_abort_stream, trial_close_stream),
};

PLAIN_CASE(tls_handshakes_and_shutdown) {
    tls = test_tls_make(TLS1_3_VERSION);
    try_rows(rows, COUNT_OF(rows), NULL);
    test_tls_free(&tls);
}

static test_pair tls_pair(void) {
    return test_tls_over(&tls, narrow_tcp_pair());
}

static unsigned give_key(SSL *ssl, const char *identity, unsigned char *key, unsigned capacity) {
    (void)ssl, (void)identity, (void)capacity;
    memset(key, 1, 32);
    return 32;
}

static unsigned offer_key(SSL *ssl, const char *hint, char *identity, unsigned identity_capacity,
                          unsigned char *key, unsigned capacity) {
    (void)snprintf(identity, identity_capacity, "trial");
    return give_key(ssl, hint, key, capacity);
}

PLAIN_CASE(tls_streams) {
    tls = test_tls_make(TLS1_3_VERSION);
    /* Each trial needs a connection of its own, and certificates would take most of the time. */
    SSL_CTX_set_psk_client_callback(rouse_tls_context_native(tls.client), offer_key);
    SSL_CTX_set_psk_server_callback(rouse_tls_context_native(tls.server), give_key);
    REQUIRE(
        SSL_CTX_set_ciphersuites(rouse_tls_context_native(tls.client), "TLS_AES_128_GCM_SHA256"));
    try_stream_rows(&(stream_kind){.connect = tls_pair, .is_slow_to_fill = true});
    test_tls_free(&tls);
}
