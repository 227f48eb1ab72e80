/* What scopes, and others who keep a token, need of it. */
#ifndef ROUSE_CORE_SCOPE_TOKEN_H
#define ROUSE_CORE_SCOPE_TOKEN_H

#include "core/scope/scope.h"

/* Keeps the token, which may be NULL, alive until one more rouse_token_destroy. */
void rouse_token_retain(rouse_token *token);

/* Whether the token, which may be NULL, is cancelled and has posted that to the scopes that watch
   it. */
bool rouse_token_has_posted(rouse_token *token);

/* Takes a cancel back. It is for rouse_explore, between two runs. */
void rouse_token_revive(rouse_token *token);

/* Keeps `scope->token` alive and watched until the unwatch. True if it is cancelled already. */
bool rouse_token_watch(rouse_scope *scope);
void rouse_token_unwatch(rouse_scope *scope);

#endif
