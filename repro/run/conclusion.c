#include "run/conclusion.h"

#include "diagnosis/finding.h"
#include "run/judge.h"

#include <string.h>

struct tally {
    size_t failed;
    size_t sure[DIAGNOSIS_UNDETERMINED + 1];
    size_t possible[DIAGNOSIS_UNDETERMINED + 1];
    const struct result *example[DIAGNOSIS_UNDETERMINED + 1];
    bool passes_a_timeout;
};

static const struct test_case *case_of(const struct plan *plan, size_t result_index) {
    return &plan->cases[result_index / (size_t)plan->settings->repeat];
}

/* A program that fails when all is well, as of a typing error, also fails when it is meant to. */
static void take_back_passes(const struct plan *plan, const struct test_case *healthy,
                             struct results *results) {
    for (size_t index = 0; index < results->count; index++) {
        const struct test_case *test_case = case_of(plan, index);
        const struct script *script = test_case->script;
        struct result *result = &results->items[index];
        bool any_failure_passes =
            script->want != WANT_SUCCESS && !script->exit_status && !script->phrase_count;
        if (result->verdict != VERDICT_PASS || !any_failure_passes ||
            strcmp(test_case->backend, healthy->backend) != 0)
            continue;
        result_clear(result);
        judge_skipped("the program fails the healthy case too, so its failure here shows nothing",
                      result);
    }
}

static void add_notes(const struct plan *plan, struct health health, struct results *results) {
    bool takes_any_failure = false;
    for (size_t index = 0; index < results->count; index++) {
        const struct script *script = case_of(plan, index)->script;
        if (results->items[index].verdict == VERDICT_PASS && script->want == WANT_FAILURE &&
            !script->exit_status && !script->phrase_count && !script->output.size)
            takes_any_failure = true;
    }
    if (!health.test_case && takes_any_failure && plan->settings->command == COMMAND_CLIENT)
        text_add(&results->notes,
                 "No healthy case ran, so a program that always fails would pass too. Add a case "
                 "that wants success, or 'want exit' or 'want stderr'.\n");
    if (health.test_case && (health.test_case->traits & TRAIT_BUILT_IN) &&
        health.test_case->script->phrase_count && !health.bodies && !health.program_failed)
        text_add(&results->notes, "The program did not print the body in the healthy case, so its "
                                  "output was not checked.\n");
    text_add(&results->notes, text_string(&plan->notes));
}

static struct tally count_failures(const struct plan *plan, const struct results *results) {
    struct tally tally = {0};
    for (size_t index = 0; index < results->count; index++) {
        const struct result *result = &results->items[index];
        if (result->verdict == VERDICT_PASS && case_of(plan, index)->script->want == WANT_TIMEOUT)
            tally.passes_a_timeout = true;
        if (result->verdict != VERDICT_FAIL) continue;
        const struct finding *finding = &result->details->finding;
        tally.failed++;
        const struct result **example = &tally.example[finding->diagnosis];
        if (!tally.sure[finding->diagnosis]++ ||
            (finding->explains_others && !(*example)->details->finding.explains_others))
            *example = result;
        for (int diagnosis = 0; diagnosis < DIAGNOSIS_UNDETERMINED; diagnosis++)
            tally.possible[diagnosis] += (finding->possible & POSSIBLY(diagnosis)) != 0;
    }
    return tally;
}

/* Of the diagnoses that some case is sure of, the one that explains the most failures. */
static enum diagnosis best_supported(const struct tally *tally) {
    enum diagnosis best = DIAGNOSIS_UNDETERMINED;
    size_t best_support = 0;
    for (int diagnosis = DIAGNOSIS_PEER_OPEN; diagnosis < DIAGNOSIS_UNDETERMINED; diagnosis++) {
        size_t support = 2 * tally->sure[diagnosis] + tally->possible[diagnosis];
        if (!tally->sure[diagnosis] || support <= best_support) continue;
        best = (enum diagnosis)diagnosis;
        best_support = support;
    }
    return best;
}

static struct finding sum_up(const struct tally *tally, enum diagnosis diagnosis) {
    const struct result *example = tally->example[diagnosis];
    struct text others = {0};
    for (int other = DIAGNOSIS_PEER_OPEN; other < DIAGNOSIS_UNDETERMINED; other++)
        if (tally->sure[other] && other != (int)diagnosis)
            text_format(&others, "%s%s in %zu",
                        others.size ? ", " : "; also seen: ", diagnosis_name((enum diagnosis)other),
                        tally->sure[other]);
    struct finding finding = found(diagnosis, "%s (in %s; this fits %zu of %zu failures%s)",
                                   example->details->finding.summary, example->name,
                                   tally->sure[diagnosis] + tally->possible[diagnosis],
                                   tally->failed, text_string(&others));
    text_free(&others);
    return with_fix(finding, example->details->finding.fix);
}

/* Where the system does not show whether a FIN was read, no single case can be sure. But a program
   that finds its way out after a timeout is not stuck on that way. */
static bool only_misses_the_end(const struct tally *tally) {
    size_t count = tally->possible[DIAGNOSIS_EOF_MISSED];
    return tally->passes_a_timeout && count == tally->possible[DIAGNOSIS_STUCK_AFTER_WAKE] &&
           2 * count > tally->failed;
}

static struct finding likely_cause(const struct tally *tally) {
    enum diagnosis best = best_supported(tally);
    if (best == DIAGNOSIS_UNDETERMINED && only_misses_the_end(tally))
        return found(DIAGNOSIS_EOF_MISSED,
                     "the program hangs in %zu cases in which the peer ends the stream, yet exits "
                     "properly after a timeout, so it probably never sees the end",
                     tally->possible[DIAGNOSIS_EOF_MISSED]);
    return sum_up(tally, best);
}

void conclude(const struct plan *plan, struct health health, struct results *results) {
    if (plan->settings->command == COMMAND_MATRIX) return;
    if (health.program_failed) take_back_passes(plan, health.test_case, results);
    add_notes(plan, health, results);
    struct tally tally = count_failures(plan, results);
    if (!tally.failed) return;
    results->likely_cause = likely_cause(&tally);
    if (!health.program_failed) return;
    const struct finding *first =
        &results->items[(health.test_case - plan->cases) * plan->settings->repeat].details->finding;
    results->likely_cause = with_fix(found(first->diagnosis, "even in the healthy case %s, %s",
                                           health.test_case->name, first->summary),
                                     first->fix);
}
