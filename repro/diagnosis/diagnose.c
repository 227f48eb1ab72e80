/* Sorts the evidence, and judges a program that came to an end. */
#include "diagnosis/finding.h"

#include <inttypes.h>

static bool exited_cleanly(const struct evidence *evidence) {
    return evidence->exit.status == 0 && evidence->exit.signal_number == 0;
}

/* Whether the program can have failed because its timeout ran out. */
static bool may_have_timed_out(const struct evidence *evidence) {
    return (evidence->want == WANT_TIMEOUT || evidence->timeout_runs) && !evidence->is_server &&
           !exited_cleanly(evidence) &&
           evidence->exit.at_ms - evidence->started_ms >= evidence->timeout_ms;
}

static struct finding timed_out_too_soon(const char *reason) {
    return with_doubt(nothing_shown(reason), DOUBT_TIMING);
}

static struct finding never_connected(const struct evidence *evidence) {
    const char *deed = evidence->is_server ? "listening" : "connecting";
    const char *fix = "Check that the program takes its address from {host} and {port}, and read "
                      "its stderr. If it is only slow to start, raise --startup.";
    if (evidence->had_neighbour)
        return with_fix(found(exited_cleanly(evidence) ? DIAGNOSIS_UNDETERMINED : DIAGNOSIS_CRASHED,
                              "the server took one connection, and refused the next"),
                        "Accept in a loop, and keep one client's error from ending the server.");
    if (!evidence->exit.at_ms)
        return with_fix(
            found(evidence->load == LOAD_SPINNING ? DIAGNOSIS_SPINNING : DIAGNOSIS_UNDETERMINED,
                  "the program used up its start-up time without %s", deed),
            fix);
    if (may_have_timed_out(evidence))
        return timed_out_too_soon(
            "the program's timeout ran out before it connected: raise --timeout");
    return with_fix(found(DIAGNOSIS_UNDETERMINED,
                          "the program exited with status %" PRId64 " without %s",
                          evidence->exit.status, deed),
                    fix);
}

static struct finding lost_at(const struct evidence *evidence, const char *what, const char *fix) {
    int64_t offset = evidence->peer.copy.matched;
    struct finding finding = found(DIAGNOSIS_DATA_LOST, "the %s %s at offset %" PRId64,
                                   evidence->is_server ? "reply" : "output", what, offset);
    finding.offset = offset;
    if (evidence->copy_is_implied && !evidence->is_server && evidence->peer.received && !offset)
        fix = "Unless the script says otherwise, stdout must be a copy of all that it sends. For a "
              "program that speaks a protocol, add 'want output \"text\"' or 'want output any'; "
              "for HTTP, 'expect request' implies the latter.";
    return fix ? with_fix(finding, fix) : finding;
}

static struct finding wrong_bytes(const struct evidence *evidence) {
    const struct copy_facts *copy = &evidence->peer.copy;
    if (copy->wanted_size && copy->got[0] == '\r' && copy->wanted[0] == '\n')
        return lost_at(evidence, "has CR LF in place of LF", "Put stdout in binary mode.");
    if (evidence->is_server)
        return lost_at(evidence, "differs from what was sent",
                       "Send back exactly the bytes read, and finish every short write.");
    if (!copy->wanted_size)
        return lost_at(evidence, "goes on after the stream has ended,",
                       "Write each byte once and nothing else to stdout: messages go to stderr.");
    return lost_at(evidence, "differs from the stream",
                   "Keep the bytes of a read that finished as it was cancelled, write as many as "
                   "each read gave, and send messages to stderr.");
}

static struct finding whole_or_lost(const struct evidence *evidence, int64_t wanted_bytes) {
    if (evidence->peer.copy.matched >= wanted_bytes) return (struct finding){0};
    return lost_at(evidence, "stops short",
                   evidence->is_server ? "A client's half-close ends only its own direction: "
                                         "write the whole reply before closing."
                                       : NULL);
}

static struct finding unmet_expectation(const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    if (peer->missed_within_ms)
        return with_fix(
            found(DIAGNOSIS_DEADLINE_MISSED,
                  "the program did not send what line %d of the script expects within %" PRId64
                  " ms",
                  peer->expecting_line, peer->missed_within_ms),
            "Compare that line with what the program sends, and see that the program flushes it.");
    if (may_have_timed_out(evidence) && !peer->sent && (peer->in_handshake || !peer->received) &&
        evidence->is_built_in)
        return timed_out_too_soon(
            "the program's timeout ran out before it had sent its request: raise --timeout");
    if (peer->in_handshake)
        return with_fix(found(DIAGNOSIS_UNDETERMINED, "the TLS handshake failed: %s",
                              peer->tls_failure ? peer->tls_failure : "the program left it"),
                        "Make the program speak TLS, and trust the certificate in the file {ca}.");
    return with_fix(found(DIAGNOSIS_UNDETERMINED,
                          "the program ended its stream without sending what line %d of the "
                          "script expects",
                          evidence->peer.expecting_line),
                    "Compare that line with what the program sends.");
}

/* The program has a timeout of its own, and that is what ended a case which it should have passed.
 */
static struct finding timed_out_in_health(const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    int64_t whole_ms = peer->kept_alive ? peer->last_send_ms : peer->ended_ms;
    int64_t left_ms = peer->other_ended_first && peer->other_ended_ms > peer->last_send_ms
                          ? peer->other_ended_ms
                          : evidence->exit.at_ms;
    if (!whole_ms || left_ms - whole_ms < evidence->timeout_ms / 2)
        return timed_out_too_soon(
            "the program's timeout ran out before the script had ended: raise it");
    struct finding finding =
        peer->ending == ENDING_NONE || peer->other_ended_first
            ? missed_end_of_reply(
                  "the reply was whole, and the program went on waiting until its timeout")
            : found(DIAGNOSIS_EOF_MISSED,
                    "the stream had ended, and the program went on waiting until its timeout");
    return with_doubt(finding, DOUBT_TIMING);
}

static struct finding judge_success(const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    bool got_no_reply = peer->owes_reply && peer->ending != ENDING_NONE && evidence->need_not_retry;
    if (got_no_reply && !exited_cleanly(evidence)) return (struct finding){0};
    if (got_no_reply)
        return with_fix(found(DIAGNOSIS_TRUNCATION_HIDDEN,
                              "the peer ended a kept-alive connection just as it was reused, and "
                              "the program exited 0 without a reply"),
                        "When a reused connection ends before the reply has begun, send the "
                        "request again on a new one, or fail.");
    if (exited_cleanly(evidence) && evidence->peer.ending == ENDING_NONE)
        return with_fix(whole_or_lost(evidence, evidence->wanted_bytes),
                        "The program exited 0 while the stream was still open. Keep reading until "
                        "a read gives 0, even once stdin has ended.");
    if (exited_cleanly(evidence)) return whole_or_lost(evidence, evidence->wanted_bytes);
    if (evidence->fin_lay_unread)
        return found(DIAGNOSIS_EOF_MISSED,
                     "the FIN lay unread until the program gave up with status %" PRId64,
                     evidence->exit.status);
    if (evidence->never_came_back)
        return with_fix(found(DIAGNOSIS_UNDETERMINED,
                              "the program exited with status %" PRId64
                              " and did not connect again, though the script wants success",
                              evidence->exit.status),
                        "Make the program try again on a new connection, or write 'want failure' "
                        "in the script.");
    /* A program that is slow to start and then quick to fail has not timed out. */
    if (may_have_timed_out(evidence) &&
        evidence->exit.at_ms - peer->connected_ms >= evidence->timeout_ms / 2)
        return timed_out_in_health(evidence);
    struct finding finding =
        found(DIAGNOSIS_UNDETERMINED, "the program exited with status %" PRId64 " %s",
              evidence->exit.status,
              evidence->peer.ending == ENDING_NONE ? "while the stream was open and healthy"
                                                   : "although the stream ended in good order");
    finding.possible = POSSIBLY(DIAGNOSIS_CRASHED) | POSSIBLY(DIAGNOSIS_EOF_MISSED);
    bool uploaded_late = peer->upload_matched && !peer->awaited_upload;
    if (may_have_timed_out(evidence) || uploaded_late) finding.doubt = DOUBT_TIMING;
    if (peer->ending == ENDING_CLOSE && evidence->is_built_in) finding.doubt = DOUBT_CLOSE;
    return with_fix(finding, "Read the program's stderr. It must exit 0 at a clean end of stream.");
}

static struct finding false_success(const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    if (peer->ending == ENDING_RESET && evidence->resets_blur)
        return nothing_shown("Wine can report a reset as a clean end of stream");
    if (peer->skipped_notify && peer->ending != ENDING_NONE && !peer->requests)
        return with_fix(
            found(DIAGNOSIS_TRUNCATION_HIDDEN,
                  "the TLS stream ended without close_notify, and the program exited 0"),
            "Anybody on the path can forge a FIN, so only close_notify is a clean end. Turn off "
            "the option that lets an unexpected end pass, such as Python's suppress_ragged_eofs "
            "and OP_IGNORE_UNEXPECTED_EOF. "
            "Go and Node have none: if your protocol marks its own end, --exclude this case.");
    if (peer->requests && peer->ending != ENDING_NONE && peer->ending != ENDING_RESET)
        return with_fix(found(DIAGNOSIS_TRUNCATION_HIDDEN,
                              "the peer cut its reply short, and the program exited 0"),
                        "A reply is whole only with all of its headers and its Content-Length or "
                        "last chunk, or if it has neither, with a clean end (under TLS, "
                        "close_notify). Fail on anything less.");
    if (peer->ending == ENDING_RESET && !peer->endless)
        return found(DIAGNOSIS_TRUNCATION_HIDDEN,
                     "the peer reset the connection, and the program exited 0");
    if (peer->ending != ENDING_NONE && !peer->endless)
        return missed_cut("the peer cut its reply short, and the program exited 0");
    if (evidence->want == WANT_TIMEOUT &&
        evidence->exit.at_ms - peer->connected_ms >= evidence->timeout_ms / 2)
        return found(DIAGNOSIS_TRUNCATION_HIDDEN,
                     "the stream never ended, and the program exited 0 after its timeout");
    return with_fix(one_of(POSSIBLY(DIAGNOSIS_DATA_LOST) | POSSIBLY(DIAGNOSIS_TRUNCATION_HIDDEN),
                           "the program exited 0 while the stream was still open"),
                    "Keep reading until a read gives 0.");
}

static struct finding gave_up_early(const struct evidence *evidence, int64_t lasted_ms) {
    struct finding finding =
        found(DIAGNOSIS_UNDETERMINED,
              "the program gave up after %" PRId64 " ms, before its timeout of %" PRId64 " ms",
              lasted_ms, evidence->timeout_ms);
    finding.explains_others = true;
    return with_fix(finding, "Read the program's stderr. {timeout_ms} is in milliseconds, and "
                             "{timeout_s} in seconds.");
}

static struct finding judge_timeout(const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    int64_t lasted_ms = evidence->exit.at_ms - evidence->started_ms;
    if (lasted_ms < evidence->timeout_ms * 9 / 10) return gave_up_early(evidence, lasted_ms);
    if (evidence->is_built_in && peer->longest_gap_ms >= evidence->timeout_ms * 9 / 10)
        return timed_out_too_soon(
            "the drip paused for so long that any timeout could fire: raise --timeout");
    if (evidence->wanted_bytes >= 0) return whole_or_lost(evidence, evidence->wanted_bytes);
    /* Closing on unread bytes makes a reset, so after a FIN the program had read all it got. */
    bool read_it_all = peer->other_ending == ENDING_HALF_CLOSE && !evidence->resets_blur &&
                       evidence->exit.at_ms - peer->last_send_ms >= evidence->timeout_ms / 2;
    /* A program that fails need print nothing at all, and may keep an unfinished line to itself. */
    return whole_or_lost(evidence, read_it_all && peer->copy.seen ? peer->sent_in_lines : 0);
}

/* The script wants a timeout, yet has an ending, and the program was there to see it. */
static bool ended_in_place_of_a_timeout(const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    if (evidence->want != WANT_TIMEOUT || peer->endless || peer->ending == ENDING_NONE)
        return false;
    return exited_cleanly(evidence) ||
           (!peer->other_ended_first && peer->ended_ms <= evidence->exit.at_ms);
}

static struct finding no_timeout(const struct evidence *evidence) {
    int64_t open_ms = evidence->peer.ended_ms - evidence->peer.connected_ms;
    if (open_ms > evidence->timeout_ms)
        return found(DIAGNOSIS_DEADLINE_MISSED,
                     "the program waited %" PRId64 " ms, until the peer ended the stream, with a "
                     "timeout of %" PRId64 " ms",
                     open_ms, evidence->timeout_ms);
    return with_fix(
        found(DIAGNOSIS_UNDETERMINED, "the script ended the stream before the timeout could pass"),
        "End the script with 'stall', or lower --timeout.");
}

static struct finding judge_client(const struct evidence *evidence) {
    if (evidence->want == WANT_SUCCESS) return judge_success(evidence);
    if (ended_in_place_of_a_timeout(evidence)) return no_timeout(evidence);
    if (exited_cleanly(evidence)) return false_success(evidence);
    if (evidence->failure_status && evidence->exit.status != evidence->failure_status)
        return with_fix(
            found(DIAGNOSIS_UNDETERMINED,
                  "the program exited with status %" PRId64 ", where %" PRId64 " is wanted",
                  evidence->exit.status, evidence->failure_status),
            "Read the program's stderr: it failed for another reason than the one meant.");
    if (evidence->want == WANT_TIMEOUT) return judge_timeout(evidence);
    return whole_or_lost(evidence, evidence->wanted_bytes);
}

/* Either a failure or the right output will do, so all that counts is what a success printed. */
static struct finding judge_either(const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    if (!exited_cleanly(evidence)) {
        struct evidence failed = *evidence;
        failed.want = WANT_FAILURE;
        failed.wanted_bytes = 0;
        return judge_client(&failed);
    }
    if (!peer->copy.differs && peer->copy.matched == evidence->wanted_bytes)
        return (struct finding){0};
    if (peer->ending == ENDING_HALF_CLOSE || peer->ending == ENDING_RESET)
        return false_success(evidence);
    return with_fix(found(DIAGNOSIS_TRUNCATION_HIDDEN,
                          "the program exited 0, and its output is not what the script wants"),
                    "After a reply that is cut short or late, close the connection, and then fail "
                    "or ask again on a new one. A retry must repeat neither output nor a change "
                    "that the server has made, and must report itself on stderr alone.");
}

static struct finding judge_server(const struct evidence *evidence) {
    if (evidence->exit.at_ms && !exited_cleanly(evidence))
        return found(DIAGNOSIS_CRASHED, "the server exited with status %" PRId64,
                     evidence->exit.status);
    if (evidence->peer.ending == ENDING_CLOSE && evidence->peer.other_ending == ENDING_NONE &&
        evidence->program_socket.state == SOCKET_UNKNOWN)
        return nothing_shown("the kernel's TCP table cannot be read here");
    const struct peer_facts *peer = &evidence->peer;
    struct finding finding = whole_or_lost(evidence, evidence->wanted_bytes);
    if (finding.diagnosis || evidence->want != WANT_SUCCESS || peer->other_ended_first ||
        peer->other_ending != ENDING_RESET)
        return finding;
    return with_fix(one_of(POSSIBLY(DIAGNOSIS_DATA_LOST),
                           "the server answered the FIN with a reset, which can destroy a reply "
                           "that the client has yet to read"),
                    "Read to the end of the stream, then close without SO_LINGER 0 or an abort.");
}

static struct finding judge_connect(const struct evidence *evidence) {
    if (evidence->hung)
        return evidence->attempts ? diagnose_connect(evidence) : never_connected(evidence);
    if (!exited_cleanly(evidence)) return (struct finding){0};
    return with_fix(found(DIAGNOSIS_TRUNCATION_HIDDEN,
                          "the connect was never answered, and the program exited 0"),
                    "Treat a connect that times out as a failure, and exit non-zero.");
}

static struct finding missing_phrase(const struct evidence *evidence) {
    const struct phrase *phrase = evidence->missing_phrase;
    int size = phrase->text.size < 120 ? (int)phrase->text.size : 120;
    if (phrase->on_stderr)
        return with_fix(
            found(DIAGNOSIS_UNDETERMINED, "stderr does not hold \"%.*s\"", size, phrase->text.data),
            "Read the program's stderr: it did not say what the script wants it to.");
    return with_fix(found(DIAGNOSIS_DATA_LOST, "the %s %s \"%.*s\"",
                          evidence->is_server ? "reply" : "output",
                          evidence->phrase_count ? "has fewer copies than in the healthy case of"
                                                 : "does not hold",
                          size, phrase->text.data),
                    "A reply can come in any pieces, even inside a character. Read on until it is "
                    "whole, and write out all of it.");
}

static struct finding lost_in_upload(const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    bool differs = peer->received > peer->upload_matched;
    /* The upload began only after the answer, which may have been its reason to stop. */
    if (!differs && !peer->awaited_upload) return with_doubt((struct finding){0}, DOUBT_TIMING);
    struct finding finding =
        found(DIAGNOSIS_DATA_LOST, "the upload %s at offset %" PRId64 ", and the program exited 0",
              differs ? "differs from the program's stdin" : "stops short", peer->upload_matched);
    finding.offset = peer->upload_matched;
    return with_doubt(with_fix(finding, "A write may take only some of its bytes, or none. Go on "
                                        "from the count that it gives, until all are sent."),
                      differs ? DOUBT_NONE : DOUBT_TIMING);
}

static struct finding judge_afterwards(const struct evidence *evidence) {
    int64_t uploaded = evidence->peer.upload_matched;
    if (evidence->missing_phrase) return missing_phrase(evidence);
    if (uploaded >= LEAST_UPLOAD && uploaded < evidence->stdin_taken)
        return lost_in_upload(evidence);
    if (!evidence->abandoned_ms) return (struct finding){0};
    struct finding finding = found(
        DIAGNOSIS_STUCK_AFTER_WAKE,
        "the program timed out and connected again, but left its first socket open for %" PRId64
        " ms more",
        evidence->abandoned_ms);
    return with_doubt(
        with_fix(finding, "Close the socket when the timeout fires, before the next attempt."),
        DOUBT_TIMING);
}

struct finding diagnose(const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    const char *crash = system_crash_name(evidence->exit.status, evidence->exit.signal_number);
    bool is_wanted = evidence->failure_status && evidence->exit.status == evidence->failure_status;
    if (crash && !is_wanted) return found(DIAGNOSIS_CRASHED, "the program died of %s", crash);
    if (evidence->connect_unanswered) return judge_connect(evidence);
    if (!peer->connected_ms) return never_connected(evidence);
    if (peer->missed_within_ms || (peer->tls_failure && evidence->hung))
        return unmet_expectation(evidence);
    if (evidence->hung) return diagnose_hang(evidence);
    /* An endless repeat always has one more expect. */
    if (peer->expecting_line && !peer->endless) return unmet_expectation(evidence);
    if (peer->copy.differs && !evidence->allows_success) return wrong_bytes(evidence);
    struct finding finding = evidence->is_server        ? judge_server(evidence)
                             : evidence->allows_success ? judge_either(evidence)
                                                        : judge_client(evidence);
    return finding.diagnosis || finding.shows_nothing ? finding : judge_afterwards(evidence);
}
