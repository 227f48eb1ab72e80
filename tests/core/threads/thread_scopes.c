/* The rules of scopes, for children on other threads. With one thread the same cases hold. */
#include "sync.h"

#include <uv.h>

/* A chain of tasks, each in a scope of the one before, on the next thread. The last goes back to
   the thread of the first, says that it has arrived, and does `leaf`. */
typedef struct chain {
    int (*leaf)(struct chain *chain);
    rouse_scope *top;
    size_t home_thread;
    int hops_left;
    rouse_event *arrived;
    int leaf_status;
    int unwound; /* not atomic: each join must publish it to the next thread */
} chain;

enum { HOPS = 3 };

static int run_link(void *arg) {
    chain *self = arg;
    if (self->hops_left-- == 0) {
        EXPECT_EQ(rouse_thread_index(), self->home_thread);
        rouse_task_set_name("leaf");
        rouse_event_set(self->arrived);
        return self->leaf_status = self->leaf(self);
    }
    rouse_scope *scope = test_scope();
    size_t thread = self->hops_left ? test_thread_after(1) : self->home_thread;
    int status = rouse_scope_close(scope, rouse_spawn_on(scope, thread, run_link, self));
    self->unwound++;
    return status;
}

static void start_chain(chain *self, rouse_scope *scope, int (*leaf)(chain *)) {
    *self = (chain){leaf, scope, rouse_thread_index(), HOPS, test_event(), 0, 0};
    test_spawn_away(scope, run_link, self);
    int status = rouse_event_wait(self->arrived);
    EXPECT(status == 0 || status == ROUSE_ECANCELED);
}

static int close_chain(chain *self, rouse_report *report) {
    int verdict = rouse_scope_close_report(self->top, 0, report);
    EXPECT_EQ(self->unwound, HOPS);
    rouse_event_destroy(self->arrived);
    return verdict;
}

static void expect_chain_to_end(chain *self, int verdict, rouse_cause cause, int leaf_status) {
    rouse_report report;
    EXPECT_STATUS(close_chain(self, &report), verdict);
    EXPECT_TEXT(rouse_cause_name(report.cause), rouse_cause_name(cause));
    EXPECT_EQ(report.cut_short, leaf_status == ROUSE_ECANCELED);
    EXPECT_STATUS(self->leaf_status, leaf_status);
    rouse_report_free(&report);
}

static int sleeps(chain *self) {
    (void)self;
    return rouse_sleep(TEST_LONG);
}

static int naps(chain *self) {
    (void)self;
    return rouse_sleep(TEST_SOON);
}

TASK_CASE(close_joins_children_three_threads_deep) {
    chain self;
    start_chain(&self, test_scope(), naps);
    expect_chain_to_end(&self, 0, ROUSE_CAUSE_NONE, 0);
}

TASK_CASE(a_deadline_crosses_threads_and_is_never_early) {
    rouse_instant start = rouse_now();
    chain self;
    start_chain(&self, test_scope_within(TEST_SOON), sleeps);
    expect_chain_to_end(&self, ROUSE_EDEADLINE, ROUSE_CAUSE_DEADLINE, ROUSE_ECANCELED);
    EXPECT_GE(rouse_now().ns - start.ns, TEST_SOON);
}

TASK_CASE(a_deadline_that_is_brought_forward_crosses_threads) {
    chain self;
    start_chain(&self, test_scope_within(2 * TEST_LONG), sleeps);
    rouse_scope_set_deadline(self.top, rouse_after(TEST_SOON));
    expect_chain_to_end(&self, ROUSE_EDEADLINE, ROUSE_CAUSE_DEADLINE, ROUSE_ECANCELED);
}

static int lifts_the_deadline(chain *self) {
    EXPECT_LE(rouse_remaining(), TEST_LONG);
    rouse_scope_set_deadline(self->top, rouse_never());
    while (rouse_remaining() != INT64_MAX)
        REQUIRE_OK(rouse_sleep(ROUSE_MS(1)));
    return 0;
}

TASK_CASE(the_time_that_remains_follows_a_deadline_across_threads) {
    chain self;
    start_chain(&self, test_scope_within(TEST_LONG), lifts_the_deadline);
    expect_chain_to_end(&self, 0, ROUSE_CAUSE_NONE, 0);
}

TASK_CASE(a_cancel_crosses_threads) {
    chain self;
    start_chain(&self, test_scope(), sleeps);
    rouse_scope_cancel(self.top);
    expect_chain_to_end(&self, 0, ROUSE_CAUSE_CANCEL, ROUSE_ECANCELED);
}

TASK_CASE(a_child_on_another_thread_runs_even_in_a_cancelled_scope) {
    chain self;
    start_chain(&self, test_scope_cancelled(), naps);
    expect_chain_to_end(&self, 0, ROUSE_CAUSE_CANCEL, ROUSE_ECANCELED);
}

static int cancels_the_top(chain *self) {
    rouse_scope_cancel(self->top);
    return rouse_yield();
}

TASK_CASE(a_far_descendant_sees_its_own_cancel_of_the_top_at_once) {
    chain self;
    start_chain(&self, test_scope(), cancels_the_top);
    expect_chain_to_end(&self, 0, ROUSE_CAUSE_CANCEL, ROUSE_ECANCELED);
}

static void cancel_token(void *token) {
    rouse_token_cancel(token);
}

TASK_CASE(a_token_from_a_plain_thread_crosses_threads) {
    rouse_token *token;
    rouse_scope *scope;
    REQUIRE_OK(rouse_token_create(&token));
    REQUIRE_OK(rouse_scope_open(&scope, rouse_never(), token));
    chain self;
    start_chain(&self, scope, sleeps);
    uv_thread_t thread;
    REQUIRE(uv_thread_create(&thread, cancel_token, token) == 0);
    expect_chain_to_end(&self, 0, ROUSE_CAUSE_TOKEN, ROUSE_ECANCELED);
    uv_thread_join(&thread);
    rouse_token_destroy(token);
}

static int fails(chain *self) {
    (void)self;
    return rouse_fail(TEST_FAILURE, "far away");
}

TASK_CASE(a_failure_comes_home_with_its_detail_and_cancels_siblings_on_other_threads) {
    test_sleeper local = {.duration = TEST_LONG};
    test_sleeper remote = {
        .duration = TEST_LONG, .failure = TEST_OTHER_FAILURE, .detail = "second"};
    rouse_scope *scope = test_scope();
    test_spawn_sleeper(scope, &local);
    REQUIRE_OK(rouse_spawn_on(scope, test_thread_after(2), test_sleeper_task, &remote));
    chain self;
    start_chain(&self, scope, fails);
    rouse_report report;
    EXPECT_STATUS(close_chain(&self, &report), TEST_FAILURE);
    EXPECT_DETAIL("far away");
    EXPECT_EQ(report.cause, ROUSE_CAUSE_SIBLING);
    REQUIRE(report.suppressed_count == 1);
    EXPECT_STATUS(report.suppressed[0].status, TEST_OTHER_FAILURE);
    EXPECT_TEXT(report.suppressed[0].detail, "second");
    EXPECT_STATUS(local.sleep_status, ROUSE_ECANCELED);
    EXPECT_STATUS(remote.sleep_status, ROUSE_ECANCELED);
    rouse_report_free(&report);
}

static int fail_by_name(void *name) {
    rouse_task_set_name(name);
    return TEST_FAILURE;
}

TASK_CASE(a_report_names_a_child_on_another_thread) {
    rouse_scope *scope = test_scope();
    test_spawn_away(scope, fail_by_name, "indexer");
    rouse_report report;
    EXPECT_STATUS(rouse_scope_close_report(scope, 0, &report), TEST_FAILURE);
    EXPECT_TEXT(report.primary.task, "indexer");
    rouse_report_free(&report);
}

static int waits_for_stop(chain *self) {
    (void)self;
    return rouse_wait_for_stop();
}

TASK_CASE(a_stop_request_crosses_threads_and_its_grace_ends_those_who_ignore_it) {
    chain self;
    start_chain(&self, test_scope(), waits_for_stop);
    rouse_scope_stop(self.top, TEST_LONG);
    expect_chain_to_end(&self, 0, ROUSE_CAUSE_NONE, 0);

    start_chain(&self, test_scope(), sleeps);
    rouse_scope_stop(self.top, TEST_SOON);
    expect_chain_to_end(&self, ROUSE_EDEADLINE, ROUSE_CAUSE_DEADLINE, ROUSE_ECANCELED);
}

static int cleans_up_in_a_shield(chain *self) {
    int status = sleeps(self);
    rouse_scope *shield;
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(TEST_LONG)));
    test_sleeper helper = {.duration = TEST_SOON};
    test_spawn_away(shield, test_sleeper_task, &helper);
    EXPECT_OK(rouse_scope_close(shield, 0));
    EXPECT_OK(helper.sleep_status);
    return status;
}

TASK_CASE(a_shield_covers_its_children_on_other_threads) {
    chain self;
    start_chain(&self, test_scope(), cleans_up_in_a_shield);
    rouse_scope_cancel(self.top);
    expect_chain_to_end(&self, 0, ROUSE_CAUSE_CANCEL, ROUSE_ECANCELED);
}

typedef struct {
    rouse_scope *scope;
    size_t home_thread;
    int steps;
} homecoming;

static int step_at_home(void *arg) {
    homecoming *self = arg;
    EXPECT_EQ(rouse_thread_index(), self->home_thread);
    self->steps++;
    return 0;
}

static int last_step_at_home(void *arg) {
    EXPECT_EQ(((homecoming *)arg)->steps, 2);
    return step_at_home(arg);
}

static int add_work_from_afar(void *arg) {
    homecoming *self = arg;
    EXPECT_OK(rouse_scope_defer(self->scope, last_step_at_home, self));
    EXPECT_OK(rouse_scope_defer_shielded(self->scope, step_at_home, self, TEST_LONG));
    return rouse_spawn(self->scope, step_at_home, self);
}

TASK_CASE(children_and_actions_added_from_afar_run_on_the_scopes_thread) {
    homecoming self = {test_scope(), rouse_thread_index(), 0};
    test_spawn_away(self.scope, add_work_from_afar, &self);
    EXPECT_OK(rouse_scope_close(self.scope, 0));
    EXPECT_EQ(self.steps, 3);
}

typedef struct {
    size_t depths[HOPS + 2], threads[HOPS + 2], count;
    bool leaf_sleeps;
} sighting;

/* Notes the caller, which is the first task with a deadline inside, and the tasks below it. */
static void note_chain(const rouse_node *node, void *arg) {
    sighting *seen = arg;
    if (node->is_scope || node->remaining == INT64_MAX) return;
    REQUIRE(seen->count < HOPS + 2);
    seen->depths[seen->count] = node->depth;
    seen->threads[seen->count++] = node->thread;
    if (!strcmp(node->name, "leaf")) seen->leaf_sleeps = !strcmp(node->waits_for, "rouse_sleep");
}

TASK_CASE(the_dump_is_one_tree_across_threads) {
    chain self;
    start_chain(&self, test_scope_within(TEST_LONG), sleeps);
    test_settle();
    sighting seen = {0};
    EXPECT_OK(rouse_dump(note_chain, &seen));
    EXPECT(seen.leaf_sleeps);
    EXPECT_EQ(seen.count, HOPS + 2);
    for (size_t i = 1; i < seen.count; i++) {
        EXPECT_EQ(seen.depths[i], seen.depths[0] + 2 * i);
        EXPECT_EQ(seen.threads[i], test_thread_after(i <= HOPS ? i : 0));
    }
    rouse_scope_cancel(self.top);
    EXPECT_OK(close_chain(&self, NULL));
}

static int never_wakes(chain *self) {
    (void)self;
    return rouse_sleep(INT64_MAX);
}

static int deadlock_in_a_chain(void *arg) {
    start_chain(arg, test_scope(), never_wakes);
    return close_chain(arg, NULL);
}

PLAIN_CASE(a_deadlock_three_threads_deep_is_found_and_named) {
    chain self;
    EXPECT_STATUS(test_run(deadlock_in_a_chain, &self), ROUSE_EDEADLOCK);
    EXPECT_DETAIL("leaf in rouse_sleep");
    EXPECT_STATUS(self.leaf_status, ROUSE_ECANCELED);
}
