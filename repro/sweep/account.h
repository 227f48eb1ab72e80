/* Puts faults, points and failed runs into words. */
#ifndef REPRO_SWEEP_ACCOUNT_H
#define REPRO_SWEEP_ACCOUNT_H

#include "sweep/run.h"

/* Such as "a FIN". */
const char *fault_phrase(enum fault fault);
/* Appends a phrase such as "anywhere in bytes 29 to 119 of reply 1". */
void describe_place(const struct sweep *sweep, enum fault fault, struct point first, int64_t last,
                    struct text *text);
/* Adds the timeline, the evidence and the replay command of a run that failed. */
void account_for(const struct sweep *sweep, const struct run *run, struct details *details);
/* Appends the options and the command line that `rouse-repro client` shares with the sweep. */
void write_program(const struct sweep *sweep, struct text *command);

#endif
