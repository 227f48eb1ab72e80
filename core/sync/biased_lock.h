/* A lock that costs nothing while one thread alone uses it, as most channels are used.
 *
 * It starts as a mutex. A thread that has been its only user for a while becomes its owner, and
 * from then on only sets a flag while it is inside. That takes no atomic instruction and no fence.
 * The first other thread to come pays for both instead: it takes the ownership away for good, has
 * the system run a fence on every thread, and waits for the flag to clear. */
#ifndef ROUSE_CORE_SYNC_BIASED_LOCK_H
#define ROUSE_CORE_SYNC_BIASED_LOCK_H

#include "core/sched/scheduler.h"

typedef struct {
    /* A scheduler, or else the lock's own address: NULL would match every thread outside a run. */
    _Atomic(const void *) owner;
    const rouse_scheduler *sole_user; /* these three are under the mutex */
    int uses;
    bool is_shared; /* it will never have an owner again */
    atomic_bool owner_is_inside;
    /* Threads that share the lock read `owner` first, which must not cost them a cache miss. */
    char own_cache_line[56];
    bool holder_has_mutex;
    os_mutex mutex;
} rouse_biased_lock;

void rouse_biased_lock_init(rouse_biased_lock *lock);
void rouse_biased_lock_destroy(rouse_biased_lock *lock);

/* If this gives false, the caller has to take the mutex. */
static inline bool rouse_biased_lock_take_as_owner(rouse_biased_lock *lock) {
    const void *self = rouse_here;
    if (ROUSE_RARELY(atomic_load_explicit(&lock->owner, memory_order_relaxed) != self))
        return false;
    atomic_store_explicit(&lock->owner_is_inside, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    if (ROUSE_USUALLY(atomic_load_explicit(&lock->owner, memory_order_acquire) == self))
        return true;
    atomic_store_explicit(&lock->owner_is_inside, false, memory_order_release);
    return false;
}

void rouse_biased_lock_take_mutex(rouse_biased_lock *lock);

static inline void rouse_biased_lock_release(rouse_biased_lock *lock) {
    if (ROUSE_RARELY(lock->holder_has_mutex)) {
        lock->holder_has_mutex = false;
        rouse_os_mutex_unlock(&lock->mutex);
    } else {
        atomic_store_explicit(&lock->owner_is_inside, false, memory_order_release);
    }
}

#endif
