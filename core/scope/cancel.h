/* Cancels and deadlines, on the scope's own thread. request.h has the calls for any thread. */
#ifndef ROUSE_CORE_SCOPE_CANCEL_H
#define ROUSE_CORE_SCOPE_CANCEL_H

#include "core/scope/scope.h"

void rouse_scope_cancel_here(rouse_scope *scope, rouse_cause cause);
void rouse_scope_set_deadline_here(rouse_scope *scope, int64_t deadline_ns);

/* Arms the own deadline of a scope that is not cancelled, or cancels it if that has passed. */
void rouse_scope_arm(rouse_scope *scope, int64_t now_ns);

/* Cancels the scope, and those around it, if their deadlines have passed. */
void rouse_scope_notice_time(rouse_scope *scope, int64_t now_ns);

/* Reads the mail and the clock. True if the scope is then cancelled. */
bool rouse_scope_catch_up(rouse_scope *scope);

/* Marks the cancelled scopes from this one up to the nearest shield or race. */
void rouse_scope_mark_cut_short(rouse_scope *scope);

/* 0, or ROUSE_ECANCELED for a call to return. */
static inline int rouse_scope_check(rouse_scope *scope) {
    if (!scope->cause) return 0;
    rouse_scope_mark_cut_short(scope);
    return ROUSE_ECANCELED;
}

#endif
