/** @file
 * Hedging: when a request is slow, send a duplicate and take the first success.
 *
 * **Hedge only idempotent work.** Both copies may take effect, since cancelling the loser does not
 * undo what its peer has done.
 */
#ifndef ROUSE_HEDGE_H
#define ROUSE_HEDGE_H

#include "policy.h"

ROUSE_BEGIN_DECLS

/** The latencies and the allowance of duplicates for one kind of request. Tasks on any threads may
 * share it. */
typedef struct rouse_hedger rouse_hedger;

/** How to hedge. Zero means the default. The struct grows only at its end. */
typedef struct {
    /** A fixed time after which the duplicate starts. By default that time is observed. */
    rouse_duration delay;
    /** Without `delay`, the duplicate starts at this percentile of the last 1,000 latencies: 95 by
     * default, at most 99. It is worked out after every 50, so the first 50 calls go unhedged. */
    uint32_t percentile;
    /** Duplicates never number more than one plus this share of the calls so far: 5 by default, at
     * most 100. A quiet spell saves up at most 100 of them. */
    uint32_t max_extra_percent;
} rouse_hedge_options;

/** What a hedger has done. The struct grows only at its end. */
typedef struct {
    uint64_t calls;          /**< Calls of rouse_hedge. */
    uint64_t duplicates;     /**< Duplicates started. */
    uint64_t duplicate_wins; /**< Duplicates that succeeded first. */
    uint64_t refused;        /**< Duplicates that were due, but over the cap. */
    rouse_duration delay;    /**< The present delay; INT64_MAX while too few calls are known. */
} rouse_hedge_stats;

/** rouse_hedger_create for callers that cannot use an inline function. `options_size` is their
 * `sizeof(rouse_hedge_options)`. */
ROUSE_API ROUSE_MUST_USE int rouse_hedger_create_sized(rouse_hedger **hedger,
                                                       const rouse_hedge_options *options,
                                                       size_t options_size);

/** rouse_hedge, likewise, with `sizeof(rouse_job)`. */
ROUSE_API ROUSE_MUST_USE int rouse_hedge_sized(rouse_hedger *hedger, rouse_job *first,
                                               rouse_job *duplicate, rouse_job **winner,
                                               size_t job_size);

/** rouse_hedger_stats, likewise, with `sizeof(rouse_hedge_stats)`. */
ROUSE_API void rouse_hedger_stats_sized(rouse_hedger *hedger, rouse_hedge_stats *stats,
                                        size_t stats_size);

/** Makes a hedger. `options` may be NULL. It works outside rouse_run too. */
ROUSE_MUST_USE static inline int rouse_hedger_create(rouse_hedger **hedger,
                                                     const rouse_hedge_options *options) {
    return rouse_hedger_create_sized(hedger, options, sizeof *options);
}

/** Runs `first`, and also `duplicate` if `first` outlasts the delay and the cap allows it.
 *
 * The first success wins, and `winner` (which may be NULL) points to it. The loser is cancelled and
 * joined. Outcomes, `release` and statuses are as in rouse_any. Give each job its own place for its
 * result. If `first` fails before the duplicate has started, so does the call: hedging answers
 * slowness, and rouse_retry failure. */
ROUSE_MUST_USE static inline int rouse_hedge(rouse_hedger *hedger, rouse_job *first,
                                             rouse_job *duplicate, rouse_job **winner) {
    return rouse_hedge_sized(hedger, first, duplicate, winner, sizeof *first);
}

/** The hedger's figures so far; zeros for NULL. */
static inline rouse_hedge_stats rouse_hedger_stats(rouse_hedger *hedger) {
    rouse_hedge_stats stats;
    rouse_hedger_stats_sized(hedger, &stats, sizeof stats);
    return stats;
}

/** A percentile of the last 1,000 latencies, such as 99, or `guess` until 50 are known and for
 * NULL. It is worked out after every 50. 0 counts as 1, and anything over 100 as 100, the longest.
 * rouse_budget_weight turns it into a hop's share of a budget. */
ROUSE_API rouse_duration rouse_hedger_latency(rouse_hedger *hedger, uint32_t percentile,
                                              rouse_duration guess);

/** Adds the latency of a request that did not go through rouse_hedge, so that a hedger can also
 * measure work which must not be duplicated. Any thread may call it, outside rouse_run too. */
ROUSE_API void rouse_hedger_record(rouse_hedger *hedger, rouse_duration latency);

/** Frees a hedger that no call is using. */
ROUSE_API void rouse_hedger_destroy(rouse_hedger *hedger);

ROUSE_END_DECLS

#endif
