/* What the program writes, for the checks that no single connection can make. */
#ifndef REPRO_OUTPUT_H
#define REPRO_OUTPUT_H

#include "script/copy_check.h"

enum { OUTPUT_KEPT_LIMIT = 32 << 20 };

/* Starts as {.script = script}. */
struct output {
    const struct script *script;
    struct text kept; /* stdout, until it passes the limit */
    struct search {
        struct text tail; /* in which the next occurrence may have begun */
        int64_t count;
    } searches[SCRIPT_PHRASE_LIMIT]; /* for the script's phrases */
};

/* What one connection offered the program to copy. */
struct offered_copy {
    const struct script *part;
    int64_t size;
};

void output_keep(struct output *output, const char *data, size_t size);
void output_search(struct output *output, bool on_stderr, const char *data, size_t size);
/* Compares the kept output with the copies in turn. It may hold any leading part of each, or none.
   The result tells of the last copy, under the reading that fits best. */
struct copy_facts output_match(const struct output *output, const struct offered_copy *copies,
                               size_t count);
void output_free(struct output *output);

#endif
