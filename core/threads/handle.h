/* Something that belongs to one scheduler at a time, such as a stream. One that belongs to none
 * goes to the thread whose task next uses it. */
#ifndef ROUSE_CORE_THREADS_HANDLE_H
#define ROUSE_CORE_THREADS_HANDLE_H

#include "core/sched/scheduler.h"

typedef struct rouse_resident rouse_resident;

typedef struct {
    /* Lets go of whatever ties it to its scheduler, on that one's thread. */
    void (*move_out)(rouse_resident *resident);
    /* Carries out rouse_resident_end, and may free it. Several calls' `how` may be ORed. */
    void (*end)(rouse_resident *resident, unsigned how);
} rouse_resident_type;

struct rouse_resident {
    _Atomic(rouse_scheduler *) scheduler;
    const rouse_resident_type *type;
    rouse_link link;
    rouse_request request;
};

/* For zeroed memory. It belongs to the calling task's scheduler, if there is one. */
void rouse_resident_init(rouse_resident *resident, const rouse_resident_type *type);

int rouse_resident_move_in(rouse_resident *resident, const char *call);

/* 0 if the calling task may use it, else ROUSE_EMISUSE with a detail. */
static inline int rouse_resident_claim(rouse_resident *resident, const char *call) {
    rouse_scheduler *owner = atomic_load_explicit(&resident->scheduler, memory_order_relaxed);
    bool is_ours = owner && owner == rouse_here && owner->current;
    return is_ours ? 0 : rouse_resident_move_in(resident, call);
}

/* Makes it belong to no scheduler. Call it on its own thread. */
void rouse_resident_release(rouse_resident *resident);

/* For calls that cannot fail, such as a close: `end` runs now, or by mail on the right thread.
   `how` is not 0. */
void rouse_resident_end(rouse_resident *resident, unsigned how);

/* Call it before the memory is freed. */
static inline void rouse_resident_destroy(rouse_resident *resident) {
    rouse_list_remove(&resident->link);
}

void rouse_residents_release_all(rouse_scheduler *scheduler);

#endif
