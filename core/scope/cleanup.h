/* The actions that are deferred to a scope's close. */
#ifndef ROUSE_CORE_SCOPE_CLEANUP_H
#define ROUSE_CORE_SCOPE_CLEANUP_H

#include "core/scope/scope.h"

/* Runs the action that was deferred last, on the scope's owner. */
void rouse_scope_run_deferred(rouse_scope *scope);

#endif
