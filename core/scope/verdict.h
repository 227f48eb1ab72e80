/* What a scope makes of the statuses of its work: failures, the verdict and the report. */
#ifndef ROUSE_CORE_SCOPE_VERDICT_H
#define ROUSE_CORE_SCOPE_VERDICT_H

#include "core/scope/scope.h"

/* Takes the non-zero status of the body, a child or a deferred action that `task` ran. */
void rouse_scope_take_status(rouse_scope *scope, const rouse_task *task, int status);
void rouse_scope_take_failure(rouse_scope *scope, const rouse_failure *failure);

/* The verdict of a joined scope, with its detail. It moves the failures to `report`, if any. */
int rouse_scope_judge(rouse_scope *scope, rouse_report *report);

#endif
