#include "sweep/verdict.h"

#include "base/clock.h"
#include "sweep/account.h"
#include "sweep/difference.h"
#include "sweep/lines.h"

#include <inttypes.h>

bool learn_from_control(struct sweep *sweep, struct outcome *outcome) {
    uv_mutex_lock(&sweep->mutex);
    enum likeness likeness = baseline_compare(&sweep->baseline, outcome, NULL);
    if (likeness == LIKENESS_NEAR) {
        sweep->has_drifted = true;
        baseline_learn(&sweep->baseline, outcome);
    }
    uv_mutex_unlock(&sweep->mutex);
    return likeness != LIKENESS_OTHER;
}

/* The minute may have turned since the healthy runs. Then a fresh one differs in the same way. */
static enum difference compare(struct sweep *sweep, const struct run *run, struct text *lines) {
    uv_mutex_lock(&sweep->mutex);
    enum likeness likeness = baseline_compare(&sweep->baseline, &run->outcome, NULL);
    uv_mutex_unlock(&sweep->mutex);
    if (likeness == LIKENESS_SAME) return DIFFERENCE_NONE;
    if (likeness == LIKENESS_NEAR) {
        struct run control = {.is_healthy = true};
        if (run_program(sweep, &control) && run_succeeded(&control))
            (void)learn_from_control(sweep, &control.outcome);
        run_free(&control);
    }
    uv_mutex_lock(&sweep->mutex);
    enum difference difference = describe_difference(
        &sweep->baseline, &run->outcome, &run->output.head, &sweep->healthy_output.head, lines);
    uv_mutex_unlock(&sweep->mutex);
    return difference;
}

struct details *details_of(struct run *run, struct finding finding) {
    struct details *details = allocate(1, sizeof *details);
    details->finding = finding;
    details->output = run->output;
    details->errors = run->errors;
    run->output = run->errors = (struct capture){0};
    return details;
}

static void fail(struct attempt *attempt, struct run *run, enum harm harm, struct finding finding) {
    attempt->progress = ATTEMPT_FAILED;
    attempt->harm = harm;
    attempt->details = details_of(run, finding);
}

static void skip(struct attempt *attempt, const char *reason) {
    attempt->progress = ATTEMPT_SKIPPED;
    attempt->reason = reason;
}

static struct finding stale_answer(const char *summary) {
    return with_fix(found(DIAGNOSIS_TRUNCATION_HIDDEN, "%s", summary),
                    "Close a connection on which a request has timed out, and never send another "
                    "on it: the late reply would be read as that one's answer.");
}

/* With no retry the program went on from a broken reply, whatever it then printed. With one it has
   seen the fault, and the harm is the retry's. */
static void fail_for_result(const struct sweep *sweep, struct attempt *attempt, struct run *run,
                            enum difference difference) {
    const char *summary = "the program exited 0 with another result";
    struct finding finding = found(DIAGNOSIS_TRUNCATION_HIDDEN, "%s", summary);
    if (run->relay.connections <= sweep->healthy_connections || difference == DIFFERENCE_LESS)
        fail(attempt, run, HARM_WRONG_RESULT,
             run->strike.fault == FAULT_FIN ? missed_cut(summary) : finding);
    else if (difference == DIFFERENCE_MORE)
        fail(attempt, run, HARM_EXTRA_OUTPUT,
             with_fix(finding, "A retry must not repeat what the first try wrote, and must report "
                               "itself on stderr alone."));
    else
        fail(attempt, run, HARM_OTHER_VALUES,
             with_fix(finding, "The server may have carried out the first try too. Send a request "
                               "again only if that does no harm, and otherwise fail."));
}

static void judge_success(struct sweep *sweep, struct attempt *attempt, struct run *run) {
    struct text lines = {0};
    enum difference difference = compare(sweep, run, &lines);
    if (difference == DIFFERENCE_NONE)
        attempt->progress = ATTEMPT_PASSED;
    else if (run->strike.fault == FAULT_RESET && system_blurs_resets())
        skip(attempt, "Wine can report a reset as a clean end of stream");
    else if (run->relay.was_reused)
        fail(attempt, run, HARM_STALE_ANSWER,
             stale_answer("the program sent its next request on the connection that had timed out, "
                          "and exited 0 with another result"));
    else
        fail_for_result(sweep, attempt, run, difference);
    if (attempt->details) text_add(&attempt->details->evidence, text_string(&lines));
    text_free(&lines);
}

/* That a program fails in the end does not excuse a wrong answer on the way. */
static void judge_failure(struct sweep *sweep, struct attempt *attempt, struct run *run) {
    uv_mutex_lock(&sweep->mutex);
    bool has_fixed_output = baseline_has_fixed_output(&sweep->baseline);
    uv_mutex_unlock(&sweep->mutex);
    attempt->progress = ATTEMPT_PASSED;
    if (run->relay.was_reused && has_fixed_output &&
        has_shifted_answer(&run->output.head, &sweep->healthy_output.head))
        fail(attempt, run, HARM_STALE_ANSWER,
             stale_answer("the program sent its next request on the connection that had timed out, "
                          "and printed the late reply as its answer"));
}

/* Three timeouts in a row are no fault: a TLS library may wait once more as it closes. */
static void judge_promptness(const struct sweep *sweep, struct attempt *attempt, struct run *run) {
    enum { LEAST_DELAY_MS = 2000 };
    const struct proxy_facts *relay = &run->relay;
    int64_t left_ms = relay->reacted_ms ? relay->reacted_ms : run->evidence.exit.at_ms;
    int64_t took_ms = left_ms - relay->struck_ms;
    int64_t allowed_ms = larger(sweep->timeout_ms * 7 / 2, sweep->timeout_ms + LEAST_DELAY_MS);
    /* A program with several connections may have had no need of this one. */
    bool was_busy = relay->connections_before > 1 && relay->progress_ms > relay->struck_ms;
    if (run->strike.fault != FAULT_STALL || was_busy ||
        took_ms <= allowed_ms + sweep->healthy_quiet_ms)
        return;
    fail(attempt, run, HARM_SLOW_TO_LEAVE,
         found(DIAGNOSIS_DEADLINE_MISSED,
               "the program left the connection after %" PRId64 " ms, with a timeout of %" PRId64
               " ms",
               took_ms, sweep->timeout_ms));
}

/* A request that fits into the sockets' buffers is written at once, whether it is read or not. */
static bool no_write_blocked(const struct sweep *sweep, const struct run *run) {
    enum { SLACK = 256 }; /* the size of a request may vary a little */
    const struct point *point = &run->relay.struck_at;
    int64_t size = 0;
    for (size_t index = 0; index < sweep->recording.count; index++) {
        const struct turn *turn = &sweep->recording.turns[index];
        if (turn->connection == point->connection && turn->number <= point->turn)
            size += turn->request_size;
    }
    return run->strike.fault == FAULT_DEAF && run->relay.written + SLACK >= size;
}

/* The kernel cannot show whether a FIN that came with data was read, but it can for one that comes
   by itself. If that one ends the wait, it is only the FIN behind data that the program misses. */
static struct finding settle_fin(struct sweep *sweep, const struct run *run,
                                 struct finding finding) {
    struct run again = {.strike = run->strike, .evidence.want = WANT_FAILURE};
    again.strike.is_apart = true;
    if (run_program(sweep, &again) && again.relay.peer.ended_alone && !again.is_endless)
        finding = again.evidence.hung ? diagnose_hang(&again.evidence)
                                      : found(DIAGNOSIS_EOF_MISSED,
                                              "the program misses a FIN that comes with data, "
                                              "though it sees one that comes by itself");
    run_free(&again);
    return finding;
}

static void judge_hang(struct sweep *sweep, struct attempt *attempt, struct run *run) {
    if (!run->is_endless) {
        struct finding finding = diagnose_hang(&run->evidence);
        fail(attempt, run, HARM_HANG,
             finding.doubt == DOUBT_FIN ? settle_fin(sweep, run, finding) : finding);
        return;
    }
    fail(attempt, run, HARM_ENDLESS,
         with_fix(found(DIAGNOSIS_UNDETERMINED,
                        "the program went on talking to the server, and never came to an end"),
                  "Bound the retries, and clear the error once one has succeeded."));
}

/* Another run may have held the server up, or the machine. */
static void judge_unreached(struct attempt *attempt, const struct run *run, bool is_alone) {
    if (run_succeeded(run) && attempt->tries > 1)
        skip(attempt, "the turns vary from run to run, and this point never came");
    else if (is_alone && attempt->tries > 1)
        skip(attempt, "the program failed before the fault could strike");
    else
        attempt->progress = run_succeeded(run) ? ATTEMPT_PENDING : ATTEMPT_PENDING_ALONE;
}

static void judge(struct sweep *sweep, struct attempt *attempt, struct run *run, bool is_alone) {
    struct evidence *evidence = &run->evidence;
    evidence->want = fault_is_silent(run->strike.fault) ? WANT_TIMEOUT : WANT_FAILURE;
    evidence->timeout_ms = sweep->timeout_ms;
    evidence->peer.copy.seen = run->output.size;
    if (!run->relay.struck_ms || run->relay.upstream_status)
        judge_unreached(attempt, run, is_alone);
    else if (evidence->hung && run->relay.waits_for_server && !is_alone)
        attempt->progress = ATTEMPT_PENDING_ALONE;
    else if (evidence->hung)
        judge_hang(sweep, attempt, run);
    else if (system_crash_name(evidence->exit.status, evidence->exit.signal_number))
        fail(attempt, run, HARM_CRASH, diagnose(evidence));
    else if (run_succeeded(run))
        judge_success(sweep, attempt, run);
    else
        judge_failure(sweep, attempt, run);
    if (attempt->progress == ATTEMPT_PASSED) judge_promptness(sweep, attempt, run);
    if (attempt->progress == ATTEMPT_PASSED && no_write_blocked(sweep, run))
        skip(attempt, "no write blocked, since the request fitted into the sockets' buffers");
}

/* What the server said after the fault is in no healthy recording, and a script may need it. */
static void keep_talk(struct sweep *sweep, struct attempt *attempt, struct run *run) {
    enum { TALK_LIMIT = 32 << 20 };
    if (!sweep->settings->save ||
        (run->strike.fault != FAULT_LATE && run->relay.connections <= run->strike.point.connection))
        return;
    uv_mutex_lock(&sweep->mutex);
    sweep->talk_size += run->recording.byte_count + run->recording.count * sizeof(struct turn);
    bool has_room = sweep->talk_size <= TALK_LIMIT;
    uv_mutex_unlock(&sweep->mutex);
    if (!has_room) return;
    attempt->talk = run->recording;
    run->recording = (struct recording){0};
}

void attempt_try(struct sweep *sweep, struct attempt *attempt, bool is_alone) {
    struct run run = {.strike = attempt->strike,
                      .recording.keeps_bytes = sweep->settings->save != NULL};
    recording_free(&attempt->talk);
    details_free(attempt->details);
    attempt->details = NULL;
    attempt->harm = HARM_NONE;
    attempt->progress = ATTEMPT_PENDING;
    attempt->tries++;
    if (run_program(sweep, &run)) {
        attempt->elapsed_ms += run.ended_ms - run.evidence.started_ms;
        attempt->connections = run.relay.connections;
        judge(sweep, attempt, &run, is_alone);
    }
    if (attempt->details) {
        account_for(sweep, &run, attempt->details);
        keep_talk(sweep, attempt, &run);
    }
    run_free(&run);
}
