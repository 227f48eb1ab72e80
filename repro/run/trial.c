#include "run/trial.h"

#include "base/clock.h"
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

static char *fill_in(const struct trial *trial, const char *argument, int port) {
    struct text filled = {0};
    text_add(&filled, "");
    for (size_t length; *argument; argument += length) {
        if (strncmp(argument, "{host}", length = strlen("{host}")) == 0)
            text_add(&filled, WIRE_HOST);
        else if (strncmp(argument, "{port}", length = strlen("{port}")) == 0)
            text_format(&filled, "%d", port);
        else if (strncmp(argument, "{timeout_ms}", length = strlen("{timeout_ms}")) == 0)
            text_format(&filled, "%" PRId64, timeout_for_program(trial));
        else
            text_append(&filled, argument, length = 1);
    }
    return filled.data;
}

static char **command_line(const struct trial *trial, int port) {
    const char *own[4 + SUBJECT_ARGUMENT_LIMIT] = {trial->arena->own_path, SUBJECT_COMMAND,
                                                   "{port}", "{timeout_ms}"};
    memcpy(&own[4], trial->test_case->subject, sizeof trial->test_case->subject);
    const char *const *words = own[4] ? own : (const char *const *)trial->arena->settings->operands;
    size_t count = 0;
    while (words[count])
        count++;
    char **arguments = allocate(count + 1, sizeof *arguments);
    for (size_t index = 0; index < count; index++)
        arguments[index] = fill_in(trial, words[index], port);
    return arguments;
}

static void on_output(void *context, const char *data, size_t size) {
    enum { EARLY_OUTPUT_LIMIT = 8 << 20 };
    struct trial *trial = context;
    if (trial->evidence.is_server) return;
    if (!trial->peer) {
        if (trial->early_output.size < EARLY_OUTPUT_LIMIT)
            text_append(&trial->early_output, data, size);
        return;
    }
    peer_check_copy(trial->peer, data, size);
    /* Only a true copy is progress, or a program that babbles would never be stopped. */
    struct peer_facts facts = peer_facts(trial->peer);
    if (facts.copy.seen <= facts.sent && !facts.endless)
        trial->watchdog.progress_ms = larger(trial->watchdog.progress_ms, now_ms());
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
    char **arguments = command_line(trial, port);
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
    evidence->started_ms = now_ms();
    int status = child_start(&trial->child, arguments);
    uv_mutex_unlock(&trial->arena->spawn_mutex);

    if (status)
        text_format(&trial->trouble, "cannot start %s: %s", arguments[0], uv_strerror(status));
    for (char **argument = arguments; *argument; argument++)
        free(*argument);
    free(arguments);
    return status == 0;
}

struct peer *trial_start_peer(struct trial *trial, const struct script *script, struct wire *wire) {
    const struct test_case *test_case = trial->test_case;
    const struct peer_setup setup = {script, trial->seed, trial->evidence.is_server,
                                     test_case->peer_is_deaf};
    trial->peer_port = wire->local_port;
    trial->program_port = wire->remote_port;
    if (test_case->adapt_wire) test_case->adapt_wire(wire);
    struct peer *peer = peer_start(&setup, wire);
    if (!peer) text_add(&trial->trouble, "cannot start a thread: lower --jobs");
    return peer;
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
    if (trial->peer) evidence->peer = peer_facts(trial->peer);
    if (trial->peer && evidence->hung) {
        identify_program_socket(trial);
        evidence->released_socket = program_released_socket(trial);
        evidence->program_socket = look_at_program_socket(trial);
        evidence->peer_socket = system_socket_row(trial->peer_port, trial->program_port);
    }
    if (evidence->exit.at_ms)
        timeline_add(&trial->timeline, evidence->exit.at_ms, "program exited");
    else if (evidence->hung)
        timeline_add(&trial->timeline, now_ms(), "program still hangs");
}

void trial_stop_peer(struct trial *trial) {
    if (!trial->peer) return;
    peer_stop(trial->peer);
    const struct timeline *seen = peer_timeline(trial->peer);
    for (size_t index = 0; index < seen->count; index++)
        timeline_add(&trial->timeline, seen->moments[index].at_ms, "%s", seen->moments[index].what);
}

void trial_finish(struct trial *trial) {
    child_finish(&trial->child);
    peer_destroy(trial->peer);
    peer_destroy(trial->neighbour);
    trial->peer = trial->neighbour = NULL;
    plain_wire_operations.destroy(&trial->listener);
    text_free(&trial->early_output);
}
