/* For the arms that net/ adds. */
#ifndef ROUSE_CORE_SYNC_SELECT_H
#define ROUSE_CORE_SYNC_SELECT_H

#include "rouse/select.h"

/* A wait arm starts in a later turn than its select, and may start again, so the select keeps its
   object from being freed meanwhile. If `hold` fails, nothing would keep the object, so the
   arm is not run but chosen at once, with that failure. */
typedef struct {
    int (*hold)(void *object);
    void (*release)(void *object);
} rouse_arm_keeper;

rouse_arm rouse_arm_wait_on(rouse_task_fn wait, void *object, const rouse_arm_keeper *keeper);

#endif
