/* Experiments on a program that already hangs, for what the kernel's table leaves open. */
#include "base/clock.h"
#include "run/trial.h"

enum { PROBE_LIMIT_MS = 2000, LINE_LIMIT_MS = 400, LOOK_EVERY_MS = 100, LOOKS_TO_BE_SURE = 3 };

static void run_probe(struct trial *trial, enum probe probe,
                      enum reaction (*observe)(struct trial *)) {
    struct evidence *evidence = &trial->evidence;
    evidence->probe = probe;
    evidence->reaction = REACTION_UNSEEN;
    for (int waited_ms = LOOK_EVERY_MS; waited_ms <= PROBE_LIMIT_MS; waited_ms += LOOK_EVERY_MS) {
        if (!trial_wait(trial, LOOK_EVERY_MS)) return;
        evidence->reaction = observe(trial);
        if (evidence->reaction == REACTION_WENT_ON || trial->child.exit.at_ms) return;
        /* The next probe must come before a timeout that is only late ends the program. */
        if (probe == PROBE_LINE && evidence->reaction == REACTION_UNSEEN &&
            waited_ms >= LINE_LIMIT_MS && !trial->looks_at_unread_line)
            return;
    }
}

/* That the line left the socket proves nothing: asyncio and Node read ahead into a buffer of their
   own, whatever the program is blocked on. */
static enum reaction showed_the_line(struct trial *trial) {
    bool exited = trial->child.exit.at_ms != 0;
    if (exited) child_drain(&trial->child);
    struct peer_facts facts = peer_facts(trial->judged->peer);
    bool copies = trial->test_case->script->wanted_output == OUTPUT_STREAM;
    bool babbles = facts.copy.differs && trial->connection_count == 1;
    bool wrote_more = facts.copy.seen > trial->evidence.peer.copy.seen && !babbles;
    /* What it had read before the line may come out only now, as it flushes on its way out. */
    if (wrote_more && (copies ? facts.copy.seen > trial->evidence.peer.sent : !exited))
        return REACTION_WENT_ON;
    if (exited)
        return trial->evidence.reaction == REACTION_NONE ? REACTION_NONE
               : copies                                  ? REACTION_UNSEEN
                                                         : REACTION_WENT_ON;
    bool left_it =
        facts.released && facts.finished && connection_program_socket(trial->judged).unread > 0;
    /* On a busy machine a line can lie unread for a moment, though a read waits for it. */
    trial->looks_at_unread_line = left_it ? trial->looks_at_unread_line + 1 : 0;
    return trial->looks_at_unread_line >= LOOKS_TO_BE_SURE ? REACTION_NONE : REACTION_UNSEEN;
}

/* An exit alone is doubtful too, since an event loop ends when its last socket does. */
static enum reaction showed_the_line_at_the_end(struct trial *trial) {
    bool exited = trial->child.exit.at_ms != 0;
    if (exited) child_drain(&trial->child);
    struct peer_facts facts = peer_facts(trial->judged->peer);
    bool copies = trial->test_case->script->wanted_output == OUTPUT_STREAM;
    if (copies ? facts.released && facts.copy.seen > trial->evidence.peer.sent : exited)
        return REACTION_WENT_ON;
    if (exited || facts.ending == ENDING_NONE) return REACTION_UNSEEN;
    return connection_program_socket(trial->judged).unread == 0 ? REACTION_NONE : REACTION_UNSEEN;
}

static void probe_overdue_read(struct trial *trial) {
    timeline_add(&trial->timeline, now_ms(), "probe: one more line");
    peer_release(trial->judged->peer, false);
    run_probe(trial, PROBE_LINE, showed_the_line);
    if (trial->evidence.reaction != REACTION_UNSEEN || trial->child.exit.at_ms ||
        trial->evidence.program_socket.unread > 0)
        return;
    timeline_add(&trial->timeline, now_ms(), "probe: a FIN");
    peer_release(trial->judged->peer, true);
    run_probe(trial, PROBE_FIN, showed_the_line_at_the_end);
}

static enum reaction let_go_of_the_socket(struct trial *trial) {
    return trial->child.exit.at_ms || connection_is_released(trial->judged, &trial->child.tree)
               ? REACTION_WENT_ON
               : REACTION_NONE;
}

static enum reaction came_to_an_end(struct trial *trial) {
    return trial->child.exit.at_ms ? REACTION_WENT_ON : REACTION_NONE;
}

static enum reaction served_the_peer(struct trial *trial) {
    struct peer_facts facts = peer_facts(trial->judged->peer);
    return facts.other_ending != ENDING_NONE || facts.received > trial->evidence.peer.received
               ? REACTION_WENT_ON
               : REACTION_NONE;
}

/* Bytes beyond those that the two sockets held come from a write that was still under way. */
static enum reaction wrote_more(struct trial *trial) {
    enum { USUAL_QUEUE_LIMIT = 1 << 20 };
    const struct evidence *evidence = &trial->evidence;
    int64_t queued =
        evidence->peer.left_unread +
        (evidence->program_socket.unsent < 0 ? USUAL_QUEUE_LIMIT : evidence->program_socket.unsent);
    int64_t drained = peer_facts(trial->judged->peer).received - evidence->peer.received;
    return drained > queued ? REACTION_WENT_ON : REACTION_NONE;
}

/* On a busy machine it takes longer than one probe to empty the queues. */
static void probe_blocked_write(struct trial *trial) {
    struct peer *peer = trial->judged->peer;
    int64_t received = 0;
    timeline_add(&trial->timeline, now_ms(), "probe: the peer reads again");
    peer_resume_reading(peer);
    do {
        received = peer_facts(peer).received;
        run_probe(trial, PROBE_DRAIN, wrote_more);
    } while (trial->evidence.reaction == REACTION_NONE && peer_facts(peer).received > received);
}

void probe_hang(struct trial *trial) {
    const struct evidence *evidence = &trial->evidence;
    const struct peer_facts *peer = &evidence->peer;
    if (!trial->judged || evidence->released_socket || peer->other_ending == ENDING_RESET) return;
    if (trial->neighbour.peer && !peer_facts(trial->neighbour.peer).closed) {
        peer_destroy(trial->neighbour.peer);
        trial->neighbour.peer = NULL;
        timeline_add(&trial->timeline, now_ms(), "probe: the other client closed");
        run_probe(trial, PROBE_NEIGHBOUR, served_the_peer);
        if (evidence->reaction == REACTION_WENT_ON) return;
    }
    if (write_may_be_blocked(evidence)) {
        probe_blocked_write(trial);
        if (evidence->reaction == REACTION_WENT_ON) return;
    }
    if (only_a_timeout_helps(evidence)) {
        probe_overdue_read(trial);
    } else if ((fin_may_be_unseen(evidence) || peer->kept_alive) && !peer->closed) {
        timeline_add(&trial->timeline, now_ms(), "probe: a reset");
        peer_abort(trial->judged->peer);
        /* A pool closes an idle connection that is reset, whatever the program is blocked on. */
        run_probe(trial, PROBE_RESET, peer->kept_alive ? came_to_an_end : let_go_of_the_socket);
    }
}
