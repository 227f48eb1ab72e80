/* The calls on a scope that work from any thread: done at once on its own, else sent by mail. */
#include "core/scope/request.h"
#include "core/scope/bypass.h"
#include "core/scope/cancel.h"
#include "core/scope/remote_child.h"
#include "core/scope/stop.h"
#include "rouse/stop.h"

/* The lower bits are one for each rouse_cause. */
enum { REQUEST_DEADLINE = 1 << 8, REQUEST_STOP = 1 << 9, REQUEST_LATE = 1 << 10 };

void rouse_scope_on_request(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)scheduler;
    rouse_scope *scope = ROUSE_CONTAINER(mail, rouse_scope, request.mail);
    unsigned bits = rouse_request_take(&scope->request);
    if (bits & REQUEST_LATE) rouse_scope_notice_time(scope, rouse_now().ns);
    if (bits & 1U << ROUSE_CAUSE_TOKEN) rouse_scope_cancel_here(scope, ROUSE_CAUSE_TOKEN);
    if (bits & 1U << ROUSE_CAUSE_CANCEL) rouse_scope_cancel_here(scope, ROUSE_CAUSE_CANCEL);
    if (bits & REQUEST_DEADLINE)
        rouse_scope_set_deadline_here(scope, atomic_load(&scope->requested_deadline_ns));
    if (bits & REQUEST_STOP) rouse_scope_stop_here(scope);
}

static void post_cancel(rouse_scope *scope, rouse_cause cause, unsigned more_bits) {
    rouse_bypass bypass = rouse_bypass_begin(scope);
    rouse_request_post(scope->scheduler, &scope->request, 1U << cause | more_bits);
    rouse_bypass_cancel(bypass, cause);
}

void rouse_scope_request_cancel(rouse_scope *scope, rouse_cause cause) {
    post_cancel(scope, cause, 0);
}

/* True if the scope is on the caller's thread, which then acts on it directly. Requests that are
   still in the mail came earlier and go first. But outside a task the caller is a withdraw hook,
   in the middle of a walk of the tree that a delivery could change, so there they have to wait. */
static bool is_here(rouse_scope *scope) {
    if (scope->scheduler != rouse_here) return false;
    if (rouse_here->current) rouse_scheduler_read_mail(rouse_here);
    return true;
}

/* A remote child has a timer of its own, so it may meet a deadline before its scope does. If it
   then cancels the scope on its way out, the scope must still name the deadline as the first cause.
 */
static bool has_timed_out(const rouse_remote_child *remote) {
    return remote && remote->scope.cause && remote->scope.deadline_ns <= rouse_now().ns;
}

void rouse_scope_cancel_from(rouse_scope *inner, rouse_scope *target, rouse_cause cause) {
    rouse_remote_child *remote = inner ? inner->remote : NULL;
    unsigned late = has_timed_out(remote) ? REQUEST_LATE : 0;
    if (target->scheduler == rouse_here) {
        if (late) rouse_scope_notice_time(target, rouse_now().ns);
        rouse_scope_cancel_here(target, cause);
        if (target->remote == remote) return; /* so it is not further out than the child */
    } else {
        post_cancel(target, cause, late);
    }
    if (remote) rouse_remote_child_cancel_early(remote, target, cause);
}

void rouse_scope_cancel(rouse_scope *scope) {
    if (!scope) return;
    rouse_task *task = rouse_current_task();
    if (task) rouse_scheduler_read_mail(task->scheduler);
    rouse_scope_cancel_from(task ? task->scope : NULL, scope, ROUSE_CAUSE_CANCEL);
}

/* Gives whether the deadline is earlier than the one asked for before. */
static bool publish_deadline(rouse_scope *scope, int64_t deadline_ns) {
    return deadline_ns < atomic_exchange(&scope->requested_deadline_ns, deadline_ns);
}

void rouse_scope_set_deadline(rouse_scope *scope, rouse_instant deadline) {
    if (!scope || (scope->kind == SCOPE_SHIELD && deadline.ns == ROUSE_NEVER_NS)) return;
    if (is_here(scope)) {
        bool is_earlier = publish_deadline(scope, deadline.ns);
        rouse_scope_set_deadline_here(scope, deadline.ns);
        if (scope->has_routes) rouse_bypass_move_deadline(rouse_bypass_begin(scope), is_earlier);
    } else {
        rouse_bypass bypass = rouse_bypass_begin(scope);
        bool is_earlier = publish_deadline(scope, deadline.ns);
        rouse_request_post(scope->scheduler, &scope->request, REQUEST_DEADLINE);
        rouse_bypass_move_deadline(bypass, is_earlier);
        /* The caller may be inside that scope, and then expects rouse_remaining to show the move.
         */
        rouse_task *task = rouse_current_task();
        if (task && task->scope->remote) rouse_remote_child_update_deadline(task->scope->remote);
    }
}

void rouse_scope_stop(rouse_scope *scope, rouse_duration grace) {
    if (!scope) return;
    int64_t end_ns = rouse_after(grace).ns, known_ns = ROUSE_NEVER_NS;
    while (end_ns < known_ns &&
           !atomic_compare_exchange_weak(&scope->grace_end_ns, &known_ns, end_ns)) {
    }
    bool is_shorter = end_ns < known_ns;
    if (is_here(scope)) {
        rouse_scope_stop_here(scope);
        if (scope->has_routes) rouse_bypass_stop(rouse_bypass_begin(scope), is_shorter);
    } else {
        rouse_bypass bypass = rouse_bypass_begin(scope);
        rouse_request_post(scope->scheduler, &scope->request, REQUEST_STOP);
        rouse_bypass_stop(bypass, is_shorter);
    }
}
