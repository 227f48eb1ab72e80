#include "core/sync/biased_lock.h"

#include "platform/fence.h"

/* By then the owner has saved about as much as taking the ownership away can cost. */
enum { USES_BEFORE_OWNING = 256 };

void rouse_biased_lock_init(rouse_biased_lock *lock) {
    *lock = (rouse_biased_lock){.sole_user = NULL};
    atomic_init(&lock->owner, lock);
    rouse_os_mutex_init(&lock->mutex);
}

void rouse_biased_lock_destroy(rouse_biased_lock *lock) {
    rouse_os_mutex_destroy(&lock->mutex);
}

static void note_user(rouse_biased_lock *lock) {
    if (!lock->uses) lock->sole_user = rouse_here;
    if (rouse_here && lock->sole_user == rouse_here) {
        if (++lock->uses < USES_BEFORE_OWNING) return;
        if (rouse_os_can_fence_all())
            atomic_store(&lock->owner, rouse_here);
        else
            lock->is_shared = true;
    } else if (lock->uses) {
        lock->is_shared = true;
        /* After the fence, the owner has either seen this or shown its flag. */
        if (atomic_exchange(&lock->owner, lock) != lock)
            rouse_os_fence_all_and_await(&lock->owner_is_inside);
    }
}

void rouse_biased_lock_take_mutex(rouse_biased_lock *lock) {
    rouse_os_mutex_lock(&lock->mutex);
    if (!lock->is_shared) note_user(lock);
    lock->holder_has_mutex = true;
}
