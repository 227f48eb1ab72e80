/* A copy of the whole tree. It travels by mail from thread to thread, each adding its part. */
#ifndef ROUSE_CORE_RUN_SNAPSHOT_H
#define ROUSE_CORE_RUN_SNAPSHOT_H

#include "core/scope/scope.h"

typedef struct rouse_snapshot rouse_snapshot;

/* Called on the thread that began. `snapshot` is the callee's to free. */
typedef void (*rouse_snapshot_fn)(rouse_snapshot *snapshot, void *arg);

/* False if there is no memory. With one thread, `done` is called before this returns. */
bool rouse_snapshot_begin(rouse_snapshot **snapshot, rouse_snapshot_fn done, void *arg);

/* The snapshot frees itself in place of calling `done`. */
void rouse_snapshot_abandon(rouse_snapshot *snapshot);

/* For a caller that goes to the threads itself. The first gives NULL if there is no memory. Each
   thread is then either added, on that thread, or missed. */
rouse_snapshot *rouse_snapshot_create(void);
void rouse_snapshot_add_thread(rouse_snapshot *snapshot, rouse_scheduler *scheduler);
void rouse_snapshot_miss_thread(rouse_snapshot *snapshot);

/* Visits each node before those inside it. False, with no visit, if memory ran out. */
bool rouse_snapshot_visit(rouse_snapshot *snapshot, rouse_node_fn visit, void *arg);

void rouse_snapshot_free(rouse_snapshot *snapshot);

#endif
