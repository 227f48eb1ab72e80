#include "rouse/semaphore.h"

#include "core/base/detail.h"
#include "core/sync/exchange.h"
#include "core/sync/inner_waits.h"

/* A permit is an empty item. */
struct rouse_semaphore {
    rouse_exchange exchange;
};

int rouse_semaphore_create(rouse_semaphore **semaphore, size_t permits) {
    if (!semaphore) return rouse_fail_null(__func__, "semaphore");
    *semaphore = rouse_exchange_create(__func__, sizeof **semaphore, 0, SIZE_MAX);
    if (!*semaphore) return ROUSE_ENOMEM;
    (*semaphore)->exchange.count = permits;
    return 0;
}

int rouse_semaphore_acquire_in(rouse_semaphore *semaphore, const char *call) {
    return rouse_exchange_wait(&semaphore->exchange, EXCHANGE_RECEIVE, NULL, call);
}

int rouse_semaphore_acquire(rouse_semaphore *semaphore) {
    if (!semaphore) return rouse_fail_null(__func__, "semaphore");
    return rouse_semaphore_acquire_in(semaphore, __func__);
}

int rouse_semaphore_try_acquire(rouse_semaphore *semaphore) {
    if (!semaphore) return rouse_fail_null(__func__, "semaphore");
    return rouse_exchange_try(&semaphore->exchange, EXCHANGE_RECEIVE, NULL, __func__);
}

void rouse_semaphore_release(rouse_semaphore *semaphore) {
    if (semaphore) (void)rouse_exchange_attempt(&semaphore->exchange, EXCHANGE_SEND, NULL);
}

void rouse_semaphore_destroy(rouse_semaphore *semaphore) {
    if (semaphore) rouse_exchange_destroy(&semaphore->exchange);
}
