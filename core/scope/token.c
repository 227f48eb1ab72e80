#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/remote_child.h"
#include "core/scope/request.h"
#include "core/scope/token.h"

struct rouse_token {
    atomic_bool cancelled;
    os_mutex lock;
    size_t references; /* the creator's, and one for each watch and retain */
    rouse_link watchers;
};

int rouse_token_create(rouse_token **token) {
    if (!token) return rouse_fail_null("rouse_token_create", "token");
    rouse_token *created = *token = calloc(1, sizeof *created);
    if (!created) return rouse_fail(ROUSE_ENOMEM, "rouse_token_create: no memory for a token");
    rouse_os_mutex_init(&created->lock);
    created->references = 1;
    rouse_list_init(&created->watchers);
    return 0;
}

static void release_and_unlock(rouse_token *token) {
    bool was_last = --token->references == 0;
    rouse_os_mutex_unlock(&token->lock);
    if (!was_last) return;
    rouse_os_mutex_destroy(&token->lock);
    free(token);
}

void rouse_token_destroy(rouse_token *token) {
    if (!token) return;
    rouse_os_mutex_lock(&token->lock);
    release_and_unlock(token);
}

void rouse_token_retain(rouse_token *token) {
    if (!token) return;
    rouse_os_mutex_lock(&token->lock);
    token->references++;
    rouse_os_mutex_unlock(&token->lock);
}

bool rouse_token_watch(rouse_scope *scope) {
    rouse_token *token = scope->token;
    rouse_os_mutex_lock(&token->lock);
    token->references++;
    rouse_list_append(&token->watchers, &scope->watcher);
    bool cancelled = atomic_load(&token->cancelled);
    rouse_os_mutex_unlock(&token->lock);
    return cancelled;
}

void rouse_token_unwatch(rouse_scope *scope) {
    rouse_os_mutex_lock(&scope->token->lock);
    rouse_list_remove(&scope->watcher);
    release_and_unlock(scope->token);
}

/* A task that knows of the cancel must find its own scope cancelled, even if the news has yet to
   come by way of the thread that the token's scope is on. */
static void cancel_caller_early(const rouse_token *token) {
    rouse_task *task = rouse_current_task();
    rouse_remote_child *remote = task ? task->scope->remote : NULL;
    if (!remote || remote->scope.cause) return;
    rouse_scope *outer = remote->home;
    while (outer && outer->token != token)
        outer = rouse_scope_unshielded_parent_anywhere(outer);
    if (outer) rouse_remote_child_cancel_early(remote, outer, ROUSE_CAUSE_TOKEN);
}

void rouse_token_cancel(rouse_token *token) {
    if (!token) return;
    rouse_os_mutex_lock(&token->lock);
    if (!atomic_exchange(&token->cancelled, true))
        for (rouse_link *link = token->watchers.next; link != &token->watchers; link = link->next)
            rouse_scope_request_cancel(ROUSE_CONTAINER(link, rouse_scope, watcher),
                                       ROUSE_CAUSE_TOKEN);
    rouse_os_mutex_unlock(&token->lock);

    if (rouse_current_task()) rouse_scheduler_read_mail(rouse_here);
    cancel_caller_early(token);
}

bool rouse_token_has_posted(rouse_token *token) {
    if (!token || !atomic_load(&token->cancelled)) return false;
    rouse_os_mutex_lock(&token->lock); /* the canceller posts under it */
    rouse_os_mutex_unlock(&token->lock);
    return true;
}

bool rouse_token_is_cancelled(const rouse_token *token) {
    if (!rouse_token_has_posted((rouse_token *)token)) return false;
    cancel_caller_early(token);
    return true;
}

void rouse_token_revive(rouse_token *token) {
    atomic_store(&token->cancelled, false);
}
