/* Doubling pauses with jitter, for retries and restarts. */
#ifndef ROUSE_CORE_PATTERNS_BACKOFF_H
#define ROUSE_CORE_PATTERNS_BACKOFF_H

#include "rouse/clock.h"

typedef struct {
    rouse_duration first, longest;
    bool exact;
    uint64_t random;
} rouse_backoff;

/* Checks the caller's options and puts defaults for their zeros. */
int rouse_backoff_init(rouse_backoff *backoff, const char *call, rouse_duration first_delay,
                       rouse_duration max_delay, bool no_jitter, uint64_t seed);

/* A copy that draws other pauses than `backoff` and its other copies do. */
rouse_backoff rouse_backoff_split(rouse_backoff *backoff);

rouse_duration rouse_backoff_pause(rouse_backoff *backoff, size_t doublings);

#endif
