#include "program.h"

/* Times are few and small, so that they often coincide. */
enum { MOST_DEPTH = 6, MOST_STEPS_IN_A_ROW = 6, TIMES = 7, FIRST_FAILURE = 1000 };

static int run_steps(actor *self);

int program_draw(program *self, int bound) {
    self->random = self->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int)((self->random >> 33) % (uint64_t)bound);
}

static int draw(actor *self, int bound) {
    return program_draw(self->program, bound);
}

static model *model_of(const actor *self) {
    return &self->program->model;
}

static void trace(const actor *self, const char *what, int64_t value) {
    if (!self->program->traced) return;
    const model *rules = model_of(self);
    printf("time %lld, task %d, scope %d: %s %lld\n",
           (long long)(rules->now - self->program->start), (int)(self->task - rules->tasks),
           (int)(self->task->scope - rules->scopes), what, (long long)value);
}

static void trace_time(const actor *self, const char *what, rouse_instant time) {
    trace(self, what, time.ns == MODEL_NEVER ? MODEL_NEVER : time.ns - self->program->start);
}

static void resume(actor *self, const char *what, int status) {
    trace(self, what, status);
    model_resume(model_of(self), self->task, rouse_now().ns);
}

static int64_t draw_deadline(actor *self, bool finite) {
    if (!finite && draw(self, 2)) return MODEL_NEVER;
    return model_of(self)->now + (draw(self, 12) ? 1 + draw(self, TIMES) : -draw(self, 2));
}

static actor *add_actor(program *owner, model_scope *scope, int depth) {
    actor *added = &owner->actors[owner->model.task_count];
    *added = (actor){owner, model_spawn(&owner->model, scope), depth};
    return added;
}

static int child_main(void *arg) {
    actor *self = arg;
    resume(self, "starts", 0);
    int status = run_steps(self);
    trace(self, "returns", status);
    model_task_ends(model_of(self), self->task, status);
    return status;
}

static int step_sleep(actor *self) {
    int form = draw(self, 16);
    int64_t duration = form < 4 ? 0 : form == 4 ? MODEL_NEVER : draw(self, TIMES) - 1;
    trace(self, "sleeps", duration);
    model_sleep_begins(model_of(self), self->task, duration);
    int status = form < 2 ? rouse_yield() : form < 4 ? rouse_checkpoint() : rouse_sleep(duration);
    resume(self, "sleep gives", status);
    model_sleep_ends(model_of(self), self->task, status);
    return status;
}

static int use_one_channel(rouse_channel *channel, bool sends, bool waits, int *item) {
    if (sends) return (waits ? rouse_channel_send : rouse_channel_try_send)(channel, item);
    return (waits ? rouse_channel_recv : rouse_channel_try_recv)(channel, item);
}

static int step_channels(actor *self) {
    model_task *task = self->task;
    bool selects = draw(self, 3) == 0, waits = draw(self, 5) > 0;
    int first = draw(self, MODEL_CHANNELS), items[MODEL_CHANNELS] = {0}, status;
    rouse_arm arms[MODEL_CHANNELS];
    task->arm_count = selects ? 1 + (size_t)draw(self, MODEL_CHANNELS) : 1;
    for (size_t i = 0; i < task->arm_count; i++) {
        size_t index = ((size_t)first + i) % MODEL_CHANNELS;
        rouse_channel *channel = self->program->channels[index];
        bool sends = draw(self, 2);
        items[i] = sends ? ++self->program->serial : 0;
        task->arms[i] = (model_arm){&model_of(self)->channels[index], sends, items[i]};
        arms[i] = sends ? rouse_arm_send(channel, &items[i]) : rouse_arm_recv(channel, &items[i]);
        trace(self, sends ? "offers to channel" : "asks channel", (int64_t)index);
    }
    model_select_begins(model_of(self), task, waits);
    size_t chosen;
    if (selects) {
        status = (waits ? rouse_select : rouse_try_select)(arms, task->arm_count, &chosen);
    } else {
        status = use_one_channel(self->program->channels[first], task->arms[0].sends, waits, items);
        chosen = status == 0 || status == ROUSE_ECLOSED ? 0 : ROUSE_NO_ARM;
    }
    resume(self, "channel gives", status);
    model_select_ends(model_of(self), task, status, chosen,
                      chosen < task->arm_count ? items[chosen] : 0);
    for (size_t i = 0; i < task->arm_count; i++)
        if (!task->arms[i].sends && (status || i != chosen))
            RULE(items[i] == 0, "an arm that did not succeed wrote an item");
    return status == ROUSE_ECANCELED ? status : 0;
}

/* Mostly into the innermost scope, but also into outer ones, past shields too. */
static int step_spawn(actor *self) {
    model_scope *scope = self->task->scope;
    while (scope && (!scope->real || draw(self, 5) == 0))
        scope = scope->parent;
    if (!scope || self->depth >= MOST_DEPTH) return 0;
    trace(self, "spawns into scope", scope - model_of(self)->scopes);
    REQUIRE_OK(
        rouse_spawn(scope->real, child_main, add_actor(self->program, scope, self->depth + 1)));
    return 0;
}

static void expect_detail_of(int status) {
    if (status < FIRST_FAILURE) return;
    char detail[32];
    (void)snprintf(detail, sizeof detail, "failure %d", status);
    if (!EXPECT_DETAIL(detail)) test_stop();
}

static int step_scope(actor *self) {
    if (self->depth >= MOST_DEPTH) return 0;
    model *rules = model_of(self);
    bool shield = draw(self, 4) == 0, has_token = !shield && draw(self, 3) == 0;
    int token = draw(self, MODEL_TOKENS);
    /* A token keeps a deadlock from being found, so it needs a deadline as a shield does. */
    rouse_instant deadline = {draw_deadline(self, shield || has_token)};
    rouse_scope *real;
    REQUIRE_OK(shield ? rouse_shield_open(&real, deadline)
                      : rouse_scope_open(&real, deadline,
                                         has_token ? self->program->tokens[token] : NULL));
    model_scope *scope =
        model_open(rules, self->task->scope, deadline.ns, has_token ? &rules->tokens[token] : NULL);
    scope->real = real;
    scope->shield = shield;
    self->task->scope = scope;
    trace_time(self, shield ? "opens a shield until" : "opens a scope until", deadline);
    if (has_token) trace(self, "with token", token);

    self->depth++;
    for (int children = draw(self, 4); children > 0 && self->program->steps_left > 0; children--) {
        self->program->steps_left--;
        step_spawn(self);
    }
    int status = run_steps(self);
    self->depth--;

    trace(self, "closes with", status);
    model_close_begins(rules, self->task, status);
    status = rouse_scope_close(real, status);
    resume(self, "close gives", status);
    model_close_ends(self->task, status);
    expect_detail_of(status);
    return status;
}

static int call_policy(rouse_job *jobs, size_t count, size_t needed, rouse_instant deadline) {
    rouse_tally tally;
    if (needed == 0) return rouse_best_effort(jobs, count, deadline, &tally);
    if (needed == count) return rouse_all(jobs, count, deadline);
    if (needed == 1) return rouse_any(jobs, count, deadline, NULL);
    return rouse_quorum(jobs, count, needed, deadline);
}

static int step_policy(actor *self) {
    if (self->depth >= MOST_DEPTH) return 0;
    model *rules = model_of(self);
    rouse_job jobs[MODEL_JOBS];
    int count = 1 + draw(self, MODEL_JOBS), needed = draw(self, count + 1);
    self->program->steps_left -= count;
    trace(self, "runs jobs:", count);
    trace(self, "of which it needs", needed);
    rouse_instant deadline = {draw_deadline(self, false)};
    trace_time(self, "until", deadline);
    if (model_is_cancelled(self->task->scope)) {
        for (int i = 0; i < count; i++)
            jobs[i] = (rouse_job){.fn = child_main};
        RULE_GIVES(call_policy(jobs, (size_t)count, (size_t)needed, deadline), ROUSE_ECANCELED);
        model_cut_short(self->task->scope);
        return ROUSE_ECANCELED;
    }
    model_scope *policy = model_open(rules, self->task->scope, deadline.ns, NULL);
    policy->jobs = count;
    policy->needed = needed;
    for (int i = 0; i < count; i++)
        jobs[i] =
            (rouse_job){.fn = child_main, .arg = add_actor(self->program, policy, self->depth + 1)};
    self->task->scope = policy;
    model_close_begins(rules, self->task, 0);
    int status = call_policy(jobs, (size_t)count, (size_t)needed, deadline);
    resume(self, "policy gives", status);
    model_close_ends(self->task, status);
    expect_detail_of(status);
    for (int i = 0; i < count; i++) {
        int rank = ((actor *)jobs[i].arg)->task->rank;
        bool kept = status == 0 && rank && (!needed || rank <= needed);
        RULE((jobs[i].outcome == ROUSE_JOB_KEPT) == kept, "the wrong jobs were kept");
        RULE((jobs[i].outcome == ROUSE_JOB_DISCARDED) == (rank && !kept), "a success was lost");
    }
    return status;
}

/* Acts on any scope that is open, whether or not the task is inside it. */
static int step_interfere(actor *self) {
    model *rules = model_of(self);
    int index = draw(self, rules->scope_count), form = draw(self, 8);
    model_scope *scope = draw(self, 2) ? self->task->scope : &rules->scopes[index];
    if (form == 0) {
        trace(self, "closes channel", index %= MODEL_CHANNELS);
        rouse_channel_close(self->program->channels[index]);
        model_close_channel(rules, &rules->channels[index]);
    } else if (form < 3) {
        trace(self, "cancels token", index %= MODEL_TOKENS);
        rouse_token_cancel(self->program->tokens[index]);
        model_cancel_token(rules, &rules->tokens[index]);
    } else if (scope->open && scope->real && form < 5) {
        trace(self, "cancels scope", scope - rules->scopes);
        rouse_scope_cancel(scope->real);
        model_cancel(rules, scope);
    } else if (scope->open && scope->real) {
        rouse_instant deadline = {draw_deadline(self, scope->shield || scope->token)};
        trace(self, "moves the deadline of scope", scope - rules->scopes);
        trace_time(self, "to", deadline);
        rouse_scope_set_deadline(scope->real, deadline);
        model_set_deadline(rules, scope, deadline.ns);
    }
    return 0;
}

static int step_look(actor *self) {
    const model_scope *scope = self->task->scope;
    bool cancelled = model_is_cancelled(scope);
    trace(self, "expects cancelled to be", cancelled);
    RULE(rouse_is_cancelled() == cancelled, "rouse_is_cancelled is wrong");
    RULE(cancelled || rouse_remaining() == model_remaining(model_of(self), scope),
         "rouse_remaining is wrong");
    return 0;
}

/* A failure of its own, or a ROUSE_ECANCELED that no call gave. */
static int step_fail(actor *self) {
    if (draw(self, 3) == 0) return ROUSE_ECANCELED;
    int status = FIRST_FAILURE + ++self->program->serial;
    return rouse_fail(status, "failure %d", status);
}

/* Like real code, it passes most statuses on, and drops some. */
static int run_steps(actor *self) {
    static int (*const steps[])(actor *) = {
        step_sleep,    step_sleep,    step_sleep,     step_sleep,     step_channels, step_channels,
        step_channels, step_channels, step_scope,     step_scope,     step_scope,    step_spawn,
        step_policy,   step_look,     step_interfere, step_interfere, step_fail};
    for (int left = 1 + draw(self, MOST_STEPS_IN_A_ROW); left > 0; left--) {
        if (self->program->steps_left-- <= 0) break;
        int status = steps[draw(self, (int)COUNT_OF(steps))](self);
        if (status && draw(self, 3)) return status;
    }
    return 0;
}

int program_main(void *arg) {
    program *self = arg;
    self->start = self->model.now = rouse_now().ns;
    actor *first = add_actor(self, model_open(&self->model, NULL, MODEL_NEVER, NULL), 0);
    resume(first, "starts", 0);
    do
        self->status = step_scope(first);
    while (self->status != ROUSE_ECANCELED && self->steps_left-- > 0);
    return self->status;
}
