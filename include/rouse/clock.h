/** @file
 * Monotonic time. A zero, negative or past timeout has expired: it never means "forever".
 *
 * On Linux the clock stands still while the machine is suspended, so a deadline has as long left
 * after the resume as it had before. Other systems may count that time. Rely on neither.
 */
#ifndef ROUSE_CLOCK_H
#define ROUSE_CLOCK_H

#include "status.h"

ROUSE_BEGIN_DECLS

/** A length of time in nanoseconds. */
typedef int64_t rouse_duration;

/** A point on the monotonic clock. It is a struct so that a duration cannot pass for one. */
typedef struct {
    int64_t ns; /**< Nanoseconds since an arbitrary origin. */
} rouse_instant;

#define ROUSE_US(n) ((rouse_duration)((n)*INT64_C(1000)))        /**< `n` microseconds. */
#define ROUSE_MS(n) ((rouse_duration)((n)*INT64_C(1000000)))     /**< `n` milliseconds. */
#define ROUSE_SEC(n) ((rouse_duration)((n)*INT64_C(1000000000))) /**< `n` seconds. */

/** The time now: the virtual time inside a run with ROUSE_VIRTUAL_CLOCK. */
ROUSE_API rouse_instant rouse_now(void);

/** The instant `timeout` from now. It saturates, so INT64_MAX gives rouse_never(). */
ROUSE_API rouse_instant rouse_after(rouse_duration timeout);

/** The instant that never comes: no deadline. */
ROUSE_API rouse_instant rouse_never(void);

/** The time until the deadline in force: 0 if it is past, INT64_MAX if there is none. */
ROUSE_API rouse_duration rouse_remaining(void);

ROUSE_END_DECLS

#endif
