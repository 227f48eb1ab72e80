/* Pushing cancels and deadlines down one thread's part of the tree. */
#include "core/scope/cancel.h"
#include "core/scope/bypass.h"
#include "core/scope/remote_child.h"
#include "core/scope/stop.h"
#include "core/scope/token.h"
#include "core/scope/tree.h"

static void interrupt_if_inside(rouse_task *task, const rouse_scope *scope) {
    if (task->scope == scope && task->waiter) rouse_interrupt(task->waiter, ROUSE_ECANCELED);
}

static void interrupt_child(rouse_task *task, size_t depth, void *arg) {
    (void)depth, (void)arg;
    interrupt_if_inside(task, task->home);
}

static bool cancel_one(rouse_scope *scope, size_t depth, void *cause) {
    rouse_scheduler *scheduler = scope->scheduler;
    if (scope->cause || (depth && scope->kind == SCOPE_SHIELD)) return false;
    scope->cause = depth ? ROUSE_CAUSE_PARENT : *(rouse_cause *)cause;
    if (scope->token) scheduler->token_watchers--;
    rouse_timer_disarm(&scheduler->timers, &scope->timer);
    if (scope->straggler_hook) rouse_scope_await_stragglers(scope);
    rouse_remote_children_notify(scope, NEWS_CANCEL);
    if (scope->owner) interrupt_if_inside(scope->owner, scope);
    return true;
}

void rouse_scope_cancel_here(rouse_scope *scope, rouse_cause cause) {
    static const rouse_tree_visitor cancel = {cancel_one, interrupt_child};
    ROUSE_ASSERT_OWN_THREAD(scope->scheduler);
    /* Only a deadline needs no bypass, since each remote child has a timer for it. */
    bool bypasses = scope->has_routes && !scope->cause && cause != ROUSE_CAUSE_DEADLINE;
    rouse_tree_walk(scope, &cancel, &cause);
    if (bypasses) rouse_bypass_cancel(rouse_bypass_begin(scope), cause);
}

/* False if the deadline turns out to have been put off, on a thread that has yet to say so. */
static ROUSE_NOT_INLINED bool expire(rouse_scope *scope) {
    if (scope->kind == SCOPE_REMOTE && rouse_remote_child_extend(scope->remote)) return false;
    bool by_token = rouse_token_has_posted(scope->token);
    rouse_scope_cancel_here(scope, by_token ? ROUSE_CAUSE_TOKEN : ROUSE_CAUSE_DEADLINE);
    return true;
}

static void on_deadline(rouse_timer *timer) {
    expire(ROUSE_CONTAINER(timer, rouse_scope, timer));
}

void rouse_scope_arm(rouse_scope *scope, int64_t now_ns) {
    scope->timer.fire = on_deadline;
    if (scope->own_deadline_ns <= now_ns)
        expire(scope);
    else
        rouse_timer_arm(&scope->scheduler->timers, &scope->timer, scope->own_deadline_ns);
}

static bool inherit_deadline(rouse_scope *scope, size_t depth, void *arg) {
    (void)depth, (void)arg;
    const rouse_scope *parent = rouse_scope_unshielded_parent(scope);
    int64_t deadline_ns = scope->own_deadline_ns;
    if (parent && parent->deadline_ns < deadline_ns) deadline_ns = parent->deadline_ns;
    if (deadline_ns == scope->deadline_ns) return false;
    scope->deadline_ns = deadline_ns;
    rouse_remote_children_notify(scope, NEWS_DEADLINE);
    return true;
}

void rouse_scope_set_deadline_here(rouse_scope *scope, int64_t deadline_ns) {
    static const rouse_tree_visitor inherit = {inherit_deadline, NULL};
    ROUSE_ASSERT_OWN_THREAD(scope->scheduler);
    if (scope->cause) return;
    int64_t grace_end_ns = atomic_load_explicit(&scope->grace_end_ns, memory_order_relaxed);
    scope->own_deadline_ns = deadline_ns < grace_end_ns ? deadline_ns : grace_end_ns;
    rouse_tree_walk(scope, &inherit, NULL);
    rouse_timer_disarm(&scope->scheduler->timers, &scope->timer);
    rouse_scope_arm(scope, rouse_scheduler_now_ns(scope->scheduler));
}

void rouse_scope_notice_time(rouse_scope *scope, int64_t now_ns) {
    while (!scope->cause && scope->deadline_ns <= now_ns) {
        rouse_scope *top = scope;
        for (rouse_scope *outer;
             (outer = rouse_scope_unshielded_parent(top)) && outer->deadline_ns <= now_ns;)
            top = outer;
        if (expire(top)) return;
    }
}

bool rouse_scope_catch_up(rouse_scope *scope) {
    rouse_scheduler_read_mail(scope->scheduler);
    if (!scope->cause && scope->deadline_ns != ROUSE_NEVER_NS)
        rouse_scope_notice_time(scope, rouse_scheduler_now_ns(scope->scheduler));
    return scope->cause != ROUSE_CAUSE_NONE;
}

/* When 10,000 nested scopes unwind, each of their calls comes here, and walking to the top every
   time would be quadratic. So a marked scope remembers how far up the marks are known to go, and a
   later walk jumps there. It still has to look beyond, where a scope may have been cancelled since.
 */
void rouse_scope_mark_cut_short(rouse_scope *scope) {
    rouse_scope *top = NULL;
    for (rouse_scope *next = scope; next && next->cause;) {
        if (!next->cut_short) next->marked_up_to = next;
        next->cut_short = true;
        top = next->marked_up_to;
        /* The losers of a race are not the caller's work. */
        next = top->kind == SCOPE_RACE ? NULL : rouse_scope_unshielded_parent(top);
    }
    while (top && scope->marked_up_to != top) {
        rouse_scope *next = scope->marked_up_to->parent;
        scope->marked_up_to = top;
        scope = next;
    }
}

bool rouse_is_cancelled(void) {
    rouse_task *task = rouse_current_task();
    return task && rouse_scope_catch_up(task->scope);
}

rouse_duration rouse_remaining(void) {
    rouse_task *task = rouse_current_task();
    if (!task) return INT64_MAX;
    rouse_scheduler_read_mail(task->scheduler);
    return rouse_time_left(task->scope->deadline_ns, rouse_scheduler_now_ns(task->scheduler));
}
