/* The hangs that look alike from outside, told apart by the kernel's table and by a probe. */
#include "diagnosis/finding.h"

#include <inttypes.h>

enum {
    EOF_MISSED_OR_STUCK = POSSIBLY(DIAGNOSIS_EOF_MISSED) | POSSIBLY(DIAGNOSIS_STUCK_AFTER_WAKE),
    DEADLINE_MISSED_OR_STUCK =
        POSSIBLY(DIAGNOSIS_DEADLINE_MISSED) | POSSIBLY(DIAGNOSIS_STUCK_AFTER_WAKE)
};

static bool has_sent_no_fin(struct socket_row row) {
    return row.state == SOCKET_ESTABLISHED || row.state == SOCKET_CLOSE_WAIT;
}

/* A FIN that came before the peer's own may be a half-close after a request, and shows nothing. */
static bool program_gave_up_socket(const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    if (evidence->released_socket || peer->other_ending == ENDING_RESET) return true;
    if (peer->other_ending != ENDING_NONE) return peer->ended_ms && !peer->other_ended_first;
    return peer->ending == ENDING_CLOSE && (evidence->program_socket.state == SOCKET_GONE ||
                                            evidence->program_socket.state == SOCKET_CLOSING);
}

static bool answered(const struct evidence *evidence, enum probe probe) {
    return evidence->probe == probe && evidence->reaction == REACTION_WENT_ON;
}

static bool still_reads(const struct evidence *evidence) {
    return answered(evidence, PROBE_LINE) || answered(evidence, PROBE_FIN);
}

static struct finding overdue(const struct evidence *evidence) {
    if (still_reads(evidence))
        return found(DIAGNOSIS_DEADLINE_MISSED,
                     "the timeout of %" PRId64
                     " ms passed long ago, yet the program was still reading",
                     evidence->timeout_ms);
    if (evidence->reaction == REACTION_NONE && evidence->program_socket.unread <= 0)
        return found(DIAGNOSIS_STUCK_AFTER_WAKE,
                     "the program is past its timeout and no longer reading: it is blocked "
                     "somewhere else");
    if (evidence->program_socket.unread > 0)
        return one_of(DEADLINE_MISSED_OR_STUCK,
                      "the program is past its timeout, and left data unread before that");
    return one_of(DEADLINE_MISSED_OR_STUCK,
                  "the program is past its timeout, and nothing shows whether it still reads");
}

static struct finding fin_was_read(const struct evidence *evidence) {
    const char *deed = evidence->peer.ended_alone
                           ? "read the end of the stream"
                           : "read all the data and stopped watching its socket";
    if (!evidence->is_server)
        return found(DIAGNOSIS_STUCK_AFTER_WAKE, "the program %s, and then did not exit", deed);
    return with_fix(
        found(DIAGNOSIS_STUCK_AFTER_WAKE, "the server %s, and left the socket in CLOSE_WAIT", deed),
        "Close the socket once the reply is written. A proxy must pass the half-close "
        "on, and close when both directions have ended.");
}

static struct finding fin_has_arrived(const struct evidence *evidence) {
    int64_t unread = evidence->program_socket.unread;
    if (answered(evidence, PROBE_RESET))
        return found(DIAGNOSIS_EOF_MISSED, "the FIN has arrived, and the program went on waiting "
                                           "for the socket: it woke only at the next event");
    if (unread < 0)
        return one_of(EOF_MISSED_OR_STUCK,
                      "the FIN has arrived, but this platform cannot show whether it was read");
    if (fin_may_be_unseen(evidence) && evidence->probe != PROBE_RESET)
        return one_of(
            EOF_MISSED_OR_STUCK,
            "the FIN came with the last data, and nothing shows whether the program noticed it");
    if (unread == 0) return fin_was_read(evidence);
    if (unread == 1)
        return found(DIAGNOSIS_EOF_MISSED, "the FIN has arrived, and the program never read it");
    return found(DIAGNOSIS_EOF_MISSED,
                 "the FIN has arrived, and the program read neither it nor the %" PRId64
                 " bytes before it",
                 unread - 1);
}

static struct finding no_fin_arrived(const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    bool fin_is_queued = peer->ending != ENDING_NONE && !has_sent_no_fin(evidence->peer_socket);
    if (evidence->program_socket.unread > 0 || peer->send_blocked || fin_is_queued)
        return one_of(EOF_MISSED_OR_STUCK,
                      "the program stopped reading while data waited, so no FIN could reach it");
    if (peer->expecting_line)
        return with_fix(found(DIAGNOSIS_PEER_OPEN,
                              "no FIN was sent: the peer still waits for what line %d of its "
                              "script expects",
                              peer->expecting_line),
                        "Each side waits for the other. Make the program send and flush its whole "
                        "request, or correct the script.");
    return found(DIAGNOSIS_PEER_OPEN, "%s",
                 peer->ending == ENDING_NONE
                     ? "no FIN ever arrived: the peer is keeping the connection open"
                     : "the peer believes that it closed, but no FIN left its socket");
}

static struct finding write_blocked(const struct evidence *evidence) {
    int64_t unsent = evidence->program_socket.unsent;
    if (unsent < 0)
        return found(DIAGNOSIS_WRITE_BLOCKED,
                     "the peer has stopped reading with %" PRId64
                     " bytes in its socket, and the program still waits to write more",
                     evidence->peer.left_unread);
    return found(DIAGNOSIS_WRITE_BLOCKED,
                 "the peer has stopped reading, and the program still waits to write, with %" PRId64
                 " bytes in its send queue",
                 unsent);
}

static struct finding waiting(const struct evidence *evidence) {
    enum socket_state state = evidence->program_socket.state;
    if (answered(evidence, PROBE_NEIGHBOUR))
        return with_fix(found(DIAGNOSIS_STUCK_AFTER_WAKE,
                              "the server was blocked on another, stalled connection: it served "
                              "this one as soon as that one closed"),
                        "Give each connection its own task or thread, and never block on a read "
                        "or write in a loop that others share.");
    if (program_gave_up_socket(evidence))
        return found(DIAGNOSIS_STUCK_AFTER_WAKE, "the program closed its socket, but did not exit");
    /* A full queue alone may be left from a write that has ended, so a probe has the last word. */
    if (write_may_be_blocked(evidence) &&
        (evidence->probe == PROBE_NONE || answered(evidence, PROBE_DRAIN)))
        return write_blocked(evidence);
    if (evidence->want == WANT_TIMEOUT && evidence->peer.endless) return overdue(evidence);
    if (evidence->peer.ending == ENDING_RESET)
        return one_of(EOF_MISSED_OR_STUCK, "the program hangs after a reset, and a reset leaves "
                                           "no trace of whether it was read");
    if (state == SOCKET_CLOSE_WAIT) return fin_has_arrived(evidence);
    if (state == SOCKET_ESTABLISHED || state == SOCKET_FIN_WAIT ||
        evidence->peer.ending == ENDING_NONE)
        return no_fin_arrived(evidence);
    if (state == SOCKET_UNKNOWN)
        return one_of(EOF_MISSED_OR_STUCK | POSSIBLY(DIAGNOSIS_PEER_OPEN),
                      "the program hangs, and the kernel's TCP table cannot be read here");
    return one_of(EOF_MISSED_OR_STUCK,
                  "the FIN has arrived, but the program half-closed first, and then the kernel no "
                  "longer shows whether it was read");
}

struct finding diagnose_hang(const struct evidence *evidence) {
    /* Copying an endless stream takes CPU, and that is no fault. */
    bool has_work = evidence->peer.endless && still_reads(evidence) &&
                    evidence->peer.last_send_ms > evidence->peer.progress_ms + evidence->timeout_ms;
    if (evidence->load == LOAD_SPINNING && !has_work)
        return found(DIAGNOSIS_SPINNING,
                     "the program makes no progress, yet used %" PRId64 " ms of CPU in %" PRId64
                     " ms",
                     evidence->cpu_ms, evidence->window_ms);
    struct finding finding = waiting(evidence);
    bool may_spin =
        evidence->load == LOAD_UNSURE || (evidence->load == LOAD_LOW && finding.possible);
    if (!may_spin || has_work) return finding;
    unsigned possible = finding.possible ? finding.possible : POSSIBLY(finding.diagnosis);
    return one_of(possible | POSSIBLY(DIAGNOSIS_SPINNING), finding.summary);
}
