/* One run of the test under a plan. trial.c makes the run and judges it, points.c disturbs it, and
 * exempt.c knows what it has to leave alone. */
#ifndef ROUSE_NET_EXPLORE_TRIAL_H
#define ROUSE_NET_EXPLORE_TRIAL_H

#include "core/sched/simulation.h"
#include "core/scope/scope.h"
#include "net/explore/plan.h"
#include "platform/simulator.h"

/* The disturbances that an undisturbed run has room for. */
typedef struct {
    disturbance *items;
    size_t stored, capacity;
    size_t count;  /* those past `max_runs` are only counted */
    size_t points; /* that have any */
} disturbance_list;

typedef struct {
    rouse_task_fn test;
    void *arg;
    rouse_explore_options options; /* with the defaults filled in */
    bool traces_to_stderr;
} exploration;

typedef struct {
    int status;
    bool explorer_failed; /* `status` is no verdict on the test, and has a detail of its own */
    run_plan struck;      /* the plan with just those disturbances that did strike */
    bool sent_nothing;    /* although it began a lookup or a connect */
    uint64_t trace;
    size_t steps;
    char story[ROUSE_DETAIL_SIZE];  /* of the disturbances */
    char ending[ROUSE_DETAIL_SIZE]; /* of the failure */
} trial_outcome;

/* `found` may be NULL. */
void rouse_trial_run(const exploration *search, const run_plan *plan, disturbance_list *found,
                     trial_outcome *outcome);

/* The rest is for the files of a trial. */

/* A deadline or a token that is to fire at a later moment of a call. */
typedef struct {
    disturbance what;
    rouse_task *task;
    uint64_t generation; /* the task may end, and its record go to another, before the next look */
    rouse_scope *scope;
    bool is_token;
    char call[ROUSE_NAME_SIZE], task_name[ROUSE_NAME_SIZE];
} pending_cancel;

typedef struct trial_note trial_note;

typedef struct {
    rouse_observer observer;
    const exploration *search;
    const run_plan *plan;
    trial_outcome *outcome;
    disturbance_list *found;
    int64_t start_ns;
    bool is_running; /* the test has not returned */
    bool has_hung, lacks_memory;
    bool has_tls; /* from then on the sizes of writes vary, and are left out of the trace */

    size_t passed[POINT_KINDS];
    size_t draws_left, points_to_next_draw;
    uint64_t random;
    pending_cancel pending[MOST_AT_ONCE];
    size_t pending_count;
    rouse_task *last_caller; /* until the next look, which shows whether its call has parked */
    size_t last_targets;     /* a bit for each deadline or token of that call that may be fired */

    trial_note *handles;
    rouse_link exempt_scopes, tokens;
} trial;

/* trial.c */

/* The trial that the calling thread is in, or NULL. */
trial *rouse_trial_current(void);

/* Adds a step to the trace. `size` is 0 if the step has none. */
void rouse_trial_trace(trial *self, const char *step, size_t size);

/* Adds a clause to the story of what was disturbed. */
void rouse_trial_tell(trial *self, const char *format, ...) ROUSE_PRINTF(2, 3);

/* A task as the story names it. */
typedef struct {
    char text[ROUSE_NAME_SIZE + 16];
} task_label;
task_label rouse_trial_label(const char *name);

/* points.c */

void rouse_points_start(trial *self);
void rouse_points_on_call(rouse_observer *observer, const char *call);
void rouse_points_on_look(rouse_observer *observer);

/* exempt.c */

bool rouse_trial_may_jump_to(const trial *self, int64_t deadline_ns);
bool rouse_trial_may_cancel_token(const trial *self, const rouse_scope *scope);
void rouse_trial_cancel_token(trial *self, rouse_token *token);

/* After the run. */
void rouse_trial_forget_exemptions(trial *self);

#endif
