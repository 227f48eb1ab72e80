/* Attempts that lie next to each other and fail alike. */
#ifndef REPRO_SWEEP_SPANS_H
#define REPRO_SWEEP_SPANS_H

#include "sweep/state.h"

/* Sorts the attempts by fault and then by point. The calls below need that order. */
void sort_attempts(struct sweep *sweep);
bool have_one_cause(const struct attempt *one, const struct attempt *other);
/* The next attempt in the same turn with the same fault that has passed or failed, or NULL. */
struct attempt *neighbour_of(const struct sweep *sweep, const struct attempt *attempt);
/* The last of the attempts that fail like `first` with none between them that does not. */
struct attempt *end_of_span(const struct sweep *sweep, struct attempt *first);
/* The first attempt from `from` on that fails like `model`, or NULL. */
struct attempt *next_like(const struct sweep *sweep, struct attempt *from,
                          const struct attempt *model);

#endif
