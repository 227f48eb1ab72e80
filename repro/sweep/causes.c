/* Turns the attempts into results: one for each cause, and one for each fault that did no harm. */
#include "base/plural.h"
#include "run/judge.h"
#include "sweep/account.h"
#include "sweep/save.h"
#include "sweep/spans.h"
#include "sweep/transcript.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { NAMED_SPAN_LIMIT = 2, SAVED_SPAN_LIMIT = 4 };

struct tally {
    int64_t judged;
    int64_t failed;
    int64_t skipped;
    int64_t elapsed_ms;
    const char *reason; /* of the last skip */
};

static struct tally tally_of(const struct sweep *sweep, enum fault fault) {
    struct tally tally = {0};
    for (size_t index = 0; index < sweep->attempt_count; index++) {
        const struct attempt *attempt = &sweep->attempts[index];
        if (attempt->strike.fault != fault) continue;
        bool is_judged = attempt->progress == ATTEMPT_PASSED || attempt->progress == ATTEMPT_FAILED;
        tally.judged += is_judged;
        tally.skipped += !is_judged;
        tally.failed += attempt->progress == ATTEMPT_FAILED;
        tally.elapsed_ms += attempt->elapsed_ms;
        if (attempt->progress == ATTEMPT_SKIPPED)
            tally.reason = attempt->reason;
        else if (!is_judged)
            tally.reason = "the sweep ended early";
    }
    return tally;
}

static struct result *add_result(const struct sweep *sweep, struct results *results,
                                 const char *name, enum verdict verdict) {
    results->items = make_room(results->items, results->count, sizeof *results->items);
    struct result *result = &results->items[results->count++];
    *result = (struct result){.name = name,
                              .backend = "sweep",
                              .round = 1,
                              .seed = sweep->settings->seed,
                              .verdict = verdict};
    return result;
}

static const char *harm_phrase(const struct attempt *attempt) {
    static const char *const phrases[] = {
        [HARM_WRONG_RESULT] = "is taken for success",
        [HARM_EXTRA_OUTPUT] = "leads to a retry that leaves extra output",
        [HARM_OTHER_VALUES] = "leads to a retry that gives other values",
        [HARM_STALE_ANSWER] = "is taken for the next request's answer",
        [HARM_SLOW_TO_LEAVE] = "holds the program far past its timeout",
        [HARM_HANG] = "hangs the program",
        [HARM_ENDLESS] = "keeps the program from ever ending",
        [HARM_CRASH] = "crashes the program"};
    bool spins = attempt->details->finding.diagnosis == DIAGNOSIS_SPINNING;
    return spins ? "makes the program spin" : phrases[attempt->harm];
}

static void collect_spans(const struct sweep *sweep, struct attempt *model, struct result *result) {
    for (struct attempt *first = model; first;) {
        struct attempt *last = end_of_span(sweep, first);
        const struct point *point = &first->strike.point;
        result->spans = make_room(result->spans, result->span_count, sizeof *result->spans);
        result->spans[result->span_count++] =
            (struct span){point->connection, point->turn, point->offset, last->strike.point.offset};
        for (; first <= last; first++) {
            result->points += have_one_cause(first, model);
            result->elapsed_ms += first->elapsed_ms;
        }
        first = next_like(sweep, first, model);
    }
}

static void write_summary(const struct sweep *sweep, const struct attempt *model,
                          const struct result *result, struct text *summary) {
    enum fault fault = model->strike.fault;
    bool is_everywhere = result->span_count > 1 && result->points == tally_of(sweep, fault).judged;
    text_format(summary, "%s ", fault_phrase(fault));
    if (is_everywhere) text_add(summary, "at any point that was tried");
    for (size_t index = 0; !is_everywhere && index < result->span_count; index++) {
        const struct span *span = &result->spans[index];
        if (index == NAMED_SPAN_LIMIT) {
            int64_t others = (int64_t)(result->span_count - index);
            text_format(summary, " or in %" PRId64 " more place%s", others, plural(others));
            break;
        }
        if (index) text_add(summary, " or ");
        describe_place(sweep, fault, (struct point){span->connection, span->turn, span->first},
                       span->last, summary);
    }
    text_format(summary, " %s", harm_phrase(model));
}

/* Where a reply has no length and no end mark, no client can tell a FIN inside it from its end. */
static void excuse_if_unframed(const struct sweep *sweep, const struct attempt *model,
                               const struct result *result, struct text *lines) {
    const struct span *span = &result->spans[result->span_count - 1];
    const struct turn *turn = recording_find(&sweep->recording, span->connection, span->turn);
    if (model->strike.fault == FAULT_FIN && model->harm == HARM_WRONG_RESULT && turn &&
        turn->ends_with_fin && !turn->is_framed && span->last == turn->reply_size - 1)
        text_add(lines, "the server closes after this reply: if nothing else marks its end, the "
                        "fault is the protocol's\n");
}

static struct text copy_of(const struct text *text) {
    struct text copy = {0};
    text_append(&copy, text->data, text->size);
    return copy;
}

static struct details *details_for(const struct sweep *sweep, const struct attempt *model,
                                   const struct attempt *shown, const struct result *result) {
    const struct details *own = shown->details;
    struct details *details = allocate(1, sizeof *details);
    struct text summary = {0};
    write_summary(sweep, model, result, &summary);
    *details = (struct details){.finding = own->finding,
                                .timeline = own->timeline,
                                .replay = copy_of(&own->replay),
                                .output = {copy_of(&own->output.head), own->output.size},
                                .errors = {copy_of(&own->errors.head), own->errors.size}};
    (void)snprintf(details->finding.summary, sizeof details->finding.summary, "%s", summary.data);
    text_format(&details->evidence, "%s\n", own->finding.summary);
    text_append(&details->evidence, own->evidence.data, own->evidence.size);
    excuse_if_unframed(sweep, model, result, &details->evidence);
    text_free(&summary);
    return details;
}

static void name_cause(const struct attempt *model, struct result *result) {
    static const char *const suffixes[HARM_CRASH + 1] = {[HARM_EXTRA_OUTPUT] = ".extra",
                                                         [HARM_OTHER_VALUES] = ".altered",
                                                         [HARM_STALE_ANSWER] = ".stale",
                                                         [HARM_SLOW_TO_LEAVE] = ".slow",
                                                         [HARM_ENDLESS] = ".endless"};
    const char *suffix = suffixes[model->harm];
    (void)snprintf(result->details->name, sizeof result->details->name, "%s.%s%s",
                   fault_name(model->strike.fault),
                   diagnosis_name(model->details->finding.diagnosis), suffix ? suffix : "");
    result->name = result->details->name;
}

/* The ends of a span are special cases, such as a cut inside the status line. */
static const struct attempt *middle_of_span(const struct sweep *sweep, struct attempt *first) {
    return next_like(sweep, first + (end_of_span(sweep, first) - first) / 2, first);
}

/* The replay of a hang costs the whole patience, so one of those has to do. */
static void save_spans(struct sweep *sweep, struct attempt *model, const char *name) {
    int limit = model->harm == HARM_HANG || model->harm == HARM_ENDLESS ? 1 : SAVED_SPAN_LIMIT;
    struct attempt *first = model;
    for (int number = 1; first && number <= limit; number++) {
        const struct attempt *middle = middle_of_span(sweep, first);
        save_script(sweep, has_transcript(sweep, middle) ? middle : first, name, number);
        first = next_like(sweep, end_of_span(sweep, first) + 1, model);
    }
}

static void report_cause(struct sweep *sweep, struct attempt *model, struct results *results) {
    struct result *result = add_result(sweep, results, NULL, VERDICT_FAIL);
    collect_spans(sweep, model, result);
    result->details = details_for(sweep, model, middle_of_span(sweep, model), result);
    name_cause(model, result);
    int64_t judged = tally_of(sweep, model->strike.fault).judged;
    text_format(&result->remark, "at %" PRId64 " of %" PRId64 " point%s", result->points, judged,
                plural(judged));
    if (sweep->settings->save) save_spans(sweep, model, result->name);
}

/* Until the timeout, a late reply and a server that does not read look just like a stall. */
static bool only_repeats_a_stall(const struct sweep *sweep, const struct attempt *attempt) {
    struct attempt as_stall = *attempt;
    as_stall.strike.fault = FAULT_STALL;
    return attempt->strike.fault > FAULT_STALL && next_like(sweep, sweep->attempts, &as_stall);
}

static void report_skip(const struct sweep *sweep, enum fault fault, const char *reason,
                        struct results *results) {
    judge_skipped(reason, add_result(sweep, results, fault_name(fault), VERDICT_SKIP));
}

static void report_fault(struct sweep *sweep, enum fault fault, struct results *results) {
    struct tally tally = tally_of(sweep, fault);
    size_t count_before = results->count;
    for (struct attempt *attempt = sweep->attempts;
         tally.failed && attempt < sweep->attempts + sweep->attempt_count; attempt++)
        if (attempt->strike.fault == fault && attempt->progress == ATTEMPT_FAILED &&
            next_like(sweep, sweep->attempts, attempt) == attempt &&
            !only_repeats_a_stall(sweep, attempt))
            report_cause(sweep, attempt, results);
    if (fault_is_silent(fault) && !sweep->timeout_ms) {
        report_skip(sweep, fault,
                    "the timeout is not known: use {timeout_ms}, {timeout_s} or --timeout",
                    results);
    } else if (!tally.judged) {
        const char *nothing =
            fault == FAULT_DEAF ? "the program sends nothing" : "the server sends nothing";
        report_skip(sweep, fault, tally.skipped ? tally.reason : nothing, results);
    } else if (!tally.failed) {
        struct result *result = add_result(sweep, results, fault_name(fault), VERDICT_PASS);
        result->points = tally.judged;
        result->elapsed_ms = tally.elapsed_ms;
        text_format(&result->remark, "at %" PRId64 " point%s", tally.judged, plural(tally.judged));
    } else if (results->count == count_before) {
        report_skip(sweep, fault, "it fails just as a stall does, so mend that first", results);
    }
    if (tally.judged && tally.skipped)
        text_format(&sweep->notes, "%s was not judged at %" PRId64 " more point%s: %s.\n",
                    fault_name(fault), tally.skipped, plural(tally.skipped), tally.reason);
}

static void write_overview(const struct sweep *sweep, struct text *notes) {
    int64_t replies = 0;
    for (size_t index = 0; index < sweep->recording.count; index++)
        replies += sweep->recording.turns[index].reply_size > 0;
    text_format(notes,
                "A healthy run has %" PRId64 " repl%s on %" PRId64
                " connection%s. The program ran %" PRId64 " times, %" PRId64 " at a time.\n",
                replies, replies == 1 ? "y" : "ies", sweep->healthy_connections,
                plural(sweep->healthy_connections), sweep->runs, sweep->jobs);
    if (sweep->has_drifted)
        text_add(notes, "A part of the healthy result changed during the sweep, and was not "
                        "compared from then on. If it is no time or count, check the server.\n");
}

void sweep_report(struct sweep *sweep, struct results *results) {
    for (enum fault fault = FAULT_FIN; fault < FAULT_COUNT; fault++)
        if (sweep->tries[fault]) report_fault(sweep, fault, results);
    struct result *health = add_result(sweep, results, "healthy-afterwards",
                                       sweep->suffering ? VERDICT_FAIL : VERDICT_PASS);
    health->details = sweep->suffering;
    sweep->suffering = NULL;
    write_overview(sweep, &results->notes);
    text_add(&results->notes, text_string(&sweep->notes));
}
