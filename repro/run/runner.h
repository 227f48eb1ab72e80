/* Runs the cases of a plan side by side, and leaves no process behind. */
#ifndef REPRO_RUNNER_H
#define REPRO_RUNNER_H

#include "cases/plan.h"
#include "run/result.h"

/* Returns 0 once every case has its result. Otherwise it has said why not, and returns the status
   to exit with. Either way `results` is for results_free. */
int run_plan(const struct plan *plan, struct results *results);

#endif
