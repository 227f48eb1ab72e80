/* What happens at each point of a run: the point is listed, and a disturbance may strike there. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/base/random.h"
#include "core/scope/cancel.h"
#include "net/explore/trial.h"

/* Of the deadlines and tokens around a call, only this many of the innermost are fired. */
enum { MOST_TARGETS = 16, MOST_CHOICES = MOST_TARGETS * MOMENTS, NEARBY_POINTS = 8 };

/* The ways in which one point can be disturbed. */
typedef struct {
    disturbance items[MOST_CHOICES];
    size_t count;
} choices;

static size_t draw(trial *self, size_t count) {
    return count ? (size_t)(rouse_random_next(&self->random) % count) : 0;
}

static void list(trial *self, disturbance found) {
    disturbance_list *all = self->found;
    all->count++;
    if (all->stored >= self->search->options.max_runs) return;
    if (all->stored == all->capacity) {
        size_t capacity = all->capacity ? 2 * all->capacity : 256;
        disturbance *grown = realloc(all->items, capacity * sizeof *grown);
        self->lacks_memory |= !grown;
        if (!grown) return;
        all->items = grown;
        all->capacity = capacity;
    }
    all->items[all->stored++] = found;
}

/* Passes a point. Gives the disturbance that is to strike there, or NULL. */
static const disturbance *pass(trial *self, point_kind kind, const choices *possible) {
    size_t point = self->passed[kind]++;
    if (self->found && possible->count) self->found->points++;
    /* Whether a call waits is not known yet, so rouse_points_on_look lists that moment. */
    for (size_t index = 0; self->found && index < possible->count; index++)
        if (kind != POINT_CALL || possible->items[index].effect != MOMENT_WAITING)
            list(self, possible->items[index]);

    for (size_t index = 0; index < self->plan->count; index++) {
        const disturbance *planned = &self->plan->disturbances[index];
        if (planned->kind == kind && planned->point == point) return planned;
    }
    if (!self->draws_left || !possible->count || self->points_to_next_draw--) return NULL;
    self->draws_left--;
    /* Faults often need their second disturbance in the recovery from the first. */
    self->points_to_next_draw = draw(self, draw(self, 2) ? NEARBY_POINTS : self->plan->draw_span);
    return &possible->items[draw(self, possible->count)];
}

static void offer(const trial *self, choices *possible, size_t needs, disturbance offered) {
    offered.point = self->passed[offered.kind];
    size_t allowed = self->plan->draws ? self->plan->drawable : self->search->options.disturbances;
    if (allowed & needs) possible->items[possible->count++] = offered;
}

static void note_strike(trial *self, disturbance struck) {
    run_plan *record = &self->outcome->struck;
    record->disturbances[record->count++] = struck;
}

/* The network. */

static size_t size_of_part(size_t part, size_t size) {
    const size_t sizes[PARTS] = {0, size > 1, size / 2, size - 1};
    return sizes[part];
}

static void offer_for_write(const trial *self, choices *possible, size_t size) {
    static const size_t needs[] = {0, ROUSE_DISTURB_DELAY, ROUSE_DISTURB_END, ROUSE_DISTURB_RESET,
                                   ROUSE_DISTURB_SILENCE};
    for (size_t part = 0; part < PARTS; part++) {
        if (part && size_of_part(part, size) <= size_of_part(part - 1, size)) continue;
        for (unsigned fate = FATE_DELAY; fate <= FATE_SILENCE; fate++)
            offer(self, possible, needs[fate], (disturbance){POINT_WRITE, 0, part, fate});
    }
}

static void tell_of_network(trial *self, const disturbance *struck, size_t size, size_t whole) {
    static const char *const after_write[] = {"", "the rest came later", "the stream ended",
                                              "the connection was reset",
                                              "the connection went silent"};
    task_label task = rouse_trial_label(rouse_task_name());
    bool is_silent = struck->effect == FATE_SILENCE;
    if (struck->kind == POINT_WRITE)
        rouse_trial_tell(self, "after %zu of the %zu byte%s that %s wrote, %s", whole, size,
                         size == 1 ? "" : "s", task.text, after_write[struck->effect]);
    else if (struck->kind == POINT_CONNECT)
        rouse_trial_tell(self, "a connect by %s was %s", task.text,
                         is_silent ? "never answered" : "refused");
    else
        rouse_trial_tell(self, "a lookup by %s %s", task.text,
                         is_silent ? "was never answered" : "failed");
}

static sim_fate disturb_network(void *arg, sim_step step, size_t size, size_t *whole) {
    static const char *const steps[] = {"sends", "connects", "looks a name up"};
    trial *self = arg;
    if (self->has_hung) return FATE_UNDISTURBED;
    rouse_trial_trace(self, steps[step], self->has_tls ? 0 : size);
    point_kind kind = step == SIM_WRITE     ? POINT_WRITE
                      : step == SIM_CONNECT ? POINT_CONNECT
                                            : POINT_LOOKUP;
    choices possible;
    possible.count = 0;
    if (kind == POINT_WRITE) offer_for_write(self, &possible, size);
    for (unsigned fate = FATE_REFUSE; kind != POINT_WRITE && fate <= FATE_SILENCE; fate++)
        offer(self, &possible, kind == POINT_CONNECT ? ROUSE_DISTURB_CONNECT : ROUSE_DISTURB_LOOKUP,
              (disturbance){.kind = kind, .effect = fate});
    const disturbance *struck = pass(self, kind, &possible);
    if (!struck) return FATE_UNDISTURBED;
    size_t arriving = kind == POINT_WRITE ? *whole = size_of_part(struck->target, size) : 0;
    note_strike(self, *struck);
    tell_of_network(self, struck, size, arriving);
    return (sim_fate)struck->effect;
}

/* Deadlines and tokens. */

typedef struct {
    rouse_scope *scope;
    bool is_token;
} target;

static size_t find_targets(const trial *self, rouse_scope *scope, target targets[MOST_TARGETS]) {
    size_t count = 0;
    for (; scope && !scope->cause; scope = rouse_scope_unshielded_parent(scope)) {
        /* A deadline that is not the earliest around it can never be the one that fires. */
        const rouse_scope *parent = rouse_scope_unshielded_parent(scope);
        bool has_deadline =
            scope->own_deadline_ns < (parent ? parent->deadline_ns : ROUSE_NEVER_NS);
        if (count < MOST_TARGETS && has_deadline &&
            rouse_trial_may_jump_to(self, scope->own_deadline_ns))
            targets[count++] = (target){scope, false};
        if (count < MOST_TARGETS && scope->token && rouse_trial_may_cancel_token(self, scope))
            targets[count++] = (target){scope, true};
    }
    return count;
}

static void fire(trial *self, const pending_cancel *cancel) {
    static const char *const moments[][2] = {
        {"as", "began"}, {"while", "waited in"}, {"just as", "had its result from"}};
    rouse_scope *scope = cancel->scope;
    int64_t deadline_ns = scope->own_deadline_ns;
    /* Since the call began, the deadline may have been moved, or something else may have fired. */
    if (scope->cause) return;
    if (!cancel->is_token &&
        (deadline_ns == ROUSE_NEVER_NS || !rouse_trial_may_jump_to(self, deadline_ns)))
        return;
    char when[3 * ROUSE_NAME_SIZE];
    (void)snprintf(when, sizeof when, "%s %s %s %s", moments[cancel->what.effect][0],
                   rouse_trial_label(cancel->task_name).text, moments[cancel->what.effect][1],
                   cancel->call);
    note_strike(self, cancel->what);
    if (cancel->is_token) {
        rouse_trial_tell(self, "a token was cancelled %s", when);
        rouse_trial_cancel_token(self, scope->token);
        return;
    }
    rouse_duration left = rouse_time_left(deadline_ns, rouse_now().ns);
    rouse_trial_tell(self, "a deadline that was %lld ms away passed %s",
                     (long long)(left / ROUSE_MS(1)), when);
    rouse_simulation_jump(rouse_here->simulation, deadline_ns);
    rouse_scope_notice_time(scope, rouse_now().ns);
}

void rouse_points_on_call(rouse_observer *observer, const char *call) {
    trial *self = ROUSE_CONTAINER(observer, trial, observer);
    if (self->has_hung) return;
    if (!strncmp(call, "rouse_tls_", strlen("rouse_tls_"))) self->has_tls = true;
    rouse_trial_trace(self, call, 0);
    rouse_task *task = rouse_current_task();
    target targets[MOST_TARGETS];
    size_t target_count = find_targets(self, task->scope, targets);
    choices possible;
    possible.count = 0;
    for (size_t index = 0; index < target_count; index++)
        for (unsigned moment = 0; moment < MOMENTS; moment++)
            offer(self, &possible,
                  targets[index].is_token ? ROUSE_DISTURB_TOKEN : ROUSE_DISTURB_DEADLINE,
                  (disturbance){POINT_CALL, 0, index, moment});
    self->last_caller = task;
    self->last_targets = 0;
    for (size_t index = 0; index < possible.count; index++)
        self->last_targets |= (size_t)1 << possible.items[index].target;

    const disturbance *struck = pass(self, POINT_CALL, &possible);
    if (!struck || struck->target >= target_count) return;
    pending_cancel cancel = {*struck, task, task->generation, targets[struck->target].scope,
                             .is_token = targets[struck->target].is_token};
    rouse_copy_text(cancel.call, sizeof cancel.call, call);
    rouse_copy_text(cancel.task_name, sizeof cancel.task_name, task->name);
    if (struck->effect == MOMENT_START)
        fire(self, &cancel);
    else
        self->pending[self->pending_count++] = cancel;
}

static void list_moment_of_waiting(trial *self) {
    for (size_t index = 0; index < MOST_TARGETS; index++)
        if (self->last_targets >> index & 1)
            list(self,
                 (disturbance){POINT_CALL, self->passed[POINT_CALL] - 1, index, MOMENT_WAITING});
}

/* The first look after a call has begun finds its task either parked or past its result. Whatever
   the task does next that could notice a cancel looks first, so firing here is in time. */
void rouse_points_on_look(rouse_observer *observer) {
    trial *self = ROUSE_CONTAINER(observer, trial, observer);
    if (self->found && self->last_caller && self->last_caller->waiter) list_moment_of_waiting(self);
    self->last_caller = NULL;
    for (size_t index = 0; index < self->pending_count;) {
        pending_cancel cancel = self->pending[index];
        bool is_waiting = cancel.task->generation == cancel.generation && cancel.task->waiter;
        if (is_waiting && cancel.what.effect == MOMENT_RESULT) {
            index++;
            continue;
        }
        self->pending[index] = self->pending[--self->pending_count]; /* firing may look again */
        if (!self->has_hung && (is_waiting || cancel.what.effect == MOMENT_RESULT))
            fire(self, &cancel);
    }
}

void rouse_points_start(trial *self) {
    self->random = self->plan->draw_seed;
    self->draws_left = self->plan->draws;
    self->points_to_next_draw = draw(self, self->plan->draw_span);
    rouse_simnet_set_disturber(rouse_here->backend, disturb_network, self);
}
