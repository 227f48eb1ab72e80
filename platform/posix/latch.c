#include "platform/latch.h"

#include <pthread.h>

_Static_assert(sizeof(pthread_cond_t) <= sizeof((os_latch){0}.condition), "os_latch is too small");

void rouse_os_latch_init(os_latch *latch) {
    rouse_os_mutex_init(&latch->lock);
    pthread_cond_init((void *)latch->condition, NULL);
    latch->open = false;
}

void rouse_os_latch_open(os_latch *latch) {
    rouse_os_mutex_lock(&latch->lock);
    latch->open = true;
    pthread_cond_signal((void *)latch->condition);
    rouse_os_mutex_unlock(&latch->lock);
}

void rouse_os_latch_pass(os_latch *latch) {
    rouse_os_mutex_lock(&latch->lock);
    while (!latch->open)
        pthread_cond_wait((void *)latch->condition, (void *)&latch->lock);
    rouse_os_mutex_unlock(&latch->lock);
    pthread_cond_destroy((void *)latch->condition);
    rouse_os_mutex_destroy(&latch->lock);
}
