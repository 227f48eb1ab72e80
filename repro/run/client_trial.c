/* The program connects, and the peer is its server. */
#include "base/clock.h"
#include "run/trial.h"
#include "subjects/subjects.h"

#include <string.h>

static bool await_connection(struct trial *trial, struct wire *wire) {
    while (!wire_accept(&trial->listener, wire)) {
        if (trial->child.exit.at_ms) return false;
        trial->evidence.hung = watchdog_barks(trial);
        if (trial->evidence.hung || !trial_tick(trial)) return false;
    }
    plain_wire_operations.close(&trial->listener); /* a program that retries is refused at once */
    timeline_add(&trial->timeline, now_ms(), "program connected");
    return true;
}

/* From here on the subject has to read the rest of the stream, and lose none of it. */
static void resume_if_announced(struct trial *trial) {
    if (!trial->test_case->resumes || trial->evidence.want != WANT_TIMEOUT ||
        !strstr(text_string(&trial->child.errors.capture.head), SUBJECT_INTERRUPTED))
        return;
    timeline_add(&trial->timeline, now_ms(), "program's read was interrupted");
    trial->evidence.want = WANT_SUCCESS;
    trial->watchdog.patience.progress_ms = now_ms();
    peer_release(trial->judged.peer, true);
}

static void await_exit(struct trial *trial) {
    struct evidence *evidence = &trial->evidence;
    while (!trial->child.exit.at_ms && !evidence->hung && trial_tick(trial)) {
        resume_if_announced(trial);
        evidence->hung = !trial->child.exit.at_ms && watchdog_barks(trial);
    }
}

static void examine_hang(struct trial *trial) {
    trial_take_evidence(trial);
    /* Taking evidence takes time. If the program ended meanwhile, it is evidence of no hang. */
    child_pump(&trial->child);
    trial->evidence.hung = !trial->child.exit.at_ms;
    if (!trial->evidence.hung) return;
    probe_hang(trial);
    trial_stop_peer(trial);
}

/* A program can send its last bytes and exit before the peer's thread has had a turn. */
static void await_last_input(struct trial *trial) {
    enum { LIMIT_MS = 3000 };
    if (!trial->judged.peer || !trial->test_case->script->input_steps) return;
    for (int64_t limit_ms = now_ms() + LIMIT_MS; now_ms() < limit_ms && trial_tick(trial);) {
        struct peer_facts facts = peer_facts(trial->judged.peer);
        if (facts.other_ending != ENDING_NONE || facts.finished) return;
    }
}

static void examine_exit(struct trial *trial) {
    struct evidence *evidence = &trial->evidence;
    await_last_input(trial);
    trial_stop_peer(trial);
    if (trial->child.exit.at_ms) child_drain(&trial->child);
    trial_take_evidence(trial);
    if (evidence->want == WANT_SUCCESS && evidence->wanted_bytes < 0)
        evidence->wanted_bytes = evidence->peer.sent;
}

void hold_client_trial(struct trial *trial) {
    struct wire wire;
    if (!trial_listen(trial) || !trial_start_program(trial, trial->listener.local_port)) return;
    if (await_connection(trial, &wire)) {
        trial->judged = trial_start_peer(trial, trial->test_case->script, &wire);
        if (!trial->judged.peer) return;
        peer_check_copy(trial->judged.peer, text_string(&trial->early_output),
                        trial->early_output.size);
        /* Now, since a reset takes it out of the table. Too dear for each row of the matrix. */
        if (!trial->test_case->subject[0]) connection_identify(&trial->judged, &trial->child.tree);
        await_exit(trial);
    }
    if (trial->evidence.hung) examine_hang(trial);
    if (!trial->evidence.hung) examine_exit(trial);
}
