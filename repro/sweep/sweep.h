/* Tests a real client against its real server: learns how the two talk when all is well, then
   breaks that talk at many points. docs/sweep.md tells how it looks from outside. */
#ifndef REPRO_SWEEP_H
#define REPRO_SWEEP_H

#include "run/result.h"
#include "settings.h"

/* Returns 0 once there are results. Otherwise it has said why not, and returns the status to exit
   with. Either way `results` is for results_free. */
int run_sweep(const struct settings *settings, struct results *results);

#endif
