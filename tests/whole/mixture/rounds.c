/* Playing a round: each actor runs one errand under one kind of interruption. */
#include "mixture.h"

#include <uv.h>

enum { ACTORS = 10 };

atomic_size_t seen[SEEN_OUTCOMES];

typedef struct {
    world *world;
    dice dice;
    errand errand;
    const char *name;
    rouse_duration delay; /* until the interruption */
    enum { NONE, DEADLINE, MOVED_DEADLINE, CANCEL, TOKEN, STOP, RIVAL, INTERRUPTIONS } interruption;
    rouse_scope *scope;
    rouse_token *token;
    atomic_bool has_struck;
    int status; /* the errand's */
} actor;

static int run_errand(void *arg) {
    actor *self = arg;
    self->status = self->errand(self->world, &self->dice);
    if (self->status != ROUSE_ECANCELED) EXPECT_OK(self->status);
    seen[self->status ? SEEN_CUT_SHORT : SEEN_WHOLE]++;
    return self->status;
}

static int strike_later(void *arg) {
    actor *self = arg;
    int status = rouse_sleep(self->delay);
    if (status) return status;
    self->has_struck = true;
    if (self->interruption == MOVED_DEADLINE) rouse_scope_set_deadline(self->scope, rouse_now());
    if (self->interruption == CANCEL) rouse_scope_cancel(self->scope);
    if (self->interruption == TOKEN) rouse_token_cancel(self->token);
    if (self->interruption == STOP) rouse_scope_stop(self->scope, TEST_LONG);
    return 0;
}

/* The striker is inside the scope, which so stays open for it, but in a race, so that its own end
   does not count as work cut short. */
static int run_beside_striker(void *arg) {
    actor *self = arg;
    rouse_scope *race, *work;
    REQUIRE_OK(rouse_race_open(&race, rouse_never()));
    if (self->interruption != NONE && self->interruption != DEADLINE)
        REQUIRE_OK(rouse_spawn_on(race, roll_thread(&self->dice), strike_later, self));
    work = test_scope();
    REQUIRE_OK(rouse_spawn_on(work, roll_thread(&self->dice), run_errand, self));
    int status = rouse_scope_close(work, 0);
    /* Whatever an errand cancels for its own ends must not make its success look cut short. */
    if (!EXPECT_STATUS(status, self->status)) FAIL("the errand was: %s", self->name);
    rouse_scope_cancel(race);
    return rouse_race_close(race, status);
}

static void act_in_scope(actor *self) {
    rouse_instant deadline =
        self->interruption == DEADLINE ? rouse_after(self->delay) : rouse_never();
    REQUIRE_OK(rouse_token_create(&self->token));
    REQUIRE_OK(self->interruption == STOP ? rouse_stoppable_open(&self->scope, deadline)
                                          : rouse_scope_open(&self->scope, deadline, self->token));
    int verdict = rouse_scope_close(self->scope, run_beside_striker(self));
    rouse_token_destroy(self->token);
    bool is_timed = self->interruption == DEADLINE || self->interruption == MOVED_DEADLINE;
    EXPECT_STATUS(verdict, self->status && is_timed ? ROUSE_EDEADLINE : 0);
    if (self->status) EXPECT(self->has_struck || rouse_now().ns >= deadline.ns);
}

static void act_against_rival(actor *self) {
    rouse_job jobs[] = {{.fn = run_errand, .arg = self}, {.fn = strike_later, .arg = self}};
    rouse_job *winner;
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        jobs[i].thread = roll_thread(&self->dice);
    REQUIRE_OK(rouse_any(jobs, COUNT_OF(jobs), rouse_never(), &winner));
    EXPECT(winner->outcome == ROUSE_JOB_KEPT && winner->status == 0);
    EXPECT(winner == &jobs[0] ? self->status == 0 : self->has_struck);
}

static int act(void *arg) {
    actor *self = arg;
    if (self->interruption == RIVAL)
        act_against_rival(self);
    else
        act_in_scope(self);
    return 0;
}

static void cast(actor *self, world *in) {
    static const struct {
        errand errand;
        const char *name;
    } errands[] = {{converse, "conversation"}, {fetch_an_echo, "fetch"},
                   {call_the_pool, "pool"},    {keep_time, "timers"},
                   {pass_items, "channels"},   {exchange_datagrams, "UDP"}};
    *self = (actor){in, .dice = split(&in->dice)};
    size_t chosen = roll(&self->dice, 2) ? 0 : roll(&self->dice, COUNT_OF(errands));
    self->errand = errands[chosen].errand;
    self->name = errands[chosen].name;
    self->delay = roll_delay(&self->dice);
    self->interruption = roll(&self->dice, 4) ? (unsigned)roll(&self->dice, INTERRUPTIONS) : NONE;
}

static int run_actors(void *arg) {
    world *self = arg;
    actor actors[ACTORS];
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < ACTORS; i++) {
        cast(&actors[i], self);
        REQUIRE_OK(rouse_spawn_on(scope, roll_thread(&self->dice), act, &actors[i]));
    }
    bool stops_early = !roll(&self->dice, 3);
    if (stops_early) {
        EXPECT_OK(rouse_sleep(roll_delay(&self->dice)));
        stop_servers(self);
    }
    EXPECT_OK(rouse_scope_close(scope, 0));
    if (!stops_early) stop_servers(self);
    return 0;
}

static int play(void *arg) {
    world *self = arg;
    REQUIRE_OK(rouse_token_create(&self->stop));
    rouse_scope *actors = test_scope();
    self->serving = test_scope();
    start_servers(self);
    REQUIRE_OK(rouse_spawn(actors, run_actors, self));
    int verdict = rouse_scope_close(self->serving, 0);
    if (self->grace == TEST_LONG || verdict != ROUSE_EDEADLINE) EXPECT_OK(verdict);
    EXPECT_OK(rouse_scope_close(actors, 0));
    rouse_token_destroy(self->stop);
    return 0;
}

static int play_as_guest(rouse_scope *scope, void *arg) {
    (void)scope;
    return play(arg);
}

static void expect_success(int verdict, void *arg) {
    EXPECT_OK(verdict);
    EXPECT(((world *)arg)->is_stopping);
}

static void play_round(uint64_t seed, const test_tls tls[2]) {
    world self = {.dice = {seed}, .tls = tls};
    rouse_options options = {.backend = test_backend(), .threads = test_threads()};
    if (roll(&self.dice, 2)) options.shuffle_seed = seed;
    if (roll(&self.dice, 2) || strcmp(test_backend(), "libuv") != 0) {
        EXPECT_OK(rouse_run(play, &self, &options));
        return;
    }
    uv_loop_t loop;
    REQUIRE(uv_loop_init(&loop) == 0);
    REQUIRE_OK(rouse_guest_start(&loop, play_as_guest, expect_success, &self, NULL, &options));
    EXPECT_EQ(uv_run(&loop, UV_RUN_DEFAULT), 0);
    EXPECT_EQ(uv_loop_close(&loop), 0);
    EXPECT(self.is_stopping);
}

PLAIN_CASE(features_mixed_at_random_keep_every_byte_and_verdict) {
    test_tls tls[] = {test_tls_make(TLS1_2_VERSION), test_tls_make(TLS1_3_VERSION)};
    test_tls_set(
        &tls[0], ROUSE_TLS_CLIENT,
        (rouse_tls_options){.ca_file = tls[0].authority.file, .flags = ROUSE_TLS_TRUST_HALF_CLOSE});
    uint64_t replay = test_replay_seed(), rounds = test_is_soak() ? SOAK_ROUNDS : QUICK_ROUNDS;
    for (uint64_t round = 1; round <= rounds; round++) {
        uint64_t seed = replay ? replay : round;
        test_progress("ROUSE_TEST_SEED=%llu", (unsigned long long)seed);
        play_round(seed, tls);
    }
    /* Otherwise the rounds would have stopped testing something, and nothing would say so. */
    for (size_t i = 0; !replay && i < SEEN_OUTCOMES; i++)
        EXPECT_GE(seen[i], 1);
    printf("errands: %zu whole, %zu cut short; connections: %zu echoed, %zu lost\n",
           (size_t)seen[SEEN_WHOLE], (size_t)seen[SEEN_CUT_SHORT], (size_t)seen[SEEN_ECHO],
           (size_t)seen[SEEN_LOST]);
    test_tls_free(&tls[0]);
    test_tls_free(&tls[1]);
}
