/* Trees far deeper than any stack could follow by recursion. */
#include "sync.h"

enum { DEPTH = 10000, SMALL_STACK = 64 * 1024 };

/* Wine takes longer over each fiber the more there are. */
#ifdef _WIN32
enum { LINKS = 1000 };
#else
enum { LINKS = TEST_CROWD };
#endif

static rouse_scope *scopes[DEPTH];

/* Each with a deadline of its own, earlier than those around it. */
static void open_scopes(size_t depth) {
    for (size_t i = 0; i < depth; i++)
        scopes[i] = test_scope_within(TEST_LONG - ROUSE_MS((int64_t)i));
}

/* Unwinds as a program does, with one more call at each level. Gives the level that timed out. */
static size_t close_scopes(size_t depth) {
    size_t timed_out = DEPTH;
    for (size_t i = depth; i-- > 0;) {
        int verdict = rouse_scope_close(scopes[i], rouse_checkpoint());
        if (verdict == ROUSE_EDEADLINE && timed_out == DEPTH)
            timed_out = i;
        else
            REQUIRE(verdict == (timed_out == DEPTH ? ROUSE_ECANCELED : 0));
    }
    return timed_out;
}

static rouse_duration cost_of_a_timeout(size_t depth, size_t level) {
    rouse_duration start = test_cpu_time();
    open_scopes(depth);
    rouse_scope_set_deadline(scopes[level], rouse_after(ROUSE_MS(1)));
    EXPECT_LE(rouse_remaining(), ROUSE_MS(1));
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    EXPECT_EQ(close_scopes(depth), level);
    return test_cpu_time() - start;
}

static void run_on_small_stacks(rouse_task_fn task, void *arg, size_t threads, int wanted) {
    rouse_options options = {.stack_size = SMALL_STACK, .threads = threads};
    EXPECT_STATUS(rouse_run(task, arg, &options), wanted);
}

static int time_out_at_each_end(void *arg) {
    (void)arg;
    (void)cost_of_a_timeout(DEPTH, DEPTH - 1);
    (void)cost_of_a_timeout(DEPTH, DEPTH / 2);
    rouse_duration of_a_tenth = cost_of_a_timeout(DEPTH / 10, 0);
    EXPECT_LE(cost_of_a_timeout(DEPTH, 0), 30 * of_a_tenth + ROUSE_MS(40));
    return 0;
}

PLAIN_CASE(a_deadline_crosses_ten_thousand_scopes_in_linear_time_and_shows_at_its_own) {
    run_on_small_stacks(time_out_at_each_end, NULL, 1, 0);
}

static int close_the_outermost_first(void *arg) {
    (void)arg;
    open_scopes(DEPTH);
    return rouse_scope_close(scopes[0], 0);
}

PLAIN_CASE(a_close_out_of_order_ends_ten_thousand_scopes) {
    run_on_small_stacks(close_the_outermost_first, NULL, 1, ROUSE_EMISUSE);
}

/* Each task opens a scope and spawns the next task in it. */
typedef struct chain {
    int (*at_bottom)(struct chain *self);
    rouse_scope *top;
    size_t depth, unwound, deepest_node;
} chain;

static int descend(void *arg) {
    chain *self = arg;
    if (self->depth == LINKS) return self->at_bottom(self);
    rouse_scope *scope = test_scope();
    if (self->depth++ == 0) self->top = scope;
    /* The chain changes thread at every tenth link. */
    REQUIRE_OK(rouse_spawn_on(scope, test_thread_after(self->depth % 10 == 0), descend, self));
    int verdict = rouse_scope_close(scope, 0);
    self->unwound++;
    return verdict;
}

static void run_chain(int (*at_bottom)(chain *), size_t threads, int wanted) {
    chain links = {.at_bottom = at_bottom};
    run_on_small_stacks(descend, &links, threads, wanted);
    EXPECT_EQ(links.unwound, LINKS);
}

static void note_depth(const rouse_node *node, void *arg) {
    chain *self = arg;
    if (node->depth > self->deepest_node) self->deepest_node = node->depth;
}

static int dump_and_time_out(chain *self) {
    EXPECT_OK(rouse_dump(note_depth, self));
    EXPECT_EQ(self->deepest_node, 2 * LINKS);
    rouse_scope_set_deadline(self->top, rouse_after(ROUSE_MS(1)));
    return rouse_sleep(TEST_LONG);
}

PLAIN_CASE(a_dump_and_a_deadline_go_down_ten_thousand_tasks_on_two_threads) {
    run_chain(dump_and_time_out, 2, ROUSE_EDEADLINE);
}

static int fail(chain *self) {
    (void)self;
    return rouse_fail(TEST_FAILURE, "from the bottom");
}

PLAIN_CASE(a_failure_comes_up_ten_thousand_tasks_with_its_detail) {
    run_chain(fail, 2, TEST_FAILURE);
    EXPECT_DETAIL("from the bottom");
}

static int wait_for_ever(chain *self) {
    (void)self;
    return rouse_sleep(INT64_MAX);
}

PLAIN_CASE(a_deadlock_ten_thousand_tasks_deep_is_found) {
    run_chain(wait_for_ever, 1, ROUSE_EDEADLOCK);
}
