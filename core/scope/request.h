/* Cancelling a scope from any thread. */
#ifndef ROUSE_CORE_SCOPE_REQUEST_H
#define ROUSE_CORE_SCOPE_REQUEST_H

#include "core/scope/scope.h"

/* `inner` is the caller's scope, or NULL. If the cancel is going to reach `inner`, it has done so
   by the time this returns, even if `target` is on another thread. */
void rouse_scope_cancel_from(rouse_scope *inner, rouse_scope *target, rouse_cause cause);

/* Always goes by mail, so it runs no withdraw hook and the caller may hold a lock. */
void rouse_scope_request_cancel(rouse_scope *scope, rouse_cause cause);

/* Delivers a scope's `request`. */
void rouse_scope_on_request(rouse_scheduler *scheduler, rouse_mail *mail);

#endif
