/* What policies, retry, hedging, budgets and supervisors share. They spawn, wait, cancel and close
 * through public calls alone, so none can break a rule of scopes. `call` is the public name, for
 * details. */
#ifndef ROUSE_CORE_PATTERNS_PATTERN_H
#define ROUSE_CORE_PATTERNS_PATTERN_H

#include "core/base/callout.h"
#include "core/base/detail.h"
#include "core/base/options.h"
#include "rouse/spawn.h"

/* 0 if the calling task may go on, else ROUSE_EMISUSE or ROUSE_ECANCELED. */
int rouse_pattern_begin(const char *call);

/* Checks that `count` items of `size` bytes can be at `items`, each at least `least` bytes. */
int rouse_pattern_check_array(const char *call, const void *items, size_t count, size_t size,
                              size_t least);

int rouse_pattern_check_time(const char *call, const char *field, rouse_duration time);

/* Checks what every description of a task has. `kind` is "job", "child" or "component". */
int rouse_pattern_check_task(const char *call, const char *kind, size_t index, bool has_code,
                             size_t thread);

/* The status of a user's function as a scope would judge it, for callers that keep it from the
   scope: ROUSE_ECANCELED from work that was not cancelled is misuse. */
int rouse_pattern_judge(int status);

/* A task as details name it: `job "east"`, or `job 2` if it has no name. */
typedef struct {
    char text[ROUSE_NAME_SIZE + 16];
} rouse_label;
rouse_label rouse_pattern_label(const char *kind, const char *name, size_t index);

/* A failure in words: its detail, or its code if it has none. */
typedef struct {
    char text[ROUSE_DETAIL_SIZE];
} rouse_reason;
rouse_reason rouse_pattern_reason(int status, const char *detail);

static inline double rouse_milliseconds(rouse_duration duration) {
    return (double)duration / 1e6;
}

#endif
