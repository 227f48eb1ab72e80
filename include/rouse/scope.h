/** @file
 * Scopes: where tasks live, and what deadlines and cancels apply to.
 *
 * The body of a scope is the code between its open and its close, so children may borrow that
 * function's locals. A deadline or cancel covers the body, the children, nested scopes and every
 * kind of wait. It is sticky: from then on every call that can wait gives ROUSE_ECANCELED without
 * doing anything, while calls that never wait still work. Inside a scope a timeout is only ever
 * ROUSE_ECANCELED; ROUSE_EDEADLINE comes from rouse_scope_close.
 */
#ifndef ROUSE_SCOPE_H
#define ROUSE_SCOPE_H

#include "task.h"
#include "token.h"

ROUSE_BEGIN_DECLS

/** An open scope. It is valid until its close returns. */
typedef struct rouse_scope rouse_scope;

/** The body of a scope, as a function. */
typedef int (*rouse_scope_fn)(rouse_scope *scope, void *arg);

/** Opens a scope inside the calling task's current one.
 *
 * It is cancelled when `deadline` comes, when `token` (which may be NULL) is cancelled, when a
 * child or the body fails, and when an enclosing scope is. So an inner deadline can only shorten
 * an outer one. A task, body, attempt or other function that returns to rouse with a scope still
 * open has lost the locals that its children borrow: the process aborts with a message. */
ROUSE_API ROUSE_MUST_USE int rouse_scope_open(rouse_scope **scope, rouse_instant deadline,
                                              rouse_token *token);

/** Opens a scope that outer cancels, deadlines and stop requests do not reach, for clean-up that
 * has to wait.
 *
 * `deadline` must be finite, else ROUSE_EINVAL. Give rouse_scope_close the clean-up's own status,
 * not the ROUSE_ECANCELED that led to it. */
ROUSE_API ROUSE_MUST_USE int rouse_shield_open(rouse_scope **scope, rouse_instant deadline);

/** Waits for every child to end, which no cancel interrupts, then frees the scope.
 *
 * The verdict is the first of these that applies:
 * - the first real failure of the body or a child, even one during unwinding, with its detail;
 * - ROUSE_ECANCELED, if work was cut short and an enclosing scope is cancelled;
 * - ROUSE_EDEADLINE, if work was cut short and the deadline was the first cause to be noticed (a
 *   token wins if both are noticed together);
 * - 0. So a token or rouse_scope_cancel gives 0, and work that finished late but whole is kept.
 *
 * Work was cut short if a call in the scope returned ROUSE_ECANCELED while the scope was
 * cancelled, whatever its caller did with that, or if the body or a child gave it. A real failure
 * is any other non-zero status; ROUSE_ECANCELED from work that was not cancelled becomes
 * ROUSE_EMISUSE.
 *
 * Only the task that opened the scope may close it: another gets ROUSE_EMISUSE and changes
 * nothing. If scopes inside it are still open, they are cancelled, joined and freed with it, and
 * the result is ROUSE_EMISUSE. Closing NULL returns `body_status`. */
ROUSE_API ROUSE_MUST_USE int rouse_scope_close(rouse_scope *scope, int body_status);

/** Opens a scope, calls `body` and closes the scope with its status, so that an early return from
 * `body` is safe. The body must not close the scope itself. */
ROUSE_API ROUSE_MUST_USE int rouse_scope_run(rouse_scope_fn body, void *arg, rouse_instant deadline,
                                             rouse_token *token);

/** Adds the child `fn(arg)` to `scope`. It never switches tasks.
 *
 * The child starts later, on the scope's thread, under that scope's cancellation and not the
 * spawner's. Any task inside the scope may spawn until its close returns. In a cancelled scope the
 * child still runs, already cancelled, so that it can release what it was given. A failed spawn
 * never runs it. */
ROUSE_API ROUSE_MUST_USE int rouse_spawn(rouse_scope *scope, rouse_task_fn fn, void *arg);

/** rouse_spawn for a child that has a name, which is copied, from the start. */
ROUSE_API ROUSE_MUST_USE int rouse_spawn_named(rouse_scope *scope, const char *name,
                                               rouse_task_fn fn, void *arg);

/** Cancels the scope. It never switches tasks. A task on any thread of the run may call it. */
ROUSE_API void rouse_scope_cancel(rouse_scope *scope);

/** Moves the scope's own deadline, earlier or later. It has no effect once the scope is
 * cancelled, nor if it would leave a shield without a deadline, and it stops at the end of a grace
 * period. From another thread it takes effect on each thread when that next calls into rouse.
 *
 * It takes time in proportion to the tasks inside the scope, so give a deadline that moves often,
 * such as an idle timeout, a small scope of its own. */
ROUSE_API void rouse_scope_set_deadline(rouse_scope *scope, rouse_instant deadline);

ROUSE_END_DECLS

#endif
