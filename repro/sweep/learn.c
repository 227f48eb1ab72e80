/* The healthy runs: before the faults, and after them. */
#include "base/clock.h"
#include "sweep/difference.h"
#include "sweep/verdict.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    PLAIN_RUNS = 3,
    CLOCK_TURN_MS = 1100, /* after this long, a printed time has changed */
    OVERLAP_MS = 100,
    LAST_TRIES = 3
};

static void describe_ill_run(const struct sweep *sweep, const struct run *run, struct text *text) {
    const struct exit_facts *exit = &run->evidence.exit;
    if (run->relay.upstream_status)
        text_format(text, "cannot connect to the upstream %s: %s", sweep->upstream.name,
                    uv_strerror(run->relay.upstream_status));
    else if (run->is_endless)
        text_add(text, "the program does not come to an end");
    else if (run->evidence.hung)
        text_add(text, run->relay.connections ? "the program hangs" : "the program never connects");
    else if (exit->signal_number)
        text_format(text, "the program is ended by signal %d", exit->signal_number);
    else if (exit->status)
        text_format(text, "the program exits with status %" PRId64, exit->status);
    else if (!run->relay.connections)
        text_add(text, "the program exits without connecting to {host} and {port}");
}

static bool is_well(const struct run *run) {
    return run_succeeded(run) && run->relay.connections && !run->relay.upstream_status;
}

static bool ran_out_of_time(const struct sweep *sweep, const struct run *run) {
    return run->evidence.hung ||
           (sweep->timeout_ms && run->ended_ms - run->evidence.started_ms >= sweep->timeout_ms);
}

/* The end of what the program said, on one line. */
static void quote_last_words(const struct text *said, struct text *message) {
    enum { SHOWN_SIZE = 400 };
    const char *separator = "; it says: ";
    for (size_t at = said->size > SHOWN_SIZE ? said->size - SHOWN_SIZE : 0; at < said->size; at++) {
        if (strchr(" \t\r\n", said->data[at])) {
            if (!*separator) separator = " ";
        } else {
            text_format(message, "%s%c", separator, said->data[at]);
            separator = "";
        }
    }
}

static bool refuse(struct sweep *sweep, const struct run *run) {
    struct text message = {0};
    if (!run->relay.upstream_status)
        text_add(&message, sweep->baseline.count ? "a healthy run fails, after one that did not: "
                                                 : "a healthy run fails: ");
    describe_ill_run(sweep, run, &message);
    if (run->evidence.hung)
        text_add(&message, " (if it only needs longer, raise --startup)");
    else if (ran_out_of_time(sweep, run) && program_takes_timeout(sweep->settings))
        text_add(&message, " (if its timeout is too short, raise --timeout)");
    if (!run->relay.upstream_status)
        quote_last_words(run->errors.size ? &run->errors.head : &run->output.head, &message);
    (void)sweep_abandon(sweep, "%s", message.data);
    text_free(&message);
    return false;
}

/* Where the client's sends race with the server's, as with the tickets of TLS 1.3, the number of
   turns varies. The points come from the run with the fewest, since any other reaches them too. */
static void keep_recording(struct sweep *sweep, struct recording *recording) {
    struct recording spare = *recording;
    if (!sweep->baseline.count || recording->count < sweep->recording.count) {
        spare = sweep->recording;
        sweep->recording = *recording;
    }
    *recording = sweep->other_recording;
    sweep->other_recording = spare;
}

struct measures {
    int64_t longest_ms;
    int64_t quiet_ms;
};

/* The usual timeout is the harness's guess. It can be too short for a large reply or a slow
 * machine. */
static bool raise_timeout(struct sweep *sweep, const struct run *run) {
    enum { FACTOR = 3, MOST_MS = FACTOR * FACTOR * DEFAULT_TIMEOUT_MS };
    if (sweep->settings->timeout_ms || !sweep->timeout_ms || sweep->timeout_ms >= MOST_MS ||
        is_well(run) || !run->evidence.exit.at_ms || !ran_out_of_time(sweep, run))
        return false;
    sweep->timeout_ms *= FACTOR;
    return true;
}

static bool learn_plainly(struct sweep *sweep, struct measures *measures) {
    struct run run = {.is_healthy = true, .recording.keeps_bytes = sweep->settings->save != NULL};
    const struct run asked = run;
    while (run_program(sweep, &run) && raise_timeout(sweep, &run)) {
        run_free(&run);
        run = asked;
    }
    bool is_good = sweep_goes_on(sweep) && (is_well(&run) || refuse(sweep, &run));
    if (is_good) {
        const struct proxy_facts *relay = &run.relay;
        measures->longest_ms = larger(measures->longest_ms, run.ended_ms - run.evidence.started_ms);
        measures->quiet_ms = larger(
            measures->quiet_ms, larger(relay->longest_quiet_ms, run.ended_ms - relay->progress_ms));
        sweep->healthy_connections = larger(sweep->healthy_connections, relay->connections);
        sweep->leaves_files = run.left_files;
        text_free(&sweep->healthy_output.head);
        sweep->healthy_output = run.output;
        run.output = (struct capture){0};
        keep_recording(sweep, &run.recording);
        baseline_learn(&sweep->baseline, &run.outcome);
    }
    run_free(&run);
    return is_good;
}

/* A healthy run whose first reply is a little late. */
static struct run slowed_run(const struct sweep *sweep, int64_t hold_ms) {
    struct run run = {.is_healthy = true};
    for (size_t index = sweep->recording.count; index-- > 0;) {
        const struct turn *turn = &sweep->recording.turns[index];
        if (turn->reply_size)
            run.strike = (struct strike){.fault = FAULT_LATE,
                                         .point = {turn->connection, turn->number, 0},
                                         .hold_ms = hold_ms};
    }
    return run;
}

/* As much for each reply as fits into `total_ms`. A long one meets it once for each megabyte. */
static int64_t latency_within(const struct recording *recording, int64_t total_ms) {
    enum { MOST_MS = 110 }; /* enough to show in a time with tenths of a second */
    int64_t delays = 1;
    for (size_t index = 0; index < recording->count; index++)
        delays += 1 + (recording->turns[index].reply_size >> 20);
    return smaller(total_ms / delays, MOST_MS);
}

/* A program that prints how long it took prints another number after a retry. One slow run shows
   where such numbers are, and makes sure that the clock turns. It counts only if the program sat
   through the delay, or what it prints after a timeout would pass for healthy. */
static bool learn_slowly(struct sweep *sweep) {
    int64_t until_ms = now_ms() + CLOCK_TURN_MS;
    bool sets_timeout = program_takes_timeout(sweep->settings);
    bool may_wait = sets_timeout || !sweep->timeout_ms;
    int64_t hold_ms = may_wait ? CLOCK_TURN_MS : smaller(CLOCK_TURN_MS, sweep->timeout_ms / 3);
    struct run run = slowed_run(sweep, hold_ms);
    run.latency_ms = latency_within(&sweep->recording, hold_ms);
    if (sets_timeout) run.extra_timeout_ms = 3000;
    if (run_program(sweep, &run) && is_well(&run) && run.relay.moved_since &&
        run.relay.released_ms <= run.evidence.exit.at_ms &&
        run.relay.connections <= sweep->healthy_connections &&
        baseline_compare(&sweep->baseline, &run.outcome, NULL) == LIKENESS_NEAR)
        baseline_learn(&sweep->baseline, &run.outcome);
    run_free(&run);
    while (now_ms() < until_ms && sweep_goes_on(sweep))
        uv_sleep(10);
    return sweep_goes_on(sweep);
}

struct crowd {
    struct sweep *sweep;
    struct run *runs;
    int64_t started;
};

static void run_in_crowd(void *context) {
    struct crowd *crowd = context;
    uv_mutex_lock(&crowd->sweep->mutex);
    struct run *run = &crowd->runs[crowd->started++];
    uv_mutex_unlock(&crowd->sweep->mutex);
    (void)run_program(crowd->sweep, run);
}

/* Returns how many runs to try side by side next, which is `count` if these agreed. */
static int64_t try_side_by_side(struct sweep *sweep, int64_t count, struct measures *measures) {
    struct crowd crowd = {sweep, allocate((size_t)count, sizeof *crowd.runs), 0};
    int64_t hold_ms = sweep->timeout_ms ? smaller(OVERLAP_MS, sweep->timeout_ms / 5) : OVERLAP_MS;
    for (int64_t index = 0; index < count; index++)
        crowd.runs[index] = slowed_run(sweep, hold_ms); /* so that even quick runs overlap */
    sweep_side_by_side(sweep, count, run_in_crowd, &crowd);
    int64_t next = count;
    int64_t longest_ms = 0;
    bool has_looked_again = false;
    for (struct run *run = crowd.runs; run < crowd.runs + count; run++) {
        enum likeness likeness =
            is_well(run) ? baseline_compare(&sweep->baseline, &run->outcome, NULL) : LIKENESS_OTHER;
        if (likeness == LIKENESS_NEAR && !has_looked_again && learn_plainly(sweep, measures))
            likeness = baseline_compare(&sweep->baseline, &run->outcome, NULL);
        has_looked_again |= likeness != LIKENESS_SAME;
        /* Runs that were only too slow may do well in a smaller crowd. Others got in each other's
           way, and a smaller crowd would merely do so less often. */
        if (likeness != LIKENESS_SAME)
            next = smaller(next, ran_out_of_time(sweep, run) ? larger(count / 4, 1) : 1);
        longest_ms = larger(longest_ms, run->ended_ms - run->evidence.started_ms);
        run_free(run);
    }
    if (next == count) sweep->healthy_ms = larger(sweep->healthy_ms, longest_ms);
    free(crowd.runs);
    return next;
}

static bool shares_a_result(const struct settings *settings) {
    for (size_t index = 0; index < settings->results.count; index++)
        if (!strstr(settings->results.items[index], "{dir}")) return true;
    return false;
}

static void choose_jobs(struct sweep *sweep, struct measures *measures) {
    const struct settings *settings = sweep->settings;
    bool must_be_alone = settings->port || shares_a_result(settings) || sweep->only_point.turn;
    sweep->jobs = must_be_alone ? 1 : settings->jobs;
    if (settings->jobs > 1 && shares_a_result(settings))
        text_add(&sweep->notes, "The runs took turns, since a --result is not inside {dir}.\n");
    for (int64_t tried = 0; sweep->jobs > 1 && sweep->jobs != tried && sweep_goes_on(sweep);) {
        tried = sweep->jobs;
        sweep->jobs = try_side_by_side(sweep, tried, measures);
        if (sweep->jobs == 1)
            text_add(&sweep->notes, "The runs took turns, since healthy runs side by side did not "
                                    "agree, or ran out of time.\n");
    }
}

static bool has_part_below(const struct baseline *baseline, const char *name) {
    for (size_t index = 0; index < baseline->samples[0].count; index++)
        if (strncmp(baseline->samples[0].parts[index].name, name, strlen(name)) == 0) return true;
    return false;
}

static bool check_results(struct sweep *sweep) {
    const struct option_list *names = &sweep->settings->results;
    for (size_t index = 0; index < names->count; index++)
        if (!has_part_below(&sweep->baseline, names->items[index]))
            return sweep_abandon(sweep, "a healthy run leaves no file at the --result %s",
                                 names->items[index]);
    if (!names->count && sweep->leaves_files)
        text_add(&sweep->notes, "The program writes files, and they were not compared. To compare "
                                "them, add --result '{dir}'.\n");
    else if (!names->count && !sweep->healthy_output.size)
        text_add(&sweep->notes, "A healthy run prints nothing, so a wrong result may have gone "
                                "unseen. If it writes a file, name that with --result.\n");
    if (sweep->recording.lacks_turns)
        text_format(&sweep->notes, "Only the first %d turns were swept.\n", RECORDING_TURN_LIMIT);
    return sweep->recording.count ||
           sweep_abandon(sweep, "the program and the server send each other nothing");
}

bool sweep_learn(struct sweep *sweep) {
    struct measures measures = {1, 0};
    for (int count = 1; count <= PLAIN_RUNS; count++) {
        if (!learn_plainly(sweep, &measures)) return false;
        if (count == 1 && !check_results(sweep)) return false;
        if (count == PLAIN_RUNS - 1 && !learn_slowly(sweep)) return false;
    }
    sweep->healthy_ms = measures.longest_ms;
    sweep->healthy_quiet_ms = measures.quiet_ms;
    choose_jobs(sweep, &measures);
    if (!sweep->settings->timeout_ms && sweep->timeout_ms > DEFAULT_TIMEOUT_MS)
        text_format(&sweep->notes,
                    "A healthy run needed more time, so the timeout was %" PRId64 " ms.\n",
                    sweep->timeout_ms);
    return sweep_goes_on(sweep);
}

static struct details *describe_suffering(struct sweep *sweep, struct run *run) {
    struct text cause = {0};
    describe_ill_run(sweep, run, &cause);
    if (!cause.size) text_add(&cause, "the program gives another result");
    struct details *details = details_of(
        run, with_fix(found(DIAGNOSIS_UNDETERMINED,
                            "the server has suffered: with no fault at all, %s", cause.data),
                      "Read the server's log. A broken connection may have crashed it, or left a "
                      "lock or half a write behind. The other findings may be due to that."));
    if (is_well(run))
        (void)describe_difference(&sweep->baseline, &run->outcome, &details->output.head,
                                  &sweep->healthy_output.head, &details->evidence);
    text_free(&cause);
    return details;
}

/* A server that now answers wrongly has done so to the runs with faults too, and the program is not
   to blame for printing that. */
static void excuse_alike(struct sweep *sweep, const struct capture *output) {
    uv_mutex_lock(&sweep->mutex);
    for (size_t index = 0; index < sweep->attempt_count; index++) {
        struct attempt *attempt = &sweep->attempts[index];
        if (!is_wrong_result(attempt->harm) || attempt->details->output.size != output->size ||
            memcmp(text_string(&attempt->details->output.head), text_string(&output->head),
                   output->head.size) != 0)
            continue;
        attempt->progress = ATTEMPT_SKIPPED;
        attempt->reason = "by then the program gave that result with no fault too";
    }
    uv_mutex_unlock(&sweep->mutex);
}

bool sweep_check_health(struct sweep *sweep) {
    enum { RECOVERY_MS = 300 }; /* for the server to notice that the last connections are gone */
    for (int tries = 1; !sweep->suffering; tries++) {
        /* A busy machine is no suffering server, so the later tries get a longer timeout. */
        struct run run = {.is_healthy = true, .extra_timeout_ms = (tries - 1) * sweep->timeout_ms};
        bool is_done =
            !run_program(sweep, &run) || (is_well(&run) && learn_from_control(sweep, &run.outcome));
        if (!is_done && (tries == LAST_TRIES || (run.evidence.hung && tries > 1))) {
            if (is_well(&run)) excuse_alike(sweep, &run.output);
            sweep->suffering = describe_suffering(sweep, &run);
        }
        run_free(&run);
        if (is_done) return sweep_goes_on(sweep);
        uv_sleep(RECOVERY_MS);
    }
    return false;
}
