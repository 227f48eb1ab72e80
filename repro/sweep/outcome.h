/* The result of one run, and what the healthy runs have shown it should be. */
#ifndef REPRO_OUTCOME_H
#define REPRO_OUTCOME_H

#include "common/text.h"
#include "sweep/likeness.h"

enum { OUTCOME_FILE_LIMIT = 10000, BASELINE_LIMIT = 12 };

struct outcome {
    struct part {
        char *name; /* as the user wrote it, {dir} and all; empty for stdout */
        struct digest digest;
    } * parts; /* in order of name, so stdout is first */
    size_t count;
    size_t field_count;
};

/* Takes over `digest`. */
void outcome_add(struct outcome *outcome, const char *name, struct digest digest);
/* Adds the file at `path`, or each file below it, under `name`. One that is absent adds nothing.
   False if there are more than OUTCOME_FILE_LIMIT files. */
bool outcome_add_files(struct outcome *outcome, const char *path, const char *name);
/* To be called after the last part has been added. */
void outcome_sort(struct outcome *outcome);
void outcome_free(struct outcome *outcome);

struct baseline {
    struct outcome samples[BASELINE_LIMIT];
    size_t count;
};

struct unlike_part {
    const struct part *healthy;
    const struct digest *digest; /* NULL if the file is missing */
};

/* Takes over `outcome`. A full baseline keeps its first samples and its latest. */
void baseline_learn(struct baseline *baseline, struct outcome *outcome);
/* Unless the outcome is the same, sets `unlike`, which may be NULL, to the part that differs most.
 */
enum likeness baseline_compare(const struct baseline *baseline, const struct outcome *outcome,
                               struct unlike_part *unlike);
/* Whether every healthy run had exactly the same stdout. */
bool baseline_has_fixed_output(const struct baseline *baseline);
void baseline_free(struct baseline *baseline);

#endif
