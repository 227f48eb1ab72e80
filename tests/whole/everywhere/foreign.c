/* Waits for code that knows nothing of scopes: callbacks and blocking calls. */
#include "trial.h"

static int start(rouse_completion *completion, void *arg) {
    trial *self = arg;
    self->runs++;
    self->state = completion;
    return 0;
}

static void end_operation(trial *self, int status) {
    rouse_completion *completion = self->state;
    self->state = NULL;
    if (completion) rouse_complete(completion, status);
}

static void call_back(trial *self) {
    end_operation(self, 0);
}

static bool withdraw(void *arg) {
    trial *self = arg;
    self->releases++;
    self->state = NULL;
    return true;
}

static int give_up_when_asked(void *self) {
    int status = rouse_event_wait(((trial *)self)->event);
    end_operation(self, ROUSE_ECANCELED);
    return status;
}

static void start_operator(trial *self) {
    trial_make_event(self);
    trial_help(self, give_up_when_asked);
}

static bool give_up_later(void *arg) {
    trial *self = arg;
    self->releases++;
    trial_set_event(self);
    return false;
}

static int call_await(trial *self) {
    return rouse_await(NULL, start, withdraw, self);
}

static int call_await_with_late_withdrawal(trial *self) {
    return rouse_await(NULL, start, give_up_later, self);
}

static void operation_has_ended(trial *self) {
    EXPECT(!self->state);
    EXPECT_LE(self->releases, self->runs);
    EXPECT_LE(self->runs, 1);
}

static void open_gate(trial *self) {
    self->gate = true;
}

static int block_until_cancelled(void *arg) {
    trial *self = arg;
    while (!self->gate) {
        if (rouse_blocking_is_cancelled()) return ROUSE_ECANCELED;
        test_block_thread(ROUSE_MS(1));
    }
    self->runs++;
    return 0;
}

static int call_blocking(trial *self) {
    return rouse_call_blocking(block_until_cancelled, self);
}

static int block_regardless(void *arg) {
    trial *self = arg;
    while (!self->gate)
        test_block_thread(ROUSE_MS(1));
    return 0;
}

static void release(void *self) {
    ((trial *)self)->releases++;
}

static int call_abandonable(trial *self) {
    return rouse_call_abandonable(block_regardless, self, release);
}

static void released_if_abandoned(trial *self) {
    open_gate(self);
    while (self->status && !self->releases)
        REQUIRE_OK(rouse_sleep(ROUSE_MS(1)));
    EXPECT_EQ(self->releases, self->status != 0);
}

static const row rows[] = {
    ROW(rouse_await, "", call_await, .complete = call_back, .verify = operation_has_ended),
    ROW(rouse_await, "with a late withdrawal", call_await_with_late_withdrawal, start_operator,
        .complete = call_back, .verify = operation_has_ended),
    ROW(rouse_call_blocking, "", call_blocking, .complete = open_gate,
        .verify = trial_expect_run_if_succeeded),
    ROW(rouse_call_abandonable, "", call_abandonable, .complete = open_gate,
        .verify = released_if_abandoned),
};

PLAIN_CASE(callbacks_and_blocking_calls) {
    try_rows(rows, COUNT_OF(rows), NULL);
}
