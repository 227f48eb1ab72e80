#include "run/trial.h"

#include "base/clock.h"
#include "base/folder.h"
#include "run/launch.h"
#include "subjects/subjects.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Both are more than two sockets hold. The second is really sent, so it is kept smaller. */
enum { BLOCKED_UPLOAD_SIZE = 16 << 20, CHECKED_UPLOAD_SIZE = 8 << 20 };

static int64_t checked_upload_size(const struct trial *trial) {
    return trial_has(trial, TRAIT_CHECKS_UPLOAD) ? CHECKED_UPLOAD_SIZE : 0;
}

/* A part that stalls, with another after it, is there to be timed out. */
static bool timeout_runs(const struct trial *trial) {
    const struct script *script = trial->test_case->script;
    if (trial_has(trial, TRAIT_NO_TIMEOUT)) return false;
    for (const struct script *part = script; part->next; part = part->next)
        if (part->implied_want == WANT_TIMEOUT) return true;
    return script->want == WANT_TIMEOUT || trial_has(trial, TRAIT_OWN_TIMEOUT);
}

/* Where no timeout is wanted it must not end a hang before the watchdog has seen it. */
static int64_t timeout_for_program(const struct trial *trial) {
    const struct test_case *test_case = trial->test_case;
    if (timeout_runs(trial)) return test_case->timeout_ms;
    int64_t timeout_ms = larger(60000, 10 * test_case->patience_ms);
    for (const struct script *part = test_case->script; part; part = part->next)
        timeout_ms += 2 * part->pause_ms;
    /* In whole seconds, for a program that takes {timeout_s} and no fraction. */
    return (timeout_ms + 999) / 1000 * 1000;
}

static struct launch prepare_launch(const struct trial *trial, int port) {
    const struct settings *settings = trial->arena->settings;
    const char *own[4 + SUBJECT_ARGUMENT_LIMIT] = {trial->arena->own_path, SUBJECT_COMMAND,
                                                   "{port}", "{timeout_ms}"};
    memcpy(&own[4], trial->test_case->subject, sizeof trial->test_case->subject);
    char url[64];
    (void)snprintf(url, sizeof url, "%s://" WIRE_HOST ":%d%s", protocol_names[settings->protocol],
                   port, protocol_has_http(settings->protocol) ? "/" : "");
    const struct placeholders values = {.port = port,
                                        .timeout_ms = timeout_for_program(trial),
                                        .url = settings->protocol ? url : NULL,
                                        .ca = trial->arena->authority_path,
                                        .dir = trial->folder.data};
    return launch_prepare(own[4] ? own : (const char *const *)settings->operands,
                          &settings->variables, &values);
}

/* Output may be the copy of any connection that the program still has open, or of its latest. */
static void on_output(void *context, const char *data, size_t size) {
    struct trial *trial = context;
    if (trial->evidence.is_server) return;
    output_search(&trial->output, false, data, size);
    if (!trial->judged || !trial_has(trial, TRAIT_ONE_CONNECTION))
        output_keep(&trial->output, data, size);
    int64_t sent = 0;
    for (size_t index = 0; index < trial->connection_count; index++) {
        struct connection *connection = &trial->connections[index];
        struct peer_facts facts = peer_facts(connection->peer);
        if (connection == trial->judged || facts.other_ending == ENDING_NONE)
            peer_check_copy(connection->peer, data, size);
        sent += facts.sent;
    }
    /* Only a true copy is progress, or a program that babbles would never be stopped. */
    if (trial->judged && trial->child.output.capture.size <= sent &&
        !peer_facts(trial->judged->peer).endless && trial->evidence.attempts <= ATTEMPT_LIMIT)
        trial->watchdog.patience.progress_ms =
            larger(trial->watchdog.patience.progress_ms, now_ms());
}

static void on_errors(void *context, const char *data, size_t size) {
    struct trial *trial = context;
    output_search(&trial->output, true, data, size);
    if (!trial->evidence.hung) trial->evidence.complained_ms = now_ms();
}

/* On the peer's thread, which alone touches the searches of the output in a server's trial. */
static void on_reply(void *context, const char *data, size_t size) {
    struct trial *trial = context;
    output_search(&trial->output, false, data, size);
}

bool trial_listen(struct trial *trial) {
    int status = wire_listen(&trial->listener, 0);
    if (status) text_format(&trial->trouble, "cannot listen on loopback: %s", uv_strerror(status));
    return status == 0;
}

static int64_t wanted_bytes(const struct script *script) {
    if (script->wanted_output == OUTPUT_TEXT) return (int64_t)script->output.size;
    if (script->wanted_output == OUTPUT_ANY) return 0;
    return script->want == WANT_SUCCESS ? script->byte_count : -1;
}

static void record_what_is_asked(struct trial *trial) {
    const struct test_case *test_case = trial->test_case;
    struct evidence *evidence = &trial->evidence;
    evidence->want = test_case->script->want;
    evidence->timeout_ms = test_case->timeout_ms;
    evidence->failure_status =
        test_case->subject[0] ? SUBJECT_CUT_OFF : test_case->script->exit_status;
    evidence->resets_blur = test_case->resets_blur;
    evidence->is_built_in = trial_has(trial, TRAIT_BUILT_IN);
    evidence->copy_is_implied = !evidence->is_built_in && !test_case->subject[0] &&
                                test_case->script->wanted_output == OUTPUT_STREAM;
    evidence->timeout_runs = timeout_runs(trial);
    evidence->lacks_timeout = trial_has(trial, TRAIT_NO_TIMEOUT);
    evidence->need_not_retry = trial_has(trial, TRAIT_NEED_NOT_RETRY);
    evidence->allows_success = test_case->script->allows_success;
    evidence->connect_unanswered = trial_has(trial, TRAIT_UNANSWERED);
}

static bool make_folder(struct trial *trial) {
    if (!program_mentions(trial->arena->settings, "{dir}")) return true;
    int status = folder_make_temporary(&trial->folder);
    if (status) text_format(&trial->trouble, "cannot make a folder: %s", uv_strerror(status));
    return status == 0;
}

bool trial_start_program(struct trial *trial, int port) {
    const struct test_case *test_case = trial->test_case;
    struct evidence *evidence = &trial->evidence;
    trial->output.script = test_case->script;
    trial->child.on_output = on_output;
    trial->child.on_errors = on_errors;
    trial->child.context = trial;
    trial->child.input_size =
        trial_has(trial, TRAIT_UPLOAD) ? BLOCKED_UPLOAD_SIZE : checked_upload_size(trial);
    record_what_is_asked(trial);
    if (!make_folder(trial)) return false;

    uv_mutex_lock(&trial->arena->spawn_mutex);
    /* A column of the matrix need not be a back end, and its cells get it as an argument. */
    if (trial->arena->settings->command != COMMAND_MATRIX && trial->arena->settings->backends.count)
        (void)uv_os_setenv("ROUSE_BACKEND", test_case->backend);
    struct launch launch = prepare_launch(trial, port);
    trial->child.environment = launch.environment;
    evidence->started_ms = now_ms();
    int status = child_start(&trial->child, launch.arguments);
    uv_mutex_unlock(&trial->arena->spawn_mutex);

    if (status) launch_describe_failure(&launch, status, &trial->trouble);
    launch_free(&launch);
    return status == 0;
}

bool trial_start_peer(struct trial *trial, struct connection *connection,
                      const struct script *script, struct wire *wire) {
    const struct test_case *test_case = trial->test_case;
    /* Otherwise a check that the port is open could not be told from a short visit. */
    bool waits_for_checks =
        test_case->script->next && !script->input_steps && !trial_has(trial, TRAIT_AWAITS_RETRY);
    /* A timeout that runs during a `settle` must not come before the step after it. */
    bool must_hurry =
        timeout_runs(trial) && trial_has(trial, TRAIT_OWN_TIMEOUT | TRAIT_AWAITS_RETRY);
    const struct peer_setup setup = {.script = script,
                                     .seed = trial->seed,
                                     .checks_echo = trial->evidence.is_server,
                                     .starts_deaf = test_case->peer_is_deaf,
                                     .starts_tls = trial_has(trial, TRAIT_TLS),
                                     .lingers = trial->doubt == DOUBT_CLOSE,
                                     .holds_fin_back = trial->doubt == DOUBT_FIN,
                                     .blind_settle_ms = must_hurry ? test_case->timeout_ms / 8 : 0,
                                     .delay_ms = waits_for_checks ? CONNECTION_GRACE_MS : 0,
                                     .upload_size = checked_upload_size(trial),
                                     .identity = trial->arena->identity,
                                     .on_reply = connection == &trial->neighbour ? NULL : on_reply,
                                     .context = trial};
    *connection = connection_on(wire);
    connection->script = script;
    if (test_case->adapt_wire) test_case->adapt_wire(wire);
    connection->peer = peer_start(&setup, wire);
    if (!connection->peer) text_add(&trial->trouble, "cannot start a thread: lower --jobs");
    return connection->peer != NULL;
}

bool trial_tick(struct trial *trial) {
    child_pump(&trial->child);
    uv_mutex_lock(&trial->arena->mutex);
    bool abandoned = trial->arena->abandoned;
    /* The other cases need not wait for all of a hang. */
    if (trial->is_healthy_case && trial->judged && trial->watchdog.patience.window_start_ms)
        trial->arena->awaits_healthy_case = false;
    uv_mutex_unlock(&trial->arena->mutex);
    return !abandoned;
}

bool trial_wait(struct trial *trial, int64_t duration_ms) {
    for (int64_t until_ms = now_ms() + duration_ms; now_ms() < until_ms;)
        if (!trial_tick(trial)) return false;
    return true;
}

void trial_take_evidence(struct trial *trial) {
    struct evidence *evidence = &trial->evidence;
    evidence->exit = trial->child.exit;
    if (trial->child.input_given == checked_upload_size(trial))
        evidence->stdin_taken = trial->child.input_given;
    if (trial->judged) {
        evidence->peer = peer_facts(trial->judged->peer);
        evidence->wanted_bytes = wanted_bytes(trial->judged->script);
        if (evidence->hung) connection_take_evidence(trial->judged, &trial->child.tree, evidence);
    }
    if (evidence->exit.at_ms)
        timeline_add(&trial->timeline, evidence->exit.at_ms, "program exited");
    else if (evidence->hung)
        timeline_add(&trial->timeline, now_ms(), "program still hangs");
}

/* A usual HTTP case asks for the body only as often as the program printed it when all went well.
 */
static int64_t copies_wanted(struct trial *trial) {
    const struct text *body = &trial->test_case->script->phrases[0].text;
    const struct text *printed = &trial->output.kept;
    if (!trial_has(trial, TRAIT_BUILT_IN) || trial->test_case->subject[0]) return 1;
    if (trial->evidence.need_not_retry && trial->child.exit.status != 0) return 0;
    bool stops_short = printed->size && printed->size < body->size &&
                       memcmp(printed->data, body->data, printed->size) == 0;
    uv_mutex_lock(&trial->arena->mutex);
    if (trial->is_healthy_case) trial->arena->bodies = trial->output.searches[0].count;
    int64_t copies = trial->arena->bodies;
    uv_mutex_unlock(&trial->arena->mutex);
    return larger(copies, stops_short);
}

static void look_for_phrases(struct trial *trial) {
    const struct script *script = trial->test_case->script;
    int64_t copies = script->phrase_count ? copies_wanted(trial) : 0;
    for (size_t index = script->phrase_count; index-- > 0;) {
        if (trial->output.searches[index].count >= copies) continue;
        trial->evidence.missing_phrase = &script->phrases[index];
        trial->evidence.phrase_count = trial->output.searches[index].count;
    }
}

void trial_stop_peers(struct trial *trial) {
    for (size_t index = 0; index < trial->connection_count; index++) {
        peer_stop(trial->connections[index].peer);
        connection_watch(&trial->connections[index]);
        const struct timeline *seen = peer_timeline(trial->connections[index].peer);
        char label[40] = "";
        if (trial->connection_count > 1)
            (void)snprintf(label, sizeof label, "connection %zu: ", index + 1);
        for (const struct moment *moment = seen->moments; moment < seen->moments + seen->count;
             moment++)
            timeline_add(&trial->timeline, moment->at_ms, "%s%s", label, moment->what);
    }
    if (trial->child.exit.at_ms && !trial->evidence.hung) child_drain(&trial->child);
    look_for_phrases(trial);
}

void trial_finish(struct trial *trial) {
    child_finish(&trial->child);
    for (size_t index = 0; index < trial->connection_count; index++)
        peer_destroy(trial->connections[index].peer);
    peer_destroy(trial->neighbour.peer);
    plain_wire_operations.destroy(&trial->listener);
    if (trial->folder.data) folder_remove(trial->folder.data);
    text_free(&trial->folder);
    output_free(&trial->output);
    text_free(&trial->trouble);
    text_free(&trial->child.output.capture.head);
    text_free(&trial->child.errors.capture.head);
}
