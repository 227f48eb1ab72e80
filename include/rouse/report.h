/** @file
 * The whole story of how a scope ended.
 */
#ifndef ROUSE_REPORT_H
#define ROUSE_REPORT_H

#include "scope.h"
#include "status.h"

ROUSE_BEGIN_DECLS

/** What cancelled a scope: the first cause to be noticed. */
typedef enum {
    ROUSE_CAUSE_NONE,     /**< It was not cancelled. */
    ROUSE_CAUSE_DEADLINE, /**< Its own deadline, or the end of its grace period. */
    ROUSE_CAUSE_TOKEN,    /**< Its token. */
    ROUSE_CAUSE_SIBLING,  /**< The failure of a child, the body or a deferred action. */
    ROUSE_CAUSE_PARENT,   /**< An enclosing scope. */
    ROUSE_CAUSE_CANCEL,   /**< rouse_scope_cancel. */
    ROUSE_CAUSE_STOP      /**< A stop request, in a scope from rouse_stoppable_open. */
} rouse_cause;

/** One real failure. Cancellations are not failures. */
typedef struct {
    int status;                     /**< The code that the task returned; 0 if none failed. */
    char task[ROUSE_NAME_SIZE];     /**< The name of the task in which it arose. */
    char detail[ROUSE_DETAIL_SIZE]; /**< That task's error detail. */
} rouse_failure;

/** How a scope ended. Release it with rouse_report_free. */
typedef struct {
    int status;                /**< The verdict, as rouse_scope_close gives it. */
    bool cut_short;            /**< Whether a cancel interrupted any work. */
    rouse_cause cause;         /**< Why the scope was cancelled, even if that cut nothing short. */
    rouse_failure primary;     /**< The first failure. */
    rouse_failure *suppressed; /**< The later ones, in order. */
    size_t suppressed_count;   /**< How many `suppressed` holds. */
    size_t unrecorded_count;   /**< Later failures that were only counted. */
} rouse_report;

/** rouse_scope_close that also fills `report`, whatever it returns.
 *
 * The report includes the failures of inner scopes that were closed without one, at any depth, if
 * their verdict was passed on: with the same status, and a detail that still has the verdict's in
 * it. Each such close keeps up to 10,000 later failures. It only counts any more, as does a scope
 * that has no memory for one. */
ROUSE_API ROUSE_MUST_USE int rouse_scope_close_report(rouse_scope *scope, int body_status,
                                                      rouse_report *report);

/** Frees the report's suppressed failures. The struct itself is the caller's. */
ROUSE_API void rouse_report_free(rouse_report *report);

/** One word for `cause`: "none", "deadline", "token", "sibling", "parent", "cancel" or "stop". */
ROUSE_API const char *rouse_cause_name(rouse_cause cause);

ROUSE_END_DECLS

#endif
