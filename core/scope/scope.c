/* Opening, joining and closing scopes. */
#include "core/scope/scope.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/attendant.h"
#include "core/scope/bypass.h"
#include "core/scope/cancel.h"
#include "core/scope/cleanup.h"
#include "core/scope/request.h"
#include "core/scope/scope_pool.h"
#include "core/scope/token.h"
#include "core/scope/verdict.h"
#include "core/scope/wait.h"
#include "rouse/race.h"

/* All that a record from the pool needs. The rest is the same as it was, or was reset by the close.
 */
static inline void reset(rouse_scope *scope, rouse_scope_kind kind, int64_t deadline_ns) {
    scope->kind = kind;
    scope->cause = ROUSE_CAUSE_NONE;
    scope->under_run = scope->closing = scope->stopping = scope->cut_short = false;
    scope->settled = false;
    scope->own_deadline_ns = scope->deadline_ns = deadline_ns;
    atomic_store_explicit(&scope->requested_deadline_ns, deadline_ns, memory_order_relaxed);
    atomic_store_explicit(&scope->grace_end_ns, ROUSE_NEVER_NS, memory_order_relaxed);
}

void rouse_scope_init(rouse_scope *scope, rouse_scheduler *scheduler, rouse_scope_kind kind) {
    scope->scheduler = scheduler;
    rouse_list_init(&scope->children);
    rouse_list_init(&scope->remote_children);
    scope->request.mail.deliver = rouse_scope_on_request;
    reset(scope, kind, ROUSE_NEVER_NS);
}

static rouse_scope *allocate(rouse_scheduler *scheduler) {
    if (scheduler->spare_scopes) return rouse_scope_pool_take(scheduler);
    rouse_scope *scope = calloc(1, sizeof *scope);
    if (scope) rouse_scope_init(scope, scheduler, SCOPE_PLAIN);
    return scope;
}

/* The pointer by which the tree leads down to this scope. */
static rouse_scope **link_to(const rouse_scope *scope) {
    rouse_task *owner = scope->owner;
    return scope->parent == owner->home ? &owner->outermost : &scope->parent->nested;
}

static void inherit(rouse_scope *scope, int64_t now_ns) {
    rouse_scope *parent = rouse_scope_unshielded_parent(scope);
    if (parent && parent->deadline_ns < scope->deadline_ns)
        scope->deadline_ns = parent->deadline_ns;
    scope->stopping = parent && parent->stopping && scope->kind != SCOPE_UNSTOPPABLE;
    if (scope->token) scope->scheduler->token_watchers++;
    bool token_cancelled = scope->token && rouse_token_watch(scope);

    if (parent && parent->cause)
        rouse_scope_cancel_here(scope, ROUSE_CAUSE_PARENT);
    else if (token_cancelled)
        rouse_scope_cancel_here(scope, ROUSE_CAUSE_TOKEN);
    else if (scope->stopping && scope->kind == SCOPE_STOPPABLE)
        rouse_scope_cancel_here(scope, ROUSE_CAUSE_STOP);
    else
        rouse_scope_arm(scope, now_ns);
}

/* An instant that tells whether `deadline_ns` has passed. rouse_after has usually just read the
   exact clock, and a deadline that is far off does not need a second reading. */
static int64_t time_to_compare(const rouse_scheduler *scheduler, int64_t deadline_ns) {
    if (deadline_ns == ROUSE_NEVER_NS) return 0;
    if (scheduler->virtual_clock) return scheduler->virtual_now_ns;
    int64_t recent_ns = rouse_os_recent_ns();
    return deadline_ns > recent_ns + OS_RECENT_LAG_NS ? recent_ns : rouse_os_now_ns();
}

int rouse_scope_begin(const char *call, rouse_scope **scope, rouse_scope_kind kind,
                      int64_t deadline_ns, rouse_token *token) {
    if (!scope) return rouse_fail_null(call, "scope");
    *scope = NULL;
    if (kind == SCOPE_SHIELD && deadline_ns == ROUSE_NEVER_NS)
        return rouse_fail(ROUSE_EINVAL, "%s: a shield needs a finite deadline", call);
    rouse_task *task = rouse_current_task();
    if (!task) return rouse_fail_outside(call);
    rouse_scheduler *scheduler = task->scheduler;
    rouse_scope *parent = task->scope, *opened = allocate(scheduler);
    if (!opened) return rouse_fail(ROUSE_ENOMEM, "%s: no memory for a scope", call);

    rouse_scheduler_read_mail(scheduler);
    int64_t now_ns = time_to_compare(
        scheduler, deadline_ns < parent->deadline_ns ? deadline_ns : parent->deadline_ns);
    if (parent->deadline_ns <= now_ns) rouse_scope_notice_time(parent, now_ns);

    reset(opened, kind, deadline_ns);
    opened->parent = parent;
    opened->remote = parent->remote;
    opened->owner = task;
    opened->token = token;
    *scope = *link_to(opened) = task->scope = opened;
    inherit(opened, now_ns);
    return 0;
}

int rouse_scope_open(rouse_scope **scope, rouse_instant deadline, rouse_token *token) {
    return rouse_scope_begin("rouse_scope_open", scope, SCOPE_PLAIN, deadline.ns, token);
}

int rouse_shield_open(rouse_scope **scope, rouse_instant deadline) {
    return rouse_scope_begin("rouse_shield_open", scope, SCOPE_SHIELD, deadline.ns, NULL);
}

int rouse_race_open(rouse_scope **scope, rouse_instant deadline) {
    return rouse_scope_begin("rouse_race_open", scope, SCOPE_RACE, deadline.ns, NULL);
}

int rouse_scope_check_usable(const char *call, const rouse_scope *scope) {
    rouse_task *task = rouse_current_task();
    if (!task) return rouse_fail_outside(call);
    if (!scope) return rouse_fail_null(call, "scope");
    if (scope->scheduler->group != task->scheduler->group)
        return rouse_fail(ROUSE_EMISUSE, "%s: the scope belongs to another rouse_run", call);
    if (!scope->owner) return rouse_fail(ROUSE_EMISUSE, "%s: the scope is closed", call);
    return 0;
}

/* A child or a deferred action may spawn or defer again, and so may mail from another thread. So
   this goes round until neither children nor actions are left. */
static ROUSE_NOT_INLINED void join(rouse_scope *scope) {
    for (;;) {
        rouse_scheduler_read_mail(scope->scheduler);
        if (scope->child_count > scope->attendant_count) {
            rouse_waiter joiner;
            rouse_waiter_init(&joiner, "rouse_scope_close", NULL);
            scope->joiner = &joiner;
            rouse_park(&joiner);
            scope->joiner = NULL;
        } else if (scope->attendant_count) {
            rouse_attendants_dismiss(scope);
        } else if (scope->deferred) {
            rouse_scope_run_deferred(scope);
        } else if (scope->attendants) {
            rouse_attendants_release(scope);
        } else {
            return;
        }
    }
}

static ROUSE_ALWAYS_INLINE int close_innermost(rouse_task *task, int body_status,
                                               rouse_report *report) {
    rouse_scope *scope = task->scope;
    rouse_scheduler *scheduler = scope->scheduler;
    assert(scope->owner == task && !scope->nested);
    scope->closing = true;
    if (body_status) rouse_scope_take_status(scope, task, body_status);
    if (scope->child_count || scope->deferred || rouse_mailbox_has_mail(&scheduler->mailbox))
        join(scope);
    if (scope->token) {
        rouse_token_unwatch(scope);
        rouse_scheduler_read_mail(scheduler); /* the token's cancel may still be in the mail */
        if (!scope->cause) scheduler->token_watchers--;
        scope->token = NULL;
    }
    int verdict = scope->cause || report ? rouse_scope_judge(scope, report) : 0;

    rouse_timer_disarm(&scheduler->timers, &scope->timer);
    if (scope->has_routes) rouse_bypass_remove(scope);
    *link_to(scope) = NULL;
    task->scope = scope->parent;
    scope->owner = NULL;
    scope->straggler_hook = NULL;
    scope->cause = ROUSE_CAUSE_CANCEL; /* so that calls on a stale handle do nothing */
    scope->closes++;
    if (scope->failure.status)
        rouse_task_keep_failed_scope(task, scope);
    else
        rouse_scope_pool_put(scheduler, scope);
    return verdict;
}

static ROUSE_NOT_INLINED int close_out_of_order(rouse_scope *scope, rouse_report *report) {
    static const char message[] =
        "rouse_scope_close: out of order: a scope inside it is still open";
    rouse_task *task = scope->owner;
    bool closable = true;
    for (rouse_scope *inner = scope->nested; inner; inner = inner->nested) {
        rouse_scope_cancel_here(inner, ROUSE_CAUSE_CANCEL);
        if (inner->under_run || inner->closing) closable = false;
    }
    if (closable) {
        rouse_scope_cancel_here(scope, ROUSE_CAUSE_CANCEL);
        while (scope->nested)
            close_innermost(task, 0, NULL);
        close_innermost(task, rouse_fail(ROUSE_EMISUSE, "%s", message), report);
    }
    return rouse_fail(ROUSE_EMISUSE, "%s", message);
}

static int close_checked(rouse_scope *scope, int body_status, rouse_report *report) {
    if (!scope) return body_status;
    rouse_task *task = rouse_current_task();
    if (!task) return rouse_fail_outside("rouse_scope_close");
    if (scope->owner != task)
        return rouse_fail(ROUSE_EMISUSE, "rouse_scope_close: %s",
                          scope->owner ? "only the task that opened a scope may close it"
                                       : "the scope is closed");
    if (scope->under_run || scope->closing)
        return rouse_fail(ROUSE_EMISUSE, "rouse_scope_close: this scope is closed by the "
                                         "rouse_scope_run or close that is in progress");
    if (scope->nested) return close_out_of_order(scope, report);
    return rouse_call_end(close_innermost(task, body_status, report));
}

int rouse_scope_close(rouse_scope *scope, int body_status) {
    return close_checked(scope, body_status, NULL);
}

int rouse_scope_close_report(rouse_scope *scope, int body_status, rouse_report *report) {
    if (report) *report = (rouse_report){0};
    int verdict = close_checked(scope, body_status, report);
    if (report) report->status = verdict;
    return verdict;
}

int rouse_race_close(rouse_scope *scope, int status) {
    if (!scope) return status;
    bool may_close = scope->owner && scope->owner == rouse_current_task();
    if (may_close && scope->kind != SCOPE_RACE)
        return rouse_scope_close(
            scope, rouse_fail(ROUSE_EMISUSE, "rouse_race_close: the scope is not a race"));
    if (may_close) scope->settled = true;
    int failure = rouse_scope_close(scope, 0);
    if (failure) return failure;
    return status == ROUSE_ECANCELED ? rouse_scope_check(rouse_current_task()->scope) : status;
}

int rouse_scope_run_body(rouse_scope *scope, rouse_scope_fn body, void *arg) {
    scope->under_run = true;
    int status = body(scope, arg);
    if (!rouse_here || scope->owner->scope != scope)
        rouse_caller_abort_on_return("the body of rouse_scope_run");
    return close_innermost(scope->owner, status, NULL);
}

int rouse_scope_run(rouse_scope_fn body, void *arg, rouse_instant deadline, rouse_token *token) {
    if (!body) return rouse_fail_null("rouse_scope_run", "body");
    rouse_scope *scope;
    int status = rouse_scope_begin("rouse_scope_run", &scope, SCOPE_PLAIN, deadline.ns, token);
    return scope ? rouse_call_end(rouse_scope_run_body(scope, body, arg)) : status;
}
