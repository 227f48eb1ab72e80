#include "rouse/cleanup.h"

#include <stdlib.h>

#include "core/base/callout.h"
#include "core/base/detail.h"
#include "core/scope/cleanup.h"
#include "core/scope/scope.h"
#include "core/scope/verdict.h"

struct rouse_deferred {
    rouse_deferred *earlier;
    rouse_scope *scope;
    rouse_task_fn action;
    void *arg;
    bool shielded;
    rouse_duration timeout;
    rouse_mail mail;
};

static void push(rouse_scheduler *scheduler, rouse_mail *mail) {
    (void)scheduler;
    rouse_deferred *deferred = ROUSE_CONTAINER(mail, rouse_deferred, mail);
    deferred->earlier = deferred->scope->deferred;
    deferred->scope->deferred = deferred;
}

static int defer(const char *call, rouse_deferred wanted) {
    if (!wanted.action) return rouse_fail_null(call, "action");
    int status = rouse_scope_check_usable(call, wanted.scope);
    if (status) return status;
    rouse_deferred *deferred = malloc(sizeof *deferred);
    if (!deferred) return rouse_fail(ROUSE_ENOMEM, "%s: no memory for the action", call);
    *deferred = wanted;
    deferred->mail.deliver = push;
    rouse_scheduler_read_mail(rouse_here); /* actions that other threads deferred earlier */
    if (wanted.scope->scheduler == rouse_here)
        push(rouse_here, &deferred->mail);
    else
        rouse_mail_post(wanted.scope->scheduler, &deferred->mail);
    return 0;
}

int rouse_scope_defer(rouse_scope *scope, rouse_task_fn action, void *arg) {
    return defer("rouse_scope_defer",
                 (rouse_deferred){.scope = scope, .action = action, .arg = arg});
}

int rouse_scope_defer_shielded(rouse_scope *scope, rouse_task_fn action, void *arg,
                               rouse_duration timeout) {
    static const char call[] = "rouse_scope_defer_shielded";
    if (rouse_after(timeout).ns == ROUSE_NEVER_NS)
        return rouse_fail(ROUSE_EINVAL, "%s: the timeout must be finite", call);
    return defer(
        call,
        (rouse_deferred){
            .scope = scope, .action = action, .arg = arg, .shielded = true, .timeout = timeout});
}

static int call_action(rouse_scope *scope, void *arg) {
    (void)scope;
    const rouse_deferred *deferred = arg;
    return rouse_call_out("a deferred action", deferred->action, deferred->arg);
}

/* With no memory for its shield the action still runs, since it may have something to release. */
static int call_shielded(rouse_scope *scope, rouse_deferred *deferred) {
    rouse_scope *shield;
    int status = rouse_shield_open(&shield, rouse_after(deferred->timeout));
    if (!status) return rouse_scope_run_body(shield, call_action, deferred);
    rouse_scope_take_status(scope, scope->owner, status);
    return call_action(scope, deferred);
}

void rouse_scope_run_deferred(rouse_scope *scope) {
    rouse_deferred *deferred = scope->deferred;
    scope->deferred = deferred->earlier;
    int status = deferred->shielded ? call_shielded(scope, deferred) : call_action(scope, deferred);
    free(deferred);
    if (status) rouse_scope_take_status(scope, scope->owner, status);
}
