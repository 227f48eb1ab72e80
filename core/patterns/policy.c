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
        int fault = rouse_job_group_prepare(call, job_at(jobs, index), index, jobs.job_size);
        if (fault) status = fault;
    }
    return status;
}

static int run_jobs(rouse_job_group *group, job_array jobs, rouse_instant deadline) {
    int status = rouse_pattern_begin(group->call);
    if (status || !jobs.count) return status;
    size_t spare = group->best_effort ? jobs.count : jobs.count - group->needed;
    atomic_init(&group->spare_failures, (ptrdiff_t)spare);
    group->members = calloc(jobs.count, sizeof *group->members);
    if (!group->members) return rouse_fail(ROUSE_ENOMEM, "%s: out of memory", group->call);
    status = rouse_job_group_open(group, deadline);
    if (!status) {
        for (size_t index = 0; index < jobs.count && !status; index++)
            status = rouse_job_group_start(group, job_at(jobs, index));
        status = rouse_job_group_close(group, status);
    }
    free(group->members);
    return status;
}

static int run_for_quorum(rouse_job_group *group, job_array jobs, rouse_instant deadline) {
    int status = prepare(group->call, jobs);
    if (status) return status;
    if (!group->needed || group->needed > jobs.count)
        return rouse_fail(ROUSE_EINVAL, "%s: cannot need %zu of %zu jobs", group->call,
                          group->needed, jobs.count);
    return run_jobs(group, jobs, deadline);
}

int rouse_all_sized(rouse_job *jobs, size_t count, rouse_instant deadline, size_t job_size) {
    rouse_job_group group = {.call = "rouse_all", .needed = count};
    job_array array = {jobs, count, job_size};
    int status = prepare(group.call, array);
    return status ? status : run_jobs(&group, array, deadline);
}

int rouse_any_sized(rouse_job *jobs, size_t count, rouse_instant deadline, rouse_job **winner,
                    size_t job_size) {
    rouse_job_group group = {.call = "rouse_any", .needed = 1};
    int status = run_for_quorum(&group, (job_array){jobs, count, job_size}, deadline);
    if (winner) *winner = group.last_kept;
    return status;
}

int rouse_quorum_sized(rouse_job *jobs, size_t count, size_t needed, rouse_instant deadline,
                       size_t job_size) {
    rouse_job_group group = {.call = "rouse_quorum", .needed = needed};
    return run_for_quorum(&group, (job_array){jobs, count, job_size}, deadline);
}

int rouse_best_effort_sized(rouse_job *jobs, size_t count, rouse_instant deadline,
                            rouse_tally *tally, size_t job_size) {
    rouse_job_group group = {.call = "rouse_best_effort", .needed = count, .best_effort = true};
    job_array array = {jobs, count, job_size};
    int status = prepare(group.call, array);
    if (!tally) return rouse_fail_null(group.call, "tally");
    *tally = (rouse_tally){0};
    if (!status) status = run_jobs(&group, array, deadline);
    if (status) return status;
    tally->kept = atomic_load(&group.successes);
    tally->failed = atomic_load(&group.failures);
    tally->cancelled = count - tally->kept - tally->failed;
    tally->partial = tally->kept < count || group.cut_short;
    return 0;
}
