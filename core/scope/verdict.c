#include <stdio.h>
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/cancel.h"
#include "core/scope/scope.h"
#include "core/scope/verdict.h"

static void suppress(rouse_scope *scope, const rouse_failure *failure) {
    size_t count = scope->suppressed_count;
    bool is_full = (count & (count - 1)) == 0; /* the capacity doubles */
    if (is_full) {
        rouse_failure *grown = realloc(scope->suppressed, (count ? 2 * count : 1) * sizeof *grown);
        if (!grown) {
            scope->unrecorded_count++;
            return;
        }
        scope->suppressed = grown;
    }
    scope->suppressed[scope->suppressed_count++] = *failure;
}

void rouse_scope_take_failure(rouse_scope *scope, const rouse_failure *failure) {
    if (scope->failure.status)
        suppress(scope, failure);
    else
        scope->failure = *failure;
    rouse_scope_cancel_here(scope, ROUSE_CAUSE_SIBLING);
}

static void take_real_failure(rouse_scope *scope, const rouse_task *task, int status) {
    rouse_failure failure = {.status = status == ROUSE_ECANCELED ? ROUSE_EMISUSE : status};
    rouse_copy_text(failure.task, sizeof failure.task, task->name);
    const char *space = *task->name ? " " : "";
    if (status == ROUSE_ECANCELED)
        snprintf(failure.detail, sizeof failure.detail,
                 "task%s%s gave ROUSE_ECANCELED to a %s that was not cancelled", space, task->name,
                 scope->kind == SCOPE_SHIELD ? "shield" : "scope");
    else if (*task->detail)
        rouse_copy_text(failure.detail, sizeof failure.detail, task->detail);
    else
        snprintf(failure.detail, sizeof failure.detail, "task%s%s failed with status %d", space,
                 task->name, status);
    rouse_scope_take_failure(scope, &failure);
}

void rouse_scope_take_status(rouse_scope *scope, const rouse_task *task, int status) {
    ROUSE_ASSERT_OWN_THREAD(scope->scheduler);
    if (status == ROUSE_ECANCELED && rouse_scope_catch_up(scope))
        rouse_scope_mark_cut_short(scope);
    else
        take_real_failure(scope, task, status);
}

static int verdict(rouse_scope *scope) {
    if (scope->failure.status)
        return rouse_fail(scope->failure.status, "%s", scope->failure.detail);
    if (!scope->cut_short || scope->settled) return 0;
    if (scope->kind == SCOPE_RACE && scope->cause == ROUSE_CAUSE_CANCEL) return 0;
    rouse_scope *parent = rouse_scope_unshielded_parent(scope);
    if (parent && rouse_scope_catch_up(parent)) return rouse_scope_check(parent);
    if (scope->cause != ROUSE_CAUSE_DEADLINE) return 0;
    return rouse_fail(ROUSE_EDEADLINE, "the deadline of a %s cut its work short",
                      scope->kind == SCOPE_SHIELD ? "shield" : "scope");
}

int rouse_scope_judge(rouse_scope *scope, rouse_report *report) {
    int status = verdict(scope);
    if (report) {
        report->cut_short = scope->cut_short;
        report->cause = scope->cause;
        if (scope->failure.status) report->primary = scope->failure;
        report->suppressed = scope->suppressed;
        report->suppressed_count = scope->suppressed_count;
        report->unrecorded_count = scope->unrecorded_count;
    } else {
        free(scope->suppressed);
    }
    scope->failure.status = 0;
    scope->suppressed = NULL;
    scope->suppressed_count = scope->unrecorded_count = 0;
    return status;
}

void rouse_report_free(rouse_report *report) {
    if (!report) return;
    free(report->suppressed);
    report->suppressed = NULL;
    report->suppressed_count = 0;
}

const char *rouse_cause_name(rouse_cause cause) {
    switch (cause) {
    case ROUSE_CAUSE_NONE: return "none";
    case ROUSE_CAUSE_DEADLINE: return "deadline";
    case ROUSE_CAUSE_TOKEN: return "token";
    case ROUSE_CAUSE_SIBLING: return "sibling";
    case ROUSE_CAUSE_PARENT: return "parent";
    case ROUSE_CAUSE_CANCEL: return "cancel";
    case ROUSE_CAUSE_STOP: return "stop";
    }
    return "unknown";
}
