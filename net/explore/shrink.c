#include "net/explore/shrink.h"

/* Points are known by their number. With an earlier disturbance or the shuffle taken away, the run
   takes other steps, and the point at which a later one has to strike gets another number. So each
   smaller plan is tried with the disturbances after the change moved by up to this many points. */
enum { FARTHEST_MOVE = 24 };

static bool fails_alike(const exploration *search, const run_plan *plan, trial_outcome *failure) {
    trial_outcome outcome;
    rouse_trial_run(search, plan, NULL, &outcome);
    if (outcome.explorer_failed || outcome.status != failure->status) return false;
    *failure = outcome;
    return true;
}

static bool move_points(run_plan *plan, size_t first, size_t end, int distance) {
    for (size_t index = first; index < end; index++) {
        size_t *point = &plan->disturbances[index].point;
        if (distance < 0 && *point < (size_t)-distance) return false;
        *point += (size_t)distance;
    }
    return first < end;
}

static bool fails_nearby(const exploration *search, const run_plan *plan, size_t first_moved,
                         trial_outcome *failure) {
    if (fails_alike(search, plan, failure)) return true;
    for (int step = 2; step <= 2 * FARTHEST_MOVE + 1; step++) {
        int distance = step % 2 ? step / 2 : -step / 2;
        run_plan moved = *plan;
        if (move_points(&moved, first_moved, plan->count, distance) &&
            fails_alike(search, &moved, failure))
            return true;
        for (size_t index = first_moved; plan->count > first_moved + 1 && index < plan->count;
             index++) {
            moved = *plan;
            if (move_points(&moved, index, index + 1, distance) &&
                fails_alike(search, &moved, failure))
                return true;
        }
    }
    return false;
}

static bool drop_one(const exploration *search, trial_outcome *failure) {
    for (size_t dropped = failure->struck.count; dropped--;) {
        run_plan smaller = failure->struck;
        for (size_t index = dropped; index + 1 < smaller.count; index++)
            smaller.disturbances[index] = smaller.disturbances[index + 1];
        smaller.count--;
        if (fails_nearby(search, &smaller, dropped, failure)) return true;
    }
    return false;
}

static bool drop_shuffle(const exploration *search, trial_outcome *failure) {
    run_plan in_order = failure->struck;
    in_order.shuffle_seed = 0;
    return failure->struck.shuffle_seed && fails_nearby(search, &in_order, 0, failure);
}

void rouse_shrink(const exploration *search, trial_outcome *failure) {
    while (drop_one(search, failure) || drop_shuffle(search, failure)) {
    }
}
