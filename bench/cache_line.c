/* The floor for any round trip between two cores: two threads spin on one counter, in turn. */
#include <pthread.h>
#include <stdatomic.h>

#include "bench.h"

enum { ROUND_TRIPS = 300000 };

static _Alignas(64) atomic_int counter;

static void take_turns(int first) {
    for (int turn = first; turn < 2 * ROUND_TRIPS; turn += 2) {
        while (atomic_load_explicit(&counter, memory_order_acquire) != turn) {
        }
        atomic_store_explicit(&counter, turn + 1, memory_order_release);
    }
}

static void *answer(void *arg) {
    take_turns(1);
    return arg;
}

int main(void) {
    pthread_t other;
    MUST(!pthread_create(&other, NULL, answer, NULL));
    int64_t start_ns = bench_now_ns();
    take_turns(0);
    MUST(!pthread_join(other, NULL));
    printf("{\"value\": %f}\n", (double)(bench_now_ns() - start_ns) / ROUND_TRIPS);
    return 0;
}
