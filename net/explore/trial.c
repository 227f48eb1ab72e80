#include "net/explore/trial.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/run/runtime.h"
#include "core/scope/tree.h"
#include "core/threads/handle.h"

enum { MOST_TASKS_NAMED = 3 };

/* A stream, listener or UDP socket that the run has made. */
struct trial_note {
    trial_note *earlier;
    rouse_handle_chain *chain;
    atomic_bool is_closed;
    char maker[ROUSE_NAME_SIZE];
};

trial *rouse_trial_current(void) {
    rouse_simulation *simulation = rouse_here ? rouse_here->simulation : NULL;
    if (!simulation || !simulation->observer) return NULL;
    return ROUSE_CONTAINER(simulation->observer, trial, observer);
}

bool rouse_explore_has_disturbed(void) {
    const trial *self = rouse_trial_current();
    return self && self->outcome->struck.count;
}

/* Words. */

task_label rouse_trial_label(const char *name) {
    task_label label = {"a task"};
    if (*name) (void)snprintf(label.text, sizeof label.text, "task \"%.63s\"", name);
    return label;
}

static void append_list(char text[ROUSE_DETAIL_SIZE], const char *format, va_list arguments)
    ROUSE_PRINTF(2, 0);

static void append_list(char text[ROUSE_DETAIL_SIZE], const char *format, va_list arguments) {
    char added[ROUSE_DETAIL_SIZE + 1];
    (void)vsnprintf(added, sizeof added, format, arguments);
    size_t used = strlen(text);
    rouse_copy_text(text + used, ROUSE_DETAIL_SIZE - used, added);
}

static void append(char text[ROUSE_DETAIL_SIZE], const char *format, ...) ROUSE_PRINTF(2, 3);

static void append(char text[ROUSE_DETAIL_SIZE], const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_list(text, format, arguments);
    va_end(arguments);
}

static void log_line(const trial *self, const char *task, const char *step, size_t size) {
    const exploration *search = self->search;
    if (!search->options.trace && !search->traces_to_stderr) return;
    long long us = (rouse_now().ns - self->start_ns) / 1000;
    char line[ROUSE_DETAIL_SIZE] = "";
    append(line, "%6lld.%03lld ms  %s: %s", us / 1000, us % 1000, task, step);
    if (size) append(line, " %zu byte%s", size, size == 1 ? "" : "s");
    if (search->options.trace) search->options.trace(line, search->arg);
    if (search->traces_to_stderr) (void)fprintf(stderr, "%s\n", line);
}

void rouse_trial_tell(trial *self, const char *format, ...) {
    char *story = self->outcome->story;
    if (*story) append(story, "; then ");
    size_t start = strlen(story);
    va_list arguments;
    va_start(arguments, format);
    append_list(story, format, arguments);
    va_end(arguments);
    log_line(self, "the explorer", self->has_tls ? "a disturbance strikes" : story + start, 0);
}

/* The trace, as an FNV-1a hash. */

static void hash_number(uint64_t *hash, uint64_t number) {
    *hash = (*hash ^ number) * UINT64_C(0x100000001b3);
}

static void hash_text(uint64_t *hash, const char *text) {
    do
        hash_number(hash, (unsigned char)*text);
    while (*text++);
}

void rouse_trial_trace(trial *self, const char *step, size_t size) {
    const char *name = rouse_task_name();
    uint64_t *hash = &self->outcome->trace;
    hash_text(hash, name);
    hash_text(hash, step);
    hash_number(hash, size);
    hash_number(hash, (uint64_t)rouse_now().ns);
    self->outcome->steps++;
    log_line(self, *name ? name : "a task", step, size);
}

/* A hang. */

typedef struct {
    char *text;
    bool takes_idle_waits;
    size_t count;
} wait_list;

/* A task that waits for its children, the next client or a signal is rarely the one at fault. */
static bool is_idle_wait(const char *what) {
    return !strcmp(what, "rouse_scope_close") || !strcmp(what, "rouse_accept") ||
           !strcmp(what, "rouse_wait_for_stop") || !strcmp(what, "rouse_signal_wait");
}

static bool enter_scope(rouse_scope *scope, size_t depth, void *arg) {
    (void)scope, (void)depth, (void)arg;
    return true;
}

static void list_wait(rouse_task *task, size_t depth, void *arg) {
    (void)depth;
    wait_list *waits = arg;
    if (task->waiter && is_idle_wait(task->waiter->what) != waits->takes_idle_waits) return;
    if (++waits->count > MOST_TASKS_NAMED) return;
    task_label label = rouse_trial_label(task->name);
    const char *then = waits->count == 1 ? " then" : "";
    if (waits->count == 1) label.text[0] = label.text[0] == 't' ? 'T' : 'A';
    append(waits->text, "%s%s%s ", waits->count == 1 ? "" : ", and ", label.text, then);
    if (!task->waiter)
        append(waits->text, "kept running");
    else
        append(waits->text, "waited in %s%s", task->waiter->what,
               task->scope->deadline_ns == ROUSE_NEVER_NS ? " with no deadline" : "");
}

static void on_hang(rouse_observer *observer, rouse_hang hang) {
    static const rouse_tree_visitor visitor = {enter_scope, list_wait};
    trial *self = ROUSE_CONTAINER(observer, trial, observer);
    self->has_hung = true;
    char *ending = self->outcome->ending;
    wait_list waits = {.text = ending};
    rouse_tree_walk(&rouse_runtime_of(rouse_here)->root, &visitor, &waits);
    waits.takes_idle_waits = !waits.count;
    if (!waits.count) rouse_tree_walk(&rouse_runtime_of(rouse_here)->root, &visitor, &waits);
    if (waits.count > MOST_TASKS_NAMED)
        append(ending, ", and %zu more", waits.count - MOST_TASKS_NAMED);
    const rouse_explore_options *options = &self->search->options;
    if (hang == HANG_OUT_OF_TIME)
        append(ending, ", past the limit of %g s of virtual time",
               (double)options->time_limit / 1e9);
    if (hang == HANG_OUT_OF_STEPS)
        append(ending, ", past the limit of %zu steps", options->step_limit);
}

/* Handles. */

static atomic_bool *on_handle(rouse_observer *observer, rouse_handle_chain *chain) {
    trial *self = ROUSE_CONTAINER(observer, trial, observer);
    trial_note *note = malloc(sizeof *note);
    self->lacks_memory |= !note;
    if (!note) return NULL;
    note->earlier = self->handles;
    note->chain = chain;
    atomic_init(&note->is_closed, false);
    rouse_copy_text(note->maker, sizeof note->maker, rouse_task_name());
    self->handles = note;
    return &note->is_closed;
}

/* The newest go first, since the close of a stream of the user's kind may close older ones itself.
   The tasks of an abandoned run are still in their calls, so its handles stay as they are. */
static void close_what_was_left(trial *self, bool was_abandoned) {
    trial_outcome *outcome = self->outcome;
    for (trial_note *note = self->handles; note; note = note->earlier) {
        if (note->is_closed) continue;
        note->chain->close_flag = NULL;
        if (!outcome->status) {
            outcome->status = ROUSE_EMISUSE;
            append(outcome->ending, "The test then left open a stream or socket that %s had made",
                   rouse_trial_label(note->maker).text);
        }
        if (!was_abandoned) rouse_handle_end(note->chain->outermost, END_CLOSE | END_RESET);
    }
    for (trial_note *note; (note = self->handles); free(note))
        self->handles = note->earlier;
}

/* The run. */

static int run_test(void *arg) {
    trial *self = arg;
    const rouse_explore_options *options = &self->search->options;
    rouse_simulation *simulation = rouse_here->simulation;
    self->outcome->explorer_failed = false;
    self->start_ns = rouse_now().ns;
    rouse_simulation_reseed(simulation, self->plan->seed + self->plan->shuffle_seed,
                            self->plan->seed);
    rouse_points_start(self);
    rouse_simulation_watch(simulation, &self->observer, options->time_limit, options->step_limit);
    self->is_running = true;
    int status = self->search->test(self->search->arg);
    self->is_running = false;
    rouse_trial_trace(self, "returns", 0);
    rouse_simulation_watch(simulation, NULL, 0, 0);
    rouse_simnet_set_disturber(rouse_here->backend, NULL, NULL);
    return status;
}

static void announce(const exploration *search, const run_plan *plan) {
    if (!search->options.before_run && !search->traces_to_stderr) return;
    char replay[REPLAY_SIZE];
    rouse_plan_format(plan, replay);
    if (search->traces_to_stderr) (void)fprintf(stderr, "ROUSE_REPLAY=%s\n", replay);
    if (search->options.before_run) search->options.before_run(replay, search->arg);
}

void rouse_trial_run(const exploration *search, const run_plan *plan, disturbance_list *found,
                     trial_outcome *outcome) {
    trial self = {.observer = {rouse_points_on_look, rouse_points_on_call, on_handle, on_hang},
                  .search = search,
                  .plan = plan,
                  .outcome = outcome,
                  .found = found};
    rouse_list_init(&self.exempt_scopes);
    rouse_list_init(&self.tokens);
    *outcome = (trial_outcome){.explorer_failed = true,
                               .struck = {.has_windows_rules = plan->has_windows_rules,
                                          .seed = plan->seed,
                                          .shuffle_seed = plan->shuffle_seed},
                               .trace = UINT64_C(0xcbf29ce484222325)};
    announce(search, plan);
    const rouse_options options = {.backend = "sim",
                                   .stack_size = search->options.stack_size,
                                   .flags = plan->has_windows_rules ? ROUSE_WINDOWS_RULES : 0,
                                   .shuffle_seed = plan->shuffle_seed};
    rouse_detail_clear();
    outcome->status = rouse_run(run_test, &self, &options);
    if (outcome->explorer_failed) return;
    outcome->sent_nothing =
        (self.passed[POINT_LOOKUP] || self.passed[POINT_CONNECT]) && !self.passed[POINT_WRITE];
    if (outcome->status && !self.has_hung) {
        const char *detail = rouse_error_detail();
        append(outcome->ending, "The test then gave %d", outcome->status);
        if (*detail) append(outcome->ending, ": %s", detail);
    }
    close_what_was_left(&self, self.is_running);
    rouse_trial_forget_exemptions(&self);
    hash_number(&outcome->trace, (uint64_t)outcome->status);
    outcome->explorer_failed = self.lacks_memory;
    if (self.lacks_memory) outcome->status = rouse_fail_os(ROUSE_ENOMEM, "rouse_explore");
}
