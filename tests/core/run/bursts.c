/* What a burst of work took is given back while the run goes on. */
#include "sync.h"

#include <stdatomic.h>

/* What a thread may keep: 256 stacks and up to 1,024 scopes. */
enum { KEPT_STACKS = 256, KEPT_SCOPES = 1024, SCOPES_PER_TASK = 10, TASKS = 450 };

static int wait_deep_inside_scopes(void *event) {
    rouse_scope *scopes[SCOPES_PER_TASK];
    for (int i = 0; i < SCOPES_PER_TASK; i++)
        scopes[i] = test_scope_within(TEST_LONG);
    int status = rouse_event_wait(event);
    for (int i = SCOPES_PER_TASK - 1; i >= 0; i--)
        status = rouse_scope_close(scopes[i], status);
    return status;
}

static void burst(size_t thread) {
    rouse_event *event = test_event();
    rouse_scope *scope = test_scope();
    for (int i = 0; i < TASKS; i++)
        REQUIRE_OK(rouse_spawn_on(scope, thread, wait_deep_inside_scopes, event));
    EXPECT_OK(rouse_sleep(TEST_SOON));
    rouse_event_set(event);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_event_destroy(event);
}

/* Like a yield, it keeps the thread from ever being idle, but it leaves the processor to others. */
static int stay_busy(void) {
    test_block_thread(ROUSE_MS(2));
    return rouse_yield();
}

static int be_idle(void) {
    return rouse_sleep(ROUSE_MS(2));
}

static void expect_scopes_back(size_t thread, int (*pass_time)(void)) {
    (void)test_allocations(); /* skips the case in a build that cannot count */
    int64_t allowed = test_live_blocks() + KEPT_SCOPES + TASKS + 50;
    burst(thread);
    while (test_live_blocks() > allowed)
        REQUIRE_OK(pass_time());
}

TASK_CASE(the_scopes_of_a_burst_are_freed_when_their_thread_is_idle) {
    expect_scopes_back(test_thread_after(1), be_idle);
}

/* Stacks so large that they stand out from what the allocator maps. */
#define STACK_SIZE ((size_t)4 << 20)

static int burst_and_stay_busy(void *arg) {
    (void)arg;
    uint64_t allowed = test_mapped_bytes() + (KEPT_STACKS + 64) * STACK_SIZE;
    expect_scopes_back(0, stay_busy);
    while (test_mapped_bytes() > allowed)
        REQUIRE_OK(stay_busy());
    return 0;
}

PLAIN_CASE(a_thread_that_is_never_idle_gives_back_the_stacks_and_scopes_of_a_burst) {
    if (test_threads() > 1 || sizeof(void *) < 8) return;
    EXPECT_OK(rouse_run(burst_and_stay_busy, NULL, &(rouse_options){.stack_size = STACK_SIZE}));
}

static int fail_inside_a_scope(void *arg) {
    (void)arg;
    return rouse_scope_close(test_scope(), TEST_FAILURE);
}

/* A plain close keeps the failures for a report further out, but only until the task has ended. */
static int fail_in_a_crowd_and_go_on(void *arg) {
    (void)arg;
    rouse_scope *scope = test_scope();
    for (int i = 0; i < TASKS * SCOPES_PER_TASK; i++) {
        REQUIRE_OK(rouse_spawn(scope, fail_inside_a_scope, NULL));
        /* So that few stacks are in use at once. A cancelled scope would refuse the yield. */
        rouse_scope *shield;
        REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
        EXPECT_OK(rouse_scope_close(shield, rouse_yield()));
    }
    EXPECT_STATUS(rouse_scope_close(scope, 0), TEST_FAILURE);
    return 0;
}

TASK_CASE(the_failures_of_a_burst_are_freed) {
    (void)test_allocations();
    int64_t allowed = test_live_blocks() + KEPT_SCOPES + KEPT_STACKS;
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, fail_in_a_crowd_and_go_on, NULL));
    EXPECT_OK(rouse_scope_close(scope, 0));
    while (test_live_blocks() > allowed)
        REQUIRE_OK(be_idle());
}

TASK_CASE(a_stream_does_not_keep_the_buffer_of_one_long_message) {
    static char message[1 << 20];
    rouse_stream *writer, *reader;
    (void)test_allocations();
    REQUIRE_OK(rouse_stream_pair(&writer, &reader, sizeof message));
    EXPECT_OK(rouse_write(writer, message, sizeof message));
    int64_t before = test_live_blocks();
    EXPECT_OK(rouse_read_exactly(reader, message, sizeof message));
    EXPECT_LE(test_live_blocks(), before);
    rouse_close(writer);
    rouse_close(reader);
}

typedef struct {
    rouse_scope *scope;
    rouse_semaphore *limit;
} late_spawn;

static int must_not_run(void *arg) {
    (void)arg;
    FAIL("a child was spawned into a closed scope");
    return 0;
}

static int spawn_from_outside(void *arg) {
    late_spawn *self = arg;
    EXPECT_STATUS(rouse_spawn_limited(self->scope, self->limit, must_not_run, NULL), ROUSE_EMISUSE);
    EXPECT_DETAIL("the scope is closed");
    return 0;
}

/* The scope's record is deep in the pool when that is trimmed, and is then taken for a new scope.
 */
TASK_CASE(a_spawn_that_waits_for_a_permit_sees_that_its_scope_has_closed_meanwhile) {
    static rouse_scope *scopes[3 * KEPT_SCOPES];
    rouse_scope *outer = test_scope();
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        scopes[i] = test_scope();
    late_spawn late = {scopes[COUNT_OF(scopes) - 1], test_semaphore(0)};
    EXPECT_OK(rouse_spawn(outer, spawn_from_outside, &late));
    test_settle();
    for (size_t i = COUNT_OF(scopes); i--;)
        EXPECT_OK(rouse_scope_close(scopes[i], 0));
    EXPECT_OK(rouse_sleep(TEST_SOON));
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        scopes[i] = test_scope();
    rouse_semaphore_release(late.limit);
    test_settle();
    for (size_t i = COUNT_OF(scopes); i--;)
        EXPECT_OK(rouse_scope_close(scopes[i], 0));
    EXPECT_OK(rouse_scope_close(outer, 0));
    rouse_semaphore_destroy(late.limit);
}

typedef struct {
    atomic_int running;
    int wanted;
} meeting;

static int block_until_all_are_here(void *arg) {
    meeting *self = arg;
    for (self->running++; self->running < self->wanted;)
        test_block_thread(ROUSE_MS(1));
    return 0;
}

static int meet_on_another_thread(void *self) {
    return rouse_call_blocking(block_until_all_are_here, self);
}

static void meet(int count) {
    meeting self = {.wanted = count};
    rouse_scope *scope = test_scope();
    for (int i = 0; i < count; i++)
        EXPECT_OK(rouse_spawn(scope, meet_on_another_thread, &self));
    EXPECT_OK(rouse_scope_close(scope, 0));
}

/* Each thread has one block on the heap. A trickle of calls must not keep them all alive. */
TASK_CASE(the_threads_of_a_burst_of_blocking_calls_end_and_come_again_when_needed) {
    if (test_threads() > 1) return;
    (void)test_allocations();
    burst(0); /* fills the pool of tasks, whose records are on the heap on some systems */
    meet(1);
    EXPECT_OK(rouse_sleep(TEST_SOON));
    int64_t before = test_live_blocks();
    meet(20);
    while (test_live_blocks() > before + 4) {
        meet(1);
        EXPECT_OK(rouse_sleep(ROUSE_MS(10)));
    }
    meet(20);
}
