/* Compares what a run printed with what a healthy run printed, line by line. */
#ifndef REPRO_SWEEP_LINES_H
#define REPRO_SWEEP_LINES_H

#include "common/text.h"

#include <stdbool.h>

/* Appends a sentence with the first healthy line that `output` does not have in its place. */
void describe_first_difference(const struct text *output, const struct text *healthy,
                               struct text *lines);
/* Whether a line ends in the word that belongs to an earlier one, as "b = apple" does where a
   healthy run prints "a = apple" and "b = banana". */
bool has_shifted_answer(const struct text *output, const struct text *healthy);

#endif
