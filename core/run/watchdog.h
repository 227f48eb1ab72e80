/* The watchdog: a thread that names a task which holds its own thread for too long. The schedulers
 * do nothing for it, so it costs them nothing. */
#ifndef ROUSE_CORE_RUN_WATCHDOG_H
#define ROUSE_CORE_RUN_WATCHDOG_H

#include "core/run/runtime.h"

/* Sets `runtime->watchdog` if the options ask for one. It fails with a detail. */
int rouse_watchdog_start(rouse_runtime *runtime, const rouse_options *options);

/* Waits for a report that is under way. `watchdog` may be NULL. */
void rouse_watchdog_stop(rouse_watchdog *watchdog);

#endif
