#include "run/judge.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum verdict verdict_of(const struct finding *finding, enum diagnosis planted,
                        bool evidence_is_full) {
    if (finding->shows_nothing) return VERDICT_SKIP;
    if (finding->diagnosis == planted) return VERDICT_PASS;
    bool not_ruled_out = planted != DIAGNOSIS_NONE && (finding->possible & POSSIBLY(planted));
    return not_ruled_out && !evidence_is_full ? VERDICT_PASS : VERDICT_FAIL;
}

static void add_option(struct text *command, const char *option, const char *value) {
    text_format(command, " %s ", option);
    system_quote(command, value);
}

static void add_time(struct text *command, const char *option, int64_t value_ms, int64_t usual_ms) {
    if (value_ms != usual_ms) text_format(command, " %s %" PRId64 "ms", option, value_ms);
}

static void write_replay(const struct settings *settings, const struct result *result,
                         struct text *command) {
    system_quote(command, settings->invoked_as);
    if (settings->command != COMMAND_MATRIX)
        text_add(command, settings->command == COMMAND_CLIENT ? " client" : " server");
    if (settings->full) text_add(command, " --full");
    for (size_t index = 0; index < settings->scripts.count; index++)
        add_option(command, "--script", settings->scripts.items[index]);
    for (size_t index = 0; index < settings->variables.count; index++)
        add_option(command, "--env", settings->variables.items[index]);
    add_option(command, "--filter", result->name);
    if (settings->command == COMMAND_MATRIX || settings->backends.count)
        add_option(command, "--backend", result->backend);
    if (result->seed >= 0) text_format(command, " --seed %" PRId64, result->seed);
    add_time(command, "--timeout", settings->timeout_ms, 0);
    add_time(command, "--patience", settings->patience_ms, DEFAULT_PATIENCE_MS);
    add_time(command, "--startup", settings->startup_ms, DEFAULT_STARTUP_MS);
    for (char **argument = settings->operands; *argument; argument++) {
        text_add(command, argument == settings->operands ? " -- " : " ");
        system_quote(command, *argument);
    }
}

static void explain_missed_control(struct finding *finding, enum diagnosis planted) {
    struct text summary = {0};
    text_format(&summary, "this control should have been caught as %s%s%s", diagnosis_name(planted),
                finding->summary[0] ? ", but: " : "", finding->summary);
    (void)snprintf(finding->summary, sizeof finding->summary, "%s", text_string(&summary));
    finding->fix = "The harness cannot be trusted on this machine. Please report this output.";
    text_free(&summary);
}

static struct capture take(struct capture *capture) {
    struct capture taken = *capture;
    *capture = (struct capture){0};
    return taken;
}

void judge_trial(struct trial *trial, struct result *result) {
    struct finding finding = diagnose(&trial->evidence);
    result->verdict = verdict_of(&finding, result->planted, system_counts_unread());
    if (result->verdict == VERDICT_PASS && finding.diagnosis == DIAGNOSIS_NONE) return;
    if (result->verdict == VERDICT_FAIL && result->planted != DIAGNOSIS_NONE)
        explain_missed_control(&finding, result->planted);
    struct details *details = result->details = allocate(1, sizeof *details);
    details->finding = finding;
    details->timeline = trial->timeline;
    for (size_t index = 0; index < details->timeline.count; index++)
        details->timeline.moments[index].at_ms -= trial->evidence.started_ms;
    describe_evidence(&trial->evidence, &details->evidence);
    write_replay(trial->arena->settings, result, &details->replay);
    details->output = take(&trial->child.output.capture);
    details->output_is_copy = trial->evidence.peer.connected_ms && !trial->evidence.is_server;
    details->errors = take(&trial->child.errors.capture);
}

void judge_skipped(const char *reason, struct result *result) {
    result->verdict = VERDICT_SKIP;
    result->details = allocate(1, sizeof *result->details);
    struct finding *finding = &result->details->finding;
    (void)snprintf(finding->summary, sizeof finding->summary, "%s", reason);
}

void details_free(struct details *details) {
    if (!details) return;
    text_free(&details->evidence);
    text_free(&details->replay);
    text_free(&details->output.head);
    text_free(&details->errors.head);
    free(details);
}

void results_free(struct results *results) {
    for (size_t index = 0; index < results->count; index++) {
        details_free(results->items[index].details);
        text_free(&results->items[index].remark);
        free(results->items[index].connections);
        free(results->items[index].spans);
    }
    free(results->items);
    text_free(&results->notes);
    *results = (struct results){0};
}
