#include "platform/clock.h"

#include <windows.h>

int64_t rouse_os_now_ns(void) {
    LARGE_INTEGER ticks, per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&per_second);
    /* In two parts, since ticks times a billion overflows within minutes of booting. */
    int64_t seconds = ticks.QuadPart / per_second.QuadPart;
    int64_t rest = ticks.QuadPart % per_second.QuadPart;
    return seconds * 1000000000 + rest * 1000000000 / per_second.QuadPart;
}

int64_t rouse_os_recent_ns(void) {
    return rouse_os_now_ns();
}

int64_t rouse_os_calendar_ns(void) {
    const int64_t ticks_from_1601_to_1970 = 116444736000000000;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    return (((int64_t)now.dwHighDateTime << 32) + now.dwLowDateTime - ticks_from_1601_to_1970) *
           100;
}
