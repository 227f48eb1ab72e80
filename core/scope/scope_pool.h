/* The records of closed scopes. A thread keeps them to open the next scopes without allocating,
 * and gives a burst's surplus back. The most recently closed always stay, so that using a scope
 * just after its close is reported as misuse and does not crash. */
#ifndef ROUSE_CORE_SCOPE_SCOPE_POOL_H
#define ROUSE_CORE_SCOPE_SCOPE_POOL_H

#include "core/scope/scope.h"

/* The pool must not be empty. */
static inline rouse_scope *rouse_scope_pool_take(rouse_scheduler *scheduler) {
    rouse_scope *scope = scheduler->spare_scopes;
    scheduler->spare_scopes = scope->parent;
    scheduler->spare_scope_count--;
    return scope;
}

static inline void rouse_scope_pool_put(rouse_scheduler *scheduler, rouse_scope *scope) {
    scope->parent = scheduler->spare_scopes;
    scheduler->spare_scopes = scope;
    scheduler->spare_scope_count++;
}

/* Frees up to `most` records, but not the `keep` newest. Gives how many it freed. */
size_t rouse_scope_pool_trim(rouse_scheduler *scheduler, size_t keep, size_t most);

/* For a call that waits, and afterwards needs a scope that its task may be outside of. That scope
   can close meanwhile. The hold keeps its record from being freed, though not from being reused. */
typedef struct {
    rouse_scope *scope;
    uint64_t closes;
} rouse_held_scope;

static inline rouse_held_scope rouse_scope_hold(rouse_scope *scope) {
    atomic_fetch_add(&scope->holds, 1);
    return (rouse_held_scope){scope, scope->closes};
}

/* False if the scope has closed since the hold. */
static inline bool rouse_scope_let_go(rouse_held_scope held) {
    bool is_open = held.scope->closes == held.closes;
    atomic_fetch_sub(&held.scope->holds, 1);
    return is_open;
}

#endif
