/* One race is a send and a receive on two threads, while a cancel, a close or a deadline comes at
   about the same moment. A lost wake-up shows as a deadlock or a hang, and a lost or doubled item
   in the count. Each back end runs $ROUSE_SOAK races. */
#include "sync.h"

enum { LANES = 8, THREADS = 3, QUICK_RACES = 8000 };

typedef enum { CANCEL, CLOSE, DEADLINE, FAILURE, CANCEL_AND_CLOSE, NOTHING, KINDS } disturbance;

typedef struct {
    uint32_t random;
    size_t races;
    size_t delivered[KINDS], refused[KINDS];
} lane;

typedef struct {
    rouse_channel *channel, *idle; /* nothing is ever sent on the second */
    int item, status;
    uint32_t yields;
    bool sends, selects, waits;
} racer;

static uint32_t draw(lane *self, uint32_t bound) {
    self->random = self->random * 1664525 + 1013904223;
    return (self->random >> 16) % bound;
}

static void dawdle(uint32_t yields) {
    while (yields-- && rouse_yield() == 0)
        continue;
}

static int wait_for_a_cancel(void *arg) {
    (void)arg;
    return rouse_sleep(INT64_MAX);
}

static int transfer(racer *self) {
    if (!self->selects)
        return self->sends ? rouse_channel_send(self->channel, &self->item)
                           : rouse_channel_recv(self->channel, &self->item);
    rouse_arm arms[] = {self->sends ? rouse_arm_send(self->channel, &self->item)
                                    : rouse_arm_recv(self->channel, &self->item),
                        rouse_arm_recv(self->idle, &self->item),
                        self->waits ? rouse_arm_wait(wait_for_a_cancel, NULL) : rouse_arm_off()};
    size_t chosen;
    int status = rouse_select(arms, COUNT_OF(arms), &chosen);
    EXPECT(chosen == (status == ROUSE_ECANCELED ? ROUSE_NO_ARM : 0));
    return status;
}

static int run_racer(void *arg) {
    racer *self = arg;
    dawdle(self->yields);
    self->status = transfer(self);
    EXPECT(!self->status || self->status == ROUSE_ECANCELED || self->status == ROUSE_ECLOSED);
    return 0;
}

static int fail_at_once(void *arg) {
    (void)arg;
    return TEST_FAILURE;
}

static int close_channel(void *channel) {
    rouse_channel_close(channel);
    return 0;
}

static void disturb(lane *self, disturbance kind, rouse_scope *scope, rouse_channel *channel) {
    size_t thread = draw(self, THREADS);
    if (kind == CLOSE || kind == CANCEL_AND_CLOSE)
        REQUIRE_OK(rouse_spawn_on(scope, thread, close_channel, channel));
    if (kind == CANCEL || kind == CANCEL_AND_CLOSE) rouse_scope_cancel(scope);
    if (kind == DEADLINE) rouse_scope_set_deadline(scope, rouse_after(draw(self, 50000)));
    if (kind == FAILURE) REQUIRE_OK(rouse_spawn_on(scope, thread, fail_at_once, NULL));
}

/* One side reports for duty first, so that the other meets the disturbance head on. */
static int report_and_race(void *arg) {
    void **parts = arg;
    rouse_event_set(parts[1]);
    return run_racer(parts[0]);
}

static void race(lane *self, rouse_channel *idle, int item) {
    rouse_channel *channel = test_channel(draw(self, 2));
    racer sides[2] = {{.item = item, .sends = true}, {.item = -1}};
    for (int i = 0; i < 2; i++) {
        sides[i].channel = channel;
        sides[i].idle = idle;
        sides[i].yields = draw(self, 3);
        sides[i].selects = draw(self, 2);
        sides[i].waits = !draw(self, 4);
    }
    disturbance kind = (disturbance)draw(self, KINDS);
    uint32_t first = draw(self, 2);
    void *parts[] = {&sides[first], test_event()};
    rouse_scope *scope = test_scope();
    test_spawn_away(scope, report_and_race, parts);
    REQUIRE_OK(
        rouse_spawn_on(scope, test_thread_after(2 * draw(self, 2)), run_racer, &sides[!first]));
    if (draw(self, 2)) REQUIRE_OK(rouse_event_wait(parts[1]));
    dawdle(draw(self, 3));
    disturb(self, kind, scope, channel);
    int verdict = rouse_scope_close(scope, 0);
    if (kind != DEADLINE || verdict != ROUSE_EDEADLINE)
        EXPECT_STATUS(verdict, kind == FAILURE ? TEST_FAILURE : 0);

    bool sent = !sides[0].status, received = !sides[1].status;
    int left = test_take(channel);
    EXPECT_EQ(received + (left >= 0), sent);
    EXPECT_EQ(sides[1].item, received ? item : -1);
    if (left >= 0) EXPECT_EQ(left, item);
    if (kind == DEADLINE && !received) EXPECT_STATUS(verdict, ROUSE_EDEADLINE);
    (received ? self->delivered : self->refused)[kind]++;
    rouse_event_destroy(parts[1]);
    rouse_channel_destroy(channel);
}

static int run_lane(void *arg) {
    lane *self = arg;
    rouse_channel *idle = test_channel(0);
    for (size_t i = 0; i < self->races && !test_failures(); i++)
        race(self, idle, (int)(i % INT32_MAX));
    rouse_channel_destroy(idle);
    return 0;
}

static int run_lanes(void *lanes) {
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < LANES; i++)
        REQUIRE_OK(rouse_spawn_on(scope, i % THREADS, run_lane, (lane *)lanes + i));
    return rouse_scope_close(scope, 0);
}

PLAIN_CASE(races_between_threads_lose_no_wake_up_and_no_item) {
    const char *soak = getenv("ROUSE_SOAK");
    char *end = NULL;
    size_t races = soak && *soak ? (size_t)strtoull(soak, &end, 10) : QUICK_RACES;
    REQUIRE(races > 0 && (!end || !*end));
    lane lanes[LANES];
    for (size_t i = 0; i < LANES; i++)
        lanes[i] = (lane){.random = (uint32_t)i, .races = (races + i) / LANES};
    EXPECT_OK(test_run_on(THREADS, run_lanes, lanes));

    /* A race that always went one way would show nothing. */
    static const char *const names[] = {"cancel", "close", "deadline", "failure", "both", "none"};
    for (int kind = 0; kind < KINDS; kind++) {
        size_t delivered = 0, refused = 0;
        for (size_t i = 0; i < LANES; i++) {
            delivered += lanes[i].delivered[kind];
            refused += lanes[i].refused[kind];
        }
        printf("%-8s %7zu delivered, %7zu refused\n", names[kind], delivered, refused);
        if (kind == NOTHING)
            EXPECT_EQ(refused, 0);
        else if (races >= QUICK_RACES)
            EXPECT(delivered > 0 && refused > 0);
    }
}
