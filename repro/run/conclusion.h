/* What the cases of a run say together. */
#ifndef REPRO_CONCLUSION_H
#define REPRO_CONCLUSION_H

#include "cases/plan.h"
#include "run/result.h"

struct health {
    const struct test_case *test_case; /* the healthy one, or NULL if the run had none */
    bool program_failed;               /* in that case */
    int64_t bodies;                    /* that it printed there */
};

/* Takes back the passes that mean nothing, and adds the notes and the likely cause. */
void conclude(const struct plan *plan, struct health health, struct results *results);

#endif
