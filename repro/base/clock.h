/* The harness's clock. It is never 0, so an instant of 0 can mean "has not happened". */
#ifndef REPRO_CLOCK_H
#define REPRO_CLOCK_H

#include <stdint.h>
#include <uv.h>

static inline int64_t now_ms(void) {
    return (int64_t)(uv_hrtime() / 1000000) + 1;
}

static inline int64_t larger(int64_t first, int64_t second) {
    return first > second ? first : second;
}

static inline int64_t smaller(int64_t first, int64_t second) {
    return first < second ? first : second;
}

#endif
