#include "core/sched/shuffle.h"

#include "core/base/random.h"

/* Dealing into two piles by coin and shuffling each makes every order equally likely, and needs
   no memory beyond a logarithmic recursion. */
// NOLINTNEXTLINE(misc-no-recursion)
static rouse_task *shuffle_onto(rouse_task *tasks, rouse_task *rest, uint64_t *state) {
    if (!tasks) return rest;
    if (!tasks->next) {
        tasks->next = rest;
        return tasks;
    }
    rouse_task *piles[2] = {NULL, NULL};
    while (tasks) {
        rouse_task *task = tasks, **pile = &piles[rouse_random_next(state) & 1];
        tasks = task->next;
        task->next = *pile;
        *pile = task;
    }
    return shuffle_onto(piles[0], shuffle_onto(piles[1], rest, state), state);
}

rouse_task *rouse_shuffle(rouse_task *tasks, uint64_t *state) {
    return shuffle_onto(tasks, NULL, state);
}
