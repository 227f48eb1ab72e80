/** @file
 * A picture of the task tree, for finding out what a program waits for.
 */
#ifndef ROUSE_DUMP_H
#define ROUSE_DUMP_H

#include "scope.h"

ROUSE_BEGIN_DECLS

/** One scope or task of the tree. Its strings last until the callback returns. */
typedef struct {
    bool is_scope;    /**< A scope, or else a task. */
    size_t depth;     /**< 0 for the first task, and one more for each scope or task inside. */
    size_t thread;    /**< The scheduler that it is on. */
    const char *name; /**< A task's name, maybe ""; "scope" or "shield" for a scope. */
    /** The call that a task waits in, such as "rouse_read", or "ready" or "running". "" for a
     * scope. */
    const char *waits_for;
    /** The time until the deadline in force there: 0 if past, INT64_MAX if none. */
    rouse_duration remaining;
    bool cancelled; /**< Whether calls made there give ROUSE_ECANCELED. */
    /** More about a task, in words, or "". A supervised child that has failed has its counts of
     * restarts and resumes here, and its last failure. */
    const char *note;
    /** For how long a task has been in its present wait; 0 for a scope or a task that is ready.
     * So that a wait need not read the clock, this counts from when the thread last looked for
     * events. It is too long by the time that tasks ran after that, usually under 1 ms. */
    rouse_duration waited;
} rouse_node;

/** Receives one node of the tree. */
typedef void (*rouse_node_fn)(const rouse_node *node, void *arg);

/** Calls `visit` for every task and scope of the run, each before those inside it.
 *
 * The tree is copied first, so `visit` may do anything, even wait. With one thread the copy never
 * waits. With more, the call waits until each thread has given its part, and can be cancelled. */
ROUSE_API ROUSE_MUST_USE int rouse_dump(rouse_node_fn visit, void *arg);

/** As rouse_dump, from any thread that is not inside a task, and for every run of the process, the
 * oldest first. If `visit` is NULL, each node is printed to stderr. Not safe in a signal handler.
 *
 * It blocks until each thread of each run has given its part, or `patience` has passed. A thread
 * cannot do that while a task holds it. Then the rest is visited all the same, and the result is
 * ROUSE_EDEADLINE. Of the silent thread, the dump shows:
 *
 * - the children that other threads' scopes have there, as waiting for "another thread";
 * - at the end and at depth 0, the task that holds it, as "running", with in `waited` the time
 *   since the thread last looked for events.
 *
 * A task whose scope is on a silent thread has depth 0 too. A call from inside a task gives
 * ROUSE_EMISUSE, and a negative `patience` ROUSE_EINVAL. */
ROUSE_API ROUSE_MUST_USE int rouse_dump_all(rouse_node_fn visit, void *arg,
                                            rouse_duration patience);

ROUSE_END_DECLS

#endif
