#include "rouse/stop.h"

#include "core/base/detail.h"
#include "core/scope/cancel.h"
#include "core/scope/remote_child.h"
#include "core/scope/stop.h"
#include "core/scope/tree.h"
#include "core/scope/wait.h"

static bool stop_one(rouse_scope *scope, size_t depth, void *arg) {
    (void)arg;
    if (scope->stopping ||
        (depth && (scope->kind == SCOPE_SHIELD || scope->kind == SCOPE_UNSTOPPABLE)))
        return false;
    scope->stopping = true;
    rouse_remote_children_notify(scope, NEWS_STOP);
    if (scope->kind == SCOPE_STOPPABLE) rouse_scope_cancel_here(scope, ROUSE_CAUSE_STOP);
    return true;
}

void rouse_scope_spread_stop(rouse_scope *scope) {
    static const rouse_tree_visitor stop = {stop_one, NULL};
    ROUSE_ASSERT_OWN_THREAD(scope->scheduler);
    rouse_tree_walk(scope, &stop, NULL);
}

void rouse_scope_stop_here(rouse_scope *scope) {
    rouse_scope_spread_stop(scope);
    int64_t grace_end_ns = atomic_load(&scope->grace_end_ns);
    if (grace_end_ns < scope->own_deadline_ns) rouse_scope_set_deadline_here(scope, grace_end_ns);
}

bool rouse_is_stopping(void) {
    rouse_task *task = rouse_current_task();
    if (!task) return false;
    rouse_scheduler_read_mail(task->scheduler);
    return task->scope->stopping;
}

int rouse_stoppable_open(rouse_scope **scope, rouse_instant deadline) {
    return rouse_scope_begin("rouse_stoppable_open", scope, SCOPE_STOPPABLE, deadline.ns, NULL);
}

int rouse_unstoppable_open(rouse_scope **scope, rouse_instant deadline) {
    return rouse_scope_begin("rouse_unstoppable_open", scope, SCOPE_UNSTOPPABLE, deadline.ns, NULL);
}

static bool give_up(rouse_waiter *waiter) {
    (void)waiter;
    return true;
}

int rouse_wait_for_stop(void) {
    static const char call[] = "rouse_wait_for_stop";
    rouse_scope *idle;
    int status = rouse_scope_begin(call, &idle, SCOPE_STOPPABLE, ROUSE_NEVER_NS, NULL);
    if (status) return status;
    rouse_waiter waiter;
    rouse_waiter_init(&waiter, call, give_up);
    return rouse_scope_close(idle, rouse_park(&waiter));
}

static void name_task(rouse_task *task, size_t depth, void *watched) {
    const rouse_scope *scope = watched;
    rouse_node node = rouse_tree_describe_task(task, depth, rouse_now().ns);
    scope->straggler_hook(&node, scope->straggler_arg);
}

/* This uses only what the home knows, and does not ask the host: a straggler may be the very thing
   that keeps its thread from answering. */
static bool name_remote_children(rouse_scope *scope, size_t depth, void *watched) {
    const rouse_scope *top = watched;
    for (rouse_link *link = scope->remote_children.next; link != &scope->remote_children;
         link = link->next) {
        rouse_remote_child *remote = ROUSE_CONTAINER(link, rouse_remote_child, at_home);
        char name[ROUSE_NAME_SIZE];
        rouse_node node = rouse_remote_child_describe(remote, depth + 1, rouse_now().ns, name);
        top->straggler_hook(&node, top->straggler_arg);
    }
    return true;
}

static void name_stragglers(rouse_timer *timer) {
    static const rouse_tree_visitor name = {name_remote_children, name_task};
    rouse_scope *scope = ROUSE_CONTAINER(timer, rouse_scope, timer);
    bool owner_only_joins = scope->joiner || (scope->closing && !scope->nested);
    if (!owner_only_joins) name_task(scope->owner, 0, scope);
    rouse_tree_walk(scope, &name, scope);
}

void rouse_scope_await_stragglers(rouse_scope *scope) {
    rouse_timers *timers = &scope->scheduler->timers;
    rouse_timer_disarm(timers, &scope->timer);
    scope->timer.fire = name_stragglers;
    rouse_timer_arm(timers, &scope->timer, rouse_after(scope->patience).ns);
}

int rouse_scope_watch_stragglers(rouse_scope *scope, rouse_duration patience, rouse_node_fn hook,
                                 void *arg) {
    static const char call[] = "rouse_scope_watch_stragglers";
    if (!hook) return rouse_fail_null(call, "hook");
    if (patience <= 0) return rouse_fail(ROUSE_EINVAL, "%s: patience must be positive", call);
    int status = rouse_scope_check_usable(call, scope);
    if (status) return status;
    if (scope->scheduler != rouse_here)
        return rouse_fail(ROUSE_EMISUSE, "%s: the scope is on another thread", call);
    scope->straggler_hook = hook;
    scope->straggler_arg = arg;
    scope->patience = patience;
    if (scope->cause) rouse_scope_await_stragglers(scope);
    return 0;
}
