/* Shares of the time that remains, and grpc-timeout values. */
#include "script.h"

static rouse_duration next_share(rouse_budget *budget, uint32_t weight) {
    rouse_instant deadline;
    EXPECT_OK(rouse_budget_next(budget, weight, &deadline));
    return deadline.ns - rouse_now().ns;
}

VIRTUAL_CASE(hops_divide_what_is_left_by_weight_and_leave_the_reserve) {
    rouse_scope *scope = test_scope_within(ROUSE_MS(1100));
    rouse_budget budget;
    rouse_budget_options held = {.overhead = ROUSE_MS(30), .reserve = ROUSE_MS(70)};
    EXPECT_OK(rouse_budget_begin(&budget, 5, &held));
    EXPECT_EQ(next_share(&budget, 1), ROUSE_MS(200));
    EXPECT_OK(rouse_sleep(ROUSE_MS(40)));
    EXPECT_EQ(next_share(&budget, 3), ROUSE_MS(720));
    script slow = {.duration = TEST_LONG};
    EXPECT_STATUS(rouse_budget_run(&budget, 1, script_task, &slow), ROUSE_EDEADLINE);
    EXPECT_EQ(rouse_remaining(), ROUSE_MS(100));
    EXPECT_OK(rouse_scope_close(scope, 0));
}

VIRTUAL_CASE(hops_divide_the_time_by_their_measured_latencies) {
    rouse_hedger *hedged, *recorded;
    REQUIRE_OK(rouse_hedger_create(&hedged, &(rouse_hedge_options){.delay = TEST_LONG}));
    REQUIRE_OK(rouse_hedger_create(&recorded, NULL));
    for (int call = 1; call <= 100; call++) {
        if (call == 50) EXPECT_EQ(rouse_hedger_latency(hedged, 99, 7), 7);
        script work = {.duration = ROUSE_MS(call)};
        rouse_job first = script_job(&work), duplicate = first;
        EXPECT_OK(rouse_hedge(hedged, &first, &duplicate, NULL));
        rouse_hedger_record(recorded, ROUSE_MS(3 * (101 - call)));
    }
    EXPECT_EQ(rouse_hedger_stats(hedged).delay, TEST_LONG);
    EXPECT_EQ(rouse_hedger_latency(hedged, 0, 0), ROUSE_MS(1));
    EXPECT_EQ(rouse_hedger_latency(hedged, 99, 0), ROUSE_MS(99));
    EXPECT_EQ(rouse_hedger_latency(hedged, UINT32_MAX, 0), ROUSE_MS(100));
    EXPECT_EQ(rouse_hedger_latency(NULL, 99, 7), 7);

    uint32_t quick = rouse_budget_weight(rouse_hedger_latency(hedged, 99, 0));
    uint32_t slow = rouse_budget_weight(rouse_hedger_latency(recorded, 99, 0));
    rouse_scope *scope = test_scope_within(ROUSE_SEC(1));
    rouse_budget budget;
    EXPECT_OK(rouse_budget_begin(&budget, quick + slow, NULL));
    EXPECT_EQ(next_share(&budget, quick), ROUSE_MS(250));
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_hedger_destroy(hedged);
    rouse_hedger_destroy(recorded);
}

static rouse_duration first_measured_share(int first_ms, int second_ms, int min_hop_ms) {
    uint32_t first = rouse_budget_weight(ROUSE_MS(first_ms));
    uint32_t second = rouse_budget_weight(ROUSE_MS(second_ms));
    rouse_budget_options options = {.min_hop = ROUSE_MS(min_hop_ms), .measured = 1};
    rouse_scope *scope = test_scope_within(ROUSE_SEC(1));
    rouse_budget budget;
    EXPECT_OK(rouse_budget_begin(&budget, first + second, &options));
    rouse_duration share = next_share(&budget, first);
    EXPECT_EQ(next_share(&budget, second), ROUSE_SEC(1));
    EXPECT_OK(rouse_scope_close(scope, 0));
    return share;
}

VIRTUAL_CASE(a_measured_hop_has_room_to_grow_and_is_shed_only_when_time_is_short) {
    EXPECT_EQ(first_measured_share(1, 299, 5), ROUSE_MS(351));
    EXPECT_EQ(first_measured_share(450, 50, 0), ROUSE_MS(900));
    EXPECT_EQ(first_measured_share(1, 999, 0), ROUSE_MS(250)); /* after an outage of the second */
    EXPECT_EQ(first_measured_share(1, 999, 400), ROUSE_MS(400));

    rouse_scope *scope = test_scope_within(ROUSE_MS(4));
    rouse_budget_options options = {.min_hop = ROUSE_MS(5), .measured = 1};
    rouse_budget budget;
    rouse_instant deadline;
    EXPECT_OK(rouse_budget_begin(&budget, 2, &options));
    EXPECT_STATUS(rouse_budget_next(&budget, 1, &deadline), ROUSE_EDEADLINE);
    EXPECT_DETAIL("4 ms to spend and 5 ms needed");
    EXPECT_OK(rouse_scope_close(scope, 0));
}

PLAIN_CASE(any_latency_makes_a_usable_weight) {
    EXPECT_EQ(rouse_budget_weight(INT64_MIN), 1);
    EXPECT_EQ(rouse_budget_weight(0), 1);
    EXPECT_LE(rouse_budget_weight(INT64_MAX), UINT32_MAX / 64);
}

VIRTUAL_CASE(parallel_calls_share_the_deadline_of_their_hop) {
    script work[2] = {{.duration = ROUSE_MS(490)}, {.duration = ROUSE_MS(510)}};
    rouse_job jobs[2] = {script_job(&work[0]), script_job(&work[1])};
    rouse_scope *scope = test_scope_within(ROUSE_SEC(1));
    rouse_budget budget;
    rouse_instant deadline;
    rouse_tally tally;
    EXPECT_OK(rouse_budget_begin(&budget, 2, NULL));
    EXPECT_OK(rouse_budget_next(&budget, 1, &deadline));
    EXPECT_OK(rouse_best_effort(jobs, 2, deadline, &tally));
    EXPECT_EQ(tally.kept, 1);
    EXPECT_EQ(next_share(&budget, 1), ROUSE_MS(500));
    EXPECT_OK(rouse_scope_close(scope, 0));
}

VIRTUAL_CASE(work_whose_time_is_gone_is_shed_without_running) {
    rouse_scope *scope = test_scope_within(ROUSE_MS(100));
    rouse_budget budget;
    script work = {0};
    rouse_budget_options options = {.reserve = ROUSE_MS(100)};
    EXPECT_STATUS(rouse_budget_begin(&budget, 1, &options), ROUSE_EDEADLINE);
    EXPECT_OK(rouse_budget_require(ROUSE_MS(100)));
    EXPECT_STATUS(rouse_budget_require(ROUSE_MS(101)), ROUSE_EDEADLINE);
    EXPECT_DETAIL("shed, with 100 ms to spend and 101 ms needed");

    options = (rouse_budget_options){.reserve = ROUSE_MS(40), .min_hop = ROUSE_MS(25)};
    EXPECT_OK(rouse_budget_begin(&budget, 3, &options));
    EXPECT_STATUS(rouse_budget_run(&budget, 1, script_task, &work), ROUSE_EDEADLINE);
    EXPECT_EQ(next_share(&budget, 1), ROUSE_MS(30));
    EXPECT_OK(rouse_sleep(ROUSE_MS(70)));
    EXPECT_STATUS(rouse_budget_run(&budget, 1, script_task, &work), ROUSE_EDEADLINE);
    EXPECT_EQ(work.runs, 0);

    EXPECT_STATUS(sleep_stubbornly(ROUSE_MS(30)), 0);
    EXPECT_STATUS(rouse_budget_require(0), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
}

VIRTUAL_CASE(no_deadline_stays_none_and_huge_ones_do_not_overflow) {
    rouse_budget budget;
    rouse_instant deadline;
    EXPECT_OK(rouse_budget_begin(&budget, 2, &(rouse_budget_options){.reserve = ROUSE_SEC(1)}));
    EXPECT_OK(rouse_budget_next(&budget, 1, &deadline));
    EXPECT_EQ(deadline.ns, rouse_never().ns);

    rouse_scope *scope = test_scope_within(INT64_C(1) << 62);
    EXPECT_OK(rouse_budget_begin(&budget, UINT32_MAX - 1, NULL));
    EXPECT_EQ(next_share(&budget, UINT32_MAX / 2), INT64_C(1) << 61);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

VIRTUAL_CASE(budgets_refuse_bad_arguments) {
    rouse_budget budget;
    rouse_instant deadline;
    rouse_budget_options huge = {.overhead = INT64_MAX, .reserve = 1}, negative = {.reserve = -1};
    EXPECT_INVALID(rouse_budget_begin(&budget, 0, NULL), "total_weight");
    EXPECT_INVALID(rouse_budget_begin(&budget, 1, &huge), "overflows");
    EXPECT_INVALID(rouse_budget_begin(&budget, 1, &negative), "reserve");
    EXPECT_INVALID(rouse_budget_next(&budget, 1, &deadline), "0 left");
    EXPECT_OK(rouse_budget_begin(&budget, 2, NULL));
    EXPECT_INVALID(rouse_budget_next(&budget, 0, &deadline), "weight of 0");
    EXPECT_INVALID(rouse_budget_next(&budget, 3, &deadline), "weight of 3, with 2 left");
    EXPECT_INVALID(rouse_budget_run(&budget, 1, NULL, NULL), "fn");
    EXPECT_INVALID(rouse_budget_require(-1), "needed");
}

static rouse_duration parsed(const char *text) {
    rouse_duration timeout;
    EXPECT_OK(rouse_grpc_timeout_parse(text, strlen(text), &timeout));
    return timeout;
}

PLAIN_CASE(grpc_timeouts_are_written_and_read_in_each_unit) {
    const struct {
        rouse_duration timeout;
        const char *text;
    } rows[] = {{1, "1n"},
                {99999999, "99999999n"},
                {ROUSE_US(1500), "1500u"},
                {ROUSE_MS(250), "250m"},
                {ROUSE_SEC(90), "90S"},
                {ROUSE_SEC(120), "2M"},
                {ROUSE_SEC(7200), "2H"},
                {INT64_MAX, "99999999H"}};
    char text[ROUSE_GRPC_TIMEOUT_SIZE];
    for (size_t index = 0; index < COUNT_OF(rows); index++) {
        EXPECT_OK(rouse_grpc_timeout_format(rows[index].timeout, text, sizeof text));
        EXPECT_TEXT(text, rows[index].text);
        EXPECT_EQ(parsed(text), rows[index].timeout);
    }
    EXPECT_OK(rouse_grpc_timeout_format(INT64_MIN, text, sizeof text));
    EXPECT_TEXT(text, "1n");
    EXPECT_EQ(parsed("0S"), 0);
    EXPECT_EQ(parsed(" \t007m \r\n"), ROUSE_MS(7));
    EXPECT_INVALID(rouse_grpc_timeout_format(1, text, sizeof text - 1), "10 bytes");
}

PLAIN_CASE(a_grpc_timeout_never_grows_on_its_way_and_loses_little) {
    for (rouse_duration timeout = 1; timeout < INT64_MAX / 2; timeout += timeout / 97 + 1) {
        char text[ROUSE_GRPC_TIMEOUT_SIZE];
        EXPECT_OK(rouse_grpc_timeout_format(timeout, text, sizeof text));
        if (!EXPECT_LE(parsed(text), timeout)) break;
        if (!EXPECT_GE(parsed(text), timeout - timeout / 100000)) break;
    }
}

PLAIN_CASE(malformed_grpc_timeouts_are_refused) {
    const char *texts[] = {"",    " ",   "S",    "5",   "5s",         "5ms",
                           "-5S", "+5S", "1.5S", "5 S", "123456789n", "5S,6S"};
    rouse_duration timeout;
    for (size_t index = 0; index < COUNT_OF(texts); index++) {
        timeout = 1;
        EXPECT_INVALID(rouse_grpc_timeout_parse(texts[index], strlen(texts[index]), &timeout),
                       "digit");
        EXPECT_EQ(timeout, 0);
    }
    EXPECT_INVALID(rouse_grpc_timeout_parse("5S", 1, &timeout), "unit");
    EXPECT_INVALID(rouse_grpc_timeout_parse(NULL, 0, &timeout), "NULL");
}
