/* Blocks a thread until another lets it go, once. */
#ifndef ROUSE_CORE_BASE_LATCH_H
#define ROUSE_CORE_BASE_LATCH_H

#include <stdbool.h>

#include "platform/thread.h"

typedef struct {
    os_mutex lock;
    os_condition opened;
    bool open;
} rouse_latch;

static inline void rouse_latch_init(rouse_latch *latch) {
    rouse_os_mutex_init(&latch->lock);
    rouse_os_condition_init(&latch->opened);
    latch->open = false;
}

/* The latch may be gone as soon as this returns. */
static inline void rouse_latch_open(rouse_latch *latch) {
    rouse_os_mutex_lock(&latch->lock);
    latch->open = true;
    rouse_os_condition_wake_one(&latch->opened);
    rouse_os_mutex_unlock(&latch->lock);
}

/* Returns once the latch is open, and destroys it. */
static inline void rouse_latch_pass(rouse_latch *latch) {
    rouse_os_mutex_lock(&latch->lock);
    while (!latch->open)
        rouse_os_condition_wait(&latch->opened, &latch->lock);
    rouse_os_mutex_unlock(&latch->lock);
    rouse_os_condition_destroy(&latch->opened);
    rouse_os_mutex_destroy(&latch->lock);
}

#endif
