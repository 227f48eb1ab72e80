/* Reaching remote children without the help of the threads in between.
 *
 * News for a remote child normally comes from its home, so it would wait for as long as a task
 * there computes. Whoever cancels or stops a scope, or brings its deadline forward, therefore also
 * tells the remote children inside it directly. Another thread may not walk the scope tree, so the
 * scopes that lead to remote children form a second tree, of routes, under one lock for the whole
 * run.
 *
 * The bypass only hastens news. The request still goes to the scope's thread, and is posted first,
 * so that it arrives before any child that has ended because of it. */
#ifndef ROUSE_CORE_SCOPE_BYPASS_H
#define ROUSE_CORE_SCOPE_BYPASS_H

#include "core/scope/scope.h"

/* On the home's thread: posts the child to its host, and adds the route to it. */
void rouse_bypass_send_off(rouse_remote_child *remote);

/* For the child's scope when it is back home, and for a scope with `has_routes` when it closes. */
void rouse_bypass_remove(rouse_scope *scope);

/* A scope may close as soon as a request has been posted to it. So begin, then post, and then call
   one of the functions below, which all end the bypass. The lock is held from beginning to end. */
typedef struct {
    rouse_scheduler_group *locked; /* NULL in a run with one thread */
    rouse_scope *target;           /* NULL if no remote child is inside it */
} rouse_bypass;

rouse_bypass rouse_bypass_begin(rouse_scope *target);
void rouse_bypass_cancel(rouse_bypass bypass, rouse_cause cause);
void rouse_bypass_stop(rouse_bypass bypass, bool grace_is_shorter);
void rouse_bypass_move_deadline(rouse_bypass bypass, bool is_earlier);

/* The deadline in force around a remote child, by what has been asked of the scopes around it,
   whether or not their threads have heard. On the child's thread. */
int64_t rouse_bypass_deadline(const rouse_remote_child *remote);

#endif
