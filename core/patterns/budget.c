#include "rouse/budget.h"

#include "core/patterns/pattern.h"

/* The places in rouse_budget.state. */
enum { END_NS, WEIGHT_LEFT, MIN_HOP };

static int shed(const char *call, rouse_duration left, rouse_duration needed) {
    return rouse_fail(ROUSE_EDEADLINE, "%s: shed, with %g ms to spend and %g ms needed", call,
                      rouse_milliseconds(left), rouse_milliseconds(needed));
}

int rouse_budget_require(rouse_duration needed) {
    static const char call[] = "rouse_budget_require";
    int status = rouse_pattern_check_time(call, "needed", needed);
    if (!status) status = rouse_pattern_begin(call);
    if (status) return status;
    rouse_duration remaining = rouse_remaining();
    return remaining < needed ? shed(call, remaining, needed) : 0;
}

static int read_options(const char *call, rouse_budget_options *own,
                        const rouse_budget_options *options, size_t options_size) {
    int status = rouse_options_copy(call, own, sizeof *own, options, options_size);
    if (!status) status = rouse_pattern_check_time(call, "overhead", own->overhead);
    if (!status) status = rouse_pattern_check_time(call, "reserve", own->reserve);
    if (!status) status = rouse_pattern_check_time(call, "min_hop", own->min_hop);
    if (!status && own->overhead > INT64_MAX - own->reserve)
        return rouse_fail(ROUSE_EINVAL, "%s: overhead plus reserve overflows", call);
    return status;
}

int rouse_budget_begin_sized(rouse_budget *budget, uint32_t total_weight,
                             const rouse_budget_options *options, size_t options_size) {
    static const char call[] = "rouse_budget_begin";
    if (!budget) return rouse_fail_null(call, "budget");
    *budget = (rouse_budget){{0}};
    if (!total_weight) return rouse_fail(ROUSE_EINVAL, "%s: total_weight is 0", call);
    rouse_budget_options own;
    int status = read_options(call, &own, options, options_size);
    if (!status) status = rouse_pattern_begin(call);
    if (status) return status;

    /* The clock is read first, so that the end errs on the early side. */
    rouse_instant now = rouse_now();
    rouse_duration remaining = rouse_remaining();
    rouse_duration held = own.overhead + own.reserve;
    if (remaining != INT64_MAX && remaining <= held) return shed(call, remaining, held);
    budget->state[END_NS] = remaining == INT64_MAX ? rouse_never().ns : now.ns + remaining - held;
    budget->state[WEIGHT_LEFT] = total_weight;
    budget->state[MIN_HOP] = own.min_hop;
    return 0;
}

uint32_t rouse_budget_weight(rouse_duration latency) {
    const rouse_duration unit = ROUSE_US(10), longest = ROUSE_SEC(600);
    return latency < unit ? 1 : (uint32_t)((latency < longest ? latency : longest) / unit);
}

/* time * weight / total, in steps that cannot overflow. */
static rouse_duration share_of(uint64_t time, uint64_t weight, uint64_t total) {
    return (rouse_duration)(time / total * weight + time % total * weight / total);
}

static int next_hop(const char *call, rouse_budget *budget, uint32_t weight,
                    rouse_instant *deadline) {
    *deadline = (rouse_instant){0};
    if (!budget) return rouse_fail_null(call, "budget");
    uint32_t weight_left = (uint32_t)budget->state[WEIGHT_LEFT];
    if (!weight || weight > weight_left)
        return rouse_fail(ROUSE_EINVAL, "%s: a weight of %zu, with %zu left to spend", call,
                          (size_t)weight, (size_t)weight_left);
    int status = rouse_pattern_begin(call);
    if (status) return status;
    budget->state[WEIGHT_LEFT] -= weight;
    if (budget->state[END_NS] == rouse_never().ns) {
        *deadline = rouse_never();
        return 0;
    }
    rouse_instant now = rouse_now();
    rouse_duration left = budget->state[END_NS] - now.ns;
    rouse_duration share = left > 0 ? share_of((uint64_t)left, weight, weight_left) : 0;
    if (!share || share < budget->state[MIN_HOP]) return shed(call, share, budget->state[MIN_HOP]);
    deadline->ns = now.ns + share;
    return 0;
}

int rouse_budget_next(rouse_budget *budget, uint32_t weight, rouse_instant *deadline) {
    if (!deadline) return rouse_fail_null("rouse_budget_next", "deadline");
    return next_hop("rouse_budget_next", budget, weight, deadline);
}

int rouse_budget_run(rouse_budget *budget, uint32_t weight, rouse_task_fn fn, void *arg) {
    if (!fn) return rouse_fail_null("rouse_budget_run", "fn");
    rouse_instant deadline;
    rouse_scope *scope;
    int status = next_hop("rouse_budget_run", budget, weight, &deadline);
    if (!status) status = rouse_scope_open(&scope, deadline, NULL);
    if (status) return status;
    return rouse_scope_close(scope, rouse_call_out("a hop of rouse_budget_run", fn, arg));
}
