/* Polling sockets that are not the library's. */
#include "trial.h"

typedef struct {
    test_socket ours, theirs, silent;
} sockets;

static void connect_plainly(trial *self) {
    sockets *made = self->state = calloc(1, sizeof *made);
    REQUIRE(made);
    made->silent = test_socket_listen();
    made->ours = test_socket_connect(made->silent.port);
    made->theirs = test_socket_accept(&made->silent);
}

static int call_poll(trial *self) {
    const sockets *made = self->state;
    rouse_poll_item items[] = {{made->silent.handle, ROUSE_READABLE, ROUSE_READABLE},
                               {made->ours.handle, ROUSE_READABLE, ROUSE_READABLE}};
    int status = rouse_poll(items, COUNT_OF(items));
    EXPECT_EQ(items[0].ready, 0);
    EXPECT_EQ(items[1].ready, status ? 0 : ROUSE_READABLE);
    return status;
}

static void send_hello(trial *self) {
    EXPECT(test_socket_send_text(&((sockets *)self->state)->theirs, "hello"));
}

static void a_later_poll_finds_every_byte(trial *self) {
    sockets *made = self->state;
    if (!self->completed) send_hello(self);
    EXPECT_OK(call_poll(self));
    EXPECT_OK(test_socket_receive(&made->ours, self->text, sizeof self->text, &self->count));
    EXPECT_BYTES(self->text, self->count, "hello");
    test_socket_reset(&made->ours);
    test_socket_close(&made->theirs);
    test_socket_close(&made->silent);
    free(made);
}

static const row rows[] = {
    ROW(rouse_poll, "", call_poll, connect_plainly, send_hello, a_later_poll_finds_every_byte),
};

PLAIN_CASE(polls) {
    try_rows(rows, COUNT_OF(rows), NULL);
}
