/* Numbers that a seed fixes. */
#ifndef REPRO_RANDOM_H
#define REPRO_RANDOM_H

#include <stdint.h>

/* From 0 to `bound` - 1 and below 2^31, by a linear congruential generator's high bits. */
static inline int64_t random_below(uint64_t *state, int64_t bound) {
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)(*state >> 33) % bound;
}

#endif
