/* Fibers: guarded stacks, committed as they are used, and the switch between them. */
#ifndef ROUSE_PLATFORM_FIBER_H
#define ROUSE_PLATFORM_FIBER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct os_fiber os_fiber;

/* One job of a fiber. It returns the fiber to switch to, and is called afresh when this one is
   next switched to, which may be on another thread. So a pooled fiber needs no setting up. */
typedef os_fiber *(*os_fiber_job)(os_fiber *self);

struct os_fiber {
    void *context;
    os_fiber_job job;
    char *stack; /* the lowest usable byte */
    size_t stack_size;
    bool converted_thread;
    unsigned valgrind_id;
    void *tsan_fiber;
    os_fiber *resumed_by;
};

/* What one thread's fibers have in common. Set the first three and zero the rest. */
typedef struct {
    size_t stack_size;
    size_t record_size; /* of the caller's struct, which starts with an os_fiber */
    os_fiber_job job;
    enum { OS_GUARD_UNTRIED, OS_GUARD_REGION, OS_GUARD_MAPPING } guard;
    size_t created_count;
} os_fiber_kind;

/* The record after the os_fiber is zeroed. Where it can, it shares the stack's top page. */
int rouse_os_fiber_create(os_fiber_kind *kind, os_fiber **fiber);

/* The fiber must be between jobs. */
void rouse_os_fiber_destroy(os_fiber *fiber);

/* Makes `self` stand for the calling stack, until the matching leave. */
int rouse_os_fiber_enter(os_fiber *self);
void rouse_os_fiber_leave(os_fiber *self);

void rouse_os_fiber_switch(os_fiber *from, os_fiber *to);

#endif
