#include "core/backoff.h"

#include "core/pattern.h"
#include "rouse/retry.h"

/* SplitMix64, which makes good numbers even from seeds that differ by one. */
static uint64_t draw(rouse_backoff *backoff) {
    uint64_t bits = backoff->random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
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
                               .random = seed ? seed : (uint64_t)rouse_now().ns};
    return 0;
}

rouse_backoff rouse_backoff_split(rouse_backoff *backoff) {
    rouse_backoff copy = *backoff;
    copy.random = draw(backoff);
    return copy;
}

rouse_duration rouse_backoff_pause(rouse_backoff *backoff, size_t doublings) {
    if (!backoff->first) return 0;
    bool fits = doublings < 63 && backoff->first <= backoff->longest >> doublings;
    rouse_duration pause = fits ? backoff->first << doublings : backoff->longest;
    if (backoff->exact) return pause;
    return pause - (rouse_duration)(draw(backoff) % (uint64_t)(pause / 2 + 1));
}
