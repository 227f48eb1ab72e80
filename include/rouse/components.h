/** @file
 * The long-lived parts of an application, started in order and stopped in reverse.
 */
#ifndef ROUSE_COMPONENTS_H
#define ROUSE_COMPONENTS_H

#include "placement.h"
#include "stop.h"

ROUSE_BEGIN_DECLS

/** A component's means to say that it is ready. It is valid until the component returns. */
typedef struct rouse_startup rouse_startup;

/** The code of a component. It sets itself up, calls rouse_ready, works until it is asked to stop
 * (see stop.h), tidies up and returns. */
typedef int (*rouse_component_fn)(rouse_startup *startup, void *arg);

/** One part of an application. Zero means the default, and a negative time is ROUSE_EINVAL. The
 * struct grows only at its end. */
typedef struct {
    rouse_component_fn fn; /**< Its code. To be restarted, it can call rouse_supervise. */
    void *arg;             /**< For `fn`. */
    const char *name;      /**< For details and dumps; may be NULL. */
    /** If it is not ready after this long, it is cancelled and has failed with ROUSE_EDEADLINE. By
     * default only the deadline in force limits that. */
    rouse_duration start_timeout;
    /** If it has not ended this long after being asked to, likewise: 5 s by default. */
    rouse_duration grace;
    size_t thread; /**< Where it runs: see placement.h. */
} rouse_component;

/** Lets the next component start, which sees all that this one has written. Any task inside the
 * component may call it, and calls after the first do nothing. It never waits. */
ROUSE_API void rouse_ready(rouse_startup *startup);

/** rouse_components_run for callers that cannot use an inline function. `component_size` is their
 * `sizeof(rouse_component)`. */
ROUSE_API ROUSE_MUST_USE int rouse_components_run_sized(const rouse_component *components,
                                                        size_t count, size_t component_size);

/** Starts each component when the one before is ready, and runs until the calling task is asked to
 * stop or any component returns. Then it asks the last that started to stop, waits for it to end,
 * and so on back to the first. A component hears of a stop request only in its turn.
 *
 * A cancel or an enclosing deadline ends all at once, as in any scope, so give rouse_scope_stop a
 * grace period that covers all the turns.
 *
 * The status is that of the first failure, with a detail that names it and the later ones; else
 * ROUSE_ECANCELED or 0. Returning 0 unasked before being ready is a failure, ROUSE_EMISUSE. */
ROUSE_MUST_USE static inline int rouse_components_run(const rouse_component *components,
                                                      size_t count) {
    return rouse_components_run_sized(components, count, sizeof *components);
}

ROUSE_END_DECLS

#endif
