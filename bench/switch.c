/* The floor for any yield: two stacks switch to each other, with no scheduler between them. */
#include "platform/posix/switch.h"

#include "bench.h"

enum { ROUND_TRIPS = 2000000 };

static void *caller, *answerer;
static int answers;

static void answer(void *arg) {
    (void)arg;
    for (;;) {
        answers++;
        rouse_switch(&answerer, caller);
    }
}

int main(void) {
    static _Alignas(64) char stack[65536];
    answerer = rouse_switch_prepare(stack, sizeof stack, answer, NULL);
    int64_t start_ns = bench_now_ns();
    for (int trip = 0; trip < ROUND_TRIPS; trip++)
        rouse_switch(&caller, answerer);
    MUST(answers == ROUND_TRIPS);
    printf("{\"value\": %f}\n", (double)(bench_now_ns() - start_ns) / (2 * ROUND_TRIPS));
    return 0;
}
