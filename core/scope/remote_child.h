/* A child on another thread. There it lives in an outpost: a scope of its own that mirrors its
 * home scope. Orders go out by mail and the outcome comes back by mail, so the tree needs no lock
 * and a run with one thread pays nothing. */
#ifndef ROUSE_CORE_SCOPE_REMOTE_CHILD_H
#define ROUSE_CORE_SCOPE_REMOTE_CHILD_H

#include "core/scope/scope.h"

struct rouse_outpost {
    rouse_scope scope; /* the host thread's, and after the report the home's */
    rouse_scope *home;
    rouse_task *task;
    rouse_link at_home, at_host;
    rouse_mail journey; /* to the home if need be, to the host, and back */
    bool ended;         /* the host's */

    rouse_request orders;
    _Atomic(int64_t) ordered_deadline_ns;
    atomic_int references; /* the home's, and one for orders on their way */

    rouse_scope *foreseen; /* see rouse_outpost_foresee */
    rouse_cause foreseen_cause;

    os_mutex name_lock;
    char name[ROUSE_NAME_SIZE];
};

enum { OUTPOST_CANCEL = 1, OUTPOST_DEADLINE = 2, OUTPOST_STOP = 4 };

int rouse_outpost_spawn(rouse_scope *home, rouse_scheduler *host, rouse_task_fn fn, void *arg);

/* Tells each child of `home` that is on another thread. */
void rouse_outposts_order(rouse_scope *home, unsigned order);

/* The child has ended. */
void rouse_outpost_report_home(rouse_outpost *outpost);

/* A task under the outpost has cancelled `target`. If that cancel will come round by mail, the
   outpost is cancelled now, so that the task's own next call sees it. */
void rouse_outpost_foresee(rouse_outpost *outpost, rouse_scope *target, rouse_cause cause);

/* As rouse_scope_governor, but on to other threads. A task may read such a scope's parent,
   outpost, token and is_shield, which do not change while it lives. */
static inline rouse_scope *rouse_outpost_governor(const rouse_scope *scope) {
    return rouse_scope_is_outpost(scope) ? scope->outpost->home : rouse_scope_governor(scope);
}

void rouse_outpost_rename(rouse_outpost *outpost, const char *name);
void rouse_outpost_copy_name(rouse_outpost *outpost, char name[ROUSE_NAME_SIZE]);

#endif
