/* Calls that wait only if the system stalls: for a name, a connect or room for a datagram. */
#include "trial.h"

#include "fake_system.h"

static const rouse_tcp_options options = {.keep_alive = ROUSE_SEC(60)};

/* A new name each time, so that no trial shares the lookup that an earlier one abandoned. */
static void name_port(trial *self, const char *kind, int port) {
    static unsigned names;
    (void)snprintf(self->text, sizeof self->text, "%s%u.test:%d", kind, ++names, port);
}

static void stall_own_name(trial *self) {
    fake.stalling = true;
    name_port(self, "stuck", 0);
}

static void stall_peer_name(trial *self) {
    fake.stalling = true;
    trial_listen(self);
    name_port(self, "stuck", self->server.port);
}

static void answer(trial *self) {
    (void)self;
    fake_release();
}

static void made_if_succeeded(trial *self) {
    fake_release();
    EXPECT_EQ(self->made || self->udp || self->count, self->status == 0);
}

static int call_resolve(trial *self) {
    rouse_address address;
    return rouse_resolve(self->text, &address, 1, &self->count);
}

static int call_listen(trial *self) {
    int status = rouse_tcp_listen(&self->server.listener, self->text);
    self->count = self->server.listener != NULL;
    return status;
}

static int call_listen_with(trial *self) {
    int status = rouse_tcp_listen_with(&self->server.listener, self->text, &options);
    self->count = self->server.listener != NULL;
    return status;
}

static int call_connect(trial *self) {
    return rouse_tcp_connect(&self->made, self->text);
}

static int call_connect_with(trial *self) {
    return rouse_tcp_connect_with(&self->made, self->text, &options);
}

static int call_udp_bind(trial *self) {
    return rouse_udp_bind(&self->udp, self->text);
}

static int call_udp_connect(trial *self) {
    return rouse_udp_connect(&self->udp, self->text);
}

#define LOOKS_UP .complete = answer, .verify = made_if_succeeded

static const row lookup_rows[] = {
    ROW(rouse_resolve, "", call_resolve, stall_own_name, LOOKS_UP),
    ROW(rouse_tcp_listen, "", call_listen, stall_own_name, LOOKS_UP),
    ROW(rouse_tcp_listen_with, "", call_listen_with, stall_own_name, LOOKS_UP),
    ROW(rouse_tcp_connect, "to a name", call_connect, stall_peer_name, LOOKS_UP),
    ROW(rouse_udp_bind, "", call_udp_bind, stall_own_name, LOOKS_UP),
    ROW(rouse_udp_connect, "", call_udp_connect, stall_peer_name, LOOKS_UP),
};

/* Only once, since a lookup that was abandoned may still be reading the answer. */
static void answer_with_two_addresses(void) {
    if (!fake.answer) fake_reset("127.0.0.1 127.0.0.2");
}

PLAIN_CASE(name_lookups) {
    answer_with_two_addresses();
    try_rows(lookup_rows, COUNT_OF(lookup_rows), NULL);
}

/* A connect that was ignored comes again only after a second, so one that is to complete gets a
   listener that answers. */
static void listen_silently(trial *self) {
    if (self->will_complete) {
        trial_listen(self);
    } else {
        silent_server silent = silent_listen("127.0.0.1", 0);
        self->server.listener = silent.listener;
        self->pair = (test_pair){.client = silent.queued[0], .server = silent.queued[1]};
    }
    (void)snprintf(self->text, sizeof self->text, "%s",
                   at_port("127.0.0.1", rouse_listener_port(self->server.listener)));
}

static void name_silent_listener(trial *self) {
    listen_silently(self);
    name_port(self, "silent", rouse_listener_port(self->server.listener));
}

#define CONNECTS .verify = trial_expect_stream_if_succeeded, .may_not_wait = true

static const row connect_rows[] = {
    ROW(rouse_tcp_connect, "", call_connect, listen_silently, CONNECTS),
    ROW(rouse_tcp_connect_with, "in a race", call_connect_with, name_silent_listener, CONNECTS),
};

PLAIN_CASE(connects) {
    answer_with_two_addresses();
    try_rows(connect_rows, COUNT_OF(connect_rows), NULL);
}

static void fill_send_buffer(trial *self) {
    trial_bind_two(self);
    fake.send_buffer_full = !self->will_complete;
}

static int send_text(rouse_udp *from, const rouse_udp *to, const char *text) {
    rouse_address address;
    REQUIRE_OK(rouse_udp_local_address(to, &address));
    return rouse_udp_send(from, text, strlen(text), &address);
}

static int call_udp_send(trial *self) {
    return send_text(self->udp, self->other_udp, "hello");
}

static void sent_if_succeeded(trial *self) {
    fake.send_buffer_full = false;
    if (self->status) EXPECT_OK(send_text(self->other_udp, self->other_udp, "nothing"));
    EXPECT_OK(rouse_udp_recv(self->other_udp, self->text, sizeof self->text, &self->count, NULL));
    EXPECT_BYTES(self->text, self->count, self->status ? "nothing" : "hello");
}

static const row send_rows[] = {
    ROW(rouse_udp_send, "", call_udp_send, fill_send_buffer, .verify = sent_if_succeeded,
        .close = trial_close_udp, .may_not_wait = true),
};

PLAIN_CASE(sending_datagrams) {
    try_rows(send_rows, COUNT_OF(send_rows), NULL);
}
