/* The scope tree. A scope holds its children and the scope that its body opened next; a task
 * holds the first scope that it opened. A cancel is pushed down the tree when it happens, so that
 * a call has only its innermost scope to look at. Only a scope's own thread changes it. */
#ifndef ROUSE_CORE_SCOPE_SCOPE_H
#define ROUSE_CORE_SCOPE_SCOPE_H

#include "core/sched/task.h"
#include "rouse/dump.h"
#include "rouse/report.h"

typedef struct rouse_remote_child rouse_remote_child;
typedef struct rouse_deferred rouse_deferred;
typedef struct rouse_attendant rouse_attendant;

typedef enum {
    SCOPE_ROOT,        /* around the first task of a run */
    SCOPE_REMOTE,      /* around a child whose real scope is on another thread */
    SCOPE_PLAIN,       /* from rouse_scope_open or rouse_scope_run */
    SCOPE_SHIELD,      /* from rouse_shield_open */
    SCOPE_STOPPABLE,   /* from rouse_stoppable_open */
    SCOPE_UNSTOPPABLE, /* from rouse_unstoppable_open */
    SCOPE_RACE         /* from rouse_race_open */
} rouse_scope_kind;

struct rouse_scope {
    rouse_scheduler *scheduler;
    rouse_scope *parent; /* NULL for SCOPE_ROOT and SCOPE_REMOTE; in the pool, the next one there */
    rouse_remote_child *remote; /* the child of another thread's scope that this lies in, or NULL */
    rouse_task *owner;   /* the task that opened it; NULL if none did, or once it is closed */
    rouse_scope *nested; /* the scope that the owner opened inside it */
    rouse_link children;
    rouse_link remote_children;
    size_t child_count;     /* of both kinds */
    size_t attendant_count; /* those of them that will not end until they are dismissed */
    rouse_waiter *joiner;   /* the owner, while its close waits for the children */

    uint64_t closes; /* how many scopes have had this record, which is pooled, and have closed */
    rouse_scope_kind kind;
    rouse_cause cause; /* non-zero once it is cancelled */
    bool under_run;    /* rouse_scope_run will close it */
    bool settled;      /* rouse_race_close is closing it, and has no use for a verdict */
    bool closing, stopping;
    bool cut_short;            /* a call inside it has returned ROUSE_ECANCELED */
    rouse_scope *marked_up_to; /* if so, every scope from here out to that one is cut short too */

    int64_t own_deadline_ns;
    int64_t deadline_ns;                    /* the one in force */
    _Atomic(int64_t) requested_deadline_ns; /* the last asked for, from any thread */
    _Atomic(int64_t) grace_end_ns;          /* the earliest asked for, from any thread */
    rouse_timer timer; /* for the own deadline, and after the cancel for stragglers */
    rouse_token *token;
    rouse_link watcher; /* in the token's list, under its lock */

    /* The rest is rarely used. To keep an open cheap, the close resets whatever was used. */
    rouse_request request;
    /* See bypass.h. Under its lock, though the scope's own thread may read `has_routes` without. */
    bool has_routes, cancel_sent, stop_sent, deadline_sent;
    rouse_link routes; /* the scopes next inside it that are remote children or lead to some */
    rouse_link route;  /* in that list of the scope around it */
    rouse_deferred *deferred;
    atomic_size_t holds;         /* see rouse_scope_hold */
    rouse_attendant *attendants; /* the latest first */
    rouse_node_fn straggler_hook;
    void *straggler_arg;
    rouse_duration patience;
    rouse_link suppressed; /* the later failures; it is set up when the first of them comes */
    size_t suppressed_count, unrecorded_count;
    rouse_failure failure;
};

/* The scope on this thread whose cancels and deadline reach `scope`, or NULL. */
static inline rouse_scope *rouse_scope_unshielded_parent(const rouse_scope *scope) {
    return scope->kind == SCOPE_SHIELD ? NULL : scope->parent;
}

/* Opens a scope of any kind for the public call named `call`. */
int rouse_scope_begin(const char *call, rouse_scope **scope, rouse_scope_kind kind,
                      int64_t deadline_ns, rouse_token *token);

/* Readies zeroed memory as an uncancelled scope with no parent, owner or deadline. */
void rouse_scope_init(rouse_scope *scope, rouse_scheduler *scheduler, rouse_scope_kind kind);

/* Calls `body` in the scope just opened, which it may not close, and then closes that. */
int rouse_scope_run_body(rouse_scope *scope, rouse_scope_fn body, void *arg);

/* Fails with a detail unless a task of the scope's run calls, and the scope is open. */
int rouse_scope_check_usable(const char *call, const rouse_scope *scope);

#endif
