#include "core/base/caller.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef rouse_caller (*caller_finder)(void);

/* Every run stores the same function, so runs on different threads cannot disturb one another. */
static _Atomic(caller_finder) known_finder;

void rouse_caller_set_finder(caller_finder finder) {
    atomic_store_explicit(&known_finder, finder, memory_order_relaxed);
}

rouse_caller rouse_caller_find(void) {
    caller_finder finder = atomic_load_explicit(&known_finder, memory_order_relaxed);
    return finder ? finder() : (rouse_caller){0};
}

_Noreturn void rouse_caller_abort_on_return(const char *what) {
    rouse_caller caller = rouse_caller_find();
    if (caller.scope)
        fprintf(stderr,
                "rouse: %s returned with a scope still open (in task \"%s\"). The scope's children "
                "may be using its locals. Call rouse_scope_close on every path, or use "
                "rouse_scope_run.\n",
                what, caller.name);
    else
        fprintf(stderr, "rouse: %s returned in the child of a fork, which must exit or exec.\n",
                what);
    fflush(stderr);
    abort();
}
