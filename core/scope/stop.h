/* Stop requests, and naming the tasks that outstay a cancel. All on the scope's own thread. */
#ifndef ROUSE_CORE_SCOPE_STOP_H
#define ROUSE_CORE_SCOPE_STOP_H

#include "core/scope/scope.h"

/* Passes a stop request down the tree, and brings the deadline forward to the end of the grace. */
void rouse_scope_stop_here(rouse_scope *scope);

/* Only passes the request down. */
void rouse_scope_spread_stop(rouse_scope *scope);

/* For a scope that has just been cancelled: starts the timer that calls its straggler hook. */
void rouse_scope_await_stragglers(rouse_scope *scope);

#endif
