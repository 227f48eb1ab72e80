/** @file
 * Events: flags that are set once, and that any number of tasks on any threads can wait for.
 */
#ifndef ROUSE_EVENT_H
#define ROUSE_EVENT_H

#include "status.h"

ROUSE_BEGIN_DECLS

/** A flag that, once set, stays set. For a signal that repeats, use a channel. */
typedef struct rouse_event rouse_event;

/** Makes an event that is not set. It works outside rouse_run too. */
ROUSE_API ROUSE_MUST_USE int rouse_event_create(rouse_event **event);

/** Waits until the event is set. What the setter wrote before is then visible. */
ROUSE_API ROUSE_MUST_USE int rouse_event_wait(rouse_event *event);

/** Sets the event and wakes its waiters, in the order they came. It never switches tasks.
 *
 * A plain thread may call it, but the run cannot know that one will: unless the waiter has a
 * deadline or a token, its wait can be taken for a deadlock. */
ROUSE_API void rouse_event_set(rouse_event *event);

/** Whether the event has been set. False for NULL. */
ROUSE_API bool rouse_event_is_set(const rouse_event *event);

/** Frees the event. Waits that are still parked give ROUSE_ECLOSED. No call may start after it. */
ROUSE_API void rouse_event_destroy(rouse_event *event);

ROUSE_END_DECLS

#endif
