#include "core/patterns/job_group.h"

#include "core/patterns/pattern.h"
#include "core/scope/scope.h"

int rouse_contest_prepare(const char *call, rouse_job *job, size_t index, size_t job_size) {
    job->outcome = ROUSE_JOB_NOT_RUN;
    job->status = ROUSE_ECANCELED;
    job->detail[0] = '\0';
    rouse_job known;
    int status = rouse_options_copy(call, &known, sizeof known, job, job_size);
    return status ? status : rouse_pattern_check_task(call, "job", index, job->fn, job->thread);
}

int rouse_contest_open(rouse_contest *contest, rouse_instant deadline) {
    return rouse_scope_begin(contest->call, &contest->scope, SCOPE_RACE, deadline.ns, NULL);
}

static void record_success(rouse_contest *contest, rouse_job *job) {
    size_t rank = atomic_fetch_add(&contest->successes, 1) + 1;
    job->outcome = rank <= contest->needed ? ROUSE_JOB_KEPT : ROUSE_JOB_DISCARDED;
    if (rank != contest->needed) return;
    contest->last_kept = job;
    contest->won_at = rouse_now();
    rouse_scope_cancel(contest->scope);
}

static void record_failure(rouse_contest *contest, rouse_entrant *entrant) {
    rouse_job *job = entrant->job;
    job->outcome = ROUSE_JOB_FAILED;
    rouse_copy_text(job->detail, sizeof job->detail, rouse_error_detail());
    if (!atomic_fetch_add(&contest->failures, 1))
        contest->first_failure = (size_t)(entrant - contest->entrants);
    if (!atomic_fetch_sub(&contest->spare_failures, 1)) rouse_scope_cancel(contest->scope);
}

/* A failure is a value here, so the scope learns only of a cancel. */
static int run_job(void *arg) {
    rouse_entrant *entrant = arg;
    rouse_job *job = entrant->job;
    if (job->name) rouse_task_set_name(job->name);
    job->status = rouse_pattern_judge(job->fn(job->arg));
    if (job->status == ROUSE_ECANCELED) {
        job->outcome = ROUSE_JOB_CANCELLED;
        return ROUSE_ECANCELED;
    }
    if (job->status)
        record_failure(entrant->contest, entrant);
    else
        record_success(entrant->contest, job);
    return 0;
}

int rouse_contest_enter(rouse_contest *contest, rouse_job *job) {
    rouse_entrant *entrant = &contest->entrants[contest->entered];
    *entrant = (rouse_entrant){contest, job};
    int status = rouse_pattern_spawn(contest->scope, job->thread, job->name, run_job, entrant);
    if (!status) contest->entered++;
    return status;
}

bool rouse_contest_extend(rouse_contest *contest) {
    ptrdiff_t spare = atomic_load(&contest->spare_failures);
    while (spare >= 0)
        if (atomic_compare_exchange_weak(&contest->spare_failures, &spare, spare + 1)) return true;
    return false;
}

static int fail_as_first(rouse_contest *contest) {
    const rouse_job *job = contest->entrants[contest->first_failure].job;
    rouse_label label = rouse_pattern_label("job", job->name, contest->first_failure);
    rouse_reason reason = rouse_pattern_reason(job->status, job->detail);
    return rouse_fail(job->status, "%s: %zu of %zu failed, first %s: %s", contest->call,
                      atomic_load(&contest->failures), contest->entered, label.text, reason.text);
}

static int judge(rouse_contest *contest, int closed) {
    size_t successes = atomic_load(&contest->successes);
    if (successes >= contest->needed) return 0;
    if (closed && closed != ROUSE_ECANCELED && closed != ROUSE_EDEADLINE) return closed;
    if (atomic_load(&contest->spare_failures) < 0) return fail_as_first(contest);
    if (closed != ROUSE_EDEADLINE) return closed;
    if (contest->best_effort) return 0;
    return rouse_fail(closed, "%s: the deadline came with %zu of the %zu successes needed",
                      contest->call, successes, contest->needed);
}

int rouse_contest_close(rouse_contest *contest, int body_status) {
    int closed = rouse_scope_close(contest->scope, body_status);
    contest->cut_short = closed != 0;
    int status = judge(contest, closed);
    rouse_reason reason = rouse_pattern_reason(status, rouse_error_detail());
    for (size_t index = 0; index < contest->entered; index++) {
        rouse_job *job = contest->entrants[index].job;
        if (status && job->outcome == ROUSE_JOB_KEPT) job->outcome = ROUSE_JOB_DISCARDED;
        if (job->outcome == ROUSE_JOB_DISCARDED && job->release) job->release(job->arg);
    }
    /* A release may have overwritten the detail. */
    return rouse_fail(status, "%s", reason.text);
}
