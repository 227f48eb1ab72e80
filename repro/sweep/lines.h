/* Compares what a run printed with what a healthy run printed, line by line. */
#ifndef REPRO_SWEEP_LINES_H
#define REPRO_SWEEP_LINES_H

#include "common/text.h"

#include <stdbool.h>

/* Appends the start of that line, counted from 1, in quotes. False if there is no such line. */
bool quote_line(const struct text *text, size_t number, struct text *quoted);
/* Whether a line ends in the word that belongs to an earlier one, as "b = apple" does where a
   healthy run prints "a = apple" and "b = banana". */
bool has_shifted_answer(const struct text *output, const struct text *healthy);

#endif
