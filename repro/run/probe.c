/* Experiments on a program that already hangs, for what the kernel's table leaves open. */
#include "base/clock.h"
#include "run/trial.h"

enum { PROBE_LIMIT_MS = 2000, LOOK_EVERY_MS = 100 };

static void run_probe(struct trial *trial, enum probe probe,
                      enum reaction (*observe)(struct trial *)) {
    struct evidence *evidence = &trial->evidence;
    evidence->probe = probe;
    evidence->reaction = REACTION_UNSEEN;
    for (int looks = 0; looks < PROBE_LIMIT_MS / LOOK_EVERY_MS; looks++) {
        if (!trial_wait(trial, LOOK_EVERY_MS)) return;
        evidence->reaction = trial->child.exit.at_ms ? REACTION_WENT_ON : observe(trial);
        if (evidence->reaction == REACTION_WENT_ON) return;
    }
}

static enum reaction took_the_line(struct trial *trial) {
    struct peer_facts facts = peer_facts(trial->peer);
    if (facts.copy.seen > trial->evidence.peer.copy.seen && !facts.copy.differs)
        return REACTION_WENT_ON;
    int64_t unread = look_at_program_socket(trial).unread;
    if (!facts.released || !facts.finished || unread < 0) return REACTION_UNSEEN;
    return unread ? REACTION_NONE : REACTION_WENT_ON;
}

static enum reaction let_go_of_the_socket(struct trial *trial) {
    return program_released_socket(trial) ? REACTION_WENT_ON : REACTION_NONE;
}

static enum reaction served_the_peer(struct trial *trial) {
    struct peer_facts facts = peer_facts(trial->peer);
    return facts.other_ending != ENDING_NONE || facts.received > trial->evidence.peer.received
               ? REACTION_WENT_ON
               : REACTION_NONE;
}

void probe_hang(struct trial *trial) {
    const struct evidence *evidence = &trial->evidence;
    const struct peer_facts *peer = &evidence->peer;
    if (!trial->peer || evidence->released_socket || peer->other_ending == ENDING_RESET) return;
    if (trial->neighbour && !peer_facts(trial->neighbour).closed) {
        peer_destroy(trial->neighbour);
        trial->neighbour = NULL;
        timeline_add(&trial->timeline, now_ms(), "probe: the other client closed");
        run_probe(trial, PROBE_NEIGHBOUR, served_the_peer);
        if (evidence->reaction == REACTION_WENT_ON) return;
    }
    if (evidence->want == WANT_TIMEOUT && peer->endless) {
        timeline_add(&trial->timeline, now_ms(), "probe: one more line");
        /* Without a count of unread bytes, only the end of the stream makes a program with
           buffered output show itself. With a count, that end would only blur it. */
        peer_release(trial->peer, evidence->program_socket.unread < 0);
        run_probe(trial, PROBE_LINE, took_the_line);
    } else if (fin_may_be_unseen(evidence) && !peer->closed) {
        timeline_add(&trial->timeline, now_ms(), "probe: a reset");
        peer_abort(trial->peer);
        run_probe(trial, PROBE_RESET, let_go_of_the_socket);
    }
}
