/* The scope tree. A scope holds its children and the scope that its body opened next; a task
 * holds the first scope that it opened. A cancel is pushed down the tree when it happens, so that
 * a call has only its innermost scope to look at. Only a scope's own thread changes it. */
#ifndef ROUSE_CORE_SCOPE_SCOPE_H
#define ROUSE_CORE_SCOPE_SCOPE_H

#include "core/sched/task.h"
#include "rouse/dump.h"
#include "rouse/report.h"

typedef struct rouse_outpost rouse_outpost;
typedef struct rouse_deferred rouse_deferred;

struct rouse_scope {
    rouse_scheduler *scheduler;
    rouse_scope *parent;    /* NULL at the top of this thread's part; the next one in the pool */
    rouse_outpost *outpost; /* that top, unless it is the root */
    rouse_task *owner;      /* NULL for the root, an outpost or a closed scope */
    rouse_scope *nested;
    rouse_link children;
    rouse_link outposts; /* children on other threads */
    size_t child_count;  /* of both kinds */
    rouse_waiter *joiner;

    rouse_cause cause; /* non-zero once it is cancelled */
    bool is_shield, is_stoppable, is_unstoppable, is_race;
    bool under_run; /* rouse_scope_run will close it */
    bool settled;   /* by rouse_race_close, which has no use for a verdict */
    bool closing, stopping, cut_short;
    uint64_t marked_at; /* the scheduler's outer_cancels when cut_short was last passed up */

    int64_t own_deadline_ns;
    int64_t deadline_ns;           /* the one in force */
    _Atomic(int64_t) grace_end_ns; /* the earliest asked for, from any thread */
    rouse_timer timer;             /* for the own deadline, and after the cancel for stragglers */
    rouse_token *token;
    rouse_link watcher; /* in the token's list, under its lock */

    /* The rest is rarely used, and is left as a close found it ready for the next open. */
    rouse_request request;
    _Atomic(int64_t) requested_deadline_ns;
    rouse_deferred *deferred;
    rouse_node_fn straggler_hook;
    void *straggler_arg;
    rouse_duration patience;
    rouse_failure *suppressed;
    size_t suppressed_count, unrecorded_count;
    rouse_failure failure;
};

/* `instant_ns + duration`, saturating. The instant is not negative. */
static inline int64_t rouse_add_time(int64_t instant_ns, rouse_duration duration) {
    return duration > ROUSE_NEVER_NS - instant_ns ? ROUSE_NEVER_NS : instant_ns + duration;
}

static inline rouse_duration rouse_time_left(int64_t deadline_ns, int64_t now_ns) {
    if (deadline_ns == ROUSE_NEVER_NS) return INT64_MAX;
    return deadline_ns > now_ns ? deadline_ns - now_ns : 0;
}

/* The scope on this thread whose cancels and deadline reach `scope`, or NULL. */
static inline rouse_scope *rouse_scope_governor(const rouse_scope *scope) {
    return scope->is_shield ? NULL : scope->parent;
}

static inline bool rouse_scope_is_outpost(const rouse_scope *scope) {
    return !scope->parent && scope->outpost;
}

/* scope.c: opening and closing. */

typedef enum {
    SCOPE_PLAIN,
    SCOPE_SHIELD,
    SCOPE_STOPPABLE,
    SCOPE_UNSTOPPABLE,
    /* Inside a call that has a result as soon as it cancels this scope. What that cancel cuts short
       is then no work of the caller's, so the close gives 0 and marks no outer scope. */
    SCOPE_RACE
} rouse_scope_kind;

int rouse_scope_begin(const char *call, rouse_scope **scope, rouse_scope_kind kind,
                      int64_t deadline_ns, rouse_token *token);

/* A SCOPE_RACE for the helpers of a call that has a status of its own. If the call won against a
   deadline, their cancelled waits must not make its scope time out. */
int rouse_race_open(const char *call, rouse_scope **scope);

/* Joins the helpers, which must not fail, and gives `status`. But ROUSE_ECANCELED becomes 0 unless
   the caller's own scope is cancelled, and then it counts as the call's. */
int rouse_race_close(rouse_scope *scope, int status);

/* Readies zeroed or pooled memory as an uncancelled scope with no parent, owner or deadline. */
void rouse_scope_init(rouse_scope *scope, rouse_scheduler *scheduler);

/* Calls `body` in the scope just opened, which it may not close, and then closes that. */
int rouse_scope_run_body(rouse_scope *scope, rouse_scope_fn body, void *arg);

/* Fails with a detail unless a task of the scope's run calls, and the scope is open. */
int rouse_scope_check_usable(const char *call, const rouse_scope *scope);

void rouse_scope_child_ended(rouse_scope *scope);
void rouse_scope_pool_free(rouse_scheduler *scheduler);

/* cancel.c: cancels and deadlines, on the scope's own thread. */

void rouse_scope_cancel_here(rouse_scope *scope, rouse_cause cause);
void rouse_scope_set_deadline_here(rouse_scope *scope, int64_t deadline_ns);

/* Arms the own deadline of a scope that is not cancelled, or cancels it if that has passed. */
void rouse_scope_arm(rouse_scope *scope, int64_t now_ns);

/* Cancels the scope, and those around it, if their deadlines have passed. */
void rouse_scope_notice_time(rouse_scope *scope, int64_t now_ns);

/* Reads the mail and the clock. True if the scope is then cancelled. */
bool rouse_scope_catch_up(rouse_scope *scope);

/* Marks the cancelled scopes from this one up to the nearest shield or race. */
void rouse_scope_mark_cut_short(rouse_scope *scope);

/* 0, or ROUSE_ECANCELED for a call to return. */
static inline int rouse_scope_check(rouse_scope *scope) {
    if (!scope->cause) return 0;
    rouse_scope_mark_cut_short(scope);
    return ROUSE_ECANCELED;
}

/* request.c: the same from any thread. */

/* `inner` is the caller's scope or NULL. If the cancel will reach it, it does before the return. */
void rouse_scope_cancel_from(rouse_scope *inner, rouse_scope *target, rouse_cause cause);

/* Always by mail, so that it runs no withdraw hook. */
void rouse_scope_request_cancel(rouse_scope *scope, rouse_cause cause);
void rouse_scope_on_request(rouse_scheduler *scheduler, rouse_mail *mail);

/* outcome.c: failures and the verdict. */

/* Takes the non-zero status of the body, a child or a deferred action that `task` ran. */
void rouse_scope_take_status(rouse_scope *scope, const rouse_task *task, int status);
void rouse_scope_take_failure(rouse_scope *scope, const rouse_failure *failure);

/* The verdict of a joined scope, with its detail. It moves the failures to `report`, if any. */
int rouse_scope_judge(rouse_scope *scope, rouse_report *report);

/* spawn.c */

/* ROUSE_EINVAL, with a detail, if the caller's run has no such thread. */
int rouse_thread_check(const char *call, size_t thread);

/* token.c */

/* Keeps the token, which may be NULL, alive until one more rouse_token_destroy. */
void rouse_token_retain(rouse_token *token);

/* Whether the token, which may be NULL, is cancelled and has written to the scopes that watch it.
 */
bool rouse_token_has_posted(rouse_token *token);

/* Keeps `scope->token` alive and watched until the unwatch. True if it is cancelled already. */
bool rouse_token_watch(rouse_scope *scope);
void rouse_token_unwatch(rouse_scope *scope);

/* stop.c */

void rouse_scope_stop_here(rouse_scope *scope);
void rouse_scope_spread_stop(rouse_scope *scope);
void rouse_scope_await_stragglers(rouse_scope *scope);

/* cleanup.c */

/* Runs the action that was deferred last, on the scope's owner. */
void rouse_scope_run_deferred(rouse_scope *scope);

#endif
