#include "core/patterns/job_group.h"

#include "core/patterns/pattern.h"
#include "rouse/race.h"

int rouse_job_group_prepare(const char *call, rouse_job *job, size_t index, size_t job_size) {
    job->outcome = ROUSE_JOB_NOT_RUN;
    job->status = ROUSE_ECANCELED;
    job->detail[0] = '\0';
    rouse_job known;
    int status = rouse_options_copy(call, &known, sizeof known, job, job_size);
    return status ? status : rouse_pattern_check_task(call, "job", index, job->fn, job->thread);
}

int rouse_job_group_open(rouse_job_group *group, rouse_instant deadline) {
    return rouse_race_open(&group->scope, deadline);
}

static void record_success(rouse_job_group *group, rouse_job *job) {
    size_t rank = atomic_fetch_add(&group->successes, 1) + 1;
    job->outcome = rank <= group->needed ? ROUSE_JOB_KEPT : ROUSE_JOB_DISCARDED;
    if (rank != group->needed) return;
    group->last_kept = job;
    group->won_at = rouse_now();
    rouse_scope_cancel(group->scope);
}

static void record_failure(rouse_job_group *group, rouse_group_member *member) {
    rouse_job *job = member->job;
    job->outcome = ROUSE_JOB_FAILED;
    rouse_copy_text(job->detail, sizeof job->detail, rouse_error_detail());
    if (!atomic_fetch_add(&group->failures, 1))
        group->first_failure = (size_t)(member - group->members);
    if (!atomic_fetch_sub(&group->spare_failures, 1)) rouse_scope_cancel(group->scope);
}

/* A job's failure must not cancel the other jobs, so it is recorded and kept from the scope. */
static int run_job(void *arg) {
    rouse_group_member *member = arg;
    rouse_job *job = member->job;
    job->status = rouse_pattern_judge(job->fn(job->arg));
    if (job->status == ROUSE_ECANCELED) {
        job->outcome = ROUSE_JOB_CANCELLED;
        return ROUSE_ECANCELED;
    }
    if (job->status)
        record_failure(member->group, member);
    else
        record_success(member->group, job);
    return 0;
}

int rouse_job_group_start(rouse_job_group *group, rouse_job *job) {
    rouse_group_member *member = &group->members[group->started];
    *member = (rouse_group_member){group, job};
    int status = rouse_spawn_with(group->scope, run_job, member,
                                  &(rouse_spawn_options){.name = job->name, .thread = job->thread});
    if (!status) group->started++;
    return status;
}

bool rouse_job_group_allow_failure(rouse_job_group *group) {
    ptrdiff_t spare = atomic_load(&group->spare_failures);
    while (spare >= 0)
        if (atomic_compare_exchange_weak(&group->spare_failures, &spare, spare + 1)) return true;
    return false;
}

static int fail_as_first(rouse_job_group *group) {
    const rouse_job *job = group->members[group->first_failure].job;
    rouse_label label = rouse_pattern_label("job", job->name, group->first_failure);
    rouse_reason reason = rouse_pattern_reason(job->status, job->detail);
    return rouse_fail(job->status, "%s: %zu of %zu failed, first %s: %s", group->call,
                      atomic_load(&group->failures), group->started, label.text, reason.text);
}

static int judge(rouse_job_group *group, int closed) {
    size_t successes = atomic_load(&group->successes);
    if (successes >= group->needed) return 0;
    if (closed && closed != ROUSE_ECANCELED && closed != ROUSE_EDEADLINE) return closed;
    if (atomic_load(&group->spare_failures) < 0) return fail_as_first(group);
    if (closed != ROUSE_EDEADLINE) return closed;
    if (group->best_effort) return 0;
    return rouse_fail(closed, "%s: the deadline came with %zu of the %zu successes needed",
                      group->call, successes, group->needed);
}

int rouse_job_group_close(rouse_job_group *group, int body_status) {
    int closed = rouse_scope_close(group->scope, body_status);
    group->cut_short = closed != 0;
    int status = judge(group, closed);
    rouse_reason reason = rouse_pattern_reason(status, rouse_error_detail());
    for (size_t index = 0; index < group->started; index++) {
        rouse_job *job = group->members[index].job;
        if (status && job->outcome == ROUSE_JOB_KEPT) job->outcome = ROUSE_JOB_DISCARDED;
        if (job->outcome == ROUSE_JOB_DISCARDED && job->release) job->release(job->arg);
    }
    /* A release may have overwritten the detail. */
    return rouse_fail(status, "%s", reason.text);
}
