#include "core/scope/bypass.h"

#include "core/scope/remote_child.h"

void rouse_bypass_remove(rouse_scope *scope) {
    os_mutex *lock = &scope->scheduler->group->routes_lock;
    rouse_os_mutex_lock(lock);
    rouse_list_remove(&scope->route);
    scope->has_routes = false;
    rouse_os_mutex_unlock(lock);
}

rouse_bypass rouse_bypass_begin(rouse_scope *target) {
    rouse_scheduler_group *group = target->scheduler->group;
    if (group->count == 1) return (rouse_bypass){0};
    rouse_os_mutex_lock(&group->routes_lock);
    return (rouse_bypass){group, target->has_routes ? target : NULL};
}

static void end(rouse_bypass bypass) {
    if (bypass.locked) rouse_os_mutex_unlock(&bypass.locked->routes_lock);
}

typedef struct {
    rouse_scope *target;
    rouse_cause cause;
} message;

typedef bool (*visitor)(rouse_scope *scope, message news);

/* Visits `top` and the scopes on its routes, outer ones first and without recursion. If `visit`
   gives false, what is inside that scope is skipped. */
static void walk_from(rouse_scope *top, message news, visitor visit) {
    for (rouse_scope *scope = top; scope;) {
        if (visit(scope, news) && scope->has_routes && !rouse_list_is_empty(&scope->routes)) {
            scope = ROUSE_CONTAINER(scope->routes.next, rouse_scope, route);
            continue;
        }
        while (scope != top &&
               scope->route.next == &rouse_scope_unshielded_parent_anywhere(scope)->routes)
            scope = rouse_scope_unshielded_parent_anywhere(scope);
        if (scope == top) return;
        scope = ROUSE_CONTAINER(scope->route.next, rouse_scope, route);
    }
}

static void walk(message news, visitor visit) {
    walk_from(news.target, news, visit);
}

static bool is_child_inside(const rouse_scope *scope, message news) {
    return scope->kind == SCOPE_REMOTE && scope != news.target;
}

/* When a thousand children all fail, only the first has to tell the others. */
static bool send_cancel(rouse_scope *scope, message news) {
    if (scope->cancel_sent) return false;
    scope->cancel_sent = true;
    if (!is_child_inside(scope, news)) return true;
    scope->remote->bypass_target = news.target;
    scope->remote->bypass_cause = news.cause;
    rouse_remote_child_notify(scope->remote, NEWS_CANCEL_ASKED);
    return true;
}

void rouse_bypass_cancel(rouse_bypass bypass, rouse_cause cause) {
    walk((message){bypass.target, cause}, send_cancel);
    end(bypass);
}

/* If the sender is on the target's thread, it has told that thread's own remote children. */
static bool send_deadline(rouse_scope *scope, message news) {
    if (!is_child_inside(scope, news)) return true;
    bool is_told =
        news.target->scheduler == rouse_here && scope->remote->home->remote == news.target->remote;
    if (!is_told) rouse_remote_child_notify(scope->remote, NEWS_DEADLINE_ASKED);
    return true;
}

/* An idle timeout may be put off thousands of times a second, so a later deadline is not sent: each
   child asks for it when its old one comes. The exception undoes an earlier one that was sent. The
   scope's thread might see only the sum of the two moves, and then have no news for the children.
 */
static void move_deadline(rouse_scope *target, bool is_earlier) {
    if (!target) return;
    atomic_store(&target->scheduler->group->deadline_has_moved, true);
    if (is_earlier || target->deadline_sent) walk((message){.target = target}, send_deadline);
    target->deadline_sent = is_earlier;
}

void rouse_bypass_move_deadline(rouse_bypass bypass, bool is_earlier) {
    move_deadline(bypass.target, is_earlier);
    end(bypass);
}

static bool send_stop(rouse_scope *scope, message news) {
    if (scope->stop_sent || (scope->kind == SCOPE_UNSTOPPABLE && scope != news.target))
        return false;
    scope->stop_sent = true;
    if (is_child_inside(scope, news)) rouse_remote_child_notify(scope->remote, NEWS_STOP);
    return true;
}

static bool cancel_stoppable(rouse_scope *scope, message news) {
    if (scope->kind == SCOPE_UNSTOPPABLE && scope != news.target) return false;
    if (scope->kind != SCOPE_STOPPABLE) return true;
    walk((message){scope, ROUSE_CAUSE_STOP}, send_cancel);
    return false;
}

void rouse_bypass_stop(rouse_bypass bypass, bool grace_is_shorter) {
    if (bypass.target && !bypass.target->stop_sent) {
        walk((message){.target = bypass.target}, send_stop);
        walk((message){.target = bypass.target}, cancel_stoppable);
    }
    if (grace_is_shorter) move_deadline(bypass.target, true);
    end(bypass);
}

/* No later walk goes past a scope that has been sent the news, so a branch that joins such a scope
   has to catch up now. The cause does not matter, since the home has the real one in its mail. */
static void send_missed_news(rouse_scope *branch, rouse_scope *outer) {
    message news = {outer, ROUSE_CAUSE_PARENT};
    if (outer->cancel_sent) walk_from(branch, news, send_cancel);
    if (!outer->stop_sent) return;
    walk_from(branch, news, send_stop);
    walk_from(branch, news, cancel_stoppable);
}

static void add_route(rouse_scope *scope) {
    for (rouse_scope *outer; (outer = rouse_scope_unshielded_parent_anywhere(scope));) {
        bool is_new = !outer->has_routes;
        if (is_new) {
            rouse_list_init(&outer->routes);
            outer->has_routes = true;
        }
        rouse_list_append(&outer->routes, &scope->route);
        /* A remote child's scope was put on a route by its own home. */
        if (!is_new || outer->kind == SCOPE_REMOTE) {
            send_missed_news(scope, outer);
            return;
        }
        outer->cancel_sent = outer->stop_sent = outer->deadline_sent = false;
        rouse_list_init(&outer->route); /* a shield is on no route from further out */
        scope = outer;
    }
}

/* Under the lock, no news can reach the host before the child does, and nothing that the child
   sets off can find it missing from the routes. */
void rouse_bypass_send_off(rouse_remote_child *remote) {
    os_mutex *lock = &remote->home->scheduler->group->routes_lock;
    rouse_os_mutex_lock(lock);
    rouse_mail_post(remote->scope.scheduler, &remote->trip);
    add_route(&remote->scope);
    rouse_os_mutex_unlock(lock);
}

int64_t rouse_bypass_deadline(const rouse_remote_child *remote) {
    int64_t earliest_ns = ROUSE_NEVER_NS;
    for (rouse_scope *outer = remote->home; outer;
         outer = rouse_scope_unshielded_parent_anywhere(outer)) {
        int64_t deadline_ns = atomic_load(&outer->requested_deadline_ns);
        int64_t grace_end_ns = atomic_load(&outer->grace_end_ns);
        if (deadline_ns < earliest_ns) earliest_ns = deadline_ns;
        if (grace_end_ns < earliest_ns) earliest_ns = grace_end_ns;
    }
    return earliest_ns;
}
