/* A glance at a scheduler from another thread, for when its own thread cannot be asked because a
 * task holds it. */
#ifndef ROUSE_CORE_RUN_GLANCE_H
#define ROUSE_CORE_RUN_GLANCE_H

#include "core/scope/scope.h"

typedef struct {
    const void *task; /* the one that runs, or NULL; only to compare */
    char name[ROUSE_NAME_SIZE];
    int64_t turn_start_ns; /* real time */
    int credit, calls_since_switch;
} rouse_glance;

/* It takes nothing from the scheduler's speed, and so races with it. The result is right if the
   thread is held, and harmless if it is not. */
rouse_glance rouse_glance_at(rouse_scheduler *scheduler);

/* Whether one task ran at both glances, and made neither a switch nor a call that can wait. */
bool rouse_glances_show_a_hold(const rouse_glance *earlier, const rouse_glance *later);

/* The task that holds the thread. The node borrows the glance's name. */
rouse_node rouse_glance_describe(const rouse_glance *glance, size_t thread, rouse_duration held);

#endif
