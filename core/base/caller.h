/* What base/ may know about the task that calls it. Each task has an error detail of its own, yet
 * base/ lies beneath the scheduler. So the first run hands down a function that finds the task. */
#ifndef ROUSE_CORE_BASE_CALLER_H
#define ROUSE_CORE_BASE_CALLER_H

#include "rouse/scope.h"

/* All zeros outside a task. */
typedef struct {
    const char *name;
    char *detail;
    const char **note; /* what a dump says of it, or NULL; the text must last until the task ends */
    const rouse_scope *scope; /* the innermost one around the task */
    uint64_t *random_state;   /* its scheduler's, which a shuffle seed fixes */
    bool has_virtual_clock;
} rouse_caller;

void rouse_caller_set_finder(rouse_caller (*finder)(void));

rouse_caller rouse_caller_find(void);

/* Ends the process, because the user's function `what` has returned with a scope still open, or in
   the child of a fork. */
_Noreturn void rouse_caller_abort_on_return(const char *what);

#endif
