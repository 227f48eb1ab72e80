/* The program connects, once or more often, and the peer is its server. */
#include "base/clock.h"
#include "run/trial.h"
#include "subjects/subjects.h"

#include <string.h>

/* A pool opens connections that it may never use. One shows only where the client speaks first. */
static bool is_in_use(const struct connection *connection) {
    struct peer_facts facts = peer_facts(connection->peer);
    bool is_idle = facts.expecting_line && !facts.received && !facts.sent;
    return !is_idle && !connection_is_unused(connection);
}

static void choose_judged(struct trial *trial) {
    trial->judged = &trial->connections[trial->connection_count - 1];
    for (size_t index = 0; index < trial->connection_count; index++) {
        connection_watch(&trial->connections[index]);
        if (is_in_use(&trial->connections[index])) trial->judged = &trial->connections[index];
    }
}

static bool peer_has_reset(const struct trial *trial) {
    for (size_t index = 0; index < trial->connection_count; index++)
        if (peer_facts(trial->connections[index].peer).ending == ENDING_RESET) return true;
    return false;
}

static const struct script *next_part(struct trial *trial) {
    const struct script *script = trial->test_case->script;
    /* The other connections of a pool are no retries, and must not be held to succeed. */
    if (trial_has(trial, TRAIT_AWAITS_RETRY)) return script_part(script, peer_has_reset(trial));
    int64_t used = 0;
    for (size_t index = 0; script->next && index < trial->connection_count; index++)
        used += !connection_turns_out_unused(&trial->connections[index]);
    return script_part(script, used);
}

/* Connections that come together are a pool, and only one that follows another's end is a retry. */
static void count_attempt(struct trial *trial, const struct script *part) {
    if (!trial->judged || part != trial->judged->script) return;
    struct peer_facts before = peer_facts(trial->judged->peer);
    bool was_served = part->want == WANT_SUCCESS && before.requests;
    bool is_over = before.finished || before.other_ending != ENDING_NONE ||
                   now_ms() - before.connected_ms >= trial->evidence.timeout_ms / 2;
    if (is_over && !was_served) trial->evidence.attempts++;
}

static bool accept_connections(struct trial *trial) {
    for (struct wire wire; trial->listener.is_open && wire_accept(&trial->listener, &wire);) {
        struct connection *connection = &trial->connections[trial->connection_count];
        const struct script *part = next_part(trial);
        count_attempt(trial, part);
        timeline_add(&trial->timeline, now_ms(), "program connected%s",
                     trial->judged ? " again" : "");
        if (!trial_start_peer(trial, connection, part, &wire)) return false;
        if (!trial->judged)
            peer_check_copy(connection->peer, text_string(&trial->output.kept),
                            trial->output.kept.size);
        connection->is_progress = trial->evidence.attempts <= ATTEMPT_LIMIT;
        trial->judged = connection;
        if (++trial->connection_count == TRIAL_CONNECTION_LIMIT ||
            trial_has(trial, TRAIT_ONE_CONNECTION))
            plain_wire_operations.close(&trial->listener);
        /* Now, since a reset takes it out of the table. Too dear for each row of the matrix. */
        if (!trial->test_case->subject[0]) connection_identify(connection, &trial->child.tree);
    }
    if (trial->judged && !trial_has(trial, TRAIT_ONE_CONNECTION)) choose_judged(trial);
    return true;
}

/* From here on the subject has to read the rest of the stream, and lose none of it. */
static void resume_if_announced(struct trial *trial) {
    if (!trial->test_case->resumes || !trial->judged || trial->evidence.want != WANT_TIMEOUT ||
        !strstr(text_string(&trial->child.errors.capture.head), SUBJECT_INTERRUPTED))
        return;
    timeline_add(&trial->timeline, now_ms(), "program's read was interrupted");
    trial->evidence.want = WANT_SUCCESS;
    trial->evidence.timeout_runs = false;
    trial->watchdog.patience.progress_ms = now_ms();
    peer_release(trial->judged->peer, true);
}

static void await_exit(struct trial *trial) {
    struct evidence *evidence = &trial->evidence;
    while (accept_connections(trial) && !trial->child.exit.at_ms) {
        resume_if_announced(trial);
        evidence->hung = watchdog_barks(trial);
        if (evidence->hung || !trial_tick(trial)) return;
    }
}

/* A program that hangs waits on a connection that it has open, and most likely has read from. */
static void choose_hanging(struct trial *trial) {
    int best = 0;
    for (size_t index = 0; trial->connection_count > 1 && index < trial->connection_count;
         index++) {
        struct connection *connection = &trial->connections[index];
        struct peer_facts facts = peer_facts(connection->peer);
        struct socket_row row = connection_program_socket(connection);
        bool is_open = row.state == SOCKET_ESTABLISHED || row.state == SOCKET_CLOSE_WAIT;
        if (!is_open || !is_in_use(connection) || facts.kept_alive) continue;
        int score = facts.sent && row.unread >= facts.sent ? 1 : 2;
        if (score >= best) trial->judged = connection;
        best = (int)larger(best, score);
    }
}

static void examine_hang(struct trial *trial) {
    if (!trial->evidence.late_ms) choose_hanging(trial);
    trial_take_evidence(trial);
    /* Taking evidence takes time. If the program ended meanwhile, it is evidence of no hang. */
    child_pump(&trial->child);
    trial->evidence.hung = !trial->child.exit.at_ms;
    if (!trial->evidence.hung) return;
    trial->child.captures_no_more = true;
    probe_hang(trial);
    trial_stop_peers(trial);
}

/* A program can send its last bytes and exit before the peer's thread has had a turn. */
static void await_last_input(struct trial *trial, const struct connection *connection) {
    enum { LIMIT_MS = 3000 };
    if (!connection->script->input_steps && !trial_has(trial, TRAIT_TLS)) return;
    for (int64_t limit_ms = now_ms() + LIMIT_MS; now_ms() < limit_ms;) {
        struct peer_facts facts = peer_facts(connection->peer);
        bool hears_no_more = facts.deaf && facts.endless;
        if (facts.other_ending != ENDING_NONE || facts.finished || hears_no_more ||
            !trial_tick(trial))
            return;
    }
}

/* The judged connection speaks for all, so it takes on the output and the unmet expects of all. */
static void merge_connections(struct trial *trial) {
    struct peer_facts *merged = &trial->evidence.peer;
    const struct script *script = trial->test_case->script;
    struct offered_copy copies[TRIAL_CONNECTION_LIMIT];
    size_t count = 0;
    for (const struct connection *earlier = trial->connections; earlier < trial->judged;
         earlier++) {
        struct peer_facts facts = peer_facts(earlier->peer);
        /* A text that the script wants is the output of all its parts together. */
        if (script->wanted_output == OUTPUT_STREAM || !script->next)
            copies[count++] = (struct offered_copy){earlier->script, facts.sent};
        if (!is_in_use(earlier) || !facts.expecting_line || facts.endless ||
            trial->evidence.is_built_in)
            continue;
        merged->expecting_line = facts.expecting_line;
        merged->missed_within_ms = facts.missed_within_ms;
        merged->heard = facts.heard;
        merged->endless = false;
    }
    copies[count++] = (struct offered_copy){trial->judged->script, merged->sent};
    if (trial->output.kept.size < OUTPUT_KEPT_LIMIT)
        merged->copy = output_match(&trial->output, copies, count);
    merged->sent_in_lines = 0; /* nothing shows which of them a short copy belongs to */
}

/* Without the later parts, an exit with 0 is right only if the part that was played came to a good
   end, or if the script says what the output must be. */
static void judge_without_later_parts(struct trial *trial) {
    const struct script *part = trial->judged->script;
    struct evidence *evidence = &trial->evidence;
    evidence->never_came_back = !evidence->is_built_in && evidence->want == WANT_SUCCESS;
    if (trial_has(trial, TRAIT_AWAITS_RETRY)) {
        evidence->want = WANT_FAILURE;
        evidence->wanted_bytes = -1;
    }
    if (evidence->want == WANT_SUCCESS && evidence->exit.status == 0 &&
        part->wanted_output == OUTPUT_STREAM)
        evidence->want = part->implied_want;
}

static void examine_exit(struct trial *trial) {
    struct evidence *evidence = &trial->evidence;
    for (size_t index = 0; index < trial->connection_count; index++)
        await_last_input(trial, &trial->connections[index]);
    trial_stop_peers(trial);
    if (trial->connection_count > 1) choose_judged(trial);
    trial_take_evidence(trial);
    if (trial->connection_count > 1) merge_connections(trial);
    if (trial->judged && trial->judged->script->next) judge_without_later_parts(trial);
    if (evidence->want == WANT_SUCCESS && evidence->wanted_bytes < 0)
        evidence->wanted_bytes = evidence->peer.sent;
}

void follow_client(struct trial *trial) {
    const struct peer_facts *peer = &trial->evidence.peer;
    await_exit(trial);
    if (trial->trouble.size) return;
    if (trial->evidence.hung) examine_hang(trial);
    if (!trial->evidence.hung) examine_exit(trial);
    if (peer->got_head_request && trial_has(trial, TRAIT_BODY))
        trial->skip_reason = "the program sent HEAD, so it reads no body";
    if (peer->got_old_request && trial_has(trial, TRAIT_CHUNKS))
        trial->skip_reason = "the program speaks HTTP/1.0, which has no chunks";
}

void hold_client_trial(struct trial *trial) {
    if (trial_listen(trial) && trial_start_program(trial, trial->listener.local_port))
        follow_client(trial);
}
