#ifndef ROUSE_PLATFORM_CLOCK_H
#define ROUSE_PLATFORM_CLOCK_H

#include <stdint.h>

#define ROUSE_NEVER_NS INT64_MAX

/* Monotonic, and never negative. */
int64_t rouse_os_now_ns(void);

/* The same clock as it was a moment ago, which may be quicker to read. It is never ahead, and
   hardly ever behind by more than OS_RECENT_LAG_NS. */
int64_t rouse_os_recent_ns(void);
#define OS_RECENT_LAG_NS 50000000

/* Since 1970. It may jump, so it is only for setting our clock beside the dates of files. */
int64_t rouse_os_calendar_ns(void);

/* The whole milliseconds that cover the time from now to `until_ns`, and at most a day. */
static inline uint32_t rouse_os_timeout_ms(int64_t until_ns) {
    const int64_t day_ms = 86400000;
    int64_t now_ns = rouse_os_now_ns();
    if (until_ns <= now_ns) return 0;
    int64_t timeout_ms = (until_ns - now_ns - 1) / 1000000 + 1;
    return (uint32_t)(timeout_ms < day_ms ? timeout_ms : day_ms);
}

#endif
