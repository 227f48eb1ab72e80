#ifndef ROUSE_CORE_SCHED_SHUFFLE_H
#define ROUSE_CORE_SCHED_SHUFFLE_H

#include "core/sched/task.h"

/* Reorders a list of tasks at random and returns its new head. */
rouse_task *rouse_shuffle(rouse_task *tasks, uint64_t *state);

#endif
