/* The `want` lines of a script, which say what the program must do. */
#ifndef REPRO_WANTS_H
#define REPRO_WANTS_H

#include "script/words.h"

/* Where each kind of line stood, or 0. */
struct want_lines {
    int outcome;
    int exit_status;
    int output;
};

/* Reads what follows the word `want`. */
bool wants_parse(struct words *words, struct script *script, struct want_lines *lines);
/* Fills in the defaults, refuses lines that contradict each other, and tells the later parts. */
bool wants_finish(struct words *words, struct script *script, const struct want_lines *lines);

#endif
