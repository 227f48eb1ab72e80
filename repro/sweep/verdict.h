/* Judges one run with a fault. */
#ifndef REPRO_SWEEP_VERDICT_H
#define REPRO_SWEEP_VERDICT_H

#include "diagnosis/finding.h"
#include "sweep/run.h"

/* Runs the program with the attempt's fault, and replaces what the attempt says of earlier runs. It
   works on a copy that no other thread sees. */
void attempt_try(struct sweep *sweep, struct attempt *attempt, bool is_alone);
/* Adds the outcome of a healthy run to the baseline, if it has only drifted. False if it is quite
   another. */
bool learn_from_control(struct sweep *sweep, struct outcome *outcome);
/* Takes the run's captures. */
struct details *details_of(struct run *run, struct finding finding);

#endif
