#include "run/trial.h"

#include "base/clock.h"
#include "run/launch.h"
#include "subjects/subjects.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Where no timeout is wanted it must not end a hang before the watchdog has seen it. */
static int64_t timeout_for_program(const struct trial *trial) {
    const struct test_case *test_case = trial->test_case;
    if (test_case->script->want == WANT_TIMEOUT) return test_case->timeout_ms;
    return larger(60000, 10 * test_case->patience_ms) + 2 * test_case->script->pause_ms;
}

static struct launch prepare_launch(const struct trial *trial, int port) {
    const struct settings *settings = trial->arena->settings;
    const char *own[4 + SUBJECT_ARGUMENT_LIMIT] = {trial->arena->own_path, SUBJECT_COMMAND,
                                                   "{port}", "{timeout_ms}"};
    memcpy(&own[4], trial->test_case->subject, sizeof trial->test_case->subject);
    const struct placeholders values = {.port = port, .timeout_ms = timeout_for_program(trial)};
    return launch_prepare(own[4] ? own : (const char *const *)settings->operands,
                          &settings->variables, &values);
}

static void on_output(void *context, const char *data, size_t size) {
    enum { EARLY_OUTPUT_LIMIT = 8 << 20 };
    struct trial *trial = context;
    if (trial->evidence.is_server) return;
    if (!trial->judged.peer) {
        if (trial->early_output.size < EARLY_OUTPUT_LIMIT)
            text_append(&trial->early_output, data, size);
        return;
    }
    peer_check_copy(trial->judged.peer, data, size);
    /* Only a true copy is progress, or a program that babbles would never be stopped. */
    struct peer_facts facts = peer_facts(trial->judged.peer);
    if (facts.copy.seen <= facts.sent && !facts.endless)
        trial->watchdog.patience.progress_ms =
            larger(trial->watchdog.patience.progress_ms, now_ms());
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

bool trial_start_program(struct trial *trial, int port) {
    const struct test_case *test_case = trial->test_case;
    struct evidence *evidence = &trial->evidence;
    trial->child.on_output = on_output;
    trial->child.context = trial;
    evidence->want = test_case->script->want;
    evidence->timeout_ms = test_case->timeout_ms;
    evidence->wanted_bytes = wanted_bytes(test_case->script);
    evidence->failure_status = test_case->subject[0] ? SUBJECT_CUT_OFF : 0;
    evidence->resets_blur = test_case->resets_blur;

    uv_mutex_lock(&trial->arena->spawn_mutex);
    if (trial->arena->settings->backends.count)
        (void)uv_os_setenv("ROUSE_BACKEND", test_case->backend);
    struct launch launch = prepare_launch(trial, port);
    trial->child.environment = launch.environment;
    evidence->started_ms = now_ms();
    int status = child_start(&trial->child, launch.arguments);
    uv_mutex_unlock(&trial->arena->spawn_mutex);

    if (status)
        text_format(&trial->trouble, "cannot start %s: %s", launch.arguments[0],
                    uv_strerror(status));
    launch_free(&launch);
    return status == 0;
}

struct connection trial_start_peer(struct trial *trial, const struct script *script,
                                   struct wire *wire) {
    const struct test_case *test_case = trial->test_case;
    const struct peer_setup setup = {.script = script,
                                     .seed = trial->seed,
                                     .checks_echo = trial->evidence.is_server,
                                     .starts_deaf = test_case->peer_is_deaf,
                                     .identity = trial->arena->identity};
    struct connection connection = connection_on(wire);
    if (test_case->adapt_wire) test_case->adapt_wire(wire);
    connection.peer = peer_start(&setup, wire);
    if (!connection.peer) text_add(&trial->trouble, "cannot start a thread: lower --jobs");
    return connection;
}

bool trial_tick(struct trial *trial) {
    child_pump(&trial->child);
    uv_mutex_lock(&trial->arena->mutex);
    bool abandoned = trial->arena->abandoned;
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
    if (trial->judged.peer) evidence->peer = peer_facts(trial->judged.peer);
    if (trial->judged.peer && evidence->hung) {
        connection_take_evidence(&trial->judged, &trial->child.tree, evidence);
    }
    if (evidence->exit.at_ms)
        timeline_add(&trial->timeline, evidence->exit.at_ms, "program exited");
    else if (evidence->hung)
        timeline_add(&trial->timeline, now_ms(), "program still hangs");
}

void trial_stop_peer(struct trial *trial) {
    if (!trial->judged.peer) return;
    peer_stop(trial->judged.peer);
    const struct timeline *seen = peer_timeline(trial->judged.peer);
    for (size_t index = 0; index < seen->count; index++)
        timeline_add(&trial->timeline, seen->moments[index].at_ms, "%s", seen->moments[index].what);
}

void trial_finish(struct trial *trial) {
    child_finish(&trial->child);
    peer_destroy(trial->judged.peer);
    peer_destroy(trial->neighbour.peer);
    trial->judged.peer = trial->neighbour.peer = NULL;
    plain_wire_operations.destroy(&trial->listener);
    text_free(&trial->early_output);
}
