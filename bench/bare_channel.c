/* The floor for a channel between threads that any task may use and a cancel may interrupt. Each
 * hand-over takes the channel's lock, claims a waiter and tells that waiter's thread. There are no
 * tasks, no scopes and no clock, and neither thread ever sleeps. */
#include <pthread.h>
#include <stdatomic.h>

#include "bench.h"

enum { ROUND_TRIPS = 300000 };

typedef struct {
    _Alignas(64) atomic_bool has_mail;
    _Alignas(64) atomic_bool is_claimed;
    long item;
} party;

typedef struct {
    _Alignas(64) pthread_mutex_t lock;
    party *waiting;
} channel;

static channel there = {PTHREAD_MUTEX_INITIALIZER, NULL}, back = {PTHREAD_MUTEX_INITIALIZER, NULL};
static party asker, answerer;

static void meet(channel *place, party *self, bool sends) {
    pthread_mutex_lock(&place->lock);
    party *peer = place->waiting;
    place->waiting = peer ? NULL : self;
    if (peer) {
        MUST(!atomic_exchange(&peer->is_claimed, true));
        (sends ? peer : self)->item = (sends ? self : peer)->item;
    } else {
        atomic_store_explicit(&self->is_claimed, false, memory_order_relaxed);
    }
    pthread_mutex_unlock(&place->lock);
    if (peer) {
        atomic_store(&peer->has_mail, true);
        return;
    }
    while (!atomic_load(&self->has_mail)) {
    }
    atomic_store(&self->has_mail, false);
}

static void *answer(void *arg) {
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        meet(&there, &answerer, false);
        answerer.item++;
        meet(&back, &answerer, true);
    }
    return arg;
}

int main(void) {
    pthread_t other;
    MUST(!pthread_create(&other, NULL, answer, NULL));
    int64_t start_ns = bench_now_ns();
    for (int trip = 0; trip < ROUND_TRIPS; trip++) {
        meet(&there, &asker, true);
        meet(&back, &asker, false);
    }
    MUST(!pthread_join(other, NULL) && asker.item == ROUND_TRIPS);
    printf("{\"value\": %f}\n", (double)(bench_now_ns() - start_ns) / ROUND_TRIPS);
    return 0;
}
