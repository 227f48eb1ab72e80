/** @file
 * Budgets: dividing the time that remains among the hops of a request, and passing it on.
 *
 * Work is shed by failing it with ROUSE_EDEADLINE before it starts. That is a real failure with a
 * detail, not a cancel. Once the scope is cancelled these calls give ROUSE_ECANCELED instead.
 */
#ifndef ROUSE_BUDGET_H
#define ROUSE_BUDGET_H

#include "task.h"

ROUSE_BEGIN_DECLS

/** What to hold back. Zero means nothing, and a negative time is ROUSE_EINVAL. The struct grows
 * only at its end. */
typedef struct {
    rouse_duration overhead; /**< For the answer's making and its way back to the caller. */
    rouse_duration reserve;  /**< For clean-up after the last hop. */
    rouse_duration min_hop;  /**< A hop whose share is less than this is shed. */
    /** Set it to 1 if the weights come from rouse_budget_weight. A hop that has become slower then
     * has room to finish, and to be measured again: its share is at least its latency plus half of
     * the time that no hop needs, a quarter of the time left, and `min_hop`. It is shed only if
     * less than `min_hop` is left. */
    uint64_t measured;
} rouse_budget_options;

/** The time that is left for the hops of one request. It needs no freeing. */
typedef struct {
    int64_t state[6]; /**< Private. */
} rouse_budget;

/** rouse_budget_begin for callers that cannot use an inline function. `options_size` is their
 * `sizeof(rouse_budget_options)`. */
ROUSE_API ROUSE_MUST_USE int rouse_budget_begin_sized(rouse_budget *budget, uint32_t total_weight,
                                                      const rouse_budget_options *options,
                                                      size_t options_size);

/** Starts a budget from the deadline in force, less the overhead and the reserve, for hops whose
 * weights add up to `total_weight`. It sheds the request if that leaves nothing. `options` may be
 * NULL. */
ROUSE_MUST_USE static inline int rouse_budget_begin(rouse_budget *budget, uint32_t total_weight,
                                                    const rouse_budget_options *options) {
    return rouse_budget_begin_sized(budget, total_weight, options, sizeof *options);
}

/** Gives the deadline of the next hop, or sheds it. Either way its weight is spent.
 *
 * The hop gets the part of the time still left that `weight` is of the weight still left, so what
 * one hop saves goes to the later ones. Parallel calls are one hop, and share its deadline: give it
 * to rouse_all or rouse_scope_open. Without a deadline in force it is rouse_never(). A weight of 0,
 * or more than is left, gives ROUSE_EINVAL. */
ROUSE_API ROUSE_MUST_USE int rouse_budget_next(rouse_budget *budget, uint32_t weight,
                                               rouse_instant *deadline);

/** Calls `fn(arg)` in a scope that ends at rouse_budget_next's deadline, and gives its verdict. */
ROUSE_API ROUSE_MUST_USE int rouse_budget_run(rouse_budget *budget, uint32_t weight,
                                              rouse_task_fn fn, void *arg);

/** The weight of a hop that takes `latency`, such as its p99 from rouse_hedger_latency.
 *
 * It is one for every 10 microseconds, and at least 1. Latencies over ten minutes count as ten
 * minutes, so the weights of 64 hops always add up without overflow. Set `measured` in the
 * budget's options, take every weight from this call, and take each once, since it changes. */
ROUSE_API uint32_t rouse_budget_weight(rouse_duration latency);

/** Sheds the caller's work unless `needed` remains before the deadline in force. */
ROUSE_API ROUSE_MUST_USE int rouse_budget_require(rouse_duration needed);

/** The size of the longest `grpc-timeout` value, its terminator included. */
#define ROUSE_GRPC_TIMEOUT_SIZE 10

/** Writes `timeout`, such as rouse_remaining(), as a `grpc-timeout` value, such as "250m".
 *
 * What does not fit the format's eight digits is rounded down. The format has no zero and no
 * infinity, so an expired timeout is "1n", and INT64_MAX is "99999999H", which reads back as
 * INT64_MAX. A `capacity` below ROUSE_GRPC_TIMEOUT_SIZE gives ROUSE_EINVAL. */
ROUSE_API ROUSE_MUST_USE int rouse_grpc_timeout_format(rouse_duration timeout, char *text,
                                                       size_t capacity);

/** Reads the `size` bytes at `text` as a `grpc-timeout` value, for rouse_after.
 *
 * That is one to eight digits and one of H, M, S, m, u and n, in that case, since M is minutes and
 * m milliseconds. Blanks and line ends around it are ignored, and anything else is ROUSE_EINVAL.
 * More than 292 years give INT64_MAX. */
ROUSE_API ROUSE_MUST_USE int rouse_grpc_timeout_parse(const char *text, size_t size,
                                                      rouse_duration *timeout);

ROUSE_END_DECLS

#endif
