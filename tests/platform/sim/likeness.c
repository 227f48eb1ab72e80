/* Seeded random socket programs give the same results on the simulator as on real loopback sockets.
   Only Linux can be the judge: Wine follows neither system's rules. */
#include "sync.h"

#include "core/base/random.h"

enum { STEPS = 14 };

typedef struct {
    int status;
    size_t count;
} result;

typedef struct {
    uint64_t seed;
    const result *expected; /* what the simulator gave, or NULL in its own run */
    rouse_duration pause;   /* after each step, for the kernel to deliver */
    result results[STEPS];
    rouse_stream *ends[2];
    size_t written[2], read[2];
    test_server server;
} program;

/* A call that the simulator saw finish gets all the time that it needs. One that it saw wait gets a
   short while to prove that wrong. */
static rouse_scope *open_scope(const program *self, size_t step) {
    bool should_finish = self->expected && self->expected[step].status != ROUSE_EDEADLINE;
    return test_scope_within(should_finish ? ROUSE_MS(500) + 100 * self->pause : ROUSE_US(200));
}

static result read_some(program *self, size_t side, size_t capacity, size_t step) {
    char buffer[64];
    result got = {0};
    rouse_scope *scope = open_scope(self, step);
    got.status =
        rouse_scope_close(scope, rouse_read(self->ends[side], buffer, capacity, &got.count));
    EXPECT(test_is_pattern(buffer, got.count, self->read[side]));
    self->read[side] += got.count;
    return got;
}

static result take_step(program *self, uint64_t *random, size_t step) {
    size_t side = rouse_random_next(random) % 2, size = 1 + rouse_random_next(random) % 40;
    uint64_t choice = rouse_random_next(random) % 16;
    if (side == 1 && !self->ends[1] && self->server.listener) {
        int status = choice ? rouse_accept(self->server.listener, &self->ends[1]) : 0;
        rouse_listener_close(self->server.listener);
        self->server.listener = NULL;
        return (result){status, 0};
    }
    if (!self->ends[side]) return (result){0};
    if (choice < 6) return read_some(self, side, size, step);
    if (choice < 12) {
        char data[64];
        test_fill_pattern(data, size, self->written[side]);
        int status = rouse_write(self->ends[side], data, size);
        if (!status) self->written[side] += size;
        return (result){status, 0};
    }
    if (choice < 14) return (result){rouse_shutdown(self->ends[side]), 0};
    if (choice == 15) rouse_abort(self->ends[side]);
    test_close(&self->ends[side]);
    return (result){0};
}

static int run_steps(void *arg) {
    program *self = arg;
    uint64_t random = self->seed;
    self->server = test_listen();
    REQUIRE_OK(rouse_tcp_connect(&self->ends[0], self->server.address));
    for (size_t step = 0; step < STEPS; step++) {
        self->results[step] = take_step(self, &random, step);
        if (self->pause) REQUIRE_OK(rouse_sleep(self->pause));
    }
    rouse_close(self->ends[0]);
    rouse_close(self->ends[1]);
    rouse_listener_close(self->server.listener);
    return 0;
}

static size_t first_difference(const program *one, const program *other) {
    size_t step = 0;
    while (step < STEPS && one->results[step].status == other->results[step].status &&
           one->results[step].count == other->results[step].count)
        step++;
    return step;
}

/* Linux nearly always delivers on loopback inside the call that sends. When it is busy it does not,
   so a difference counts only if it stays with a pause after each step. */
static void compare(uint64_t seed, unsigned *statuses) {
    test_progress("ROUSE_TEST_SEED=%llu replays this program", (unsigned long long)seed);
    program simulated = {.seed = seed}, real;
    REQUIRE_OK(rouse_run(run_steps, &simulated, &(rouse_options){.backend = "sim"}));
    size_t step = 0;
    for (rouse_duration pause = 0; step < STEPS && pause < ROUSE_MS(200);
         pause = 10 * pause + ROUSE_MS(1)) {
        real = (program){.seed = seed, .expected = simulated.results, .pause = pause};
        REQUIRE_OK(rouse_run(run_steps, &real, &(rouse_options){.backend = "epoll"}));
        step = first_difference(&simulated, &real);
    }
    if (step < STEPS)
        FAIL("step %zu gave %s and %zu bytes, where the simulator gave %s and %zu", step,
             rouse_strerror(real.results[step].status), real.results[step].count,
             rouse_strerror(simulated.results[step].status), simulated.results[step].count);
    for (step = 0; step < STEPS; step++)
        if (real.results[step].status) *statuses |= 1U << (-real.results[step].status - 20000);
}

PLAIN_CASE(random_programs_give_what_they_give_on_loopback) {
    unsigned statuses = 0;
    uint64_t replay = test_replay_seed(), last = test_is_soak() ? 20000 : 600;
    for (uint64_t seed = replay ? replay : 1; seed <= (replay ? replay : last); seed++)
        compare(seed, &statuses);
    const int wanted[] = {ROUSE_EOF, ROUSE_ECONNRESET, ROUSE_EDEADLINE, ROUSE_ECLOSED};
    for (size_t index = 0; !replay && index < COUNT_OF(wanted); index++)
        EXPECT(statuses >> (-wanted[index] - 20000) & 1);
}
