#include "platform/clock.h"

#include <time.h>

static int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t rouse_os_now_ns(void) {
    return read_clock(CLOCK_MONOTONIC);
}

int64_t rouse_os_recent_ns(void) {
#ifdef __linux__
    return read_clock(CLOCK_MONOTONIC_COARSE);
#else
    return read_clock(CLOCK_MONOTONIC);
#endif
}

int64_t rouse_os_calendar_ns(void) {
    return read_clock(CLOCK_REALTIME);
}
