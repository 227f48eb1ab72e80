/* Jobs that run in one scope until enough have succeeded, or too many have failed. The jobs decide
 * that among themselves, from any thread, so a result costs no extra task switch. */
#ifndef ROUSE_CORE_PATTERNS_JOB_GROUP_H
#define ROUSE_CORE_PATTERNS_JOB_GROUP_H

#include <stdatomic.h>

#include "rouse/policy.h"

typedef struct rouse_contest rouse_contest;

typedef struct {
    rouse_contest *contest;
    rouse_job *job;
} rouse_entrant;

/* The caller sets the fields down to `spare_failures`, and zeroes the rest. */
struct rouse_contest {
    const char *call;
    rouse_entrant *entrants;         /* room for every job that will be entered */
    size_t needed;                   /* successes that end it */
    bool best_effort;                /* fewer will do */
    atomic_ptrdiff_t spare_failures; /* below 0, it is lost */
    rouse_scope *scope;
    size_t entered;
    atomic_size_t successes;
    atomic_size_t failures;
    size_t first_failure; /* this and the rest are valid after the close */
    rouse_job *last_kept;
    rouse_instant won_at;
    bool cut_short;
};

/* Checks a job's description, and marks it as not run. */
int rouse_contest_prepare(const char *call, rouse_job *job, size_t index, size_t job_size);

int rouse_contest_open(rouse_contest *contest, rouse_instant deadline);

int rouse_contest_enter(rouse_contest *contest, rouse_job *job);

/* Lets the contest bear one more failure, unless it is lost already. */
bool rouse_contest_extend(rouse_contest *contest);

/* Closes the scope, releases the successes that are not kept, and gives the verdict. */
int rouse_contest_close(rouse_contest *contest, int body_status);

#endif
