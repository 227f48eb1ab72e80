/* The report writers. They only append to `out`, and escape whatever the results hold. */
#ifndef REPRO_REPORT_H
#define REPRO_REPORT_H

#include "run/result.h"

void report_text(const struct results *results, bool colour, struct text *out);
void report_json(const struct results *results, struct text *out);
void report_junit(const struct results *results, struct text *out);
void report_tap(const struct results *results, struct text *out);

size_t count_verdicts(const struct results *results, enum verdict verdict);
const char *verdict_name(enum verdict verdict);
enum diagnosis diagnosis_of(const struct result *result);
/* The timeline, evidence, output, fix and replay command, as indented lines. */
void write_details(const struct details *details, enum escape style, struct text *out);
const char *ending_name(enum ending ending); /* NULL for ENDING_NONE */
/* The notes and the likely cause of the failures, as lines that each start with `prefix`. */
void write_closing_words(const struct results *results, const char *prefix, enum escape style,
                         struct text *out);
/* Takes the next line off `*rest`, which ends at `end`. False when there is none. */
bool next_line(const char **rest, const char *end, const char **line, size_t *length);

#endif
