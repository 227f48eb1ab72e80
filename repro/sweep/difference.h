/* Says how a result differs from the healthy one, leaving out what differs between healthy runs. */
#ifndef REPRO_SWEEP_DIFFERENCE_H
#define REPRO_SWEEP_DIFFERENCE_H

#include "sweep/outcome.h"

enum difference { DIFFERENCE_NONE, DIFFERENCE_LESS, DIFFERENCE_MORE, DIFFERENCE_VALUES };

/* Appends sentences to `lines`, unless there is no difference. `output` and `healthy_output` are
   the starts of the two stdouts, from which it quotes. */
enum difference describe_difference(const struct baseline *baseline, const struct outcome *outcome,
                                    const struct text *output, const struct text *healthy_output,
                                    struct text *lines);

#endif
