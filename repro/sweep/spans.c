#include "sweep/spans.h"

#include "sweep/points.h"

#include <stdlib.h>

static int by_fault_and_point(const void *first, const void *second) {
    const struct strike *one = &((const struct attempt *)first)->strike;
    const struct strike *other = &((const struct attempt *)second)->strike;
    if (one->fault != other->fault) return one->fault < other->fault ? -1 : 1;
    return point_compare(&one->point, &other->point);
}

void sort_attempts(struct sweep *sweep) {
    uv_mutex_lock(&sweep->mutex);
    if (sweep->attempt_count)
        qsort(sweep->attempts, sweep->attempt_count, sizeof *sweep->attempts, by_fault_and_point);
    uv_mutex_unlock(&sweep->mutex);
}

bool have_one_cause(const struct attempt *one, const struct attempt *other) {
    return one->progress == ATTEMPT_FAILED && other->progress == ATTEMPT_FAILED &&
           one->strike.fault == other->strike.fault && one->harm == other->harm &&
           one->details->finding.diagnosis == other->details->finding.diagnosis;
}

struct attempt *neighbour_of(const struct sweep *sweep, const struct attempt *attempt) {
    const struct strike *strike = &attempt->strike;
    for (size_t index = (size_t)(attempt - sweep->attempts) + 1; index < sweep->attempt_count;
         index++) {
        struct attempt *next = &sweep->attempts[index];
        if (next->strike.fault != strike->fault || next->strike.point.turn != strike->point.turn ||
            next->strike.point.connection != strike->point.connection)
            break;
        if (next->progress == ATTEMPT_PASSED || next->progress == ATTEMPT_FAILED) return next;
    }
    return NULL;
}

struct attempt *end_of_span(const struct sweep *sweep, struct attempt *first) {
    struct attempt *last = first;
    for (struct attempt *next; (next = neighbour_of(sweep, last)) && have_one_cause(first, next);)
        last = next;
    return last;
}

struct attempt *next_like(const struct sweep *sweep, struct attempt *from,
                          const struct attempt *model) {
    for (; from < sweep->attempts + sweep->attempt_count; from++)
        if (have_one_cause(from, model)) return from;
    return NULL;
}
