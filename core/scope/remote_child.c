#include "core/scope/remote_child.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/bypass.h"
#include "core/scope/cancel.h"
#include "core/scope/child.h"
#include "core/scope/request.h"
#include "core/scope/stop.h"
#include "core/scope/verdict.h"

static void release(rouse_remote_child *remote) {
    if (atomic_fetch_sub(&remote->references, 1) != 1) return;
    rouse_os_mutex_destroy(&remote->name_lock);
    free(remote);
}

static void cancel_ahead_of_home(rouse_remote_child *remote, rouse_scope *target,
                                 rouse_cause cause) {
    if (remote->scope.cause) return;
    remote->early_target = target;
    remote->early_cause = cause;
    rouse_scope_cancel_here(&remote->scope, ROUSE_CAUSE_PARENT);
}

void rouse_remote_child_update_deadline(rouse_remote_child *remote) {
    rouse_scope_set_deadline_here(&remote->scope, rouse_bypass_deadline(remote));
}

bool rouse_remote_child_extend(rouse_remote_child *remote) {
    rouse_scope *scope = &remote->scope;
    if (scope->cause || !atomic_load(&scope->scheduler->group->deadline_has_moved)) return false;
    int64_t deadline_ns = rouse_bypass_deadline(remote);
    if (deadline_ns <= rouse_scheduler_now_ns(scope->scheduler)) return false;
    rouse_scope_set_deadline_here(scope, deadline_ns);
    return true;
}

static void apply_news(rouse_remote_child *remote, unsigned news) {
    rouse_scope *scope = &remote->scope;
    if (news & NEWS_CANCEL) rouse_scope_cancel_here(scope, ROUSE_CAUSE_PARENT);
    if (news & NEWS_CANCEL_ASKED)
        cancel_ahead_of_home(remote, remote->bypass_target, remote->bypass_cause);
    /* With a timer of its own, the deadline holds even while the home thread is busy. */
    if (news & NEWS_DEADLINE_ASKED)
        rouse_remote_child_update_deadline(remote);
    else if (news & NEWS_DEADLINE)
        rouse_scope_set_deadline_here(scope, atomic_load(&remote->home_deadline_ns));
    if (news & NEWS_STOP) rouse_scope_spread_stop(scope);
}

static void on_news(rouse_scheduler *host, rouse_mail *mail) {
    (void)host;
    rouse_remote_child *remote = ROUSE_CONTAINER(mail, rouse_remote_child, news.mail);
    unsigned news = rouse_request_take(&remote->news);
    if (!remote->ended) apply_news(remote, news);
    release(remote);
}

void rouse_remote_child_notify(rouse_remote_child *remote, unsigned news) {
    if (atomic_fetch_or(&remote->news.bits, news)) return;
    atomic_fetch_add(&remote->references, 1);
    rouse_mail_post(remote->scope.scheduler, &remote->news.mail);
}

void rouse_remote_children_notify(rouse_scope *home, unsigned news) {
    ROUSE_ASSERT_OWN_THREAD(home->scheduler);
    for (rouse_link *link = home->remote_children.next; link != &home->remote_children;
         link = link->next) {
        rouse_remote_child *remote = ROUSE_CONTAINER(link, rouse_remote_child, at_home);
        atomic_store(&remote->home_deadline_ns, home->deadline_ns);
        rouse_remote_child_notify(remote, news);
    }
}

static void arrive_at_host(rouse_scheduler *host, rouse_mail *mail) {
    rouse_remote_child *remote = ROUSE_CONTAINER(mail, rouse_remote_child, trip);
    rouse_scope *scope = &remote->scope;
    rouse_list_append(&host->remote_children, &remote->at_host);
    if (!scope->cause) rouse_scope_arm(scope, rouse_scheduler_now_ns(host));
    rouse_child_start(remote->task, scope);
    atomic_fetch_sub(&host->arriving_count, 1);
}

static void leave_home(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)scheduler;
    rouse_remote_child *remote = ROUSE_CONTAINER(mail, rouse_remote_child, trip);
    rouse_scope *home = remote->home, *scope = &remote->scope;
    rouse_list_append(&home->remote_children, &remote->at_home);
    home->child_count++;
    scope->cause = home->cause ? ROUSE_CAUSE_PARENT : ROUSE_CAUSE_NONE;
    scope->stopping = home->stopping;
    scope->own_deadline_ns = scope->deadline_ns = home->deadline_ns;
    mail->deliver = arrive_at_host;
    rouse_bypass_send_off(remote);
}

int rouse_remote_child_spawn(rouse_scope *home, rouse_scheduler *host, const char *name,
                             rouse_task_fn fn, void *arg) {
    rouse_remote_child *remote = calloc(1, sizeof *remote);
    if (!remote) return rouse_fail(ROUSE_ENOMEM, "rouse_spawn_on: no memory for a task");
    int status = rouse_task_create(rouse_here, fn, arg, &remote->task);
    if (status) {
        free(remote);
        return status;
    }
    rouse_copy_text(remote->task->name, sizeof remote->task->name, name);
    rouse_copy_text(remote->name, sizeof remote->name, name);
    rouse_scope_init(&remote->scope, host, SCOPE_REMOTE);
    remote->scope.remote = remote;
    remote->home = home;
    remote->news.mail.deliver = on_news;
    atomic_init(&remote->references, 1);
    rouse_os_mutex_init(&remote->name_lock);
    atomic_fetch_add(&host->arriving_count, 1);
    remote->trip.deliver = leave_home;
    if (home->scheduler != rouse_here) {
        rouse_mail_post(home->scheduler, &remote->trip);
        return 0;
    }
    leave_home(rouse_here, &remote->trip);
    /* A request that is in the mail went by the bypass before this child was on it. */
    rouse_scheduler_read_mail(rouse_here);
    return 0;
}

/* The child may have ended on a cancel or a deadline that its home has not noticed yet. The home
   has to learn of it now, or its close would take the child's ROUSE_ECANCELED for a misuse. */
static void catch_up_with(rouse_remote_child *remote) {
    rouse_scope *home = remote->home;
    if (remote->early_target && !home->cause)
        rouse_scope_cancel_from(home, remote->early_target, remote->early_cause);
    if (remote->scope.cause != ROUSE_CAUSE_DEADLINE) return;
    rouse_scope_notice_time(home, rouse_scheduler_now_ns(home->scheduler));
    /* The home is still uncancelled only if its deadline was put off just as it passed on the host.
     */
    if (remote->scope.cut_short) rouse_scope_cancel_here(home, ROUSE_CAUSE_DEADLINE);
}

static void arrive_home(rouse_scheduler *scheduler, rouse_mail *mail) {
    rouse_remote_child *remote = ROUSE_CONTAINER(mail, rouse_remote_child, trip);
    if (remote->spare_task) rouse_task_recycle(scheduler, remote->spare_task);
    rouse_scope *home = remote->home;
    rouse_list_remove(&remote->at_home);
    rouse_bypass_remove(&remote->scope);
    catch_up_with(remote);
    if (remote->scope.cut_short) rouse_scope_mark_cut_short(home);
    if (remote->scope.failure.status) rouse_scope_take_failures(home, &remote->scope);
    rouse_child_ended(home);
    release(remote);
}

void rouse_remote_child_report_home(rouse_remote_child *remote) {
    remote->ended = true;
    rouse_list_remove(&remote->at_host);
    rouse_timer_disarm(&remote->scope.scheduler->timers, &remote->scope.timer);
    rouse_scheduler *host = remote->scope.scheduler;
    remote->spare_task = host->spare_tasks ? rouse_task_pool_take(host) : NULL;
    remote->trip.deliver = arrive_home;
    bool failed = remote->scope.failure.status;
    rouse_bypass to_siblings = failed ? rouse_bypass_begin(remote->home) : (rouse_bypass){0};
    rouse_mail_post(remote->home->scheduler, &remote->trip);
    rouse_bypass_cancel(to_siblings, ROUSE_CAUSE_SIBLING);
}

void rouse_remote_child_cancel_early(rouse_remote_child *remote, rouse_scope *target,
                                     rouse_cause cause) {
    if (remote->scope.cause) return;
    const rouse_scope *outer = remote->home;
    while (outer && outer != target)
        outer = rouse_scope_unshielded_parent_anywhere(outer);
    if (outer) cancel_ahead_of_home(remote, target, cause);
}

void rouse_remote_child_rename(rouse_remote_child *remote, const char *name) {
    rouse_os_mutex_lock(&remote->name_lock);
    rouse_copy_text(remote->name, sizeof remote->name, name);
    rouse_os_mutex_unlock(&remote->name_lock);
}

rouse_node rouse_remote_child_describe(rouse_remote_child *remote, size_t depth, int64_t now_ns,
                                       char name[ROUSE_NAME_SIZE]) {
    rouse_os_mutex_lock(&remote->name_lock);
    rouse_copy_text(name, ROUSE_NAME_SIZE, remote->name);
    rouse_os_mutex_unlock(&remote->name_lock);
    return (rouse_node){.depth = depth,
                        .thread = remote->scope.scheduler->index,
                        .name = name,
                        .note = "",
                        .waits_for = "another thread",
                        .remaining = rouse_time_left(remote->home->deadline_ns, now_ns),
                        .cancelled = remote->home->cause != ROUSE_CAUSE_NONE};
}
