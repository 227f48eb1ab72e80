/* The model's clock and channels: when each wait has to end, and with what. */
#include "model.h"

static bool can_run(const model *self, const model_task *task) {
    switch (task->state) {
    case TASK_SLEEPING: return task->wakes_at <= self->now || model_is_cancelled(task->scope);
    case TASK_SELECTING: return !task->ticket;
    case TASK_JOINING: return task->scope->children == 0;
    default: return task->state != TASK_ENDED;
    }
}

static bool any_can_run(const model *self) {
    for (int i = 0; i < self->task_count; i++)
        if (can_run(self, &self->tasks[i])) return true;
    return false;
}

static int64_t next_timer(const model *self) {
    int64_t next = MODEL_NEVER;
    for (const model_scope *scope = self->scopes; scope < self->scopes + self->scope_count; scope++)
        if (scope->open && !model_is_cancelled(scope) && scope->deadline < next)
            next = scope->deadline;
    for (const model_task *task = self->tasks; task < self->tasks + self->task_count; task++)
        if (task->state == TASK_SLEEPING && task->wakes_at < next) next = task->wakes_at;
    return next;
}

void model_resume(model *self, model_task *task, int64_t now) {
    RULE(now >= self->now, "the clock went back");
    while (self->now < now) {
        RULE(!any_can_run(self), "the clock moved on past a task that should have woken");
        self->now = next_timer(self);
        RULE(self->now <= now, "the clock moved to a time at which nothing is due");
        model_notice(self);
    }
    if (!any_can_run(self) && next_timer(self) == MODEL_NEVER) {
        self->deadlocked = true;
        model_cancel(self, &self->scopes[0]);
    }
    RULE(can_run(self, task), "a wait ended early or without a cause");
    if (task->state == TASK_NEW) task->state = TASK_RUNNING;
}

static void wait_ends(model_task *task, int status) {
    if (task->refused) RULE_GIVES(status, ROUSE_ECANCELED);
    task->state = TASK_RUNNING;
    if (status != ROUSE_ECANCELED) return;
    RULE(model_is_cancelled(task->scope), "ROUSE_ECANCELED in a scope that is not cancelled");
    model_cut_short(task->scope);
}

void model_sleep_begins(model *self, model_task *task, int64_t duration) {
    task->state = TASK_SLEEPING;
    task->refused = model_is_cancelled(task->scope);
    task->wakes_at = duration == MODEL_NEVER ? MODEL_NEVER : self->now + duration;
}

/* A sleep that is both due and cancelled may give either. */
void model_sleep_ends(const model *self, model_task *task, int status) {
    if (status != ROUSE_ECANCELED)
        RULE_GIVES(status, task->wakes_at <= self->now ? 0 : ROUSE_ECANCELED);
    wait_ends(task, status);
}

static model_arm *arm_on(model_task *task, const model_channel *channel) {
    for (size_t i = 0; i < task->arm_count; i++)
        if (task->arms[i].channel == channel) return &task->arms[i];
    return NULL;
}

static model_task *longest_waiting(model *self, const model_channel *channel, bool sends) {
    model_task *first = NULL;
    for (model_task *task = self->tasks; task < self->tasks + self->task_count; task++) {
        const model_arm *arm = task->ticket ? arm_on(task, channel) : NULL;
        if (arm && arm->sends == sends && (!first || task->ticket < first->ticket)) first = task;
    }
    return first;
}

static model_arm *choose(model_task *task, const model_channel *channel, int outcome) {
    model_arm *arm = arm_on(task, channel);
    task->ticket = 0;
    task->outcome = outcome;
    task->chosen = (size_t)(arm - task->arms);
    return arm;
}

static bool is_ready(model *self, const model_arm *arm) {
    const model_channel *channel = arm->channel;
    return channel->closed || longest_waiting(self, channel, !arm->sends) ||
           (arm->sends ? channel->count < channel->capacity : channel->count > 0);
}

/* Does an arm that is ready, and gives its status. */
static int perform(model *self, model_arm *arm) {
    model_channel *channel = arm->channel;
    model_task *partner = longest_waiting(self, channel, !arm->sends);
    if (channel->closed && (arm->sends || channel->count == 0)) return ROUSE_ECLOSED;
    if (arm->sends) {
        *(partner ? &choose(partner, channel, 0)->item : &channel->items[channel->count++]) =
            arm->item;
        return 0;
    }
    if (partner) channel->items[channel->count++] = choose(partner, channel, 0)->item;
    arm->item = channel->items[0];
    memmove(channel->items, channel->items + 1, (size_t)--channel->count * sizeof(int));
    return 0;
}

void model_select_begins(model *self, model_task *task, bool waits) {
    task->state = TASK_SELECTING;
    task->refused = waits && model_is_cancelled(task->scope);
    task->outcome = waits ? ROUSE_ECANCELED : ROUSE_EAGAIN;
    task->chosen = ROUSE_NO_ARM;
    task->ready = false;
    if (task->refused) return;
    for (size_t i = 0; i < task->arm_count; i++)
        task->ready |= is_ready(self, &task->arms[i]);
    if (waits && !task->ready) task->ticket = ++self->tickets;
}

void model_select_ends(model *self, model_task *task, int status, size_t chosen, int item) {
    if (task->ready) {
        RULE(chosen < task->arm_count && is_ready(self, &task->arms[chosen]),
             "an arm was ready, but none that was ready was chosen");
        task->chosen = chosen;
        task->outcome = perform(self, &task->arms[chosen]);
    }
    /* A cancel may overtake a close, but never an item that has changed hands. */
    if (status != ROUSE_ECANCELED || task->outcome != ROUSE_ECLOSED) {
        RULE_GIVES(status, task->outcome);
        RULE(chosen == task->chosen, "the wrong arm was chosen");
    }
    if (status == 0) RULE(item == task->arms[chosen].item, "the wrong item came");
    wait_ends(task, status);
}

void model_close_channel(model *self, model_channel *channel) {
    channel->closed = true;
    for (model_task *task = self->tasks; task < self->tasks + self->task_count; task++)
        if (task->ticket && arm_on(task, channel)) choose(task, channel, ROUSE_ECLOSED);
}
