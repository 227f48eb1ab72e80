/** @file
 * Tokens: a way to cancel scopes from outside them. All calls work from any thread.
 */
#ifndef ROUSE_TOKEN_H
#define ROUSE_TOKEN_H

#include "status.h"

ROUSE_BEGIN_DECLS

/** A flag that, once set, cancels every scope that was or will be opened with it. */
typedef struct rouse_token rouse_token;

/** Makes a token that is not cancelled. It works outside rouse_run too. */
ROUSE_API ROUSE_MUST_USE int rouse_token_create(rouse_token **token);

/** Cancels the token for good. Not safe in a signal handler. */
ROUSE_API void rouse_token_cancel(rouse_token *token);

/** Whether the token has been cancelled. False for NULL. */
ROUSE_API bool rouse_token_is_cancelled(const rouse_token *token);

/** Gives the token up without cancelling it. Open scopes keep it alive. */
ROUSE_API void rouse_token_destroy(rouse_token *token);

ROUSE_END_DECLS

#endif
