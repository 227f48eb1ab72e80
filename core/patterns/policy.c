#include "rouse/policy.h"

#include <stdlib.h>

#include "core/patterns/job_group.h"
#include "core/patterns/pattern.h"

typedef struct {
    rouse_job *first;
    size_t count, job_size;
} job_array;

static rouse_job *job_at(job_array jobs, size_t index) {
    return (rouse_job *)(void *)((char *)jobs.first + index * jobs.job_size);
}

/* Every job is marked as not run, so that no outcome of an earlier call outlives a failure. */
static int prepare(const char *call, job_array jobs) {
    int status =
        rouse_pattern_check_array(call, jobs.first, jobs.count, jobs.job_size, sizeof(rouse_job));
    if (status) return status;
    for (size_t index = jobs.count; index--;) {
        int fault = rouse_contest_prepare(call, job_at(jobs, index), index, jobs.job_size);
        if (fault) status = fault;
    }
    return status;
}

static int hold(rouse_contest *contest, job_array jobs, rouse_instant deadline) {
    int status = rouse_pattern_begin(contest->call);
    if (status || !jobs.count) return status;
    size_t spare = contest->best_effort ? jobs.count : jobs.count - contest->needed;
    atomic_init(&contest->spare_failures, (ptrdiff_t)spare);
    contest->entrants = calloc(jobs.count, sizeof *contest->entrants);
    if (!contest->entrants) return rouse_fail(ROUSE_ENOMEM, "%s: out of memory", contest->call);
    status = rouse_contest_open(contest, deadline);
    if (!status) {
        for (size_t index = 0; index < jobs.count && !status; index++)
            status = rouse_contest_enter(contest, job_at(jobs, index));
        status = rouse_contest_close(contest, status);
    }
    free(contest->entrants);
    return status;
}

static int hold_for_quorum(rouse_contest *contest, job_array jobs, rouse_instant deadline) {
    int status = prepare(contest->call, jobs);
    if (status) return status;
    if (!contest->needed || contest->needed > jobs.count)
        return rouse_fail(ROUSE_EINVAL, "%s: cannot need %zu of %zu jobs", contest->call,
                          contest->needed, jobs.count);
    return hold(contest, jobs, deadline);
}

int rouse_all_sized(rouse_job *jobs, size_t count, rouse_instant deadline, size_t job_size) {
    rouse_contest contest = {.call = "rouse_all", .needed = count};
    job_array array = {jobs, count, job_size};
    int status = prepare(contest.call, array);
    return status ? status : hold(&contest, array, deadline);
}

int rouse_any_sized(rouse_job *jobs, size_t count, rouse_instant deadline, rouse_job **winner,
                    size_t job_size) {
    rouse_contest contest = {.call = "rouse_any", .needed = 1};
    int status = hold_for_quorum(&contest, (job_array){jobs, count, job_size}, deadline);
    if (winner) *winner = contest.last_kept;
    return status;
}

int rouse_quorum_sized(rouse_job *jobs, size_t count, size_t needed, rouse_instant deadline,
                       size_t job_size) {
    rouse_contest contest = {.call = "rouse_quorum", .needed = needed};
    return hold_for_quorum(&contest, (job_array){jobs, count, job_size}, deadline);
}

int rouse_best_effort_sized(rouse_job *jobs, size_t count, rouse_instant deadline,
                            rouse_tally *tally, size_t job_size) {
    rouse_contest contest = {.call = "rouse_best_effort", .needed = count, .best_effort = true};
    job_array array = {jobs, count, job_size};
    int status = prepare(contest.call, array);
    if (!tally) return rouse_fail_null(contest.call, "tally");
    *tally = (rouse_tally){0};
    if (!status) status = hold(&contest, array, deadline);
    if (status) return status;
    tally->kept = atomic_load(&contest.successes);
    tally->failed = atomic_load(&contest.failures);
    tally->cancelled = count - tally->kept - tally->failed;
    tally->partial = tally->kept < count || contest.cut_short;
    return 0;
}
