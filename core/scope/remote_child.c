#include "core/scope/remote_child.h"

#include <stdlib.h>

#include "core/base/detail.h"

static void release(rouse_outpost *outpost) {
    if (atomic_fetch_sub(&outpost->references, 1) != 1) return;
    rouse_os_mutex_destroy(&outpost->name_lock);
    free(outpost);
}

static void obey(rouse_outpost *outpost, unsigned orders) {
    rouse_scope *scope = &outpost->scope;
    if (orders & OUTPOST_CANCEL) rouse_scope_cancel_here(scope, ROUSE_CAUSE_PARENT);
    /* With a timer of its own, the deadline holds even while the home thread is busy. */
    if (orders & OUTPOST_DEADLINE)
        rouse_scope_set_deadline_here(scope, atomic_load(&outpost->ordered_deadline_ns));
    if (orders & OUTPOST_STOP) rouse_scope_spread_stop(scope);
}

static void on_orders(rouse_scheduler *host, rouse_mail *mail) {
    (void)host;
    rouse_outpost *outpost = ROUSE_CONTAINER(mail, rouse_outpost, orders.mail);
    unsigned orders = rouse_request_take(&outpost->orders);
    if (!outpost->ended) obey(outpost, orders);
    release(outpost);
}

void rouse_outposts_order(rouse_scope *home, unsigned order) {
    for (rouse_link *link = home->outposts.next; link != &home->outposts; link = link->next) {
        rouse_outpost *outpost = ROUSE_CONTAINER(link, rouse_outpost, at_home);
        atomic_store(&outpost->ordered_deadline_ns, home->deadline_ns);
        if (atomic_fetch_or(&outpost->orders.bits, order)) continue;
        atomic_fetch_add(&outpost->references, 1);
        rouse_mail_post(outpost->scope.scheduler, &outpost->orders.mail);
    }
}

static void arrive_at_host(rouse_scheduler *host, rouse_mail *mail) {
    rouse_outpost *outpost = ROUSE_CONTAINER(mail, rouse_outpost, journey);
    rouse_scope *scope = &outpost->scope;
    rouse_list_append(&host->outposts, &outpost->at_host);
    if (!scope->cause) rouse_scope_arm(scope, rouse_scheduler_now_ns(host));
    rouse_task_start(outpost->task, scope);
    atomic_fetch_sub(&host->arriving_count, 1);
}

static void leave_home(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)scheduler;
    rouse_outpost *outpost = ROUSE_CONTAINER(mail, rouse_outpost, journey);
    rouse_scope *home = outpost->home, *scope = &outpost->scope;
    rouse_list_append(&home->outposts, &outpost->at_home);
    home->child_count++;
    scope->cause = home->cause ? ROUSE_CAUSE_PARENT : ROUSE_CAUSE_NONE;
    scope->stopping = home->stopping;
    scope->own_deadline_ns = scope->deadline_ns = home->deadline_ns;
    mail->deliver = arrive_at_host;
    rouse_mail_post(scope->scheduler, mail);
}

int rouse_outpost_spawn(rouse_scope *home, rouse_scheduler *host, rouse_task_fn fn, void *arg) {
    rouse_outpost *outpost = calloc(1, sizeof *outpost);
    if (!outpost) return rouse_fail(ROUSE_ENOMEM, "rouse_spawn_on: no memory for a task");
    int status = rouse_task_create(rouse_here, fn, arg, &outpost->task);
    if (status) {
        free(outpost);
        return status;
    }
    rouse_scope_init(&outpost->scope, host);
    outpost->scope.outpost = outpost;
    outpost->home = home;
    outpost->orders.mail.deliver = on_orders;
    atomic_init(&outpost->references, 1);
    rouse_os_mutex_init(&outpost->name_lock);
    atomic_fetch_add(&host->arriving_count, 1);
    outpost->journey.deliver = leave_home;
    if (home->scheduler == rouse_here)
        leave_home(rouse_here, &outpost->journey);
    else
        rouse_mail_post(home->scheduler, &outpost->journey);
    return 0;
}

/* The outpost may have known of a cancel or deadline first. The home must not close unaware. */
static void catch_up_with(rouse_outpost *outpost) {
    rouse_scope *home = outpost->home;
    if (outpost->foreseen)
        rouse_scope_cancel_from(home, outpost->foreseen, outpost->foreseen_cause);
    if (outpost->scope.cause != ROUSE_CAUSE_DEADLINE) return;
    rouse_scope_notice_time(home, rouse_scheduler_now_ns(home->scheduler));
    /* Still uncancelled only if the deadline was put off just as it passed on the other thread. */
    if (outpost->scope.cut_short) rouse_scope_cancel_here(home, ROUSE_CAUSE_DEADLINE);
}

static void arrive_home(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)scheduler;
    rouse_outpost *outpost = ROUSE_CONTAINER(mail, rouse_outpost, journey);
    rouse_scope *home = outpost->home;
    rouse_list_remove(&outpost->at_home);
    catch_up_with(outpost);
    if (outpost->scope.cut_short) rouse_scope_mark_cut_short(home);
    if (outpost->scope.failure.status) rouse_scope_take_failure(home, &outpost->scope.failure);
    rouse_scope_child_ended(home);
    release(outpost);
}

void rouse_outpost_report_home(rouse_outpost *outpost) {
    outpost->ended = true;
    rouse_list_remove(&outpost->at_host);
    rouse_timer_disarm(&outpost->scope.scheduler->timers, &outpost->scope.timer);
    outpost->journey.deliver = arrive_home;
    rouse_mail_post(outpost->home->scheduler, &outpost->journey);
}

void rouse_outpost_foresee(rouse_outpost *outpost, rouse_scope *target, rouse_cause cause) {
    if (outpost->scope.cause) return;
    const rouse_scope *outer = outpost->home;
    while (outer && outer != target)
        outer = rouse_outpost_governor(outer);
    if (!outer) return;
    outpost->foreseen = target;
    outpost->foreseen_cause = cause;
    rouse_scope_cancel_here(&outpost->scope, ROUSE_CAUSE_PARENT);
}

void rouse_outpost_rename(rouse_outpost *outpost, const char *name) {
    rouse_os_mutex_lock(&outpost->name_lock);
    rouse_copy_text(outpost->name, sizeof outpost->name, name);
    rouse_os_mutex_unlock(&outpost->name_lock);
}

void rouse_outpost_copy_name(rouse_outpost *outpost, char name[ROUSE_NAME_SIZE]) {
    rouse_os_mutex_lock(&outpost->name_lock);
    rouse_copy_text(name, ROUSE_NAME_SIZE, outpost->name);
    rouse_os_mutex_unlock(&outpost->name_lock);
}
