/** @file
 * Completion policies: run jobs side by side until all, any or enough of them have succeeded.
 *
 * Each call runs the jobs in a scope of its own. Once the result is certain it cancels the rest,
 * and it returns only when all have ended, with each job's outcome written into the job.
 *
 * After a status of 0 the caller owns what the ROUSE_JOB_KEPT jobs made, and after any other status
 * nothing: every other success has been passed to its `release`. A result that was reached is kept
 * even if a cancel came meanwhile, and the losers that it cancelled do not count as work cut short
 * in the caller's scope. If too few jobs succeed, the status is the first of these that applies:
 * - that of the first job to fail, with its name and detail, if failures alone ruled success out;
 * - ROUSE_ECANCELED, if an enclosing scope is cancelled;
 * - ROUSE_EDEADLINE, for the call's own `deadline`.
 */
#ifndef ROUSE_POLICY_H
#define ROUSE_POLICY_H

#include "placement.h"
#include "status.h"

ROUSE_BEGIN_DECLS

/** How a job ended. */
typedef enum {
    ROUSE_JOB_NOT_RUN,   /**< It never started. */
    ROUSE_JOB_KEPT,      /**< It succeeded, and its result is the caller's. */
    ROUSE_JOB_DISCARDED, /**< It succeeded too late, or in a call that failed, and was released. */
    ROUSE_JOB_FAILED,    /**< It failed: see its status and detail. */
    ROUSE_JOB_CANCELLED  /**< It gave ROUSE_ECANCELED. */
} rouse_job_outcome;

/** One piece of work and, after the call, its outcome. Zero means the default, and the struct grows
 * only at its end. It takes over half a KiB, so keep hundreds of them off a task's stack. */
typedef struct {
    rouse_task_fn fn; /**< The work. Returning 0 is success. */
    void *arg;        /**< For `fn` and `release`, and the place for the job's result. */
    const char *name; /**< For details and dumps; may be NULL. */
    /** Frees what a success made, if that is not kept; may be NULL. It runs on the calling task,
     * after all jobs have ended, and must not wait. */
    void (*release)(void *arg);
    size_t thread;                  /**< Where it runs: see placement.h. */
    rouse_job_outcome outcome;      /**< Out: how it ended. */
    int status;                     /**< Out: what `fn` gave; ROUSE_ECANCELED if it never ran. */
    char detail[ROUSE_DETAIL_SIZE]; /**< Out: the detail of its failure, or "". */
} rouse_job;

/** The size of a best-effort result. */
typedef struct {
    size_t kept;      /**< Jobs that succeeded. */
    size_t failed;    /**< Jobs that failed. */
    size_t cancelled; /**< Jobs that the deadline ended. */
    bool partial;     /**< Whether any job failed or was cut short. */
} rouse_tally;

/** rouse_all for callers that cannot use an inline function. `job_size` is their
 * `sizeof(rouse_job)`, by which a program keeps working as the struct grows. */
ROUSE_API ROUSE_MUST_USE int rouse_all_sized(rouse_job *jobs, size_t count, rouse_instant deadline,
                                             size_t job_size);

/** rouse_any, likewise. */
ROUSE_API ROUSE_MUST_USE int rouse_any_sized(rouse_job *jobs, size_t count, rouse_instant deadline,
                                             rouse_job **winner, size_t job_size);

/** rouse_quorum, likewise. */
ROUSE_API ROUSE_MUST_USE int rouse_quorum_sized(rouse_job *jobs, size_t count, size_t needed,
                                                rouse_instant deadline, size_t job_size);

/** rouse_best_effort, likewise. */
ROUSE_API ROUSE_MUST_USE int rouse_best_effort_sized(rouse_job *jobs, size_t count,
                                                     rouse_instant deadline, rouse_tally *tally,
                                                     size_t job_size);

/** Succeeds when every job has, and so at once if there are none. The first failure ends it. */
ROUSE_MUST_USE static inline int rouse_all(rouse_job *jobs, size_t count, rouse_instant deadline) {
    return rouse_all_sized(jobs, count, deadline, sizeof *jobs);
}

/** Succeeds with the first job that does, and points `winner` (which may be NULL) to it. It fails
 * when the last job has. No jobs at all give ROUSE_EINVAL. */
ROUSE_MUST_USE static inline int rouse_any(rouse_job *jobs, size_t count, rouse_instant deadline,
                                           rouse_job **winner) {
    return rouse_any_sized(jobs, count, deadline, winner, sizeof *jobs);
}

/** Succeeds when `needed` jobs have, and keeps exactly those. It fails as soon as so many have
 * failed that the rest are too few. `needed` must be from 1 to `count`, else ROUSE_EINVAL. */
ROUSE_MUST_USE static inline int rouse_quorum(rouse_job *jobs, size_t count, size_t needed,
                                              rouse_instant deadline) {
    return rouse_quorum_sized(jobs, count, needed, deadline, sizeof *jobs);
}

/** Keeps whatever has succeeded when all jobs have ended or `deadline` comes. Neither a job's
 * failure nor that deadline fails the call, so `tally` is required: it says what is missing.
 *
 * An enclosing scope that cuts the jobs short still gives ROUSE_ECANCELED, so choose a deadline
 * before that scope's, as rouse_budget_next does. */
ROUSE_MUST_USE static inline int rouse_best_effort(rouse_job *jobs, size_t count,
                                                   rouse_instant deadline, rouse_tally *tally) {
    return rouse_best_effort_sized(jobs, count, deadline, tally, sizeof *jobs);
}

ROUSE_END_DECLS

#endif
