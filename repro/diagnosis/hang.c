/* The hangs that look alike from outside, told apart by the kernel's table and by a probe. */
#include "diagnosis/finding.h"

#include "base/plural.h"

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

static struct finding still_waiting(const struct evidence *evidence) {
    bool drips = evidence->peer.last_send_ms > evidence->peer.progress_ms + evidence->timeout_ms;
    const char *total_fix =
        "Fix one deadline when the request starts, and give each read only the time that is left.";
    if (evidence->want != WANT_TIMEOUT && !evidence->timeout_runs)
        return with_fix(
            found(DIAGNOSIS_DEADLINE_MISSED,
                  "the script never ends the stream, and no timeout ended the program's wait"),
            "Give the program a timeout. To have one handed to it in {timeout_ms}, write 'want "
            "timeout' in the script.");
    struct finding finding = evidence->late_ms
                                 ? found(DIAGNOSIS_DEADLINE_MISSED,
                                         "the program was still reading after %" PRId64
                                         " ms, with a timeout of %" PRId64 " ms",
                                         evidence->late_ms, evidence->timeout_ms)
                                 : found(DIAGNOSIS_DEADLINE_MISSED,
                                         "the timeout of %" PRId64
                                         " ms passed long ago, yet the program was still reading",
                                         evidence->timeout_ms);
    if (!drips &&
        evidence->complained_ms >= evidence->peer.connected_ms + evidence->timeout_ms * 3 / 4)
        return with_fix(
            finding,
            "The program wrote to stderr meanwhile, so its timeout may have fired and left the "
            "socket open with the read under way. Close the socket when the timeout fires.");
    return drips ? with_fix(finding, total_fix) : finding;
}

static struct finding overdue(const struct evidence *evidence) {
    if (still_reads(evidence)) return still_waiting(evidence);
    if (evidence->reaction == REACTION_NONE && evidence->program_socket.unread <= 0)
        return with_fix(
            found(DIAGNOSIS_STUCK_AFTER_WAKE, "the program is past its timeout and no longer "
                                              "reading, but lives on with its socket open"),
            "Close the socket when the timeout fires. If the program then still does not exit, "
            "dump the stacks and find the full channel, lock or join that holds it.");
    if (evidence->program_socket.unread > 0)
        return one_of(DEADLINE_MISSED_OR_STUCK,
                      "the program is past its timeout, and left data unread before that");
    return one_of(DEADLINE_MISSED_OR_STUCK,
                  "the program is past its timeout, and nothing shows whether it still reads");
}

static struct finding fin_was_read(const struct evidence *evidence) {
    if (!evidence->is_server)
        return found(DIAGNOSIS_STUCK_AFTER_WAKE,
                     "the program read the end of the stream, and then did not exit");
    return with_fix(
        found(DIAGNOSIS_STUCK_AFTER_WAKE,
              "the server read the end of the stream, and left the socket in CLOSE_WAIT"),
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
    /* That a reset did not wake it proves nothing: a loop that polls for bytes ignores one too. */
    if (fin_may_be_unseen(evidence))
        return with_doubt(one_of(EOF_MISSED_OR_STUCK,
                                 "the FIN came with the last data, and nothing shows "
                                 "whether the program noticed it"),
                          DOUBT_FIN);
    if (unread == 0) return fin_was_read(evidence);
    if (unread == 1)
        return found(DIAGNOSIS_EOF_MISSED, "the FIN has arrived, and the program never read it");
    return found(DIAGNOSIS_EOF_MISSED,
                 "the FIN has arrived, and the program read neither it nor the %" PRId64
                 " byte%s before it",
                 unread - 1, plural(unread - 1));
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

static struct finding reply_was_whole(const struct evidence *evidence) {
    if (answered(evidence, PROBE_RESET))
        return missed_end_of_reply(
            "the reply was whole, and the program went on waiting until the connection ended");
    return one_of(
        EOF_MISSED_OR_STUCK,
        "the reply was whole, and the program did not exit, even when the connection ended");
}

static struct finding keeps_connecting(const struct evidence *evidence) {
    enum diagnosis diagnosis =
        evidence->want == WANT_SUCCESS ? DIAGNOSIS_UNDETERMINED : DIAGNOSIS_DEADLINE_MISSED;
    return with_fix(
        found(diagnosis,
              "the program connected again and again, %d times or more, and never gave up",
              evidence->attempts),
        "Limit the retries by a count or by one deadline for them all, and do not reconnect after "
        "a clean end of stream.");
}

static struct finding waiting(const struct evidence *evidence) {
    enum socket_state state = evidence->program_socket.state;
    if (answered(evidence, PROBE_NEIGHBOUR))
        return with_fix(found(DIAGNOSIS_STUCK_AFTER_WAKE,
                              "the server was blocked on another, stalled connection: it served "
                              "this one as soon as that one closed"),
                        "Give each connection its own task or thread, and never block on a read "
                        "or write in a loop that others share.");
    if (evidence->attempts > ATTEMPT_LIMIT) return keeps_connecting(evidence);
    if (program_gave_up_socket(evidence))
        return found(DIAGNOSIS_STUCK_AFTER_WAKE, "the program closed its socket, but did not exit");
    /* A full queue alone may be left from a write that has ended, so a probe has the last word. */
    if (write_may_be_blocked(evidence) &&
        (evidence->probe == PROBE_NONE || answered(evidence, PROBE_DRAIN)))
        return write_blocked(evidence);
    if (only_a_timeout_helps(evidence)) return overdue(evidence);
    if (evidence->peer.kept_alive) return reply_was_whole(evidence);
    if (evidence->peer.ending == ENDING_RESET)
        return one_of(EOF_MISSED_OR_STUCK, "the program hangs after a reset, and a reset leaves "
                                           "no trace of whether it was read");
    if (state == SOCKET_CLOSE_WAIT) return fin_has_arrived(evidence);
    if (state == SOCKET_ESTABLISHED || state == SOCKET_FIN_WAIT ||
        evidence->peer.ending == ENDING_NONE)
        return no_fin_arrived(evidence);
    if (evidence->is_local)
        return one_of(EOF_MISSED_OR_STUCK, "the stream has ended, and of a pipe or a local socket "
                                           "the kernel does not show whether that was read");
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
    if (evidence->load == LOAD_SPINNING && !has_work && evidence->attempts <= ATTEMPT_LIMIT)
        return found(DIAGNOSIS_SPINNING,
                     "the program makes no progress, yet used %" PRId64 " ms of CPU in %" PRId64
                     " ms",
                     evidence->cpu_ms, evidence->window_ms);
    struct finding finding = waiting(evidence);
    if (evidence->late_ms) return with_doubt(finding, DOUBT_TIMING);
    /* A loop that reads the end again and again looks the same as one that read it and blocked. */
    bool read_the_end = finding.diagnosis == DIAGNOSIS_STUCK_AFTER_WAKE &&
                        evidence->program_socket.state == SOCKET_CLOSE_WAIT;
    bool may_spin = evidence->load == LOAD_UNSURE ||
                    (evidence->load == LOAD_LOW && (finding.possible || read_the_end));
    if (!may_spin || has_work) return finding;
    unsigned possible = finding.possible ? finding.possible : POSSIBLY(finding.diagnosis);
    return with_doubt(one_of(possible | POSSIBLY(DIAGNOSIS_SPINNING), finding.summary),
                      finding.doubt);
}

struct finding diagnose_connect(const struct evidence *evidence) {
    const char *fix = "Apply the timeout to the connect too: a timeout that is set afterwards, or "
                      "for reads alone, does not cover it.";
    if (evidence->attempts > ATTEMPT_LIMIT) return keeps_connecting(evidence);
    if (evidence->load == LOAD_SPINNING) return diagnose_hang(evidence);
    if (!evidence->is_connecting)
        return found(DIAGNOSIS_STUCK_AFTER_WAKE,
                     "the program gave up its connect, but did not exit");
    struct finding finding = found(
        DIAGNOSIS_DEADLINE_MISSED,
        "the connect is never answered, and was still under way long after the timeout of %" PRId64
        " ms",
        evidence->timeout_ms);
    return with_doubt(with_fix(finding, fix), evidence->late_ms ? DOUBT_TIMING : DOUBT_NONE);
}
