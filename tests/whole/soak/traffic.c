/* Rounds of mixed traffic in one run. Between rounds the process must hold no more than it did
   after the first. tests/README.md has the settings. */
#include "conversation.h"
#include "tls_fixtures.h"

#include <uv.h>

enum {
    SERVICES = 3,
    LANES = 8,
    QUICK_ROUNDS = 3,
    LONG_ROUNDS = 10,
    LONG_SECONDS = 600,
    QUICK_CONNECTIONS = 6, /* of a lane in a round */
    CPU_PERCENT = 12,
    /* Pools of scopes, tasks and stacks grow to the most that were ever in use together. */
    SPARE_BLOCKS = 300,
    SPARE_KIB = 4096,
};

typedef struct {
    rouse_duration duration; /* 0: the quick form, which is neither timed nor paced */
    uint64_t random;
    service services[SERVICES];
    rouse_duration start, cpu_at_start, round_end;
} soak;

typedef struct {
    soak *soak;
    service *service;
    uint64_t random;
} lane;

typedef struct {
    int64_t handles, blocks, resident_kib;
} holdings;

static bool is_ahead_of_pace(const soak *self) {
    return self->duration && (test_cpu_time() - self->cpu_at_start) * 100 >
                                 (test_real_time() - self->start) * CPU_PERCENT;
}

static int connect_until_round_ends(void *arg) {
    lane *self = arg;
    soak *whole = self->soak;
    int least = whole->duration ? 1 : QUICK_CONNECTIONS;
    for (int made = 0; made < least || test_real_time() < whole->round_end; made++) {
        /* Lanes rest together and then go together, so that pacing keeps them concurrent. */
        while (test_real_time() < whole->round_end && is_ahead_of_pace(whole))
            REQUIRE_OK(rouse_sleep(ROUSE_MS(200) - rouse_now().ns % ROUSE_MS(200)));
        plan next = brief_plan(draw(&self->random, UINT64_MAX));
        converse_as_client(&whole->services[draw(&self->random, SERVICES)], &next);
        if (test_failures()) test_stop();
    }
    return 0;
}

static int keep_one_connection(void *arg) {
    const lane *self = arg;
    plan lasting = lasting_plan(self->random, self->soak->duration);
    converse_as_client(self->service, &lasting);
    return 0;
}

static void run_round(soak *self, rouse_duration end) {
    lane lanes[LANES];
    self->round_end = end;
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < LANES; i++) {
        lanes[i] = (lane){.soak = self, .random = draw(&self->random, UINT64_MAX)};
        REQUIRE_OK(rouse_spawn_on(scope, i % test_threads(), connect_until_round_ends, &lanes[i]));
    }
    EXPECT_OK(rouse_scope_close(scope, 0));
}

static holdings measure(void) {
    size_t resident;
    REQUIRE(uv_resident_set_memory(&resident) == 0);
    return (holdings){(int64_t)test_open_handles(), test_live_blocks(), (int64_t)resident / 1024};
}

static bool only_lasting_connections_remain(const soak *self) {
    for (size_t i = 0; i < SERVICES; i++)
        if (self->services[i].handlers > 1) return false;
    return true;
}

/* Servers may still be clearing up after the round's last clients. */
static holdings measure_at_rest(const soak *self, const holdings *first) {
    while (!only_lasting_connections_remain(self))
        REQUIRE_OK(rouse_sleep(ROUSE_MS(10)));
    for (int tries = 1;; tries++) {
        REQUIRE_OK(rouse_sleep(ROUSE_MS(50)));
        holdings now = measure();
        if (!first || tries == 200 ||
            (now.handles <= first->handles && now.blocks <= first->blocks + SPARE_BLOCKS))
            return now;
    }
}

static void run_rounds(soak *self) {
    int rounds = self->duration ? LONG_ROUNDS : QUICK_ROUNDS;
    holdings first = {0};
    for (int round = 1; round <= rounds && !test_failures(); round++) {
        run_round(self, self->start + self->duration / rounds * round);
        holdings now = measure_at_rest(self, round == 1 ? NULL : &first);
        if (round == 1) first = now;
        printf("round %d: %lld handles, %lld heap blocks, %lld KiB resident\n", round,
               (long long)now.handles, (long long)now.blocks, (long long)now.resident_kib);
        (void)fflush(stdout);
        EXPECT_LE(now.handles, first.handles);
        EXPECT_LE(now.blocks, first.blocks + SPARE_BLOCKS);
        /* A shorter run is still touching pages for the first time after its first round. */
        if (self->duration >= ROUSE_SEC(LONG_SECONDS) && !TEST_SANITIZED)
            EXPECT_LE(now.resident_kib, first.resident_kib + SPARE_KIB);
    }
}

static int serve(void *arg) {
    service *self = arg;
    rouse_serve_options options = {.flags = ROUSE_SERVE_IN_PARALLEL};
    return rouse_serve(self->server.listener, converse_as_server, self, &options);
}

static int run_traffic(void *arg) {
    soak *self = arg;
    lane keepers[SERVICES];
    rouse_scope *servers = test_scope();
    rouse_scope *clients = test_scope();
    for (size_t i = 0; i < SERVICES; i++) {
        self->services[i].server = test_listen();
        REQUIRE_OK(rouse_spawn(servers, serve, &self->services[i]));
        keepers[i] = (lane){self, &self->services[i], draw(&self->random, UINT64_MAX)};
        REQUIRE_OK(rouse_spawn(clients, keep_one_connection, &keepers[i]));
    }
    run_rounds(self);
    if (test_failures()) test_stop();
    EXPECT_OK(rouse_scope_close(clients, 0));
    rouse_scope_stop(servers, TEST_LONG);
    return rouse_scope_close(servers, 0);
}

static void report(soak *self) {
    for (size_t i = 0; i < SERVICES; i++) {
        service *each = &self->services[i];
        printf("%s: %llu whole, %llu cut short, %llu calls interrupted, %llu KiB checked\n",
               each->name, (unsigned long long)each->whole, (unsigned long long)each->cut_short,
               (unsigned long long)each->interrupted_calls, (unsigned long long)each->bytes / 1024);
        EXPECT(each->whole && each->cut_short && each->interrupted_calls);
    }
    printf("%.1f s, of which %.1f s on a CPU\n", (double)(test_real_time() - self->start) / 1e9,
           (double)(test_cpu_time() - self->cpu_at_start) / 1e9);
}

static rouse_duration long_duration(void) {
    const char *text = getenv("ROUSE_SOAK_SECONDS");
    if (!text || !*text) return ROUSE_SEC(LONG_SECONDS);
    char *end;
    long seconds = strtol(text, &end, 10);
    if (!*end && seconds > 0 && seconds <= INT32_MAX) return ROUSE_SEC(seconds);
    FAIL("ROUSE_SOAK_SECONDS must be a whole number of 1 or more, not \"%s\"", text);
    test_stop();
}

PLAIN_CASE(every_byte_arrives_and_nothing_piles_up) {
    /* The harness may call again to tell a leak from first use. The quick form shows that. */
    static const char *soaked_backend;
    bool is_long = test_is_soak() && soaked_backend != test_backend();
    soaked_backend = test_backend();
    uint64_t seed = test_replay_seed();
    if (!seed) seed = 1 + (is_long ? uv_hrtime() % 1000000000 : 0);
    printf("ROUSE_TEST_SEED=%llu\n", (unsigned long long)seed);
    (void)fflush(stdout);

    test_tls older = test_tls_make(TLS1_2_VERSION), newer = test_tls_make(TLS1_3_VERSION);
    test_tls_set(
        &older, ROUSE_TLS_CLIENT,
        (rouse_tls_options){.ca_file = older.authority.file, .flags = ROUSE_TLS_TRUST_HALF_CLOSE});
    soak self = {.duration = is_long ? long_duration() : 0,
                 .random = seed,
                 .services = {{.name = "TCP"},
                              {.name = "TLS 1.2", .contexts = {older.client, older.server}},
                              {.name = "TLS 1.3", .contexts = {newer.client, newer.server}}},
                 .start = test_real_time(),
                 .cpu_at_start = test_cpu_time()};
    EXPECT_OK(test_run(run_traffic, &self));
    report(&self);
    test_tls_free(&older);
    test_tls_free(&newer);
}
