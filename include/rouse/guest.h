/** @file
 * Guest mode: scopes inside a libuv loop that the program runs itself.
 */
#ifndef ROUSE_GUEST_H
#define ROUSE_GUEST_H

#include "run.h"
#include "scope.h"

ROUSE_BEGIN_DECLS

struct uv_loop_s;

/** Receives a root scope's verdict. rouse_error_detail() has the detail of a failure. */
typedef void (*rouse_verdict_fn)(int verdict, void *arg);

/** rouse_guest_start for callers that cannot use an inline function. */
ROUSE_API ROUSE_MUST_USE int rouse_guest_start_sized(struct uv_loop_s *loop, rouse_scope_fn body,
                                                     rouse_verdict_fn done, void *arg,
                                                     rouse_token *token,
                                                     const rouse_options *options,
                                                     size_t options_size);

/** Starts `body(scope, arg)` in a root scope on `loop`, and returns at once.
 *
 * Call it on the loop's thread, and keep calling uv_run. Tasks run from the loop's prepare phase,
 * so they may use the loop's handles, and rouse_await waits on its requests. `token`, which may be
 * NULL, cancels the scope. When the scope has closed, `done(verdict, arg)` is called from the
 * loop; rouse has closed its handles by the end of that iteration, so uv_loop_close can succeed.
 * A loop can have any number of guests.
 *
 * uv_walk shows one handle of each guest. Closing it cancels the guest, which unwinds as usual and
 * then gives its verdict: ROUSE_ECANCELED if that cut work short and the token is not cancelled.
 *
 * The back end is always libuv, and the virtual clock is refused. The host could wake any task, so
 * there is no deadlock detection. Built without libuv, this gives ROUSE_ENOTSUP. After a failure
 * neither function is called. */
ROUSE_MUST_USE static inline int rouse_guest_start(struct uv_loop_s *loop, rouse_scope_fn body,
                                                   rouse_verdict_fn done, void *arg,
                                                   rouse_token *token,
                                                   const rouse_options *options) {
    return rouse_guest_start_sized(loop, body, done, arg, token, options, sizeof *options);
}

ROUSE_END_DECLS

#endif
