/* The few moments of a case that its report shows. */
#ifndef REPRO_TIMELINE_H
#define REPRO_TIMELINE_H

#include "common/text.h"

#include <stdint.h>

enum { TIMELINE_LIMIT = 16 };

struct timeline {
    struct moment {
        int64_t at_ms;
        char what[88];
    } moments[TIMELINE_LIMIT];
    size_t count;
};

/* Keeps the moments in order of time. A full timeline forgets from the middle. */
PRINTF_LIKE(3, 4)
void timeline_add(struct timeline *timeline, int64_t at_ms, const char *format, ...);

#endif
