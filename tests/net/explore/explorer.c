/* The search itself: its options, its bounds, its replays, and that it repeats. */
#include "exchange.h"

static int fetch_reply(rouse_duration timeout) {
    char reply[32];
    size_t count;
    return rouse_fetch_reply(SERVER_ADDRESS, "hi\n", 3, reply, sizeof reply, &count, timeout);
}

static int tolerant_client(void *arg) {
    int status = fetch_reply(ROUSE_SEC(5));
    if (arg) *(unsigned *)arg |= status ? 1U << (-status - 20000) : 1;
    return 0;
}

static int tolerant_test(void *arg) {
    return with_server(answer_lines, tolerant_client, arg);
}

static unsigned statuses_under(size_t disturbances) {
    unsigned seen = 0;
    EXPECT_OK(rouse_explore(tolerant_test, &seen,
                            &(rouse_explore_options){.disturbances = disturbances}));
    return seen;
}

#define SEEN(status) (1U | 1U << (-(status)-20000))

PLAIN_CASE(each_disturbance_has_its_own_effect_and_no_other) {
    EXPECT_EQ(statuses_under(ROUSE_DISTURB_DELAY), 1);
    EXPECT_EQ(statuses_under(ROUSE_DISTURB_END), SEEN(ROUSE_EOF) | SEEN(ROUSE_ECONNRESET));
    EXPECT_EQ(statuses_under(ROUSE_DISTURB_RESET), SEEN(ROUSE_ECONNRESET));
    EXPECT_EQ(statuses_under(ROUSE_DISTURB_SILENCE), SEEN(ROUSE_EDEADLINE));
    EXPECT_EQ(statuses_under(ROUSE_DISTURB_CONNECT),
              SEEN(ROUSE_ECONNREFUSED) | SEEN(ROUSE_EDEADLINE));
    EXPECT_EQ(statuses_under(ROUSE_DISTURB_LOOKUP), SEEN(ROUSE_ENOTFOUND) | SEEN(ROUSE_EDEADLINE));
    EXPECT_EQ(statuses_under(ROUSE_DISTURB_DEADLINE), SEEN(ROUSE_EDEADLINE));
    EXPECT_EQ(statuses_under(ROUSE_DISTURB_TOKEN), 1);
}

static int fetch_unless_disturbed(void *arg) {
    (void)arg;
    EXPECT(!rouse_explore_has_disturbed());
    int status = fetch_reply(ROUSE_SEC(5));
    return rouse_explore_has_disturbed() ? 0 : status;
}

static int strict_test(void *address) {
    test_service server = {address, answer_lines, NULL};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_sim_spawn(scope, "server", run_service, &server));
    REQUIRE_OK(rouse_yield());
    int status = fetch_unless_disturbed(NULL);
    rouse_scope_cancel(scope);
    return rouse_scope_close(scope, status);
}

PLAIN_CASE(a_client_that_never_gets_through_does_not_pass_in_silence) {
    char everywhere[] = "0.0.0.0:80", own_loopback[] = "127.0.0.1:80";
    EXPECT(!rouse_explore_has_disturbed());
    EXPECT_OK(rouse_explore(strict_test, everywhere, NULL));
    EXPECT(!strstr(rouse_error_detail(), "no byte"));
    EXPECT_STATUS(rouse_explore(strict_test, own_loopback, NULL), ROUSE_ECONNREFUSED);
    EXPECT_DETAIL("nothing was disturbed");
    EXPECT_OK(rouse_explore(tolerant_client, NULL, NULL));
    EXPECT_DETAIL("sent no byte");
}

static void count_run(const char *replay, void *runs) {
    EXPECT(!strncmp(replay, "linux", 5) || !strncmp(replay, "windows", 7));
    ++*(size_t *)runs;
}

static int ignore_arg(void *arg) {
    (void)arg;
    return tolerant_test(NULL);
}

PLAIN_CASE(the_caller_is_told_if_the_bound_cut_the_search_short) {
    rouse_explore_summary whole, part;
    size_t announced = 0;
    EXPECT_OK(rouse_explore(ignore_arg, &announced,
                            &(rouse_explore_options){.summary = &whole, .before_run = count_run}));
    EXPECT_DETAIL("runs passed");
    EXPECT(!whole.cut_short && whole.runs == whole.planned && whole.runs > 50);
    EXPECT_EQ(announced, whole.runs + 1); /* the run that checks that the test repeats */
    const size_t bounds[] = {1, 2, 10, whole.runs - 1};
    for (size_t index = 0; index < COUNT_OF(bounds); index++) {
        EXPECT_OK(
            rouse_explore(tolerant_test, NULL,
                          &(rouse_explore_options){.summary = &part, .max_runs = bounds[index]}));
        EXPECT_DETAIL("cut the search short");
        EXPECT(part.cut_short && part.runs == bounds[index]);
    }
}

static int sleep_under_deadlines(void *arg) {
    (void)arg;
    rouse_instant outer_deadline = rouse_after(ROUSE_SEC(7200)),
                  deadline = rouse_after(ROUSE_SEC(3));
    rouse_scope *outer, *inner;
    REQUIRE_OK(rouse_scope_open(&outer, outer_deadline, NULL));
    REQUIRE_OK(rouse_scope_open(&inner, deadline, NULL));
    int status = rouse_scope_close(inner, rouse_sleep(ROUSE_MS(1)));
    if (status == ROUSE_EDEADLINE) EXPECT_GE(rouse_now().ns, deadline.ns);
    status = rouse_scope_close(outer, rouse_sleep(ROUSE_MS(1)));
    if (status == ROUSE_EDEADLINE) EXPECT_GE(rouse_now().ns, outer_deadline.ns);
    return rouse_sleep(ROUSE_SEC(1)); /* a jump of two hours has not used up the limit of one */
}

PLAIN_CASE(no_deadline_fires_early) {
    rouse_explore_summary summary;
    EXPECT_OK(
        rouse_explore(sleep_under_deadlines, NULL, &(rouse_explore_options){.summary = &summary}));
    EXPECT_EQ(summary.runs, 2 * (1 + 3 * 3)); /* three moments for each deadline of each sleep */
}

static int sleep_in_own_scopes(void *token) {
    rouse_scope *own = test_scope_within(ROUSE_SEC(10)), *with_token;
    REQUIRE_OK(rouse_scope_open(&with_token, rouse_never(), token));
    REQUIRE_OK(rouse_explore_exempt(own, token));
    /* A jump to this deadline would pass the exempt one as well. */
    rouse_scope *shield;
    REQUIRE_OK(rouse_shield_open(&shield, rouse_after(ROUSE_SEC(20))));
    int status = rouse_scope_close(shield, rouse_sleep(1));
    if (!status) status = rouse_sleep(1);
    return rouse_scope_close(own, rouse_scope_close(with_token, status ? TEST_FAILURE : 0));
}

static int sleep_under_token(void *token) {
    if (rouse_token_is_cancelled(token)) return TEST_FAILURE;
    rouse_scope *scope;
    REQUIRE_OK(rouse_scope_open(&scope, rouse_never(), token));
    return rouse_scope_close(scope, rouse_sleep(1));
}

PLAIN_CASE(what_is_exempt_never_fires_and_a_fired_token_is_fresh_in_the_next_run) {
    rouse_token *token;
    REQUIRE_OK(rouse_token_create(&token));
    rouse_explore_summary summary;
    EXPECT_OK(
        rouse_explore(sleep_in_own_scopes, token, &(rouse_explore_options){.summary = &summary}));
    EXPECT_EQ(summary.runs, 2);
    EXPECT_OK(
        rouse_explore(sleep_under_token, token, &(rouse_explore_options){.summary = &summary}));
    EXPECT_EQ(summary.runs, 2 * (1 + 3));
    EXPECT_OK(rouse_explore_exempt(NULL, token));
    rouse_token_destroy(token);
}

static int sleep_longer_each_time(void *calls) {
    return rouse_sleep(ROUSE_MS(++*(int *)calls));
}

PLAIN_CASE(a_test_that_does_not_repeat_itself_is_refused) {
    EXPECT_STATUS(rouse_explore(sleep_longer_each_time, &(int){0}, NULL), ROUSE_EMISUSE);
    EXPECT_DETAIL("not repeatable");
}

static int beat(void *interval) {
    int status = 0;
    while (!status)
        status = rouse_sleep(*(rouse_duration *)interval);
    return status;
}

static int wait_for_nothing(void *heartbeat) {
    rouse_token *token;
    rouse_scope *scope;
    rouse_event *never = test_event();
    REQUIRE_OK(rouse_token_create(&token));
    REQUIRE_OK(rouse_scope_open(&scope, rouse_never(), token));
    if (heartbeat) REQUIRE_OK(rouse_spawn_named(scope, "heart", beat, heartbeat));
    int status = rouse_scope_close(scope, rouse_event_wait(never));
    rouse_token_destroy(token);
    rouse_event_destroy(never);
    return status;
}

PLAIN_CASE(neither_a_token_nor_a_heartbeat_hides_a_hang) {
    EXPECT_STATUS(rouse_explore(wait_for_nothing, NULL, NULL), ROUSE_EDEADLOCK);
    EXPECT_DETAIL(
        "run 1 of 2: nothing was disturbed.\nTask \"main\" then waited in rouse_event_wait with no "
        "deadline. Replay: ROUSE_REPLAY=linux");
    EXPECT_STATUS(rouse_explore(wait_for_nothing, &(rouse_duration){ROUSE_SEC(1)}, NULL),
                  ROUSE_EDEADLOCK);
    EXPECT_DETAIL("past the limit of 3600 s of virtual time");
    const rouse_explore_options options = {.step_limit = 5000};
    EXPECT_STATUS(rouse_explore(wait_for_nothing, &(rouse_duration){0}, &options), ROUSE_EDEADLOCK);
    EXPECT_DETAIL("task \"heart\" kept running, past the limit of 5000 steps");
}

static int wait_for_hangup(void *arg) {
    (void)arg;
    rouse_signal *hangup;
    REQUIRE_OK(rouse_signal_catch(&hangup, ROUSE_SIGNAL_HANGUP));
    int status = rouse_signal_wait(hangup);
    rouse_signal_release(hangup);
    return status;
}

static int wait_beside_a_reloader(void *arg) {
    (void)arg;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn_named(scope, "reloader", wait_for_hangup, NULL));
    return rouse_scope_close(scope, wait_for_nothing(NULL));
}

PLAIN_CASE(a_wait_for_a_signal_neither_hides_a_hang_nor_is_blamed_for_it) {
    EXPECT_STATUS(rouse_explore(wait_beside_a_reloader, NULL, NULL), ROUSE_EDEADLOCK);
    EXPECT_DETAIL("\nTask \"main\" then waited in rouse_event_wait with no deadline. Replay");
}

static int ignore_every_cancel(void *arg) {
    (void)arg;
    while (rouse_sleep(ROUSE_SEC(1)) != TEST_FAILURE) {
    }
    return 0;
}

/* In a process of its own, since the tasks of such a run can never be freed. */
CHILD_PROCESS(explore_a_test_that_ignores_its_cancel) {
    int status =
        rouse_explore(ignore_every_cancel, NULL, &(rouse_explore_options){.step_limit = 1000});
    (void)printf("%s: %s\n", rouse_strerror(status), rouse_error_detail());
    if (rouse_dump_all(NULL, NULL, 0) == 0) (void)puts("no run is left to dump");
    (void)fflush(stdout);
    _Exit(0);
}

PLAIN_CASE(a_test_that_ignores_its_cancel_is_given_up) {
    test_child child;
    test_run_child("explore_a_test_that_ignores_its_cancel", &child);
    EXPECT_CONTAINS(child.output, "deadlock: run 1 of 2");
    EXPECT_CONTAINS(child.output, "no run is left to dump");
}

static int crashing_client(void *arg) {
    (void)arg;
    if (fetch_reply(ROUSE_SEC(5)) == ROUSE_ECONNREFUSED) _Exit(3);
    return 0;
}

static int crashing_test(void *arg) {
    return with_server(answer_lines, crashing_client, arg);
}

CHILD_PROCESS(explore_a_test_that_crashes) {
    const rouse_explore_options options = {.disturbances = ROUSE_DISTURB_CONNECT};
    (void)printf("it gave %d\n", rouse_explore(crashing_test, NULL, &options));
}

PLAIN_CASE(the_environment_shows_and_replays_a_run_that_crashes) {
    test_child child;
    test_set_environment("ROUSE_TRACE", "1");
    test_run_child("explore_a_test_that_crashes", &child);
    EXPECT_EQ(child.exit_status, 3);
    EXPECT_CONTAINS(child.output, "ROUSE_REPLAY=linux,connect.0.refuse");
    test_set_environment("ROUSE_REPLAY", "linux,connect.0.refuse");
    test_run_child("explore_a_test_that_crashes", &child);
    EXPECT_EQ(child.exit_status, 3);
    EXPECT_CONTAINS(child.output, "the explorer: a connect by task \"client\" was refused");
    EXPECT(!strstr(child.output, "windows"));
    test_set_environment("ROUSE_REPLAY", NULL);
    test_set_environment("ROUSE_TRACE", NULL);
}

static int replay_tolerant_test(const char *replay) {
    return rouse_explore(tolerant_test, NULL, &(rouse_explore_options){.replay = replay});
}

static int explore_inside_a_run(void *arg) {
    return rouse_explore(tolerant_test, arg, NULL);
}

PLAIN_CASE(bad_options_and_replays_are_named) {
    EXPECT_OK(replay_tolerant_test(" ROUSE_REPLAY=Windows,Write.1.Half.End\r\n"));
    EXPECT_STATUS(replay_tolerant_test("linux,write.99.half.end"), ROUSE_EINVAL);
    EXPECT_DETAIL("does not fit");
    const char *const wrong[] = {"macos",
                                 "linux,",
                                 "linux,write.1.half",
                                 "linux,connect.0.delay",
                                 "linux x",
                                 "linux,call.-1.0.start",
                                 "linux,seed.99999999999999999999",
                                 "linux,draw.9.1.1.1"};
    for (size_t index = 0; index < COUNT_OF(wrong); index++) {
        EXPECT_STATUS(replay_tolerant_test(wrong[index]), ROUSE_EINVAL);
        EXPECT_DETAIL("goes wrong at character");
    }
    const rouse_explore_options bad[] = {{.at_once = 9},
                                         {.rules = 4},
                                         {.disturbances = 256},
                                         {.time_limit = -1},
                                         {.stack_size = SIZE_MAX}};
    for (size_t index = 0; index < COUNT_OF(bad); index++)
        EXPECT_STATUS(rouse_explore(tolerant_test, NULL, &bad[index]), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_explore(NULL, NULL, NULL), ROUSE_EINVAL);
    EXPECT_STATUS(test_run(explore_inside_a_run, NULL), ROUSE_EMISUSE);
}

/* Only the retry lacks a deadline, so it takes one disturbance to get there and another to hang. */
static int retry_without_a_deadline(void *arg) {
    (void)arg;
    for (int warm_up = 0; warm_up < 2; warm_up++)
        tolerant_client(NULL);
    int status = fetch_reply(ROUSE_SEC(5));
    if (status) status = fetch_reply(INT64_MAX);
    return status == ROUSE_ECANCELED ? status : 0;
}

static int retrying_test(void *arg) {
    return with_server(answer_lines, retry_without_a_deadline, arg);
}

PLAIN_CASE(a_fault_that_takes_two_disturbances_is_found_and_shrunk_to_two) {
    EXPECT_OK(rouse_explore(retrying_test, NULL, NULL));
    for (uint64_t seed = 1; seed <= 3; seed++) {
        const rouse_explore_options options = {.seed = seed, .at_once = 6};
        EXPECT_STATUS(rouse_explore(retrying_test, NULL, &options), ROUSE_EDEADLOCK);
        const char *second = strstr(rouse_error_detail(), "; then ");
        EXPECT(second && !strstr(second + 1, "; then ") &&
               !strstr(rouse_error_detail(), "shuffle"));
        char replay[ROUSE_DETAIL_SIZE];
        copy_replay(replay);
        EXPECT_STATUS(
            rouse_explore(retrying_test, NULL, &(rouse_explore_options){.replay = replay}),
            ROUSE_EDEADLOCK);
    }
}

static int set_flag(void *flag) {
    *(bool *)flag = true;
    return 0;
}

static int demand_flag(void *flag) {
    return *(bool *)flag ? 0 : rouse_fail(TEST_FAILURE, "it ran first");
}

static int rely_on_the_order(void *arg) {
    (void)arg;
    bool flag = false;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, set_flag, &flag));
    return rouse_scope_close(scope, rouse_spawn(scope, demand_flag, &flag));
}

PLAIN_CASE(past_one_at_a_time_the_tasks_are_shuffled_too) {
    EXPECT_OK(rouse_explore(rely_on_the_order, NULL, NULL));
    EXPECT_STATUS(rouse_explore(rely_on_the_order, NULL, &(rouse_explore_options){.at_once = 2}),
                  TEST_FAILURE);
    EXPECT_DETAIL("with tasks shuffled: nothing was disturbed");
}

static int lossy_test(void *arg) {
    REQUIRE_OK(rouse_sim_link("main", "server", ROUSE_MS(20), 0.3));
    return tolerant_test(arg);
}

static uint64_t trace_of(const rouse_explore_options *options) {
    rouse_explore_summary summary;
    rouse_explore_options asked = *options;
    asked.summary = &summary;
    EXPECT_OK(rouse_explore(lossy_test, NULL, &asked));
    return summary.trace;
}

/* The figure is not right or wrong in itself, and changes whenever a call gains or loses a step. It
   is here so that each system that runs this case has to come to the same one. */
PLAIN_CASE(one_seed_gives_one_trace_every_time_and_on_every_system) {
    const rouse_explore_options one_run = {.replay = "windows,seed.7,shuffle.7,draw.3.20.255.7"};
    uint64_t first = trace_of(&one_run);
    for (int again = 1; again < 1000; again++)
        REQUIRE(trace_of(&one_run) == first);
    EXPECT(trace_of(&(rouse_explore_options){.seed = 1, .max_runs = 4}) !=
           trace_of(&(rouse_explore_options){.seed = 2, .max_runs = 4}));
    char text[32];
    const rouse_explore_options search = {.seed = 7, .at_once = 3, .max_runs = 300};
    (void)snprintf(text, sizeof text, "%016llx", (unsigned long long)trace_of(&search));
    EXPECT_TEXT(text, "c4b2972cb704e815");
}
