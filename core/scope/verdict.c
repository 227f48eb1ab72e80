#include "core/scope/verdict.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/scope/cancel.h"
#include "core/scope/scope_pool.h"

/* A task that handles a failure keeps its record for nothing, maybe for long, so that is bounded.
 */
enum { MOST_KEPT_AFTER_A_CLOSE = 10000 };

/* These form a list, not an array, so that a scope can take over another's in constant time. */
typedef struct {
    rouse_link link;
    rouse_failure failure;
} later_failure;

static rouse_link *suppressed_list(rouse_scope *scope) {
    if (!scope->suppressed_count) rouse_list_init(&scope->suppressed);
    return &scope->suppressed;
}

static void suppress(rouse_scope *scope, const rouse_failure *failure) {
    later_failure *later = malloc(sizeof *later);
    if (!later) {
        scope->unrecorded_count++;
        return;
    }
    later->failure = *failure;
    rouse_list_append(suppressed_list(scope), &later->link);
    scope->suppressed_count++;
}

/* Frees all but the first `keep`, and counts them as unrecorded. */
static void shorten_suppressed(rouse_scope *scope, size_t keep) {
    for (rouse_link *link = scope->suppressed.previous; scope->suppressed_count > keep;) {
        later_failure *last = ROUSE_CONTAINER(link, later_failure, link);
        link = link->previous;
        rouse_list_remove(&last->link);
        free(last);
        scope->suppressed_count--;
        scope->unrecorded_count++;
    }
}

static void forget_failures(rouse_scope *scope) {
    shorten_suppressed(scope, 0);
    scope->unrecorded_count = 0;
    scope->failure.status = 0;
}

static void take_failure(rouse_scope *scope, const rouse_failure *failure) {
    if (scope->failure.status)
        suppress(scope, failure);
    else
        scope->failure = *failure;
    rouse_scope_cancel_here(scope, ROUSE_CAUSE_SIBLING);
}

void rouse_scope_take_failures(rouse_scope *scope, rouse_scope *inner) {
    take_failure(scope, &inner->failure);
    rouse_list_append_all(suppressed_list(scope), suppressed_list(inner));
    scope->suppressed_count += inner->suppressed_count;
    scope->unrecorded_count += inner->unrecorded_count;
    inner->suppressed_count = inner->unrecorded_count = 0;
}

void rouse_task_drop_failed_scope(rouse_task *task) {
    if (!task->failed_scope) return;
    forget_failures(task->failed_scope);
    rouse_scope_pool_put(task->scheduler, task->failed_scope);
    task->failed_scope = NULL;
}

void rouse_task_keep_failed_scope(rouse_task *task, rouse_scope *scope) {
    rouse_task_drop_failed_scope(task);
    shorten_suppressed(scope, MOST_KEPT_AFTER_A_CLOSE);
    task->failed_scope = scope;
}

/* Whether the task's status is the failure that a close gave it. It may have put words of its own
   around the detail, as in "loading: %s", which can push the end of that out of the buffer. */
static bool passes_on(const rouse_task *task, int status, const rouse_failure *failure) {
    enum { TELLING_SIZE = 32, LONGEST_CHARACTER = 4 };
    if (status != failure->status) return false;
    if (strlen(task->detail) < ROUSE_DETAIL_SIZE - LONGEST_CHARACTER)
        return strstr(task->detail, failure->detail);
    char start[TELLING_SIZE];
    rouse_copy_text(start, sizeof start, failure->detail);
    return strstr(task->detail, start);
}

static void take_own_failure(rouse_scope *scope, const rouse_task *task, int status) {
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
    take_failure(scope, &failure);
}

static void take_real_failure(rouse_scope *scope, rouse_task *task, int status) {
    rouse_scope *inner = task->failed_scope;
    if (!inner || !passes_on(task, status, &inner->failure)) {
        take_own_failure(scope, task, status);
        return;
    }
    rouse_copy_text(inner->failure.detail, sizeof inner->failure.detail, task->detail);
    rouse_scope_take_failures(scope, inner);
    rouse_task_drop_failed_scope(task);
}

void rouse_scope_take_status(rouse_scope *scope, rouse_task *task, int status) {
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

static void fill_report(rouse_scope *scope, rouse_report *report) {
    report->cut_short = scope->cut_short;
    report->cause = scope->cause;
    if (scope->failure.status) report->primary = scope->failure;
    if (scope->suppressed_count) {
        report->suppressed = malloc(scope->suppressed_count * sizeof *report->suppressed);
        const rouse_link *list = &scope->suppressed;
        for (rouse_link *link = list->next; report->suppressed && link != list; link = link->next)
            report->suppressed[report->suppressed_count++] =
                ROUSE_CONTAINER(link, later_failure, link)->failure;
    }
    report->unrecorded_count =
        scope->unrecorded_count + scope->suppressed_count - report->suppressed_count;
}

int rouse_scope_judge(rouse_scope *scope, rouse_report *report) {
    int status = verdict(scope);
    if (!report) return status;
    fill_report(scope, report);
    forget_failures(scope);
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
