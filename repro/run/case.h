/* Runs one case: a trial, and a second one if the first leaves a doubt that it can settle. */
#ifndef REPRO_CASE_H
#define REPRO_CASE_H

#include "run/result.h"
#include "run/trial.h"

/* What the run needs to know of a case, beyond its result. */
struct case_facts {
    struct text trouble; /* why it could not be run at all; for the caller to free */
    bool connected;
    bool never_started;  /* the program used up its start-up time */
    bool program_failed; /* it ended by itself, with a status other than 0 */
};

struct case_facts run_case(struct arena *arena, const struct test_case *test_case,
                           bool is_healthy_case, struct result *result);

#endif
