/** @file
 * Supervisors: long-lived children that are started again when they fail.
 */
#ifndef ROUSE_SUPERVISOR_H
#define ROUSE_SUPERVISOR_H

#include "placement.h"
#include "report.h"
#include "retry.h"

ROUSE_BEGIN_DECLS

/** What a supervisor does about a child's failure. */
typedef enum {
    ROUSE_CHILD_RESTART, /**< Back off, call its `reset`, and run it again. */
    ROUSE_CHILD_RESUME,  /**< Run it again at once, with its state as the failure left it. */
    ROUSE_CHILD_STOP,    /**< Let it stay ended. The others go on. */
    ROUSE_CHILD_ESCALATE /**< Cancel the others, and fail with its status. */
} rouse_directive;

/** One supervised task. Zero means the default. The struct grows only at its end. */
typedef struct {
    rouse_task_fn fn;           /**< Its code. When that returns 0 the child has finished. */
    void *arg;                  /**< For `fn`, `decide` and `reset`. It outlives restarts. */
    const char *name;           /**< For details and dumps; may be NULL. */
    rouse_directive on_failure; /**< ROUSE_CHILD_RESTART by default. */
    /** If not NULL, chooses in place of `on_failure`, from the status and rouse_error_detail(). */
    rouse_directive (*decide)(int status, void *arg);
    /** If not NULL, makes the state fresh before a restart. Its failure is the child's next. */
    rouse_task_fn reset;
    size_t thread; /**< Where it and its callbacks run: see placement.h. */
} rouse_child;

/** How to supervise. Zero means the default, and a negative time is ROUSE_EINVAL. The struct grows
 * only at its end. */
typedef struct {
    /** How often each child may be restarted or resumed within any `window`: 5 by default, at most
     * 1,000,000. One failure more is escalated. */
    size_t max_restarts;
    rouse_duration window; /**< 60 s by default. */
    /** The pause before a restart, doubled for each that the child has had within the window:
     * 100 ms by default, or ROUSE_NO_DELAY. */
    rouse_duration first_delay;
    rouse_duration max_delay; /**< As in rouse_retry_options. */
    bool no_jitter;           /**< As in rouse_retry_options. */
    uint64_t jitter_seed;     /**< As in rouse_retry_options. Each child draws its own pauses. */
    /** If not NULL, is told of each failure and what is done about it, on the child's task. With or
     * without it, rouse_dump shows each living child's counts and last failure. */
    void (*observe)(const rouse_failure *failure, rouse_directive directive, void *arg);
    void *observe_arg; /**< For `observe`. */
} rouse_supervisor_options;

/** rouse_supervise for callers that cannot use an inline function. The sizes are their
 * `sizeof(rouse_child)` and `sizeof(rouse_supervisor_options)`. */
ROUSE_API ROUSE_MUST_USE int rouse_supervise_sized(const rouse_child *children, size_t count,
                                                   const rouse_supervisor_options *options,
                                                   size_t child_size, size_t options_size);

/** Runs the children side by side, and returns when none is left: with 0, with an escalated failure
 * and its child's name and detail, or with ROUSE_ECANCELED. `options` may be NULL.
 *
 * A stop request reaches the children as usual. After that or a cancel, a restart or resume becomes
 * a stop. Supervisors nest: a child may call rouse_supervise, and what escalates from there is that
 * child's failure. */
ROUSE_MUST_USE static inline int rouse_supervise(const rouse_child *children, size_t count,
                                                 const rouse_supervisor_options *options) {
    return rouse_supervise_sized(children, count, options, sizeof *children, sizeof *options);
}

ROUSE_END_DECLS

#endif
