#include "core/patterns/backoff.h"

#include "core/base/caller.h"
#include "core/base/random.h"
#include "core/patterns/pattern.h"
#include "rouse/retry.h"

/* Clients that retry in step would hit a server together. The real clock makes processes draw
   different pauses, and the scheduler's random numbers do that for the tasks of one process. A run
   on the virtual clock has to be repeatable, so there the clock is left out. */
static uint64_t default_seed(void) {
    rouse_caller caller = rouse_caller_find();
    if (!caller.random_state) return 0;
    uint64_t clock = caller.has_virtual_clock ? 0 : (uint64_t)rouse_now().ns;
    return clock ^ rouse_random_next(caller.random_state);
}

int rouse_backoff_init(rouse_backoff *backoff, const char *call, rouse_duration first_delay,
                       rouse_duration max_delay, bool no_jitter, uint64_t seed) {
    rouse_duration first = first_delay ? first_delay : ROUSE_MS(100);
    if (first == ROUSE_NO_DELAY) first = 0;
    int status = rouse_pattern_check_time(call, "first_delay", first);
    if (!status) status = rouse_pattern_check_time(call, "max_delay", max_delay);
    if (status) return status;
    if (max_delay && max_delay < first_delay)
        return rouse_fail(ROUSE_EINVAL, "%s: max_delay is less than first_delay", call);
    if (!max_delay) max_delay = first > ROUSE_SEC(10) ? first : ROUSE_SEC(10);
    *backoff = (rouse_backoff){.first = first,
                               .longest = max_delay,
                               .exact = no_jitter,
                               .random = seed ? seed : default_seed()};
    return 0;
}

rouse_backoff rouse_backoff_split(rouse_backoff *backoff) {
    rouse_backoff copy = *backoff;
    copy.random = rouse_random_next(&backoff->random);
    return copy;
}

rouse_duration rouse_backoff_pause(rouse_backoff *backoff, size_t doublings) {
    if (!backoff->first) return 0;
    bool fits = doublings < 63 && backoff->first <= backoff->longest >> doublings;
    rouse_duration pause = fits ? backoff->first << doublings : backoff->longest;
    if (backoff->exact) return pause;
    return pause -
           (rouse_duration)(rouse_random_next(&backoff->random) % (uint64_t)(pause / 2 + 1));
}
