#include "platform/clock.h"

#include <stdatomic.h>
#include <windows.h>

/* It is fixed at boot, so threads that ask at once all store the same. */
static int64_t ticks_per_second(void) {
    static _Atomic(int64_t) known;
    LARGE_INTEGER rate = {.QuadPart = atomic_load_explicit(&known, memory_order_relaxed)};
    if (!rate.QuadPart) {
        QueryPerformanceFrequency(&rate);
        atomic_store_explicit(&known, rate.QuadPart, memory_order_relaxed);
    }
    return rate.QuadPart;
}

int64_t rouse_os_now_ns(void) {
    LARGE_INTEGER ticks;
    QueryPerformanceCounter(&ticks);
    int64_t per_second = ticks_per_second();
    /* In two parts, since ticks times a billion overflows within minutes of booting. */
    int64_t seconds = ticks.QuadPart / per_second;
    int64_t rest = ticks.QuadPart % per_second;
    return seconds * 1000000000 + rest * 1000000000 / per_second;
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
