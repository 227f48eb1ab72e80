/* A child on another thread hears of cancels, stops and moved deadlines while its scope's thread
 * makes no call into rouse. That thread stays busy until the child has ended, so a failure hangs.
 */
#include "sync.h"

#include <stdatomic.h>

typedef struct scene {
    int (*act)(struct scene *self); /* on thread 2, once the child has started */
    int (*child)(struct scene *self);
    bool stoppable;    /* the child's home, which lies inside the scope that is acted on */
    bool through_busy; /* the child's home is on thread 3, which is busy too */
    bool acts_at_home; /* thread 0 acts by itself before it turns busy */
    rouse_duration timeout;
    rouse_scope *scope, *obstacle;
    rouse_token *token;
    atomic_bool started, acted, ended;
    int child_status;
    rouse_report report;
} scene;

static void stay_busy_until(const atomic_bool *flag) {
    while (!*flag)
        test_block_thread(ROUSE_MS(1));
}

static int sleep_for_long(scene *self) {
    (void)self;
    return rouse_sleep(2 * TEST_LONG);
}

static int run_child(void *arg) {
    scene *self = arg;
    self->started = true;
    self->child_status = (self->child ? self->child : sleep_for_long)(self);
    self->ended = true;
    return self->child_status;
}

static int run_actor(void *arg) {
    scene *self = arg;
    stay_busy_until(&self->started);
    int status = self->act(self);
    self->acted = true;
    return status;
}

static int be_a_busy_home(void *arg) {
    scene *self = arg;
    rouse_scope *home;
    REQUIRE_OK(self->stoppable ? rouse_stoppable_open(&home, rouse_never())
                               : rouse_scope_open(&home, rouse_never(), NULL));
    EXPECT_OK(rouse_spawn_on(home, 1, run_child, self));
    stay_busy_until(&self->ended);
    return rouse_scope_close(home, 0);
}

static int run_scene(void *arg) {
    scene *self = arg;
    REQUIRE_OK(rouse_token_create(&self->token));
    rouse_instant deadline = rouse_after(self->timeout ? self->timeout : TEST_LONG);
    REQUIRE_OK(rouse_scope_open(&self->scope, deadline, self->token));
    if (!self->acts_at_home) EXPECT_OK(rouse_spawn_on(self->scope, 2, run_actor, self));
    int status = self->through_busy ? rouse_spawn_on(self->scope, 3, be_a_busy_home, self)
                                    : be_a_busy_home(self);
    if (self->acts_at_home) EXPECT_OK(run_actor(self));
    stay_busy_until(&self->ended);
    status = rouse_scope_close_report(self->scope, status, &self->report);
    EXPECT_STATUS(status, self->report.status);
    rouse_token_destroy(self->token);
    return 0;
}

static void expect_scene(scene *self, int child_status, int verdict, rouse_cause cause) {
    EXPECT_OK(test_run_on(4, run_scene, self));
    EXPECT_STATUS(self->child_status, child_status);
    EXPECT_STATUS(self->report.status, verdict);
    EXPECT_TEXT(rouse_cause_name(self->report.cause), rouse_cause_name(cause));
    EXPECT_EQ(self->report.suppressed_count, 0);
}

/* With the actor on another thread, with a busy thread in between, and with the actor at home. */
static void expect_everywhere(int (*act)(scene *), int (*child)(scene *), bool stoppable,
                              int child_status, int verdict, rouse_cause cause) {
    if (test_threads() > 1) return;
    for (int way = 0; way < (verdict == TEST_FAILURE ? 2 : 3); way++) {
        scene self = {.act = act, .child = child, .stoppable = stoppable};
        self.through_busy = way > 0;
        self.acts_at_home = way > 1;
        expect_scene(&self, child_status, verdict, cause);
    }
}

static int cancel(scene *self) {
    rouse_scope_cancel(self->scope);
    return 0;
}

static int cancel_the_token(scene *self) {
    rouse_token_cancel(self->token);
    return 0;
}

static int fail_now(scene *self) {
    (void)self;
    return TEST_FAILURE;
}

PLAIN_CASE(a_cancel_a_token_or_a_siblings_failure_reaches_the_child) {
    expect_everywhere(cancel, NULL, false, ROUSE_ECANCELED, 0, ROUSE_CAUSE_CANCEL);
    expect_everywhere(cancel_the_token, NULL, false, ROUSE_ECANCELED, 0, ROUSE_CAUSE_TOKEN);
    expect_everywhere(fail_now, NULL, false, ROUSE_ECANCELED, TEST_FAILURE, ROUSE_CAUSE_SIBLING);
}

static int bring_forward(scene *self) {
    rouse_scope_set_deadline(self->scope, rouse_after(ROUSE_MS(2)));
    return 0;
}

static int stop_with_little_grace(scene *self) {
    rouse_scope_stop(self->scope, ROUSE_MS(2));
    return 0;
}

PLAIN_CASE(an_earlier_deadline_or_the_end_of_a_grace_period_reaches_the_child) {
    expect_everywhere(bring_forward, NULL, false, ROUSE_ECANCELED, ROUSE_EDEADLINE,
                      ROUSE_CAUSE_DEADLINE);
    expect_everywhere(stop_with_little_grace, NULL, false, ROUSE_ECANCELED, ROUSE_EDEADLINE,
                      ROUSE_CAUSE_DEADLINE);
}

static int stop(scene *self) {
    rouse_scope_stop(self->scope, TEST_LONG);
    return 0;
}

static int wait_for_stop(scene *self) {
    (void)self;
    return rouse_wait_for_stop();
}

PLAIN_CASE(a_stop_request_reaches_the_child_and_cancels_a_stoppable_home) {
    expect_everywhere(stop, wait_for_stop, false, 0, 0, ROUSE_CAUSE_NONE);
    expect_everywhere(stop, NULL, true, ROUSE_ECANCELED, 0, ROUSE_CAUSE_NONE);
}

static int put_off(scene *self) {
    bool in_time = rouse_remaining() > ROUSE_MS(100);
    rouse_scope_set_deadline(self->scope, rouse_never());
    if (in_time) EXPECT(rouse_remaining() == INT64_MAX);
    return in_time ? 0 : TEST_OTHER_FAILURE;
}

static int outlast_the_timeout(scene *self) {
    return rouse_sleep(self->timeout);
}

/* On a busy machine the deadline may come before the actor does. It then gets more time. */
PLAIN_CASE(a_deadline_that_was_put_off_does_not_cut_the_child_short) {
    if (test_threads() > 1) return;
    for (rouse_duration timeout = ROUSE_MS(200);; timeout *= 2) {
        scene self = {.act = put_off, .child = outlast_the_timeout, .timeout = timeout};
        EXPECT_OK(test_run_on(4, run_scene, &self));
        if (self.report.status == TEST_OTHER_FAILURE) continue;
        EXPECT_OK(self.child_status);
        EXPECT_OK(self.report.status);
        return;
    }
}

static int start_nothing(rouse_completion *completion, void *arg) {
    (void)completion, (void)arg;
    return 0;
}

static bool withdraw_slowly(void *arg) {
    stay_busy_until(&((scene *)arg)->ended);
    return true;
}

static int hold_up_the_mail(void *self) {
    return rouse_await("nothing", start_nothing, withdraw_slowly, self);
}

static int cancel_the_obstacle_and_act(void *arg) {
    scene *self = arg;
    stay_busy_until(&self->started);
    rouse_scope_cancel(self->obstacle);
    return run_actor(self);
}

/* The spawn reads the mail, but the obstacle's cancel comes first and holds the request up. */
static int ask_then_spawn(void *arg) {
    scene *self = arg;
    self->scope = test_scope();
    EXPECT_OK(rouse_spawn_on(self->scope, 2, cancel_the_obstacle_and_act, self));
    self->obstacle = test_scope();
    EXPECT_OK(rouse_spawn(self->obstacle, hold_up_the_mail, self));
    test_settle();
    self->started = true;
    stay_busy_until(&self->acted);
    EXPECT_OK(rouse_spawn_on(self->scope, 3, be_a_busy_home, self));
    return rouse_scope_close(self->scope, rouse_scope_close(self->obstacle, 0));
}

PLAIN_CASE(a_request_that_is_still_in_the_mail_reaches_the_children_of_a_later_child) {
    if (test_threads() > 1) return;
    for (int stops = 0; stops < 2; stops++) {
        scene self = {.act = stops ? stop : cancel, .stoppable = stops};
        EXPECT_OK(test_run_on(4, ask_then_spawn, &self));
        EXPECT_STATUS(self.child_status, ROUSE_ECANCELED);
    }
}

static int sleep_through_the_cancel(void *arg) {
    scene *self = arg;
    self->started = true;
    stay_busy_until(&self->acted);
    EXPECT_OK(rouse_sleep(ROUSE_MS(5)));
    EXPECT(!rouse_is_stopping());
    self->ended = true;
    return 0;
}

static int stop_and_cancel(scene *self) {
    stop_with_little_grace(self);
    return cancel(self);
}

static int shield_a_child(void *arg) {
    scene *self = arg;
    self->scope = test_scope();
    rouse_scope *shield;
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
    EXPECT_OK(rouse_spawn_on(shield, 1, sleep_through_the_cancel, self));
    EXPECT_OK(rouse_spawn_on(self->scope, 2, run_actor, self));
    stay_busy_until(&self->ended);
    EXPECT_OK(rouse_scope_close(shield, 0));
    return rouse_scope_close(self->scope, 0);
}

PLAIN_CASE(nothing_reaches_a_child_inside_a_shield) {
    if (test_threads() > 1) return;
    scene self = {.act = stop_and_cancel};
    EXPECT_OK(test_run_on(3, shield_a_child, &self));
}
