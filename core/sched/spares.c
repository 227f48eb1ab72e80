#include "core/sched/spares.h"

#include "core/sched/task.h"

enum {
    STACKS_KEPT = 256,
    STACKS_PER_BATCH = 32,
    SCOPES_KEPT = 512,
    SCOPES_PER_BATCH = 512,
    PERIOD_NS = 500000000,
    /* A batch takes about a tenth of this. A thread whose turns are long does several in each. */
    NS_PER_BATCH = 1000000,
};

/* Gives how many the pool can spare now, up to `most`, and counts those as gone. */
static size_t take_unused(rouse_pool_use *use, size_t count, bool period_ends, size_t kept,
                          size_t most) {
    if (count < use->least) use->least = count;
    if (count < use->unused) use->unused = count;
    if (period_ends) *use = (rouse_pool_use){.least = count, .unused = use->least};
    if (use->unused <= kept) return 0;
    size_t taken = use->unused - kept < most ? use->unused - kept : most;
    use->unused -= taken;
    use->least -= taken < use->least ? taken : use->least;
    return taken;
}

void rouse_spares_trim_unused(rouse_scheduler *scheduler, int64_t now_ns) {
    rouse_spares *spares = &scheduler->spares;
    if (scheduler->spare_task_count <= STACKS_KEPT && scheduler->spare_scope_count <= SCOPES_KEPT) {
        *spares = (rouse_spares){.last_turn_ns = now_ns};
        return;
    }
    if (scheduler->simulation) return; /* the explorer may look at a task that has just ended */
    /* Stacks that other threads keep sending here would pile up faster than the periods pass. */
    rouse_task_pool_trim(scheduler, STACKS_KEPT + scheduler->mapped_task_count, SIZE_MAX);

    bool period_ends = now_ns >= spares->period_end_ns;
    if (period_ends) spares->period_end_ns = now_ns + PERIOD_NS;
    size_t batches = 1 + (size_t)((now_ns - spares->last_turn_ns) / NS_PER_BATCH);
    spares->last_turn_ns = now_ns;
    size_t stacks = take_unused(&spares->stacks, scheduler->spare_task_count, period_ends,
                                STACKS_KEPT, batches * STACKS_PER_BATCH);
    size_t scopes = take_unused(&spares->scopes, scheduler->spare_scope_count, period_ends,
                                SCOPES_KEPT, batches * SCOPES_PER_BATCH);
    if (stacks) rouse_task_pool_trim(scheduler, STACKS_KEPT, stacks);
    if (scopes) scheduler->trim_scopes(scheduler, SCOPES_KEPT, scopes);
}

bool rouse_spares_trim_while_idle(rouse_scheduler *scheduler) {
    if (rouse_task_pool_trim(scheduler, STACKS_KEPT, STACKS_PER_BATCH)) return true;
    /* Getting past the scopes that are kept takes as long as a batch, so it waits for a whole one.
     */
    return scheduler->spare_scope_count >= SCOPES_KEPT + SCOPES_PER_BATCH &&
           scheduler->trim_scopes(scheduler, SCOPES_KEPT, SCOPES_PER_BATCH);
}
