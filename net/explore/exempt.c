/* The deadlines and tokens that the explorer leaves alone, and the tokens that it has cancelled. */
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/token.h"
#include "net/address/sim_hosts.h"
#include "net/explore/trial.h"
#include "rouse/cleanup.h"

typedef struct {
    rouse_link link;
    rouse_scope *scope;
    rouse_token *token;
    bool was_cancelled; /* by the explorer, where the other tokens of the list are exempt */
} entry;

static entry *add_entry(rouse_link *list, entry added) {
    entry *copy = malloc(sizeof *copy);
    if (!copy) return NULL;
    *copy = added;
    rouse_list_append(list, &copy->link);
    rouse_token_retain(copy->token);
    return copy;
}

static int remove_entry(void *arg) {
    entry *removed = arg;
    rouse_list_remove(&removed->link);
    if (removed->was_cancelled) rouse_token_revive(removed->token);
    rouse_token_destroy(removed->token);
    free(removed);
    return 0;
}

int rouse_explore_exempt(rouse_scope *scope, rouse_token *token) {
    trial *self = rouse_trial_current();
    if (!self) return 0;
    if (token && !add_entry(&self->tokens, (entry){.token = token}))
        return rouse_fail_os(ROUSE_ENOMEM, "%s", __func__);
    if (!scope) return 0;
    int status = rouse_scope_check_usable(__func__, scope);
    if (status) return status;
    entry *added = add_entry(&self->exempt_scopes, (entry){.scope = scope, .token = scope->token});
    if (!added) return rouse_fail_os(ROUSE_ENOMEM, "%s", __func__);
    status = rouse_scope_defer(scope, remove_entry, added);
    if (status) remove_entry(added);
    return status;
}

/* The clock is the same for all, so a jump to any later deadline would pass an exempt one too. */
bool rouse_trial_may_jump_to(const trial *self, int64_t deadline_ns) {
    const rouse_link *scopes = &self->exempt_scopes;
    for (rouse_link *link = scopes->next; link != scopes; link = link->next) {
        const rouse_scope *scope = ROUSE_CONTAINER(link, entry, link)->scope;
        if (!scope->cause && scope->own_deadline_ns <= deadline_ns) return false;
    }
    return true;
}

static bool lists_token(const rouse_link *list, const rouse_token *token) {
    for (rouse_link *link = list->next; link != list; link = link->next)
        if (ROUSE_CONTAINER(link, entry, link)->token == token) return true;
    return false;
}

bool rouse_trial_may_cancel_token(const trial *self, const rouse_scope *scope) {
    return !lists_token(&self->tokens, scope->token) &&
           !lists_token(&self->exempt_scopes, scope->token) &&
           !rouse_sim_hosts_own_token(scope->token);
}

/* A test may have made the token before the exploration, and then needs it again in the next run.
 */
void rouse_trial_cancel_token(trial *self, rouse_token *token) {
    if (rouse_token_is_cancelled(token)) return;
    if (add_entry(&self->tokens, (entry){.token = token, .was_cancelled = true}))
        rouse_token_cancel(token);
    else
        self->lacks_memory = true;
}

void rouse_trial_forget_exemptions(trial *self) {
    for (rouse_link *link; (link = rouse_list_take(&self->tokens));)
        remove_entry(ROUSE_CONTAINER(link, entry, link));
    for (rouse_link *link;
         (link = rouse_list_take(&self->exempt_scopes));) /* of an abandoned run */
        remove_entry(ROUSE_CONTAINER(link, entry, link));
}
