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
} rouse_node;

/** Receives one node of the tree. */
typedef void (*rouse_node_fn)(const rouse_node *node, void *arg);

/** Calls `visit` for every task and scope of the run, each before those inside it.
 *
 * The tree is copied first, so `visit` may do anything, even wait. With one thread the copy never
 * waits. With more, the call waits until each thread has given its part, and can be cancelled. */
ROUSE_API ROUSE_MUST_USE int rouse_dump(rouse_node_fn visit, void *arg);

ROUSE_END_DECLS

#endif
