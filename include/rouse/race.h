/** @file
 * Races: scopes whose losers do not count, for writing calls such as rouse_any.
 *
 * Suppose that a function starts three requests, takes the first answer and cancels the other two.
 * Their waits give ROUSE_ECANCELED, and in a plain scope that counts as work cut short. If the
 * caller's deadline passes while they unwind, the caller's scope then reports a timeout, although
 * the function has succeeded. A race keeps the losers from counting.
 */
#ifndef ROUSE_RACE_H
#define ROUSE_RACE_H

#include "scope.h"

ROUSE_BEGIN_DECLS

/** Opens a scope that its winner ends with rouse_scope_cancel. There are two ways to close it.
 *
 * rouse_scope_close gives 0 if that cancel came before any other cause, and then nothing that it
 * cut short counts in the scopes around. If the deadline, a failure or an outer cancel came first,
 * the verdict is that of a plain scope. rouse_race_close is for a caller that knows its result. */
ROUSE_API ROUSE_MUST_USE int rouse_race_open(rouse_scope **scope, rouse_instant deadline);

/** Closes a race whose result is `status`, whatever cancelled it and whatever that cut short.
 *
 * It waits for the children as rouse_scope_close does. It does not cancel them, so do that first.
 * It gives the first real failure of a child if there is one, and otherwise `status`. But a
 * `status` of ROUSE_ECANCELED stands only if the scope around the race is cancelled, where it then
 * counts as work cut short. If only the race was cancelled or passed its deadline, it becomes 0.
 *
 * Any other kind of scope is closed with the failure ROUSE_EMISUSE. Closing NULL gives `status`. */
ROUSE_API ROUSE_MUST_USE int rouse_race_close(rouse_scope *scope, int status);

ROUSE_END_DECLS

#endif
