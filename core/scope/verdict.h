/* What a scope makes of the statuses of its work: failures, the verdict and the report.
 *
 * A close without a report returns only a status and a detail, which its caller usually passes on
 * to the scope around it. The name of the task that failed, and any later failures, should get
 * there too. So the closing task keeps the closed scope's record, with those in it, and when the
 * task gives that same failure to another scope, they go along. If it handles the failure, they go
 * nowhere. */
#ifndef ROUSE_CORE_SCOPE_VERDICT_H
#define ROUSE_CORE_SCOPE_VERDICT_H

#include "core/scope/scope.h"

/* Takes the non-zero status of the body, a child or a deferred action that `task` ran. */
void rouse_scope_take_status(rouse_scope *scope, rouse_task *task, int status);

/* Moves all the failures of `inner`, which has at least one and has ended, to `scope`. */
void rouse_scope_take_failures(rouse_scope *scope, rouse_scope *inner);

/* The verdict of a joined scope, with its detail. It moves the failures to `report`. Without one
   it leaves them in the scope, for rouse_task_keep_failed_scope. */
int rouse_scope_judge(rouse_scope *scope, rouse_report *report);

/* Keeps the record of a scope that `task` has closed, in place of an earlier one. */
void rouse_task_keep_failed_scope(rouse_task *task, rouse_scope *scope);

/* Gives that record, if there is one, back to the pool. */
void rouse_task_drop_failed_scope(rouse_task *task);

#endif
