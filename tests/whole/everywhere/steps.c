/* Steps that several tables use. */
#include "trial.h"

void trial_help(trial *self, rouse_task_fn task) {
    REQUIRE_OK(rouse_spawn(self->helpers, task, self));
}

void trial_expect_of_peer(const trial *self, int status) {
    if (!self->interrupted && status != ROUSE_ECANCELED) EXPECT_OK(status);
}

void trial_make_event(trial *self) {
    self->event = test_event();
}

void trial_set_event(trial *self) {
    if (self->event) rouse_event_set(self->event);
}

int trial_wait_for_event(void *self) {
    int status = rouse_event_wait(((trial *)self)->event);
    if (!status) ((trial *)self)->runs++;
    return status;
}

void trial_listen(trial *self) {
    self->server = test_listen();
}

void trial_abort_stream(trial *self) {
    rouse_abort(self->pair.client);
}

void trial_close_stream(trial *self) {
    test_close(&self->pair.client);
}

void trial_expect_stream_if_succeeded(trial *self) {
    EXPECT_EQ(self->made != NULL, self->status == 0);
}

void trial_expect_hello_if_succeeded(trial *self) {
    EXPECT_BYTES(self->text, self->count, self->status ? "" : "hello");
}

void trial_bind_two(trial *self) {
    REQUIRE_OK(rouse_udp_bind(&self->udp, "127.0.0.1:0"));
    REQUIRE_OK(rouse_udp_bind(&self->other_udp, "127.0.0.1:0"));
}

void trial_close_udp(trial *self) {
    rouse_udp_close(self->udp);
    self->udp = NULL;
}

void trial_expect_run_if_succeeded(trial *self) {
    EXPECT_EQ(self->runs, self->status == 0);
}

void trial_close_listener(trial *self) {
    rouse_listener_close(self->server.listener);
    self->server.listener = NULL;
}

int trial_accept(trial *self) {
    return rouse_accept(self->server.listener, &self->made);
}

void trial_expect_no_client_lost(trial *self) {
    trial_expect_stream_if_succeeded(self);
    if (self->status && self->completed && self->server.listener) EXPECT_OK(trial_accept(self));
    if (!self->made) return;
    EXPECT_OK(test_write_text(self->pair.server, "hello"));
    EXPECT_READ(self->made, "hello");
}
