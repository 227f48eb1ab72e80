/* Which call gets the fault. */
#include "plan.h"

/* Relaxed, so that counting never orders two threads and hides a race from ThreadSanitizer. */
#define ADD(counter, amount) atomic_fetch_add_explicit(&(counter), amount, memory_order_relaxed)

static atomic_int planned_fault, aims_at_untried;
static atomic_long calls_until_fault, faults_in_a_row, stacks;
static _Atomic(const char *) first_victim;
static _Thread_local bool paused;

void faults_start(fault_kind kind, size_t nth, size_t count) {
    first_victim = NULL;
    aims_at_untried = nth == UNTRIED_CALLS;
    calls_until_fault = (long)nth;
    faults_in_a_row = (long)count;
    planned_fault = 1 << kind;
    if (kind == FAULT_ALLOCATION) test_fail_allocations(nth, count);
}

const char *faults_stop(void) {
    planned_fault = 0;
    return test_fail_allocation(0) ? "an allocation" : first_victim;
}

void faults_pause(void) {
    paused = true;
}

void faults_resume(void) {
    paused = false;
}

void faults_expect_all_tried(fault_kind kind) {
    for (size_t i = 0; system_calls[i]; i++) {
        const system_call *call = system_calls[i];
        if (call->backend && strcmp(call->backend, test_backend()) != 0) continue;
        if (call->faults & ~call->tried & 1 << kind) FAIL("no scenario came to %s", call->name);
    }
}

long faults_live_stacks(void) {
    return stacks;
}

void plan_count_stacks(int change) {
    ADD(stacks, change);
}

int plan_fault_for(system_call *call, int faults) {
    int fault = ADD(planned_fault, 0) & call->faults & faults;
    if (!fault || paused) return 0;
    long past = 1 - ADD(calls_until_fault, -1);
    if (ADD(aims_at_untried, 0)) past = ADD(call->tried, 0) & fault ? -1 : 0;
    if (past < 0 || past >= ADD(faults_in_a_row, 0)) return 0;
    if (past == 0) atomic_store_explicit(&first_victim, call->name, memory_order_relaxed);
    atomic_fetch_or_explicit(&call->tried, fault, memory_order_relaxed);
    return fault;
}

struct addrinfo *plan_addresses(void) {
    static _Thread_local struct sockaddr_in addresses[2];
    static _Thread_local struct addrinfo entries[2];
    for (uint32_t i = 0; i < 2; i++) {
        addresses[i] = (struct sockaddr_in){.sin_family = AF_INET,
                                            .sin_addr.s_addr = htonl(INADDR_LOOPBACK + i)};
        entries[i] =
            (struct addrinfo){.ai_family = AF_INET, .ai_addr = (struct sockaddr *)&addresses[i]};
    }
    entries[0].ai_next = &entries[1];
    return entries;
}
