#include "run/case.h"

#include "base/clock.h"
#include "run/judge.h"

#include <stdio.h>
#include <stdlib.h>

static uint64_t seed_of(const struct result *result) {
    if (result->seed < 0) return 0;
    uint64_t hash = UINT64_C(14695981039346656037) ^ (uint64_t)result->seed; /* FNV-1a */
    for (const char *at = result->name; *at; at++)
        hash = (hash ^ (unsigned char)*at) * UINT64_C(1099511628211);
    return hash | UINT64_C(1) << 63;
}

static void hold(struct trial *trial) {
    if (trial->arena->settings->command == COMMAND_SERVER)
        hold_server_trial(trial);
    else if (trial_has(trial, TRAIT_UNANSWERED))
        hold_connect_trial(trial);
    else if (trial_has(trial, TRAIT_PIPE | TRAIT_LOCAL_SOCKET))
        hold_local_trial(trial);
    else
        hold_client_trial(trial);
}

/* The second trial sent the FIN apart from the data, so the kernel showed whether it was read. */
static void settle_by_fin(struct result *result, const struct finding *second) {
    bool was_read = second->diagnosis == DIAGNOSIS_STUCK_AFTER_WAKE;
    if (!was_read && second->diagnosis != DIAGNOSIS_EOF_MISSED) return;
    result->details->finding = *second;
    result->verdict = verdict_of(second, result->planted, true);
    text_format(&result->details->evidence, "in a second run the FIN came after the data, and %s\n",
                was_read ? "was read" : "was never read");
}

static void settle(struct trial *trial, struct finding finding, struct result *result) {
    if (trial->doubt == DOUBT_FIN) {
        settle_by_fin(result, &finding);
        return;
    }
    if (trial->doubt == DOUBT_CLOSE && finding.diagnosis) return;
    result_clear(result);
    judge_trial(trial, finding, result);
    if (result->verdict == VERDICT_PASS && !result->remark.size)
        text_add(&result->remark, trial->doubt == DOUBT_CLOSE
                                      ? "at a second try, with a peer that read on after its FIN"
                                      : "at a second try; the first was too slow");
}

/* If the harness is held up, a control can time out and leave before it has met its fault. */
static bool control_may_have_left_early(const struct evidence *evidence,
                                        const struct result *result) {
    return result->planted && result->verdict == VERDICT_FAIL && evidence->timeout_runs &&
           !evidence->hung && evidence->exit.at_ms - evidence->started_ms >= evidence->timeout_ms;
}

/* Gives the doubt that the trial leaves. */
static enum doubt hold_and_judge(const struct trial *setup, struct result *result,
                                 struct case_facts *facts) {
    struct trial *trial = allocate(1, sizeof *trial);
    *trial = *setup;
    hold(trial);
    const struct evidence *evidence = &trial->evidence;
    struct finding finding = trial->skip_reason ? (struct finding){0} : diagnose(evidence);
    if (trial->trouble.size)
        text_add(&facts->trouble, trial->trouble.data);
    else if (trial->doubt)
        settle(trial, finding, result);
    else
        judge_trial(trial, finding, result);
    if (control_may_have_left_early(evidence, result)) finding.doubt = DOUBT_TIMING;
    facts->connected = trial->judged || trial->connect_began_ms;
    facts->never_started = !facts->connected && evidence->hung;
    facts->program_failed =
        !evidence->hung && (evidence->exit.status || evidence->exit.signal_number);
    trial_finish(trial);
    result->elapsed_ms += now_ms() - evidence->started_ms;
    free(trial);
    return facts->trouble.size ? DOUBT_NONE : finding.doubt;
}

struct case_facts run_case(struct arena *arena, const struct test_case *test_case,
                           bool is_healthy_case, struct result *result) {
    struct case_facts facts = {0};
    struct trial *setup = allocate(1, sizeof *setup);
    setup->arena = arena;
    setup->test_case = test_case;
    setup->seed = seed_of(result);
    setup->is_healthy_case = is_healthy_case;
    setup->doubt = hold_and_judge(setup, result, &facts);
    uv_mutex_lock(&arena->mutex);
    bool abandoned = arena->abandoned;
    uv_mutex_unlock(&arena->mutex);
    if (setup->doubt && !abandoned) (void)hold_and_judge(setup, result, &facts);
    free(setup);
    return facts;
}
