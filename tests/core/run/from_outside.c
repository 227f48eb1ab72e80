/* Looking at a run from a thread outside it: the dump, how long tasks have waited, the watchdog. */
#include "sync.h"

#include <stdatomic.h>
#include <uv.h>

#define PATIENT ROUSE_SEC(50)
#define LIMIT ROUSE_MS(40)

typedef struct {
    char text[512];
    rouse_duration waited; /* by the last task */
} picture;

static void draw(const rouse_node *node, void *arg) {
    picture *drawn = arg;
    size_t used = strlen(drawn->text);
    if (node->is_scope) {
        EXPECT_EQ(node->waited, 0);
        return;
    }
    snprintf(drawn->text + used, sizeof drawn->text - used, "%zu %s@%zu %s\n", node->depth,
             node->name, node->thread, node->waits_for);
    drawn->waited = node->waited;
}

typedef struct {
    const char *name;
    atomic_bool holding, released;
} hog;

static void await_flag(atomic_bool *flag) {
    while (!*flag)
        test_block_thread(ROUSE_MS(1));
}

static int hold_thread(void *arg) {
    hog *self = arg;
    rouse_task_set_name(self->name);
    self->holding = true;
    await_flag(&self->released);
    return 0;
}

static int sleep_long(void *name) {
    rouse_task_set_name(name);
    return rouse_sleep(TEST_LONG);
}

/* A thread outside the run, which dumps until it sees what is wanted and then ends the run. */
typedef struct {
    const char *wanted;
    rouse_duration patience;
    hog hog;
    size_t hog_thread;
    rouse_token *end;
    picture seen;
    int status;
    char detail[256];
} onlooker;

static void look_on(void *arg) {
    onlooker *self = arg;
    if (self->hog.name) await_flag(&self->hog.holding);
    for (int tries = 0; tries < 200 && strcmp(self->seen.text, self->wanted) != 0; tries++) {
        test_block_thread(ROUSE_MS(10));
        self->seen = (picture){0};
        self->status = rouse_dump_all(draw, &self->seen, self->patience);
    }
    snprintf(self->detail, sizeof self->detail, "%s", rouse_error_detail());
    self->hog.released = true;
    rouse_token_cancel(self->end);
}

static int sleep_on_two_threads(void *arg) {
    onlooker *watching = arg;
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, rouse_never(), watching->end));
    REQUIRE_OK(rouse_spawn_on(scope, 1, sleep_long, "away"));
    REQUIRE_OK(rouse_spawn(scope, sleep_long, "at home"));
    if (watching->hog.name)
        REQUIRE_OK(rouse_spawn_on(scope, watching->hog_thread, hold_thread, &watching->hog));
    return rouse_scope_close(scope, 0);
}

static void run_with_onlooker(onlooker *watching) {
    REQUIRE_OK(rouse_token_create(&watching->end));
    uv_thread_t thread;
    REQUIRE(uv_thread_create(&thread, look_on, watching) == 0);
    EXPECT_OK(test_run_on(2, sleep_on_two_threads, watching));
    uv_thread_join(&thread);
    rouse_token_destroy(watching->end);
    EXPECT_TEXT(watching->seen.text, watching->wanted);
}

PLAIN_CASE(any_thread_can_dump_a_run) {
    onlooker watching = {.patience = PATIENT,
                         .wanted = "0 main@0 rouse_scope_close\n"
                                   "2 away@1 rouse_sleep\n"
                                   "2 at home@0 rouse_sleep\n"};
    run_with_onlooker(&watching);
    EXPECT_OK(watching.status);
}

PLAIN_CASE(a_dump_from_outside_names_the_task_that_holds_the_first_thread) {
    onlooker watching = {.patience = LIMIT,
                         .hog.name = "hog",
                         .wanted = "0 away@1 rouse_sleep\n"
                                   "0 hog@0 running\n"};
    run_with_onlooker(&watching);
    EXPECT_STATUS(watching.status, ROUSE_EDEADLINE);
    EXPECT_TEXT(watching.detail, "rouse_dump_all: thread 0 is held by the task \"hog\"");
    EXPECT_LE(LIMIT, watching.seen.waited);
}

PLAIN_CASE(a_dump_from_outside_says_that_the_holding_task_has_no_name) {
    onlooker watching = {.patience = LIMIT,
                         .hog.name = "",
                         .wanted = "0 away@1 rouse_sleep\n"
                                   "0 @0 running\n"};
    run_with_onlooker(&watching);
    EXPECT_TEXT(watching.detail, "rouse_dump_all: thread 0 is held by a task with no name");
}

PLAIN_CASE(a_dump_from_outside_names_the_children_on_a_thread_that_is_held) {
    onlooker watching = {.patience = LIMIT,
                         .hog.name = "hog",
                         .hog_thread = 1,
                         .wanted = "0 main@0 rouse_scope_close\n"
                                   "2 away@1 another thread\n"
                                   "2 hog@1 another thread\n"
                                   "2 at home@0 rouse_sleep\n"
                                   "0 hog@1 running\n"};
    run_with_onlooker(&watching);
    EXPECT_STATUS(watching.status, ROUSE_EDEADLINE);
}

static int dump_all_inside(void *arg) {
    return rouse_dump_all(draw, arg, PATIENT);
}

PLAIN_CASE(a_dump_from_outside_refuses_wrong_use_and_shows_no_run_that_has_ended) {
    picture drawn = {0};
    EXPECT_STATUS(test_run(dump_all_inside, &drawn), ROUSE_EMISUSE);
    EXPECT_STATUS(rouse_dump_all(draw, &drawn, -1), ROUSE_EINVAL);
    EXPECT_OK(rouse_dump_all(draw, &drawn, PATIENT));
    EXPECT_TEXT(drawn.text, "");
}

static void ignore(const rouse_node *node, void *arg) {
    (void)node, (void)arg;
}

static void pester(void *stop) {
    for (int round = 0; !*(atomic_bool *)stop; round++) {
        int status = rouse_dump_all(ignore, NULL, round % 2 ? PATIENT : 0);
        if (round % 2 || status != ROUSE_EDEADLINE) EXPECT_OK(status);
        if (round % 8 == 0) test_block_thread(ROUSE_US(100));
    }
}

static int receive_for_ever(void *channel) {
    int item;
    return rouse_channel_recv(channel, &item);
}

static int deadlock_on_two_threads(void *channel) {
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn_on(scope, 1, receive_for_ever, channel));
    return rouse_scope_close(scope, 0);
}

PLAIN_CASE(dumps_from_outside_may_race_with_the_start_the_deadlock_and_the_end_of_a_run) {
    atomic_bool stop = false;
    rouse_channel *channel = test_channel(0);
    uv_thread_t thread;
    REQUIRE(uv_thread_create(&thread, pester, &stop) == 0);
    rouse_options options = {
        .backend = test_backend(), .threads = 2, .watchdog = 1, .watchdog_report = ignore};
    for (int round = 0; round < 20; round++)
        EXPECT_STATUS(rouse_run(deadlock_on_two_threads, channel, &options), ROUSE_EDEADLOCK);
    stop = true;
    uv_thread_join(&thread);
    rouse_channel_destroy(channel);
}

static void keep_waited(const rouse_node *node, void *times) {
    if (node->name[0] && !node->name[1])
        ((rouse_duration *)times)[*node->name - '0'] = node->waited;
}

static int sleep_twice(void *name) {
    rouse_task_set_name(name);
    int status = rouse_sleep(ROUSE_SEC(4));
    return status ? status : rouse_sleep(TEST_LONG);
}

VIRTUAL_CASE(a_dump_says_how_long_each_task_has_been_in_its_present_wait) {
    rouse_duration waited[3] = {-1, -1, -1};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, sleep_long, "0"));
    REQUIRE_OK(rouse_spawn(scope, sleep_twice, "1"));
    EXPECT_OK(rouse_sleep(ROUSE_SEC(7)));
    REQUIRE_OK(rouse_spawn_named(scope, "2", sleep_long, "2"));
    EXPECT_OK(rouse_dump(keep_waited, waited));
    EXPECT_EQ(waited[0], ROUSE_SEC(7));
    EXPECT_EQ(waited[1], ROUSE_SEC(3));
    EXPECT_EQ(waited[2], 0);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

/* A busy machine can keep any task from its core for longer than the limit, and then the watchdog
   is right to name it. So only the hog's reports are counted. */
typedef struct {
    hog hog;
    atomic_int reports;
} watch;

static void count_report(const rouse_node *node, void *arg) {
    watch *self = arg;
    if (strcmp(node->name, "hog") != 0) return;
    EXPECT_EQ(node->thread, 1);
    EXPECT_LE(LIMIT, node->waited);
    self->reports++;
}

static int hold_until_named_twice(void *arg) {
    watch *self = arg;
    rouse_task_set_name("hog");
    for (int round = 1; round <= 2; round++) {
        int64_t start_ns = rouse_now().ns;
        while (self->reports < round)
            test_block_thread(ROUSE_MS(1));
        if (round > 1) EXPECT_LE(LIMIT / 2, rouse_now().ns - start_ns);
        test_block_thread(3 * LIMIT);
        EXPECT_EQ(self->reports, round);
        EXPECT_OK(rouse_yield());
    }
    rouse_task_set_name("");
    return 0;
}

static int spawn_hog(void *arg) {
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn_on(scope, 1, hold_until_named_twice, arg));
    return rouse_scope_close(scope, 0);
}

PLAIN_CASE(the_watchdog_names_a_task_once_each_time_that_it_holds_its_thread) {
    watch watching = {0};
    rouse_options options = {.backend = test_backend(),
                             .threads = 2,
                             .watchdog = LIMIT,
                             .watchdog_report = count_report,
                             .watchdog_arg = &watching};
    EXPECT_OK(rouse_run(spawn_hog, &watching, &options));
    options.watchdog = -1;
    EXPECT_STATUS(rouse_run(spawn_hog, &watching, &options), ROUSE_EINVAL);
}

static void release_and_dump(const rouse_node *node, void *arg) {
    hog *self = arg;
    if (strcmp(node->name, self->name) != 0 || atomic_exchange(&self->released, true)) return;
    EXPECT_OK(rouse_dump_all(ignore, NULL, INT64_MAX));
}

static int hold_to_the_end(void *arg) {
    int status = hold_thread(arg);
    test_block_thread(LIMIT); /* for the dump's question to arrive */
    return status;
}

PLAIN_CASE(a_run_can_end_while_its_watchdog_waits_for_a_dump) {
    hog last = {.name = "hog"};
    rouse_options options = {.backend = test_backend(),
                             .watchdog = LIMIT,
                             .watchdog_report = release_and_dump,
                             .watchdog_arg = &last};
    EXPECT_OK(rouse_run(hold_to_the_end, &last, &options));
}

typedef struct {
    atomic_int reports;
    rouse_duration longest_step;
} manners;

static void count_any_report(const rouse_node *node, void *arg) {
    (void)node;
    ((manners *)arg)->reports++;
}

static int work_politely(void *arg) {
    manners *self = arg;
    int (*const steps[])(void) = {rouse_checkpoint, rouse_yield};
    for (size_t kind = 0; kind < 2; kind++) {
        for (int step = 0; step < 40; step++) {
            int64_t start_ns = rouse_now().ns;
            test_block_thread(LIMIT / 10);
            EXPECT_OK(steps[kind]());
            if (rouse_now().ns - start_ns > self->longest_step)
                self->longest_step = rouse_now().ns - start_ns;
        }
    }
    return rouse_sleep(6 * LIMIT);
}

PLAIN_CASE(the_watchdog_leaves_alone_a_task_that_waits_or_takes_turns) {
    manners kept = {0};
    rouse_options options = {.backend = test_backend(),
                             .watchdog = 3 * LIMIT,
                             .watchdog_report = count_any_report,
                             .watchdog_arg = &kept};
    EXPECT_OK(rouse_run(work_politely, &kept, &options));
    if (kept.longest_step < LIMIT) EXPECT_EQ(kept.reports, 0);
}
