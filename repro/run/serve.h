/* The peer alone, for somebody else's tests. */
#ifndef REPRO_SERVE_H
#define REPRO_SERVE_H

#include "cases/plan.h"

/* Prints the port, then plays the script on every connection and logs what happens to stderr.
   Returns the status to exit with. */
int serve(const struct plan *plan, const struct script *script);

#endif
