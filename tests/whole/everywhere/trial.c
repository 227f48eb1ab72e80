#include "trial.h"

#include <uv.h>

enum { SOAK_SEEDS = 20, EARLY_TURNS = 3, MOST_TURNS = 24 };

typedef enum { BY_NOTHING, BY_CANCEL, BY_DEADLINE, BY_TOKEN, BY_ABORT, BY_CLOSE } interruption;
static const char *const interruption_names[] = {
    "nothing", "a cancel", "a deadline", "another thread's token", "an abort", "a close"};

typedef enum { BEFORE, BEFORE_READY, AFTER_START, PARKED, BEFORE_RESULT, AFTER_RESULT } moment;
static const char *const moment_names[] = {"before the call",        "before a call that is ready",
                                           "after the start",        "while it waits",
                                           "just before the result", "after the result"};

typedef struct {
    const row *row;
    const void *setting;
    uint64_t seed;
    interruption by;
    moment when;
    int turns; /* of the scheduler, between that moment and the interruption */
} plan;

typedef struct {
    plan plan;
    trial trial;
    rouse_scope *scope;
    rouse_token *token;
    bool started, returned, closed;
    int verdict;
} stage;

static void take(trial_step step, trial *self) {
    if (step) step(self);
}

static void cancel_token(void *token) {
    rouse_token_cancel(token);
}

/* The deadline passes unnoticed, so that its timer fires in the turn that collects the result. */
static void let_deadline_pass(stage *self) {
    rouse_instant deadline = rouse_after(self->started ? ROUSE_US(20) : 0);
    rouse_scope_set_deadline(self->scope, deadline);
    while (rouse_now().ns < deadline.ns) {
    }
}

static void interrupt(stage *self) {
    if (self->returned || self->plan.by == BY_NOTHING) return;
    self->trial.interrupted = true;
    uv_thread_t thread;
    switch (self->plan.by) {
    case BY_CANCEL: rouse_scope_cancel(self->scope); break;
    case BY_DEADLINE: let_deadline_pass(self); break;
    case BY_TOKEN:
        REQUIRE(!uv_thread_create(&thread, cancel_token, self->token) && !uv_thread_join(&thread));
        break;
    case BY_ABORT: self->plan.row->abort(&self->trial); break;
    default: self->plan.row->close(&self->trial);
    }
}

static void complete(stage *self) {
    self->trial.completed = true;
    take(self->plan.row->complete, &self->trial);
}

static int make_call(void *arg) {
    static const char earlier_detail[] = "an earlier failure";
    stage *self = arg;
    REQUIRE_OK(rouse_scope_open(&self->scope, rouse_never(), self->token));
    if (self->plan.when <= BEFORE_READY) interrupt(self);
    rouse_fail(TEST_FAILURE, "%s", earlier_detail);
    self->started = true;
    int status = self->trial.status = self->plan.row->call(&self->trial);
    self->returned = true;
    if (status == ROUSE_ECANCELED && !self->plan.row->fails_on_the_way)
        EXPECT_TEXT(rouse_error_detail(), earlier_detail);
    if (status == ROUSE_ECLOSED) EXPECT(strcmp(rouse_error_detail(), earlier_detail) != 0);
    EXPECT_EQ(rouse_is_cancelled(), self->trial.interrupted && self->plan.by < BY_ABORT);
    self->verdict = rouse_scope_close(self->scope, 0);
    self->closed = true;
    return 0;
}

/* In a shuffled run each yield is a whole turn, with a look at the sockets. */
static void pass_turns(int turns) {
    for (; turns > 0; turns--)
        REQUIRE_OK(rouse_yield());
}

static void let_it_park(stage *self) {
    size_t progress;
    do {
        progress = self->trial.progress;
        pass_turns(8);
    } while (self->trial.progress != progress);
    if (self->returned && !self->plan.row->may_not_wait)
        FAIL("it gave %s without waiting", rouse_strerror(self->trial.status));
}

static void direct(stage *self) {
    moment when = self->plan.when;
    if (when == BEFORE_READY) {
        complete(self);
        pass_turns(4);
    }
    REQUIRE_OK(rouse_spawn(self->trial.helpers, make_call, self));
    while (!self->started)
        pass_turns(1);
    if (when >= PARKED) let_it_park(self);
    if (when == AFTER_RESULT) complete(self);
    pass_turns(self->plan.turns);
    if (when >= AFTER_START) interrupt(self);
    if (when == BEFORE_RESULT) complete(self);
    for (int turns = 0; !self->closed; turns++)
        REQUIRE_OK(rouse_sleep(turns < 2 * MOST_TURNS ? 0 : ROUSE_US(200)));
}

static void judge(const stage *self) {
    const plan *planned = &self->plan;
    const trial *done = &self->trial;
    int refusal = planned->by < BY_ABORT ? ROUSE_ECANCELED : ROUSE_ECLOSED;
    bool may_win = planned->when > BEFORE_READY && (done->completed || planned->row->may_not_wait);
    if (!done->interrupted)
        EXPECT_OK(done->status);
    else if (done->status || !may_win)
        EXPECT_STATUS(done->status, refusal);

    /* Only work that was cut short is a timeout: a result that won the race is kept. */
    bool expired = done->interrupted && planned->by == BY_DEADLINE;
    if (expired && done->status)
        EXPECT_STATUS(self->verdict, ROUSE_EDEADLINE);
    else if (!(expired && planned->row->cancels_own_jobs && self->verdict == ROUSE_EDEADLINE))
        EXPECT_OK(self->verdict);
}

static void free_fixtures(trial *self) {
    rouse_channel_destroy(self->channel);
    rouse_event_destroy(self->event);
    rouse_semaphore_destroy(self->semaphore);
    rouse_mutex_destroy(self->mutex);
    rouse_token_destroy(self->token);
    rouse_udp_close(self->udp);
    rouse_udp_close(self->other_udp);
    rouse_listener_close(self->server.listener);
    /* Resets leave no port waiting to be free again. */
    rouse_stream *streams[] = {self->made, self->pair.client, self->pair.server,
                               self->other_pair.client, self->other_pair.server};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        rouse_abort(streams[i]);
        rouse_close(streams[i]);
    }
}

/* False if the call had returned before the interruption was due. */
static bool run_trial(plan planned, moment when, int turns) {
    planned.when = when;
    planned.turns = turns;
    test_progress("ROUSE_TEST_SEED=%llu: %s %s: %s, %s, turn %d", (unsigned long long)planned.seed,
                  planned.row->name, planned.row->variant, interruption_names[planned.by],
                  moment_names[when], turns);
    stage self = {.plan = planned};
    self.trial.setting = planned.setting;
    self.trial.will_complete = when == BEFORE_READY || when >= BEFORE_RESULT;
    if (planned.by == BY_TOKEN) REQUIRE_OK(rouse_token_create(&self.token));
    self.trial.helpers = test_scope();
    take(planned.row->prepare, &self.trial);
    direct(&self);
    judge(&self);
    take(planned.row->verify, &self.trial);
    rouse_scope_cancel(self.trial.helpers);
    EXPECT_OK(rouse_scope_close(self.trial.helpers, 0));
    free_fixtures(&self.trial);
    rouse_token_destroy(self.token);
    return self.trial.interrupted;
}

static void try_every_moment(plan planned) {
    /* No call may start on what has been freed. */
    if (planned.by != BY_CLOSE) run_trial(planned, BEFORE, 0);
    if (planned.by < BY_ABORT) run_trial(planned, BEFORE_READY, 0);
    for (int turns = 0; turns < EARLY_TURNS; turns++)
        run_trial(planned, AFTER_START, turns);
    run_trial(planned, PARKED, 0);
    if (planned.by == BY_CLOSE && planned.row->close_needs_waiter) return;
    run_trial(planned, BEFORE_RESULT, 0);
    for (int turns = 0; turns < MOST_TURNS && run_trial(planned, AFTER_RESULT, turns); turns++) {
    }
}

static int try_row(void *arg) {
    plan planned = *(const plan *)arg;
    const row *tried = planned.row;
    run_trial(planned, AFTER_RESULT, 0);
    for (planned.by = BY_CANCEL; planned.by <= BY_CLOSE; planned.by++) {
        /* A deadline withdraws a wait by the same path as these two. */
        bool is_spared = planned.by == BY_CANCEL || planned.by == BY_TOKEN;
        if (TRIALS_ARE_COSTLY && is_spared && !test_is_soak() && !test_replay_seed()) continue;
        bool applies = planned.by == BY_CLOSE   ? tried->close != NULL
                       : planned.by == BY_ABORT ? tried->abort != NULL
                                                : !tried->outside_scopes;
        if (applies) try_every_moment(planned);
    }
    return 0;
}

void try_rows(const row *rows, size_t count, const void *setting) {
    uint64_t replay = test_replay_seed();
    uint64_t first = replay ? replay : 1, last = !replay && test_is_soak() ? SOAK_SEEDS : first;
    for (uint64_t seed = first; seed <= last; seed++) {
        for (size_t i = 0; i < count; i++) {
            plan planned = {.row = &rows[i], .setting = setting, .seed = seed};
            rouse_options options = {.threads = rows[i].threads, .shuffle_seed = seed};
            REQUIRE_OK(rouse_run(try_row, &planned, &options));
        }
    }
}
