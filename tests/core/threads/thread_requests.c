/* What one thread asks of a scope on another travels by mail. Each case holds the scope's thread
   still meanwhile, so that the mail is late. */
#include "sync.h"

#include <stdatomic.h>

typedef struct {
    rouse_scope *scope;
    rouse_token *token;
    atomic_int step;
    char order[3];
} meeting;

static void block_until(meeting *self, int step) {
    while (atomic_load(&self->step) < step)
        test_block_thread(ROUSE_MS(1));
}

static int stop_twice(void *arg) {
    meeting *self = arg;
    rouse_scope_stop(self->scope, TEST_LONG);
    rouse_scope_stop(self->scope, 3 * TEST_LONG);
    rouse_scope_set_deadline(self->scope, rouse_after(2 * TEST_LONG));
    atomic_store(&self->step, 1);
    return 0;
}

static int be_stopped_twice(void *arg) {
    meeting *self = arg;
    self->scope = test_scope();
    test_spawn_away(self->scope, stop_twice, self);
    block_until(self, 1);
    EXPECT_LE(rouse_remaining(), TEST_LONG);
    return rouse_scope_close(self->scope, 0);
}

PLAIN_CASE(the_shortest_grace_holds_when_requests_arrive_together) {
    EXPECT_OK(test_run_on(2, be_stopped_twice, &(meeting){0}));
}

static int poll_the_token(void *arg) {
    meeting *self = arg;
    rouse_scope *inner = test_scope();
    while (!rouse_token_is_cancelled(self->token))
        test_block_thread(ROUSE_MS(1));
    int status = rouse_scope_close(inner, ROUSE_ECANCELED);
    atomic_store(&self->step, 1);
    return status;
}

static int cancel_the_token_from_outside(void *arg) {
    meeting *self = arg;
    rouse_token_cancel(self->token);
    return 0;
}

static int hear_of_the_token_last(void *arg) {
    meeting *self = arg;
    rouse_scope *outer = test_scope();
    REQUIRE_OK(rouse_scope_open(&self->scope, rouse_never(), self->token));
    REQUIRE_OK(rouse_spawn_on(self->scope, 1, poll_the_token, self));
    REQUIRE_OK(rouse_spawn_on(outer, 2, cancel_the_token_from_outside, self));
    block_until(self, 1);
    rouse_report report;
    EXPECT_OK(rouse_scope_close_report(self->scope, 0, &report));
    EXPECT(report.cut_short && report.cause == ROUSE_CAUSE_TOKEN);
    return rouse_scope_close(outer, 0);
}

PLAIN_CASE(a_child_that_sees_the_token_before_its_scope_does_may_give_a_cancel) {
    meeting self = {0};
    REQUIRE_OK(rouse_token_create(&self.token));
    EXPECT_OK(test_run_on(3, hear_of_the_token_last, &self));
    rouse_token_destroy(self.token);
}

static int note_far(void *arg) {
    meeting *self = arg;
    self->order[strlen(self->order)] = 'f';
    return 0;
}

static int note_near(void *arg) {
    meeting *self = arg;
    self->order[strlen(self->order)] = 'n';
    return 0;
}

static int defer_from_afar(void *arg) {
    meeting *self = arg;
    EXPECT_OK(rouse_scope_defer(self->scope, note_far, self));
    atomic_store(&self->step, 1);
    return 0;
}

static int defer_second(void *arg) {
    meeting *self = arg;
    self->scope = test_scope();
    test_spawn_away(self->scope, defer_from_afar, self);
    block_until(self, 1);
    return rouse_scope_close(self->scope, rouse_scope_defer(self->scope, note_near, self));
}

PLAIN_CASE(an_action_deferred_from_afar_keeps_its_place_in_the_order) {
    meeting self = {0};
    EXPECT_OK(test_run_on(2, defer_second, &self));
    EXPECT_TEXT(self.order, "nf");
}

static int end_when_named(void *arg) {
    block_until(arg, 1);
    return 0;
}

static void let_go_and_stop(const rouse_node *node, void *arg) {
    meeting *self = arg;
    (void)node;
    atomic_fetch_add(&self->step, 1);
    test_block_thread(TEST_SOON);
    rouse_scope_stop(self->scope, 0);
}

static int name_two_stragglers(void *arg) {
    meeting *self = arg;
    self->scope = test_scope_cancelled();
    for (int i = 0; i < 2; i++)
        test_spawn_away(self->scope, end_when_named, self);
    EXPECT_OK(rouse_scope_watch_stragglers(self->scope, 1, let_go_and_stop, self));
    return rouse_scope_close(self->scope, 0);
}

PLAIN_CASE(a_straggler_hook_may_act_on_a_scope_while_the_stragglers_end) {
    meeting self = {0};
    EXPECT_OK(test_run_on(2, name_two_stragglers, &self));
    EXPECT_EQ(atomic_load(&self.step), 2);
}

static int end_the_scope_on_the_way_out(void *arg) {
    meeting *self = arg;
    int status = rouse_sleep(TEST_LONG);
    rouse_scope_cancel(self->scope);
    atomic_store(&self->step, 1);
    return status;
}

static int hear_of_the_deadline_last(void *arg) {
    meeting *self = arg;
    self->scope = test_scope_within(TEST_SOON);
    test_spawn_away(self->scope, end_the_scope_on_the_way_out, self);
    block_until(self, 1);
    return rouse_scope_close(self->scope, 0);
}

PLAIN_CASE(a_cancel_from_a_child_that_timed_out_does_not_hide_the_deadline) {
    EXPECT_STATUS(test_run_on(2, hear_of_the_deadline_last, &(meeting){0}), ROUSE_EDEADLINE);
}
