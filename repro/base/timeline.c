#include "base/timeline.h"

#include <stdio.h>
#include <string.h>

void timeline_add(struct timeline *timeline, int64_t at_ms, const char *format, ...) {
    struct moment *moments = timeline->moments;
    if (timeline->count == TIMELINE_LIMIT) {
        struct moment *middle = &moments[TIMELINE_LIMIT / 2];
        memmove(middle, middle + 1, (TIMELINE_LIMIT / 2 - 1) * sizeof *middle);
        memcpy(middle[-1].what, "...", sizeof "...");
        timeline->count--;
    }
    size_t place = timeline->count++;
    for (; place > 0 && moments[place - 1].at_ms > at_ms; place--)
        moments[place] = moments[place - 1];
    moments[place].at_ms = at_ms;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(moments[place].what, sizeof moments[place].what, format, arguments);
    va_end(arguments);
}
