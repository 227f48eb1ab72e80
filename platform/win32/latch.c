#include "platform/latch.h"

#include <windows.h>

void rouse_os_latch_init(os_latch *latch) {
    rouse_os_mutex_init(&latch->lock);
    InitializeConditionVariable((void *)latch->condition);
    latch->open = false;
}

void rouse_os_latch_open(os_latch *latch) {
    rouse_os_mutex_lock(&latch->lock);
    latch->open = true;
    WakeConditionVariable((void *)latch->condition);
    rouse_os_mutex_unlock(&latch->lock);
}

void rouse_os_latch_pass(os_latch *latch) {
    rouse_os_mutex_lock(&latch->lock);
    while (!latch->open)
        SleepConditionVariableSRW((void *)latch->condition, (void *)&latch->lock, INFINITE, 0);
    rouse_os_mutex_unlock(&latch->lock);
    rouse_os_mutex_destroy(&latch->lock);
}
