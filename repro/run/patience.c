#include "run/patience.h"

#include "base/clock.h"

enum {
    SPIN_MINIMUM_CPU_MS = 100,
    EXTENSION_LIMIT = 3,
    EXTENSION_LIMIT_MS = 2000,
    CALL_GAP_LIMIT_MS = 40,
    SURE_WINDOW_MS = 900
};

/* Returns false if the program wanted the CPU and hardly got it, so that nothing is known yet. */
static bool measure_load(const struct patience *patience, const struct process_tree *program,
                         struct evidence *evidence) {
    struct usage first = patience->usage_at_start;
    struct usage last = system_tree_usage(program);
    evidence->load = LOAD_UNSURE;
    if (first.cpu_ms < 0 || last.cpu_ms < 0) return true;
    int64_t window_ms = evidence->window_ms = now_ms() - patience->window_start_ms;
    int64_t cpu_ms = evidence->cpu_ms = larger(last.cpu_ms - first.cpu_ms, 0);
    if (last.demand_ms < 0) {
        if (cpu_ms * 100 < window_ms) evidence->load = LOAD_LOW;
        /* A loop that gets no CPU at all is starved, and then this thread would be starved too. */
        bool harness_ran = patience->calls * CALL_GAP_LIMIT_MS >= window_ms;
        if (cpu_ms == 0 && harness_ran && window_ms >= SURE_WINDOW_MS) evidence->load = LOAD_IDLE;
        if (cpu_ms * 5 >= window_ms) evidence->load = LOAD_SPINNING;
        return true;
    }
    bool wants_cpu = larger(last.demand_ms - first.demand_ms, cpu_ms) * 10 >= window_ms * 6;
    if (wants_cpu && cpu_ms < SPIN_MINIMUM_CPU_MS) return false;
    evidence->load = wants_cpu ? LOAD_SPINNING : LOAD_IDLE;
    return true;
}

bool patience_is_spent(struct patience *patience, int64_t limit_ms,
                       const struct process_tree *program, struct evidence *evidence) {
    if (now_ms() - patience->progress_ms < limit_ms / 2) {
        *patience = (struct patience){.progress_ms = patience->progress_ms};
        return false;
    }
    if (!patience->window_start_ms) {
        patience->usage_at_start = system_tree_usage(program);
        patience->window_start_ms = now_ms();
    }
    patience->calls++;
    /* Timed from the window's start, in case the harness itself was held up before that. */
    int64_t extended_ms = patience->extensions * smaller(limit_ms, EXTENSION_LIMIT_MS);
    if (now_ms() - patience->window_start_ms < limit_ms / 2 + extended_ms) return false;
    return measure_load(patience, program, evidence) || ++patience->extensions > EXTENSION_LIMIT;
}
