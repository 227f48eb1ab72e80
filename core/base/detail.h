/* The library's own ways to fail with a detail. See also rouse_fail. */
#ifndef ROUSE_CORE_BASE_DETAIL_H
#define ROUSE_CORE_BASE_DETAIL_H

#include "rouse/status.h"

/* Returns the status for a platform error, with the detail "<format>: <the OS's reason>". */
int rouse_fail_os(int error, const char *format, ...) ROUSE_PRINTF(2, 3);

/* ROUSE_EINVAL, with the detail "<call>: <argument> is NULL". */
static inline int rouse_fail_null(const char *call, const char *argument) {
    rouse_fail(ROUSE_EINVAL, "%s: %s is NULL", call, argument);
    return ROUSE_EINVAL;
}

/* ROUSE_EMISUSE, for a call that needs a task. */
static inline int rouse_fail_outside(const char *call) {
    rouse_fail(ROUSE_EMISUSE, "%s: called outside a task of rouse_run", call);
    return ROUSE_EMISUSE;
}

/* Call it before a user's function. If that fails and sets no detail, the report would otherwise
   show the words of an earlier failure. */
void rouse_detail_clear(void);

/* Copies as much of `text`, which may be NULL, as fits, and never half a UTF-8 character. */
void rouse_copy_text(char *buffer, size_t size, const char *text);

#endif
