/* What the stand-ins of every system share. Each system lists its calls in a macro SYSTEM_CALLS,
   from which CMakeLists.txt reads the names for the linker. */
#ifndef TEST_FAULTS_PLAN_H
#define TEST_FAULTS_PLAN_H

#include "faults.h"

#include <stdatomic.h>
#include <uv.h>

enum { FAILS = 1 << FAULT_ERROR, STOPS = 1 << FAULT_INTERRUPTION, CUTS = 1 << FAULT_SHORT_COUNT };

typedef struct {
    const char *name;
    int faults, error;
    const char *backend; /* if only one makes the call */
    atomic_int tried;
} system_call;

/* It ends with NULL. */
extern system_call *const system_calls[];

/* Counts the call if it can have the planned fault and that is among `faults`. Gives the fault if
   this is its turn, else 0. */
int plan_fault_for(system_call *call, int faults);

void plan_count_stacks(int change);

/* The answer to every lookup, so that no name server is asked: two loopback addresses. */
struct addrinfo *plan_addresses(void);

#endif
