/* The model's scopes: what is cancelled, what was cut short, and each verdict. */
#include "model.h"

static model_scope *reaching(const model_scope *scope) {
    return scope->shield ? NULL : scope->parent;
}

bool model_is_cancelled(const model_scope *scope) {
    for (; scope; scope = reaching(scope))
        if (scope->cause != CAUSE_NONE) return true;
    return false;
}

int64_t model_remaining(const model *self, const model_scope *scope) {
    int64_t deadline = MODEL_NEVER;
    for (; scope; scope = reaching(scope))
        if (scope->deadline < deadline) deadline = scope->deadline;
    return deadline == MODEL_NEVER ? INT64_MAX : deadline - self->now;
}

/* Applies tokens and deadlines, a token first, and withdraws the waits that are now cancelled. */
void model_notice(model *self) {
    for (model_scope *scope = self->scopes; scope < self->scopes + self->scope_count; scope++) {
        if (!scope->open || scope->cause != CAUSE_NONE) continue;
        if (scope->token && *scope->token)
            scope->cause = CAUSE_OTHER;
        else if (scope->deadline <= self->now)
            scope->cause = CAUSE_DEADLINE;
    }
    for (model_task *task = self->tasks; task < self->tasks + self->task_count; task++) {
        if (!task->ticket || !model_is_cancelled(task->scope)) continue;
        task->ticket = 0;
        task->outcome = ROUSE_ECANCELED;
    }
}

model_scope *model_open(model *self, model_scope *parent, int64_t deadline, const bool *token) {
    REQUIRE(self->scope_count < MODEL_MOST);
    model_scope *scope = &self->scopes[self->scope_count++];
    *scope = (model_scope){.parent = parent, .deadline = deadline, .token = token, .open = true};
    model_notice(self);
    return scope;
}

void model_cancel(model *self, model_scope *scope) {
    if (!model_is_cancelled(scope)) scope->cause = CAUSE_OTHER;
    model_notice(self);
}

void model_cancel_token(model *self, bool *token) {
    *token = true;
    model_notice(self);
}

void model_set_deadline(model *self, model_scope *scope, int64_t deadline) {
    if (!model_is_cancelled(scope)) scope->deadline = deadline;
    model_notice(self);
}

void model_cut_short(model_scope *scope) {
    for (; model_is_cancelled(scope); scope = reaching(scope)) {
        scope->cut_short = true;
        if (scope->jobs) return;
    }
}

model_task *model_spawn(model *self, model_scope *scope) {
    REQUIRE(self->task_count < MODEL_MOST);
    model_task *task = &self->tasks[self->task_count++];
    *task = (model_task){.scope = scope};
    scope->children++;
    return task;
}

static bool is_ruled_out(const model_scope *policy) {
    return policy->jobs - policy->failed < policy->needed;
}

/* Takes in the status of a body, a child or a job. */
static void work_ends(model *self, model_scope *scope, int status) {
    if (status == 0) return;
    if (status == ROUSE_ECANCELED && model_is_cancelled(scope)) {
        model_cut_short(scope);
        return;
    }
    if (!scope->failure) scope->failure = status == ROUSE_ECANCELED ? ROUSE_EMISUSE : status;
    scope->failed++;
    if (!scope->jobs || is_ruled_out(scope)) model_cancel(self, scope);
}

void model_task_ends(model *self, model_task *task, int status) {
    model_scope *scope = task->scope;
    task->state = TASK_ENDED;
    scope->children--;
    work_ends(self, scope, status);
    if (!scope->jobs || status) return;
    task->rank = ++scope->succeeded;
    if (scope->succeeded == scope->needed) model_cancel(self, scope);
}

void model_close_begins(model *self, model_task *task, int body_status) {
    work_ends(self, task->scope, body_status);
    task->state = TASK_JOINING;
}

static int scope_verdict(const model_scope *scope) {
    if (scope->failure) return scope->failure;
    if (!scope->cut_short) return 0;
    if (model_is_cancelled(reaching(scope))) return ROUSE_ECANCELED;
    return scope->cause == CAUSE_DEADLINE ? ROUSE_EDEADLINE : 0;
}

static int policy_verdict(const model_scope *policy) {
    bool outer_cancel = model_is_cancelled(policy->parent);
    if (policy->succeeded == policy->jobs) return 0;
    if (!policy->needed) return policy->cut_short && outer_cancel ? ROUSE_ECANCELED : 0;
    if (policy->succeeded >= policy->needed) return 0;
    if (is_ruled_out(policy)) return policy->failure;
    return outer_cancel ? ROUSE_ECANCELED : ROUSE_EDEADLINE;
}

void model_close_ends(model_task *task, int verdict) {
    model_scope *scope = task->scope;
    RULE(scope->children == 0, "a close returned before every child had ended");
    RULE_GIVES(verdict, scope->jobs ? policy_verdict(scope) : scope_verdict(scope));
    scope->open = false;
    task->scope = scope->parent;
    task->state = TASK_RUNNING;
    /* The jobs that a policy cancelled itself do not count as its caller's work. */
    bool jobs_count = scope->jobs && scope->cut_short && scope->cause != CAUSE_OTHER;
    if (verdict == ROUSE_ECANCELED || jobs_count) model_cut_short(task->scope);
}
