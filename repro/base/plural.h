/* The ending of a noun that follows a count. */
#ifndef REPRO_PLURAL_H
#define REPRO_PLURAL_H

#include <stdint.h>

static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

#endif
