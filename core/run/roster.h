/* The roster: the runs of this process, by which a debugger or a thread outside them finds one. */
#ifndef ROUSE_CORE_RUN_ROSTER_H
#define ROUSE_CORE_RUN_ROSTER_H

#include "core/run/runtime.h"

/* A run may get mail from any thread for as long as it is on the roster. */
void rouse_roster_add(rouse_runtime *runtime);
/* Does nothing to a run that was never added. */
void rouse_roster_remove(rouse_runtime *runtime);

/* Calls `visit` for each run, the oldest first, and holds the roster's lock meanwhile. */
void rouse_roster_visit(void (*visit)(rouse_runtime *runtime, void *arg), void *arg);

/* For the child of a fork, which is outside every run. */
void rouse_roster_forget_all(void);

#endif
