#include "run/judge.h"

#include "base/plural.h"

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

void replay_add_option(struct text *command, const char *option, const char *value) {
    text_format(command, " %s ", option);
    system_quote(command, value);
}

void replay_add_time(struct text *command, const char *option, int64_t value_ms, int64_t usual_ms) {
    if (value_ms != usual_ms) text_format(command, " %s %" PRId64 "ms", option, value_ms);
}

static void write_replay(const struct settings *settings, const struct result *result,
                         struct text *command) {
    system_quote(command, settings->invoked_as);
    if (settings->command != COMMAND_MATRIX)
        text_add(command, settings->command == COMMAND_CLIENT ? " client" : " server");
    if (settings->full) text_add(command, " --full");
    if (settings->strict) text_add(command, " --strict");
    if (settings->deadline_is_total) text_add(command, " --deadline total");
    if (settings->protocol)
        replay_add_option(command, "--protocol", protocol_names[settings->protocol]);
    for (size_t index = 0; index < settings->scripts.count; index++)
        replay_add_option(command, "--script", settings->scripts.items[index]);
    for (size_t index = 0; index < settings->variables.count; index++)
        replay_add_option(command, "--env", settings->variables.items[index]);
    replay_add_option(command, "--filter", result->name);
    if (settings->command == COMMAND_MATRIX || settings->backends.count)
        replay_add_option(command, "--backend", result->backend);
    if (result->seed >= 0) text_format(command, " --seed %" PRId64, result->seed);
    replay_add_time(command, "--timeout", settings->timeout_ms, 0);
    replay_add_time(command, "--patience", settings->patience_ms, DEFAULT_PATIENCE_MS);
    replay_add_time(command, "--startup", settings->startup_ms, DEFAULT_STARTUP_MS);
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

static void record_connections(const struct trial *trial, struct result *result) {
    result->connections = allocate(trial->connection_count, sizeof *result->connections);
    result->connection_count = trial->connection_count;
    for (size_t index = 0; index < trial->connection_count; index++) {
        const struct connection *connection = &trial->connections[index];
        struct peer_facts facts = peer_facts(connection->peer);
        result->connections[index] = (struct connection_record){
            facts.connected_ms - trial->evidence.started_ms,
            facts.sent,
            facts.received,
            facts.ending,
            facts.other_ending,
            connection != trial->judged && connection_is_unused(connection)};
    }
}

static void describe_connections(const struct result *result, struct text *lines) {
    for (size_t index = 0; result->connection_count > 1 && index < result->connection_count;
         index++) {
        const struct connection_record *record = &result->connections[index];
        if (record->is_unused)
            text_format(lines, "connection %zu was closed unused\n", index + 1);
        else
            text_format(lines,
                        "connection %zu: the peer sent %" PRId64 " byte%s and received %" PRId64
                        "\n",
                        index + 1, record->sent, plural(record->sent), record->received);
    }
}

static void add_remark(struct result *result, const char *remark) {
    text_format(&result->remark, "%s%s", result->remark.size ? "; " : "", remark);
}

static bool printed_earlier_copies(const struct trial *trial) {
    return trial->connection_count > 1 && trial->evidence.want == WANT_SUCCESS &&
           trial->judged->script->wanted_output == OUTPUT_STREAM &&
           trial->child.output.capture.size > trial->evidence.peer.sent;
}

static void remark_on_upload(const struct evidence *evidence, struct result *result) {
    const struct peer_facts *peer = &evidence->peer;
    if (evidence->stdin_taken && peer->upload_matched >= evidence->stdin_taken) return;
    bool came_late = evidence->stdin_taken && peer->upload_matched >= NUMBERED_LINE_SIZE &&
                     !peer->awaited_upload;
    add_remark(result, came_late ? "the upload began after the answer, so its end was not checked"
                                 : "the program did not upload its stdin");
}

/* Says what a verdict alone would hide, above all that a pass tested less than its name promises.
 */
static void write_remarks(const struct trial *trial, struct result *result) {
    const struct evidence *evidence = &trial->evidence;
    size_t unused = 0;
    for (size_t index = 0; index < result->connection_count; index++)
        unused += result->connections[index].is_unused;
    if (result->connection_count > 1)
        text_format(&result->remark, "%zu connections", result->connection_count);
    if (unused) text_format(&result->remark, ", %zu closed unused", unused);
    if (result->connection_count == TRIAL_CONNECTION_LIMIT)
        add_remark(result, "any more were refused");
    if (evidence->never_came_back) add_remark(result, "the next connection never came");
    if (result->verdict != VERDICT_PASS || !trial->judged || trial->test_case->subject[0]) return;
    if (evidence->need_not_retry && trial->judged->script->next)
        add_remark(result, evidence->peer.owes_reply ? "the program failed, and did not try again"
                                                     : "the program did not reuse its connection");
    if (trial_has(trial, TRAIT_AWAITS_RETRY) && trial->judged->script->next)
        add_remark(result, "the program did not try again");
    if (printed_earlier_copies(trial))
        add_remark(result, "stdout also holds what came before the last connection, which a script "
                           "can forbid with 'want output'");
    if (trial_has(trial, TRAIT_CHECKS_UPLOAD)) remark_on_upload(evidence, result);
    if (trial_has(trial, TRAIT_UPLOAD) && evidence->peer.left_unread < LEAST_UPLOAD)
        add_remark(result, "the program uploaded too little to block a write");
}

void judge_trial(struct trial *trial, struct finding finding, struct result *result) {
    if (trial->skip_reason) {
        judge_skipped(trial->skip_reason, result);
        return;
    }
    result->verdict = verdict_of(&finding, result->planted, system_counts_unread());
    if (!trial_has(trial, TRAIT_ONE_CONNECTION)) record_connections(trial, result);
    write_remarks(trial, result);
    if (result->verdict == VERDICT_PASS && finding.diagnosis == DIAGNOSIS_NONE) return;
    if (result->verdict == VERDICT_FAIL && result->planted != DIAGNOSIS_NONE)
        explain_missed_control(&finding, result->planted);
    struct details *details = result->details = allocate(1, sizeof *details);
    details->finding = finding;
    details->timeline = trial->timeline;
    for (size_t index = 0; index < details->timeline.count; index++)
        details->timeline.moments[index].at_ms -= trial->evidence.started_ms;
    describe_evidence(&trial->evidence, &details->evidence);
    describe_connections(result, &details->evidence);
    write_replay(trial->arena->settings, result, &details->replay);
    details->output = take(&trial->child.output.capture);
    details->output_is_copy = trial->connection_count == 1 && !trial->evidence.is_server &&
                              trial->test_case->script->wanted_output != OUTPUT_ANY;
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

void result_clear(struct result *result) {
    text_free(&result->remark);
    details_free(result->details);
    free(result->connections);
    result->details = NULL;
    result->connections = NULL;
    result->connection_count = 0;
}

void results_free(struct results *results) {
    for (size_t index = 0; index < results->count; index++) {
        result_clear(&results->items[index]);
        free(results->items[index].spans);
    }
    free(results->items);
    text_free(&results->notes);
    *results = (struct results){0};
}
