/* Waiting for a signal that repeats. */
#include "signal_delivery.h"
#include "trial.h"

static void catch_interrupts(trial *self) {
    rouse_signal *caught;
    REQUIRE_OK(rouse_signal_catch(&caught, ROUSE_SIGNAL_INTERRUPT));
    self->state = caught;
}

static void release(trial *self) {
    rouse_signal_release(self->state);
    self->state = NULL;
}

static int call_wait(trial *self) {
    return rouse_signal_wait(self->state);
}

static void interrupt_the_process(trial *self) {
    if (self->state) test_deliver_interrupt_now();
}

static void no_signal_was_lost(trial *self) {
    if (self->state && self->completed && self->status) EXPECT_OK(call_wait(self));
    release(self);
}

static const row rows[] = {
    ROW(rouse_signal_wait, "", call_wait, catch_interrupts, interrupt_the_process,
        no_signal_was_lost, .close = release),
};

PLAIN_CASE(signals_that_repeat) {
    (void)signal(SIGINT, SIG_DFL); /* the suite may be a background job, which ignores it */
    try_rows(rows, COUNT_OF(rows), NULL);
}
