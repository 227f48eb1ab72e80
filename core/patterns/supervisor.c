#include "rouse/supervisor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/caller.h"
#include "core/patterns/backoff.h"
#include "core/patterns/pattern.h"
#include "rouse/stop.h"

static const char call[] = "rouse_supervise";

enum { MOST_RESTARTS = 1000000 };

/* Each child's task restarts itself, so children share nothing and may be on any thread. */
typedef struct {
    rouse_child child;
    size_t index;
    const rouse_supervisor_options *options;
    rouse_backoff backoff;
    rouse_instant *restarts; /* a ring of those within the window; NULL until the first */
    size_t oldest, restart_count;
    uint64_t total_restarts, total_resumes;
    char note[ROUSE_DETAIL_SIZE + 128];
} supervised_child;

static void forget_old_restarts(supervised_child *self) {
    rouse_instant now = rouse_now();
    while (self->restart_count &&
           now.ns - self->restarts[self->oldest].ns >= self->options->window) {
        self->oldest = (self->oldest + 1) % self->options->max_restarts;
        self->restart_count--;
    }
}

static bool record_restart(supervised_child *self) {
    size_t capacity = self->options->max_restarts;
    if (!self->restarts) self->restarts = calloc(capacity, sizeof *self->restarts);
    if (!self->restarts) return false;
    self->restarts[(self->oldest + self->restart_count++) % capacity] = rouse_now();
    return true;
}

/* What is to be done, and in `why` the words for an escalation. */
static rouse_directive choose(supervised_child *self, int status, const char **why) {
    const rouse_child *child = &self->child;
    rouse_directive wish = child->decide ? child->decide(status, child->arg) : child->on_failure;
    *why = "failed";
    if (wish == ROUSE_CHILD_STOP || wish == ROUSE_CHILD_ESCALATE) return wish;
    *why = "failed, and decide gave no directive";
    if (wish != ROUSE_CHILD_RESTART && wish != ROUSE_CHILD_RESUME) return ROUSE_CHILD_ESCALATE;
    if (rouse_is_stopping() || rouse_is_cancelled()) return ROUSE_CHILD_STOP;
    forget_old_restarts(self);
    *why = "failed with its restarts used up";
    if (self->restart_count == self->options->max_restarts) return ROUSE_CHILD_ESCALATE;
    *why = "failed with no memory for a restart";
    return record_restart(self) ? wish : ROUSE_CHILD_ESCALATE;
}

/* Without an observer, a dump is the only place where a failure that is not escalated shows. */
static void note_failure(supervised_child *self, const rouse_failure *failure,
                         rouse_directive directive) {
    self->total_restarts += directive == ROUSE_CHILD_RESTART;
    self->total_resumes += directive == ROUSE_CHILD_RESUME;
    snprintf(self->note, sizeof self->note,
             "restarts: %" PRIu64 ", resumes: %" PRIu64 ", last failure: status %d%s%s",
             self->total_restarts, self->total_resumes, failure->status,
             *failure->detail ? ": " : "", failure->detail);
    *rouse_caller_find().note = self->note;
}

/* Sets the detail if it escalates. */
static rouse_directive handle_failure(supervised_child *self, int status) {
    rouse_failure failure = {.status = status};
    rouse_copy_text(failure.task, sizeof failure.task, rouse_task_name());
    rouse_copy_text(failure.detail, sizeof failure.detail, rouse_error_detail());
    const char *why;
    rouse_directive directive = choose(self, status, &why);
    note_failure(self, &failure, directive);
    if (self->options->observe)
        self->options->observe(&failure, directive, self->options->observe_arg);
    if (directive == ROUSE_CHILD_ESCALATE) {
        rouse_label label = rouse_pattern_label("child", self->child.name, self->index);
        rouse_reason reason = rouse_pattern_reason(status, failure.detail);
        rouse_fail(status, "%s: %s %s: %s", call, label.text, why, reason.text);
    }
    return directive;
}

static int sleep_unless_stopped(rouse_duration pause) {
    rouse_scope *scope;
    int status = rouse_stoppable_open(&scope, rouse_never());
    return status ? status : rouse_scope_close(scope, rouse_sleep(pause));
}

static int run_once(const rouse_child *child, bool reset) {
    int status = 0;
    if (reset && child->reset) status = rouse_call_out("a child's reset", child->reset, child->arg);
    if (!status) status = rouse_call_out("a supervised child", child->fn, child->arg);
    return rouse_pattern_judge(status);
}

static int keep_running(void *arg) {
    supervised_child *self = arg;
    for (bool restart = false;;) {
        int status = run_once(&self->child, restart);
        if (!status || status == ROUSE_ECANCELED) return status;
        rouse_directive directive = handle_failure(self, status);
        if (directive == ROUSE_CHILD_ESCALATE) return status;
        if (directive == ROUSE_CHILD_STOP) return rouse_pattern_begin(call);

        restart = directive == ROUSE_CHILD_RESTART;
        size_t doublings = self->restart_count - 1;
        status = sleep_unless_stopped(restart ? rouse_backoff_pause(&self->backoff, doublings) : 0);
        if (status || rouse_is_stopping()) return status;
    }
}

static int read_options(rouse_supervisor_options *own, rouse_backoff *backoff,
                        const rouse_supervisor_options *options, size_t options_size) {
    int status = rouse_options_copy(call, own, sizeof *own, options, options_size);
    if (!status) status = rouse_pattern_check_time(call, "window", own->window);
    if (status) return status;
    if (own->max_restarts > MOST_RESTARTS)
        return rouse_fail(ROUSE_EINVAL, "%s: max_restarts is over %d", call, MOST_RESTARTS);
    if (!own->max_restarts) own->max_restarts = 5;
    if (!own->window) own->window = ROUSE_SEC(60);
    return rouse_backoff_init(backoff, call, own->first_delay, own->max_delay, own->no_jitter,
                              own->jitter_seed);
}

static int read_child(supervised_child *self, const void *children, size_t child_size) {
    rouse_child *child = &self->child;
    const char *theirs = (const char *)children + self->index * child_size;
    int status = rouse_options_copy(call, child, sizeof *child, theirs, child_size);
    if (status) return status;
    if ((unsigned)child->on_failure > ROUSE_CHILD_ESCALATE)
        return rouse_fail(ROUSE_EINVAL, "%s: on_failure of child %zu is no directive", call,
                          self->index);
    return rouse_pattern_check_task(call, "child", self->index, child->fn, child->thread);
}

static int run_all(supervised_child *supervised, size_t count) {
    rouse_scope *scope;
    int status = rouse_pattern_begin(call);
    if (!status) status = rouse_scope_open(&scope, rouse_never(), NULL);
    if (status) return status;
    for (size_t index = 0; index < count && !status; index++) {
        const rouse_child *child = &supervised[index].child;
        status =
            rouse_spawn_with(scope, keep_running, &supervised[index],
                             &(rouse_spawn_options){.name = child->name, .thread = child->thread});
    }
    status = rouse_scope_close(scope, status);
    for (size_t index = 0; index < count; index++)
        free(supervised[index].restarts);
    return status;
}

int rouse_supervise_sized(const rouse_child *children, size_t count,
                          const rouse_supervisor_options *options, size_t child_size,
                          size_t options_size) {
    rouse_supervisor_options own;
    rouse_backoff backoff;
    int status = rouse_pattern_check_array(call, children, count, child_size, sizeof *children);
    if (!status) status = read_options(&own, &backoff, options, options_size);
    if (status) return status;
    if (!count) return rouse_pattern_begin(call);
    supervised_child *supervised = calloc(count, sizeof *supervised);
    if (!supervised) return rouse_fail(ROUSE_ENOMEM, "%s: out of memory", call);
    for (size_t index = 0; index < count && !status; index++) {
        supervised[index] = (supervised_child){
            .index = index, .options = &own, .backoff = rouse_backoff_split(&backoff)};
        status = read_child(&supervised[index], children, child_size);
    }
    if (!status) status = run_all(supervised, count);
    free(supervised);
    return status;
}
