/* Policies, hedging, retries, budgets, supervisors and components. Their work waits for an event.
 */
#include "trial.h"

static void release(void *self) {
    ((trial *)self)->releases++;
}

static int straggle(void *arg) {
    (void)arg;
    return rouse_sleep(TEST_LONG);
}

static rouse_job job_of(trial *self, rouse_task_fn fn) {
    return (rouse_job){.fn = fn, .arg = self, .release = release};
}

static int call_all(trial *self) {
    rouse_job jobs[] = {job_of(self, trial_wait_for_event), job_of(self, trial_wait_for_event)};
    self->count = 2;
    return rouse_all(jobs, COUNT_OF(jobs), rouse_never());
}

static int call_any(trial *self) {
    rouse_job jobs[] = {job_of(self, trial_wait_for_event), job_of(self, trial_wait_for_event),
                        job_of(self, straggle)};
    self->count = 1;
    return rouse_any(jobs, COUNT_OF(jobs), rouse_never(), NULL);
}

static int call_quorum(trial *self) {
    rouse_job jobs[] = {job_of(self, trial_wait_for_event), job_of(self, straggle),
                        job_of(self, trial_wait_for_event)};
    self->count = 2;
    return rouse_quorum(jobs, COUNT_OF(jobs), 2, rouse_never());
}

static int call_best_effort(trial *self) {
    rouse_job jobs[] = {job_of(self, trial_wait_for_event), job_of(self, trial_wait_for_event)};
    rouse_tally tally;
    self->count = 2;
    return rouse_best_effort(jobs, COUNT_OF(jobs), rouse_never(), &tally);
}

static int hedge_after(trial *self, rouse_duration delay, rouse_task_fn first_fn) {
    rouse_hedger *hedger;
    REQUIRE_OK(rouse_hedger_create(&hedger, &(rouse_hedge_options){.delay = delay}));
    rouse_job first = job_of(self, first_fn), duplicate = job_of(self, trial_wait_for_event);
    self->count = 1;
    int status = rouse_hedge(hedger, &first, &duplicate, NULL);
    rouse_hedger_destroy(hedger);
    return status;
}

static int call_hedge(trial *self) {
    return hedge_after(self, TEST_LONG, trial_wait_for_event);
}

static int call_hedge_with_duplicate(trial *self) {
    return hedge_after(self, 1, straggle);
}

static void the_rest_were_released(trial *self) {
    EXPECT_EQ(self->runs - self->releases, self->status ? 0 : self->count);
}

static int call_retry(trial *self) {
    return rouse_retry(trial_wait_for_event, self, 3, rouse_is_transient, NULL);
}

static int fail_at_first(void *arg) {
    return ((trial *)arg)->item++ ? trial_wait_for_event(arg) : ROUSE_ECONNRESET;
}

static rouse_duration pause_of(const trial *self) {
    return self->will_complete ? 1 : TEST_LONG;
}

static int call_retry_with_pause(trial *self) {
    rouse_retry_options options = {.first_delay = pause_of(self)};
    return rouse_retry(fail_at_first, self, 3, rouse_is_transient, &options);
}

static int call_budget_run(trial *self) {
    rouse_budget budget;
    int status = rouse_budget_begin(&budget, 1, NULL);
    return status ? status : rouse_budget_run(&budget, 1, trial_wait_for_event, self);
}

static int call_supervise(trial *self) {
    return rouse_supervise(&(rouse_child){.fn = trial_wait_for_event, .arg = self}, 1, NULL);
}

static int call_supervise_with_restart(trial *self) {
    rouse_supervisor_options options = {.first_delay = pause_of(self)};
    return rouse_supervise(&(rouse_child){.fn = fail_at_first, .arg = self}, 1, &options);
}

static int run_until_stopped(rouse_startup *startup, void *arg) {
    (void)arg;
    rouse_ready(startup);
    return rouse_wait_for_stop();
}

static int run_until_event(rouse_startup *startup, void *self) {
    rouse_ready(startup);
    return trial_wait_for_event(self);
}

static int start_slowly(rouse_startup *startup, void *self) {
    int status = trial_wait_for_event(self);
    if (!status) rouse_ready(startup);
    return status;
}

static int run_components(trial *self, rouse_component_fn last) {
    rouse_component components[] = {{.fn = run_until_stopped, .grace = TEST_LONG},
                                    {.fn = last, .arg = self, .grace = TEST_LONG}};
    return rouse_components_run(components, COUNT_OF(components));
}

static int call_components(trial *self) {
    return run_components(self, run_until_event);
}

static int call_components_while_starting(trial *self) {
    return run_components(self, start_slowly);
}

#define POLICY ON_EVENT, .verify = the_rest_were_released
#define RUNS_ONCE ON_EVENT, .verify = trial_expect_run_if_succeeded

static const row rows[] = {
    ROW(rouse_all, "", call_all, POLICY),
    ROW(rouse_any, "", call_any, POLICY, .cancels_own_jobs = true),
    ROW(rouse_quorum, "", call_quorum, POLICY, .cancels_own_jobs = true),
    ROW(rouse_best_effort, "", call_best_effort, POLICY),
    ROW(rouse_hedge, "", call_hedge, POLICY),
    ROW(rouse_hedge, "with a duplicate", call_hedge_with_duplicate, POLICY,
        .cancels_own_jobs = true),
    ROW(rouse_retry, "", call_retry, RUNS_ONCE),
    ROW(rouse_retry, "with a pause", call_retry_with_pause, RUNS_ONCE, .fails_on_the_way = true),
    ROW(rouse_budget_run, "", call_budget_run, RUNS_ONCE),
    ROW(rouse_supervise, "", call_supervise, RUNS_ONCE),
    ROW(rouse_supervise, "with a restart", call_supervise_with_restart, RUNS_ONCE),
    ROW(rouse_components_run, "", call_components, ON_EVENT),
    ROW(rouse_components_run, "while starting", call_components_while_starting, ON_EVENT),
};

PLAIN_CASE(policies_retries_and_supervisors) {
    try_rows(rows, COUNT_OF(rows), NULL);
}
