/* The patterns, nested in one another at random, on random threads, under deadlines that are about
   as long as the work. Which status comes is a race, but some never may, and no result is lost. */
#include "script.h"

#include <stdatomic.h>

enum { LANES = 4, DEEPEST = 3, WIDTH = 3 };

typedef struct {
    uint64_t random;
    int depth;
    bool has_result;
} piece;

static rouse_hedger *hedger;
static atomic_int successes, failures, timeouts, cancels;

static uint32_t draw(piece *self, uint32_t bound) {
    self->random = self->random * UINT64_C(6364136223846793005) + 1;
    return (uint32_t)(self->random >> 33) % bound;
}

static rouse_duration some_time(piece *self) {
    return ROUSE_US(1 + draw(self, 600));
}

static rouse_instant some_deadline(piece *self) {
    return draw(self, 2) ? rouse_never() : rouse_after(some_time(self));
}

static size_t some_place(piece *self) {
    return draw(self, 2) ? 0 : place_on(draw(self, 8));
}

static int work(void *arg);

static int make_result(void *arg) {
    int status = work(arg);
    ((piece *)arg)->has_result = !status;
    return status;
}

static void release_result(void *arg) {
    piece *self = arg;
    EXPECT(self->has_result);
    self->has_result = false;
}

static int hold_contest(piece *self, piece *parts) {
    rouse_job jobs[WIDTH];
    for (size_t index = 0; index < WIDTH; index++)
        jobs[index] = (rouse_job){.fn = make_result,
                                  .arg = &parts[index],
                                  .release = release_result,
                                  .thread = some_place(self)};
    rouse_tally wanted = {.kept = 1};
    int status;
    switch (draw(self, 3)) {
    case 0: status = rouse_hedge(hedger, &jobs[0], &jobs[1], NULL); break;
    case 1: status = rouse_best_effort(jobs, WIDTH, some_deadline(self), &wanted); break;
    default:
        wanted.kept += draw(self, WIDTH);
        status = rouse_quorum(jobs, WIDTH, wanted.kept, some_deadline(self));
    }
    size_t kept = 0;
    for (size_t index = 0; index < WIDTH; index++) {
        EXPECT_EQ(parts[index].has_result, jobs[index].outcome == ROUSE_JOB_KEPT);
        kept += parts[index].has_result;
    }
    EXPECT_EQ(kept, status ? 0 : wanted.kept);
    return status;
}

static int retry(piece *self, piece *parts) {
    rouse_retry_options options = {.attempt_timeout = some_time(self)};
    options.first_delay = some_time(self);
    return rouse_retry(work, parts, 2, rouse_is_transient, &options);
}

static int supervise(piece *self, piece *parts) {
    rouse_child children[WIDTH];
    for (size_t index = 0; index < WIDTH; index++) {
        children[index] = (rouse_child){.fn = work, .arg = &parts[index]};
        children[index].thread = some_place(self);
        children[index].on_failure = (rouse_directive)draw(self, ROUSE_CHILD_ESCALATE + 1);
    }
    rouse_supervisor_options options = {.max_restarts = 1, .first_delay = some_time(self)};
    return rouse_supervise(children, WIDTH, &options);
}

static int serve(rouse_startup *startup, void *arg) {
    int status = work(arg);
    if (status) return status;
    rouse_ready(startup);
    return rouse_wait_for_stop();
}

static int stop_soon(void *scope) {
    int status = rouse_sleep(ROUSE_US(500));
    if (!status) rouse_scope_stop(scope, ROUSE_US(400));
    return status;
}

static int run_components(piece *self, piece *parts) {
    rouse_component components[WIDTH];
    for (size_t index = 0; index < WIDTH; index++) {
        components[index] = (rouse_component){.fn = serve, .arg = &parts[index]};
        components[index].thread = some_place(self);
        components[index].start_timeout = some_time(self);
        components[index].grace = some_time(self);
    }
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn_on(scope, ROUSE_ANY_THREAD, stop_soon, scope));
    return rouse_scope_close(scope, rouse_components_run(components, WIDTH));
}

static int defer(piece *self, piece *parts) {
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, some_deadline(self), NULL));
    REQUIRE_OK(rouse_scope_defer_shielded(scope, work, &parts[0], some_time(self)));
    REQUIRE_OK(rouse_scope_defer(scope, work, &parts[1]));
    return rouse_scope_close(scope, rouse_spawn_on(scope, ROUSE_ANY_THREAD, work, &parts[2]));
}

static int choose_and_work(piece *self) {
    static int (*const patterns[])(piece *, piece *) = {hold_contest, hold_contest,   retry,
                                                        supervise,    run_components, defer};
    if (self->depth == DEEPEST || !draw(self, 4))
        return draw(self, 8) ? rouse_sleep(some_time(self) / 2) : TEST_FAILURE;
    piece parts[WIDTH];
    for (size_t index = 0; index < WIDTH; index++)
        parts[index] = (piece){.random = draw(self, UINT32_MAX), .depth = self->depth + 1};
    return patterns[draw(self, COUNT_OF(patterns))](self, parts);
}

static int work(void *arg) {
    int status = choose_and_work(arg);
    if (status == ROUSE_ECANCELED)
        cancels += EXPECT(rouse_is_cancelled());
    else if (status == ROUSE_EDEADLINE)
        timeouts++;
    else if (status)
        failures += EXPECT_STATUS(status, TEST_FAILURE);
    else
        successes++;
    return status;
}

static int run_lane(void *top) {
    for (size_t round = 0; round < 10 + MANY / 100 && !test_failures(); round++)
        work(top);
    return 0;
}

TASK_CASE(patterns_nested_at_random_give_no_stray_status_and_lose_no_result) {
    rouse_hedge_options options = {.delay = ROUSE_US(80), .max_extra_percent = 100};
    REQUIRE_OK(rouse_hedger_create(&hedger, &options));
    successes = failures = timeouts = cancels = 0;
    piece tops[LANES];
    rouse_scope *scope = test_scope();
    for (size_t lane = 0; lane < LANES; lane++) {
        tops[lane] = (piece){.random = lane};
        REQUIRE_OK(rouse_spawn_on(scope, ROUSE_ANY_THREAD, run_lane, &tops[lane]));
    }
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT(successes && failures && timeouts && cancels);
    rouse_hedger_destroy(hedger);
}
