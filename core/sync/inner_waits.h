/* Waits that are part of another public call. Dumps and details give that call's name. */
#ifndef ROUSE_CORE_SYNC_INNER_WAITS_H
#define ROUSE_CORE_SYNC_INNER_WAITS_H

#include "rouse/event.h"
#include "rouse/semaphore.h"

int rouse_event_wait_in(rouse_event *event, const char *call);
int rouse_semaphore_acquire_in(rouse_semaphore *semaphore, const char *call);

#endif
