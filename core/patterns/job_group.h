/* Jobs that run in one scope until enough have succeeded, or too many have failed. The jobs decide
 * that among themselves, from any thread, so a result costs no extra task switch. */
#ifndef ROUSE_CORE_PATTERNS_JOB_GROUP_H
#define ROUSE_CORE_PATTERNS_JOB_GROUP_H

#include <stdatomic.h>

#include "rouse/policy.h"

typedef struct rouse_job_group rouse_job_group;

typedef struct {
    rouse_job_group *group;
    rouse_job *job;
} rouse_group_member;

/* The caller sets the fields down to `spare_failures`, and zeroes the rest. */
struct rouse_job_group {
    const char *call;
    rouse_group_member *members;     /* room for every job that will be started */
    size_t needed;                   /* successes that end it */
    bool best_effort;                /* fewer will do */
    atomic_ptrdiff_t spare_failures; /* how many more may fail; below 0, too many have */
    rouse_scope *scope;
    size_t started;
    atomic_size_t successes;
    atomic_size_t failures;
    size_t first_failure; /* this and the rest are valid after the close */
    rouse_job *last_kept;
    rouse_instant won_at;
    bool cut_short;
};

/* Checks a job's description, and marks it as not run. */
int rouse_job_group_prepare(const char *call, rouse_job *job, size_t index, size_t job_size);

int rouse_job_group_open(rouse_job_group *group, rouse_instant deadline);

int rouse_job_group_start(rouse_job_group *group, rouse_job *job);

/* For a job that is added later: lets one more fail. False if too many have failed already. */
bool rouse_job_group_allow_failure(rouse_job_group *group);

/* Closes the scope, releases the successes that are not kept, and gives the verdict. */
int rouse_job_group_close(rouse_job_group *group, int body_status);

#endif
