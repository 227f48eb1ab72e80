/* Usage: bench-growth
 * Runs each structure at the sizes N and 10 N, and prints how much more CPU time an item takes at
 * the larger. That is 1 for linear growth and 10 for quadratic. `value` is the worst of them. */
#include <rouse.h>

#include "bench.h"

enum { N = 2000, MOST = 10 * N, FAILURE = 1 };

static size_t size;
static rouse_scope *scopes[MOST];

static rouse_scope *open_scope(rouse_duration timeout, rouse_token *token) {
    rouse_scope *scope;
    MUST(!rouse_scope_open(&scope, rouse_after(timeout), token));
    return scope;
}

static rouse_scope *spawn_all(size_t thread, rouse_task_fn fn, void *arg) {
    rouse_scope *scope = open_scope(INT64_MAX, NULL);
    for (size_t index = 0; index < size; index++)
        MUST(!rouse_spawn_on(scope, thread, fn, arg));
    return scope;
}

static void nest(rouse_token *token) {
    for (size_t depth = 0; depth < size; depth++)
        scopes[depth] = open_scope(ROUSE_SEC(3600), token);
}

static int close_nest(int status) {
    for (size_t depth = size; depth--;)
        status = rouse_scope_close(scopes[depth], status);
    return status;
}

static int park(void *arg) {
    (void)arg;
    return rouse_sleep(ROUSE_SEC(3600));
}

static int fail(void *arg) {
    (void)arg;
    return FAILURE;
}

static void cancel_and_close(rouse_scope *scope) {
    MUST(!rouse_yield());
    rouse_scope_cancel(scope);
    MUST(!rouse_scope_close(scope, 0));
}

static void children(void) {
    cancel_and_close(spawn_all(0, park, NULL));
}

static void remote_children(void) {
    cancel_and_close(spawn_all(1, park, NULL));
}

static void expect_failures(rouse_scope *scope, int status, size_t count) {
    rouse_report report;
    MUST(rouse_scope_close_report(scope, status, &report) == FAILURE);
    MUST(1 + report.suppressed_count + report.unrecorded_count == count);
    rouse_report_free(&report);
}

static void remote_failures(void) {
    expect_failures(spawn_all(1, fail, NULL), 0, size);
}

/* Every level has a failure of its own before those of the levels inside it come up. */
static void nested_failures(void) {
    rouse_scope *top = open_scope(INT64_MAX, NULL);
    nest(NULL);
    for (size_t depth = 0; depth < size; depth++)
        MUST(!rouse_spawn(scopes[depth], fail, NULL));
    expect_failures(top, close_nest(0), size);
}

static void unwinding(void) {
    nest(NULL);
    rouse_scope_cancel(scopes[0]);
    for (size_t depth = size; depth--;) {
        rouse_scope *shield;
        MUST(!rouse_shield_open(&shield, rouse_after(ROUSE_SEC(3600))));
        rouse_scope *inner = open_scope(INT64_MAX, NULL);
        rouse_scope_cancel(inner);
        rouse_scope_cancel(shield);
        MUST(!rouse_scope_close(inner, 0) && !rouse_scope_close(shield, 0));
        MUST(rouse_scope_close(scopes[depth], rouse_yield()) == (depth ? ROUSE_ECANCELED : 0));
    }
}

static void cancels_from_the_inside_out(void) {
    nest(NULL);
    for (size_t depth = size; depth--;) {
        rouse_scope_cancel(scopes[depth]);
        MUST(rouse_yield() == ROUSE_ECANCELED);
    }
    MUST(!close_nest(0));
}

static void one_token_at_every_depth(void) {
    rouse_token *token;
    MUST(!rouse_token_create(&token));
    nest(token);
    for (size_t depth = 0; depth < size; depth++)
        MUST(!rouse_spawn_on(scopes[depth], 1, park, NULL));
    rouse_token_cancel(token);
    MUST(!close_nest(rouse_yield()));
    rouse_token_destroy(token);
}

static void stops_at_every_depth(void) {
    nest(NULL);
    for (size_t depth = size; depth--;)
        rouse_scope_stop(scopes[depth], INT64_MAX);
    MUST(rouse_is_stopping() && !close_nest(0));
}

/* Each level is a task on the other thread than the one around it. */
static int descend(void *arg) {
    size_t *left = arg;
    if (!--*left) return FAILURE;
    rouse_scope *helper = open_scope(INT64_MAX, NULL);
    cancel_and_close(helper);
    rouse_scope *scope = open_scope(INT64_MAX, NULL);
    return rouse_scope_close(scope, rouse_spawn_on(scope, *left % 2, descend, left));
}

static void nesting_across_threads(void) {
    size_t left = size;
    MUST(descend(&left) == FAILURE);
}

static int sleep_at_random(void *state) {
    uint64_t *bits = state;
    *bits = *bits * UINT64_C(6364136223846793005) + 1;
    return rouse_sleep(ROUSE_SEC(3600) + (rouse_duration)(*bits >> 24));
}

static void timers(void) {
    uint64_t state = 1;
    cancel_and_close(spawn_all(0, sleep_at_random, &state));
}

static int receive(void *channel) {
    return rouse_channel_recv(channel, &(int){0});
}

static void channel_waiters(void) {
    rouse_channel *channel;
    MUST(!rouse_channel_create(&channel, sizeof(int), 0));
    rouse_scope *scope = spawn_all(0, receive, channel);
    for (size_t index = 0; index < size / 2; index++)
        MUST(!rouse_channel_send(channel, &(int){1}));
    cancel_and_close(scope);
    rouse_channel_destroy(channel);
}

static int select_all(void *arms) {
    size_t chosen;
    return rouse_select(arms, size, &chosen);
}

/* The select sends and receives on one channel, so each of its arms has to get past the others. */
static void select_arms(void) {
    static rouse_arm arms[MOST];
    rouse_channel *channel;
    int item = 0;
    MUST(!rouse_channel_create(&channel, sizeof item, 0));
    for (size_t index = 0; index < size; index++)
        arms[index] = index % 2 ? rouse_arm_send(channel, &item) : rouse_arm_recv(channel, &item);
    rouse_scope *scope = open_scope(INT64_MAX, NULL);
    MUST(!rouse_spawn(scope, select_all, arms));
    cancel_and_close(scope);
    rouse_channel_destroy(channel);
}

static int add_one(void *count) {
    ++*(size_t *)count;
    return 0;
}

static void deferred_actions(void) {
    size_t count = 0;
    rouse_scope *scope = open_scope(INT64_MAX, NULL);
    for (size_t index = 0; index < size; index++)
        MUST(!rouse_scope_defer_shielded(scope, add_one, &count, ROUSE_SEC(1)));
    MUST(!rouse_scope_close(scope, 0) && count == size);
}

static void count_node(const rouse_node *node, void *count) {
    (void)node;
    add_one(count);
}

static void dump(void) {
    size_t count = 0;
    rouse_scope *scope = spawn_all(1, park, NULL);
    MUST(!rouse_dump(count_node, &count) && count == size + 2);
    cancel_and_close(scope);
}

static void jobs(void) {
    static rouse_job all[MOST];
    size_t count = 0;
    for (size_t index = 0; index < size; index++)
        all[index] = (rouse_job){.fn = add_one, .arg = &count};
    MUST(!rouse_quorum(all, size, size / 2, rouse_never()));
}

static int serve_or_end(rouse_startup *startup, void *is_last) {
    rouse_ready(startup);
    return is_last ? 0 : rouse_wait_for_stop();
}

static void components(void) {
    static rouse_component all[MOST];
    for (size_t index = 0; index < size; index++)
        all[index] = (rouse_component){.fn = serve_or_end, .arg = index + 1 == size ? all : NULL};
    MUST(!rouse_components_run(all, size));
}

typedef struct {
    const char *name;
    void (*run)(void);
    size_t threads;
} structure;

static int run_structure(void *self) {
    ((const structure *)self)->run();
    return 0;
}

/* The least of three runs, since a busy machine only ever adds time. */
static double cost_of_an_item(structure *self, size_t items) {
    int64_t least_ns = INT64_MAX;
    size = items;
    for (int round = 0; round < 3; round++) {
        int64_t start_ns = bench_cpu_ns();
        MUST(!rouse_run(run_structure, self, &(rouse_options){.threads = self->threads}));
        int64_t spent_ns = bench_cpu_ns() - start_ns;
        if (spent_ns < least_ns) least_ns = spent_ns;
    }
    return (double)least_ns / (double)items;
}

int main(void) {
    structure structures[] = {
        {"children", children, 1},
        {"remote children", remote_children, 2},
        {"remote failures", remote_failures, 2},
        {"nested failures", nested_failures, 1},
        {"unwinding", unwinding, 1},
        {"cancels from the inside out", cancels_from_the_inside_out, 1},
        {"one token at every depth", one_token_at_every_depth, 2},
        {"stops at every depth", stops_at_every_depth, 1},
        {"nesting across threads", nesting_across_threads, 2},
        {"timers", timers, 1},
        {"channel waiters", channel_waiters, 1},
        {"select arms", select_arms, 1},
        {"deferred actions", deferred_actions, 1},
        {"dump", dump, 2},
        {"jobs", jobs, 1},
        {"components", components, 1},
    };
    double worst = 0;
    printf("{");
    for (size_t index = 0; index < sizeof structures / sizeof *structures; index++) {
        double small = cost_of_an_item(&structures[index], N);
        double ratio = cost_of_an_item(&structures[index], MOST) / small;
        printf("\"growth of %s\": %f, ", structures[index].name, ratio);
        if (ratio > worst) worst = ratio;
    }
    printf("\"value\": %f}\n", worst);
    return 0;
}
