#include "rouse/budget.h"

#include "core/patterns/pattern.h"

/* The places in rouse_budget.state. */
enum { END_NS, WEIGHT_LEFT, MIN_HOP, IS_MEASURED };

#define LATENCY_PER_WEIGHT ROUSE_US(10)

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
    budget->state[IS_MEASURED] = own.measured != 0;
    return 0;
}

uint32_t rouse_budget_weight(rouse_duration latency) {
    const rouse_duration unit = LATENCY_PER_WEIGHT, longest = ROUSE_SEC(600);
    return latency < unit ? 1 : (uint32_t)((latency < longest ? latency : longest) / unit);
}

/* time * weight / total, in steps that cannot overflow. */
static rouse_duration share_of(uint64_t time, uint64_t weight, uint64_t total) {
    return (rouse_duration)(time / total * weight + time % total * weight / total);
}

static rouse_duration longer(rouse_duration one, rouse_duration other) {
    return one > other ? one : other;
}

/* A hop that is cut short is measured as no longer than its share, and the hops after it are not
   measured at all. So a share that followed the measurements alone could stay too small for good.
 */
static rouse_duration least_measured_share(rouse_duration left, uint32_t weight,
                                           uint32_t weight_left, rouse_duration min_hop) {
    rouse_duration spare = left - weight_left * LATENCY_PER_WEIGHT;
    rouse_duration with_spare = spare > 0 ? weight * LATENCY_PER_WEIGHT + spare / 2 : 0;
    return longer(longer(with_spare, left / 4), min_hop < left ? min_hop : left);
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
    rouse_duration min_hop = budget->state[MIN_HOP];
    if (left > 0 && budget->state[IS_MEASURED])
        share = longer(share, least_measured_share(left, weight, weight_left, min_hop));
    if (!share || share < min_hop) return shed(call, share, min_hop);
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
