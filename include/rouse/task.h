/** @file
 * Tasks: functions that run on their own guarded stack and never change thread.
 *
 * A task runs until it makes a call that can wait. Any such call may let other tasks run, even
 * when it has no need to wait, so that none starves. Tasks share their thread's errno,
 * thread-locals and floating-point modes, so a wait may change those. They share its C++ exception
 * state too: do not wait inside a catch block.
 *
 * Every call that can wait gives ROUSE_EMISUSE outside a task, and ROUSE_ECANCELED, without doing
 * anything, once the task's scope is cancelled.
 */
#ifndef ROUSE_TASK_H
#define ROUSE_TASK_H

#include "clock.h"

ROUSE_BEGIN_DECLS

/** The code of a task. It returns 0, a library status, or a failure code of its own. */
typedef int (*rouse_task_fn)(void *arg);

/** The size of the longest task name, its terminator included. Longer ones are cut. */
#define ROUSE_NAME_SIZE 64

/** Waits at least `duration`. Zero or less only yields; INT64_MAX waits until a cancel. */
ROUSE_API ROUSE_MUST_USE int rouse_sleep(rouse_duration duration);

/** Lets the tasks that are ready run first. Timers and I/O get their turn about every millisecond,
 * or after each piece of work if the pieces between the yields are longer than that. */
ROUSE_API ROUSE_MUST_USE int rouse_yield(void);

/** For compute loops: looks at the clock, lets other tasks and their I/O go on, and gives
 * ROUSE_ECANCELED if the scope is cancelled or its deadline has passed. */
ROUSE_API ROUSE_MUST_USE int rouse_checkpoint(void);

/** Whether the calling task's scope is cancelled or past its deadline.
 *
 * It never switches tasks, and asking does not count as work being cut short. */
ROUSE_API bool rouse_is_cancelled(void);

/** Names the calling task, for reports and dumps. The name is copied. */
ROUSE_API void rouse_task_set_name(const char *name);

/** The calling task's name: "main" for the first task, "" if it has none. */
ROUSE_API const char *rouse_task_name(void);

ROUSE_END_DECLS

#endif
