#include "program.h"

enum { SOAK_PROGRAMS = 1000000, MOST_STEPS = 120 };

static void expect_same_items(rouse_channel *channel, const model_channel *wanted) {
    int item;
    for (int i = 0; i < wanted->count; i++)
        RULE(rouse_channel_try_recv(channel, &item) == 0 && item == wanted->items[i],
             "a channel has lost an item");
    RULE_GIVES(rouse_channel_try_recv(channel, &item),
               wanted->closed ? ROUSE_ECLOSED : ROUSE_EAGAIN);
}

static int run_program(uint64_t seed, bool traced) {
    test_progress("ROUSE_TEST_SEED=%llu replays this program", (unsigned long long)seed);
    program *self = calloc(1, sizeof *self);
    REQUIRE(self);
    self->random = seed * UINT64_C(0x9E3779B97F4A7C15);
    self->traced = traced;
    self->steps_left = 1 + program_draw(self, MOST_STEPS);
    for (int i = 0; i < MODEL_CHANNELS; i++) {
        int capacity = self->model.channels[i].capacity = program_draw(self, MODEL_CAPACITY + 1);
        REQUIRE_OK(rouse_channel_create(&self->channels[i], sizeof(int), (size_t)capacity));
    }
    for (int i = 0; i < MODEL_TOKENS; i++)
        REQUIRE_OK(rouse_token_create(&self->tokens[i]));

    rouse_options options = {.flags = ROUSE_VIRTUAL_CLOCK, .shuffle_seed = seed};
    int status = rouse_run(program_main, self, &options);
    RULE_GIVES(status, self->model.deadlocked ? ROUSE_EDEADLOCK : self->status);

    for (int i = 0; i < MODEL_CHANNELS; i++) {
        expect_same_items(self->channels[i], &self->model.channels[i]);
        rouse_channel_destroy(self->channels[i]);
    }
    for (int i = 0; i < MODEL_TOKENS; i++)
        rouse_token_destroy(self->tokens[i]);
    free(self);
    return status;
}

/* The back ends share the seeds out, since they have no part in what the model checks. */
static bool is_for_this_backend(uint64_t seed) {
    size_t count = 1;
    while (rouse_backend_name(count))
        count++;
    return strcmp(rouse_backend_name(seed % count), test_backend()) == 0;
}

PLAIN_CASE(random_programs_follow_the_model) {
    if (test_replay_seed()) {
        run_program(test_replay_seed(), true);
        return;
    }
    uint64_t programs = test_is_soak() ? SOAK_PROGRAMS : QUICK_PROGRAMS;
    size_t succeeded = 0, timed_out = 0, deadlocked = 0, failed = 0;
    for (uint64_t seed = 1; seed <= programs; seed++) {
        if (!is_for_this_backend(seed)) continue;
        int status = run_program(seed, false);
        succeeded += status == 0;
        timed_out += status == ROUSE_EDEADLINE;
        deadlocked += status == ROUSE_EDEADLOCK;
        failed += status > 0;
    }
    /* Programs that all ended one way would show little. */
    printf("%zu succeeded, %zu timed out, %zu deadlocked, %zu failed\n", succeeded, timed_out,
           deadlocked, failed);
    EXPECT(succeeded && timed_out && deadlocked && failed);
}
