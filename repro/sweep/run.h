/* One run of the program through the relay, with a fault or without. */
#ifndef REPRO_SWEEP_RUN_H
#define REPRO_SWEEP_RUN_H

#include "sweep/proxy.h"
#include "sweep/state.h"

struct run {
    /* What is asked for. The rest is zeroed at the start. */
    struct strike strike;
    int64_t latency_ms;
    int64_t extra_timeout_ms;
    bool is_healthy; /* a hold is only a slow network, and the program gets all the time it needs */

    struct recording recording;
    struct proxy_facts relay; /* as of the exit, or of a hang before its probe */
    struct evidence evidence;
    bool is_endless; /* it was stopped although it still made progress */
    bool left_files; /* in {dir} */
    int64_t ended_ms;
    struct capture output;
    struct capture errors;
    struct outcome outcome; /* only after a success */
};

/* False if the sweep was abandoned meanwhile. Either way `run` is for run_free. */
bool run_program(struct sweep *sweep, struct run *run);
/* Removes the results outside {dir} that the sweep's runs have made. */
void remove_shared_results(const struct sweep *sweep);
bool run_succeeded(const struct run *run);
void run_free(struct run *run);

#endif
