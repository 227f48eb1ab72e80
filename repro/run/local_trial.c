/* A built-in subject reads from its stdin, which is a pipe, or from a local socket. Once the peer
 * has its end, the trial goes on as that of any client. */
#include "base/clock.h"
#include "peer/local_wire.h"
#include "run/trial.h"
#include "subjects/subjects.h"

#include <string.h>

static bool open_wire(struct trial *trial, struct wire *wire, int *number) {
    int status = trial_has(trial, TRAIT_PIPE)
                     ? local_wire_open_pipe(wire, &trial->child.given_input)
                     : local_wire_listen(wire, number);
    trial->child.is_given_input = !status && trial_has(trial, TRAIT_PIPE);
    if (status)
        text_format(&trial->trouble, "cannot make a pipe or a local socket: %s",
                    uv_strerror(status));
    return status == 0;
}

/* A pipe is there before the program is. A script that began at once could be over before the first
   read, and then no read would be parked when the end comes. */
static bool has_come(const struct trial *trial, struct wire *wire) {
    if (!trial_has(trial, TRAIT_PIPE)) return local_wire_accept(wire);
    return strstr(text_string(&trial->child.errors.capture.head), SUBJECT_OPENED) != NULL;
}

static bool await_program(struct trial *trial, struct wire *wire) {
    while (!has_come(trial, wire))
        if (trial->child.exit.at_ms || watchdog_barks(trial) || !trial_tick(trial)) return false;
    timeline_add(&trial->timeline, now_ms(), "program opened its stream");
    return true;
}

void hold_local_trial(struct trial *trial) {
    struct wire wire;
    int number = 0;
    trial->evidence.is_local = true;
    if (!open_wire(trial, &wire, &number) || !trial_start_program(trial, number) ||
        !await_program(trial, &wire)) {
        wire.operations.destroy(&wire);
    } else if (trial_start_peer(trial, trial->connections, trial->test_case->script, &wire)) {
        trial->judged = trial->connections;
        trial->judged->is_progress = true;
        trial->connection_count = 1;
    }
    if (!trial->trouble.size) follow_client(trial);
}
