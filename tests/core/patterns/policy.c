/* All, any, quorum and best effort. */
#include "script.h"

typedef struct {
    script work[3];
    rouse_job jobs[3];
    rouse_instant start;
} trio;

static rouse_job *jobs_of(trio *three) {
    for (size_t index = 0; index < 3; index++)
        three->jobs[index] = script_job(&three->work[index]);
    three->start = rouse_now();
    return three->jobs;
}

/* One letter for each job: Not run, Kept, Discarded, Failed or Cancelled. */
static void expect_outcomes(const trio *three, const char *wanted) {
    char letters[4] = "";
    for (size_t index = 0; index < 3; index++) {
        letters[index] = "NKDFC"[three->jobs[index].outcome];
        EXPECT_EQ(three->work[index].releases, letters[index] == 'D');
        EXPECT_EQ(three->work[index].ends, letters[index] != 'N');
    }
    EXPECT_TEXT(letters, wanted);
}

#define TAKES(ms)                                                                                  \
    { .duration = ROUSE_MS(ms) }
#define FAILS(ms, code)                                                                            \
    { .duration = ROUSE_MS(ms), .failure = (code) }

VIRTUAL_CASE(all_ends_with_the_slowest_job) {
    trio three = {.work = {TAKES(30), TAKES(70), TAKES(50)}};
    EXPECT_OK(rouse_all(jobs_of(&three), 3, rouse_never()));
    EXPECT_ELAPSED(three.start, ROUSE_MS(70));
    expect_outcomes(&three, "KKK");
    EXPECT_OK(rouse_all(NULL, 0, rouse_never()));
}

VIRTUAL_CASE(a_failure_at_50_ms_ends_a_10_s_sibling_at_50_ms) {
    trio three = {.work = {TAKES(10), FAILS(50, TEST_FAILURE), TAKES(10000)}};
    jobs_of(&three)[1].name = "west";
    EXPECT_STATUS(rouse_all(three.jobs, 3, rouse_never()), TEST_FAILURE);
    EXPECT_TEXT(rouse_error_detail(), "rouse_all: 1 of 3 failed, first job \"west\": scripted 41");
    EXPECT_ELAPSED(three.start, ROUSE_MS(50));
    expect_outcomes(&three, "DFC");
    EXPECT_STATUS(three.jobs[1].status, TEST_FAILURE);
    EXPECT_TEXT(three.jobs[1].detail, "scripted 41");
    EXPECT_STATUS(three.jobs[2].status, ROUSE_ECANCELED);
}

VIRTUAL_CASE(any_outlasts_a_failure_and_names_the_winner) {
    trio three = {.work = {FAILS(10, TEST_FAILURE), TAKES(10000), TAKES(40)}};
    rouse_job *winner;
    EXPECT_OK(rouse_any(jobs_of(&three), 3, rouse_never(), &winner));
    EXPECT(winner == &three.jobs[2]);
    EXPECT_ELAPSED(three.start, ROUSE_MS(40));
    expect_outcomes(&three, "FCK");
}

VIRTUAL_CASE(any_fails_with_the_first_failure_once_all_have_failed) {
    trio three = {.work = {FAILS(30, 1), FAILS(10, 2), FAILS(20, 3)}};
    rouse_job *winner = three.jobs;
    EXPECT_STATUS(rouse_any(jobs_of(&three), 3, rouse_never(), &winner), 2);
    EXPECT_DETAIL("3 of 3 failed, first job 1: scripted 2");
    EXPECT(!winner);
    EXPECT_ELAPSED(three.start, ROUSE_MS(30));
}

VIRTUAL_CASE(a_quorum_of_2_in_3_ends_with_the_second_success) {
    trio three = {.work = {TAKES(30), TAKES(10000), TAKES(80)}};
    EXPECT_OK(rouse_quorum(jobs_of(&three), 3, 2, rouse_never()));
    EXPECT_ELAPSED(three.start, ROUSE_MS(80));
    expect_outcomes(&three, "KCK");
}

VIRTUAL_CASE(a_quorum_that_cannot_be_met_fails_at_once) {
    trio three = {.work = {FAILS(20, 1), TAKES(10000), FAILS(60, 2)}};
    EXPECT_STATUS(rouse_quorum(jobs_of(&three), 3, 2, rouse_never()), 1);
    EXPECT_ELAPSED(three.start, ROUSE_MS(60));
    expect_outcomes(&three, "FCF");
}

VIRTUAL_CASE(a_late_winner_is_joined_and_released_and_a_late_failure_changes_nothing) {
    trio three = {.work = {TAKES(10), TAKES(90), FAILS(50, 1)}};
    three.work[1].stubborn = three.work[2].stubborn = true;
    EXPECT_OK(rouse_any(jobs_of(&three), 3, rouse_never(), NULL));
    EXPECT_ELAPSED(three.start, ROUSE_MS(90));
    expect_outcomes(&three, "KDF");
}

VIRTUAL_CASE(a_quorum_that_times_out_keeps_nothing) {
    trio three = {.work = {TAKES(10), TAKES(10000), FAILS(20, 1)}};
    EXPECT_STATUS(rouse_quorum(jobs_of(&three), 3, 2, rouse_after(ROUSE_SEC(1))), ROUSE_EDEADLINE);
    EXPECT_DETAIL("1 of the 2 successes");
    EXPECT_ELAPSED(three.start, ROUSE_SEC(1));
    expect_outcomes(&three, "DCF");
}

VIRTUAL_CASE(best_effort_keeps_what_came_in_time_and_labels_it_partial) {
    trio three = {.work = {TAKES(10), TAKES(10000), FAILS(20, 1)}};
    rouse_tally tally;
    EXPECT_OK(rouse_best_effort(jobs_of(&three), 3, rouse_after(ROUSE_MS(100)), &tally));
    EXPECT_ELAPSED(three.start, ROUSE_MS(100));
    expect_outcomes(&three, "KCF");
    EXPECT(tally.partial && tally.kept == 1 && tally.failed == 1 && tally.cancelled == 1);

    EXPECT_OK(rouse_best_effort(three.jobs, 1, rouse_after(ROUSE_MS(100)), &tally));
    EXPECT(!tally.partial && tally.kept == 1);
    EXPECT_OK(rouse_best_effort(&three.jobs[2], 1, rouse_never(), &tally));
    EXPECT(tally.partial && tally.failed == 1);
}

static int swallow_the_cancel(void *arg) {
    (void)arg;
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    return 0;
}

VIRTUAL_CASE(a_success_that_was_cut_short_is_partial) {
    rouse_job job = {.fn = swallow_the_cancel};
    rouse_tally tally;
    EXPECT_OK(rouse_best_effort(&job, 1, rouse_after(ROUSE_MS(5)), &tally));
    EXPECT(tally.partial && tally.kept == 1);
}

VIRTUAL_CASE(an_outer_deadline_is_a_cancel_even_for_best_effort) {
    trio three = {.work = {TAKES(10), TAKES(10000), TAKES(10000)}};
    rouse_tally tally;
    rouse_scope *scope = test_scope_within(ROUSE_MS(50));
    EXPECT_STATUS(rouse_best_effort(jobs_of(&three), 3, rouse_never(), &tally), ROUSE_ECANCELED);
    EXPECT_EQ(tally.kept, 0);
    expect_outcomes(&three, "DCC");

    memset(three.work, 0, sizeof three.work);
    EXPECT_STATUS(rouse_all(three.jobs, 3, rouse_never()), ROUSE_ECANCELED);
    expect_outcomes(&three, "NNN");
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
}

VIRTUAL_CASE(a_job_that_invents_a_cancel_has_failed) {
    trio three = {.work = {FAILS(10, ROUSE_ECANCELED), TAKES(10000), TAKES(10000)}};
    EXPECT_STATUS(rouse_all(jobs_of(&three), 3, rouse_never()), ROUSE_EMISUSE);
    expect_outcomes(&three, "FCC");
}

VIRTUAL_CASE(policies_refuse_bad_arguments_before_any_job_runs) {
    trio three = {0};
    rouse_job *jobs = jobs_of(&three);
    rouse_instant never = rouse_never();
    EXPECT_INVALID(rouse_quorum(jobs, 3, 4, never), "4 of 3");
    EXPECT_INVALID(rouse_quorum(jobs, 3, 0, never), "0 of 3");
    EXPECT_INVALID(rouse_any(jobs, 0, never, NULL), "1 of 0");
    EXPECT_INVALID(rouse_all(NULL, 3, never), "NULL");
    EXPECT_INVALID(rouse_all(jobs, SIZE_MAX / 2, never), "overflows");
    EXPECT_INVALID(rouse_all_sized(jobs, 3, never, 8), "size");
    EXPECT_INVALID(rouse_best_effort(jobs, 3, never, NULL), "tally");
    jobs[2].thread = 1;
    EXPECT_INVALID(rouse_all(jobs, 3, never), "job 2 asks for thread 1");
    jobs[1].fn = NULL;
    EXPECT_INVALID(rouse_all(jobs, 3, never), "job 1 has no fn");
    expect_outcomes(&three, "NNN");
}

VIRTUAL_CASE(jobs_from_a_newer_header_work_unless_they_set_a_new_field) {
    script work = {0};
    struct {
        rouse_job job;
        size_t later;
    } newer[2] = {{script_job(&work), 0}, {script_job(&work), 0}};
    EXPECT_OK(rouse_all_sized(&newer[0].job, 2, rouse_never(), sizeof *newer));
    EXPECT_EQ(newer[1].job.outcome, ROUSE_JOB_KEPT);
    newer[1].later = 1;
    EXPECT_INVALID(rouse_all_sized(&newer[0].job, 2, rouse_never(), sizeof *newer), "field");
}

PLAIN_CASE(a_policy_outside_a_run_is_misuse) {
    trio three = {0};
    EXPECT_STATUS(rouse_all(jobs_of(&three), 3, rouse_never()), ROUSE_EMISUSE);
    EXPECT_DETAIL("rouse_all");
}

static int quorum_keeps_two_or_nothing(void *arg) {
    (void)arg;
    trio three = {0};
    int status = rouse_quorum(jobs_of(&three), 3, 2, rouse_never());
    size_t kept = 0;
    for (size_t index = 0; index < 3; index++)
        kept += three.jobs[index].outcome == ROUSE_JOB_KEPT;
    EXPECT_EQ(kept, status ? 0 : 2);
    return status;
}

PLAIN_CASE(a_quorum_survives_each_failed_allocation) {
    survive_each_failed_allocation(quorum_keeps_two_or_nothing, NULL);
}

VIRTUAL_CASE(a_quorum_holds_at_ten_thousand_jobs) {
    script *work = calloc(MANY, sizeof *work);
    rouse_job *jobs = calloc(MANY, sizeof *jobs);
    REQUIRE(work && jobs);
    for (int index = 0; index < MANY; index++) {
        work[index] = (script){.duration = ROUSE_MS(index + 1), .failure = index % 2};
        jobs[index] = script_job(&work[index]);
    }
    rouse_instant start = rouse_now();
    EXPECT_OK(rouse_quorum(jobs, MANY, MANY / 4, rouse_never()));
    EXPECT_ELAPSED(start, ROUSE_MS(MANY / 2 - 1));
    EXPECT_EQ(jobs[MANY - 1].outcome, ROUSE_JOB_CANCELLED);
    free(jobs);
    free(work);
}

static rouse_job *placed_jobs_of(trio *three) {
    rouse_job *jobs = jobs_of(three);
    for (size_t index = 0; index < 3; index++)
        jobs[index].thread = place_on(index);
    return jobs;
}

TASK_CASE(placed_jobs_run_where_they_are_told_and_obey_the_same_rules) {
    trio three = {.work = {TAKES(1), {.duration = TEST_LONG}, TAKES(2)}};
    EXPECT_OK(rouse_quorum(placed_jobs_of(&three), 3, 2, rouse_never()));
    expect_outcomes(&three, "KCK");
    for (size_t index = 0; index < 3; index++)
        EXPECT_EQ(three.work[index].thread, index % rouse_thread_count());

    three = (trio){.work = {{.duration = TEST_LONG}, FAILS(1, 7), {.stubborn = true}}};
    EXPECT_STATUS(rouse_all(placed_jobs_of(&three), 3, rouse_never()), 7);
    EXPECT_DETAIL("job 1: scripted 7");
    expect_outcomes(&three, "CFD");

    three = (trio){.work = {{.duration = TEST_LONG}, {.stubborn = true}, {.duration = TEST_LONG}}};
    EXPECT_STATUS(rouse_all(placed_jobs_of(&three), 3, rouse_after(TEST_SOON)), ROUSE_EDEADLINE);
    expect_outcomes(&three, "CDC");
}

TASK_CASE(jobs_that_race_on_many_threads_leave_exactly_the_quorum_kept) {
    enum { COUNT = 12, NEEDED = 5 };
    for (int round = 0; round < 30 && !test_failures(); round++) {
        script work[COUNT];
        rouse_job jobs[COUNT];
        for (size_t index = 0; index < COUNT; index++) {
            work[index] = (script){.stubborn = true, .failure = index % 3 == 0};
            jobs[index] = script_job(&work[index]);
            jobs[index].thread = ROUSE_ANY_THREAD;
        }
        EXPECT_OK(rouse_quorum(jobs, COUNT, NEEDED, rouse_never()));
        int kept = 0, released = 0;
        for (size_t index = 0; index < COUNT; index++) {
            kept += jobs[index].outcome == ROUSE_JOB_KEPT;
            released += work[index].releases;
        }
        EXPECT_EQ(kept, NEEDED);
        EXPECT_EQ(released, COUNT * 2 / 3 - NEEDED);
    }
}

static int tidy_up_slowly(void *arg) {
    (void)arg;
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    EXPECT_OK(sleep_stubbornly(ROUSE_SEC(5)));
    return ROUSE_ECANCELED;
}

VIRTUAL_CASE(a_result_stays_whole_when_the_outer_deadline_passes_while_a_loser_ends) {
    script quick = {.duration = ROUSE_MS(10)};
    rouse_job jobs[] = {script_job(&quick), {.fn = tidy_up_slowly}};
    rouse_scope *scope = test_scope_within(ROUSE_SEC(1));
    EXPECT_OK(rouse_any(jobs, 2, rouse_never(), NULL));
    EXPECT(rouse_is_cancelled());
    EXPECT_OK(rouse_scope_close(scope, 0));
}

static int pass_a_cancel_off_as_success(void *arg) {
    (void)arg;
    EXPECT_STATUS(rouse_sleep(TEST_LONG), ROUSE_ECANCELED);
    return 0;
}

VIRTUAL_CASE(a_success_that_the_outer_deadline_cut_short_shows_at_that_scopes_close) {
    rouse_scope *scope = test_scope_within(ROUSE_SEC(1));
    EXPECT_OK(rouse_all(&(rouse_job){.fn = pass_a_cancel_off_as_success}, 1, rouse_never()));
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
}
