#include "diagnosis/diagnose.h"

#include "base/plural.h"

#include <inttypes.h>

static void describe_socket(struct text *lines, const char *owner, struct socket_row row) {
    static const char *const states[] = {[SOCKET_GONE] = "no longer in the kernel's table",
                                         [SOCKET_ESTABLISHED] = "ESTABLISHED",
                                         [SOCKET_CLOSE_WAIT] = "CLOSE_WAIT",
                                         [SOCKET_FIN_WAIT] = "FIN_WAIT",
                                         [SOCKET_CLOSING] = "closed in both directions"};
    if (row.state == SOCKET_UNKNOWN) return;
    text_format(lines, "%s socket: %s", owner, states[row.state]);
    if (row.unread >= 0 && row.state != SOCKET_CLOSING)
        text_format(lines, ", %" PRId64 " unread%s", row.unread,
                    row.state == SOCKET_CLOSE_WAIT && row.unread ? " (the FIN counts as 1)" : "");
    if (row.unsent > 1) text_format(lines, ", %" PRId64 " in its send queue", row.unsent);
    text_add(lines, "\n");
}

static void describe_bytes(struct text *lines, const struct evidence *evidence) {
    const struct peer_facts *peer = &evidence->peer;
    const struct copy_facts *copy = &peer->copy;
    text_format(lines, "the peer sent %" PRId64 " byte%s and received %" PRId64, peer->sent,
                plural(peer->sent), peer->received);
    if (!evidence->is_server) text_format(lines, "; stdout got %" PRId64, copy->seen);
    text_add(lines, "\n");
    if (peer->expecting_line && peer->heard.size && !peer->in_handshake) {
        text_format(lines, "what came for line %d begins with \"", peer->expecting_line);
        text_escape(lines, ESCAPE_TERMINAL, peer->heard.bytes, peer->heard.size);
        text_add(lines, "\"\n");
    }
    if (!copy->differs) return;
    text_format(lines, "at offset %" PRId64 ": wanted \"", copy->matched);
    text_escape(lines, ESCAPE_TERMINAL, copy->wanted, copy->wanted_size);
    text_add(lines, "\", got \"");
    text_escape(lines, ESCAPE_TERMINAL, copy->got, copy->got_size);
    text_add(lines, "\"\n");
}

static void describe_probe(struct text *lines, const struct evidence *evidence) {
    static const char *const probes[] = {[PROBE_LINE] = "the peer sent one more line",
                                         [PROBE_FIN] = "the peer sent one more line and then a FIN",
                                         [PROBE_RESET] = "the peer then reset the connection",
                                         [PROBE_DRAIN] = "the peer read again",
                                         [PROBE_NEIGHBOUR] = "the other connection closed"};
    static const char *const reactions[] = {[REACTION_UNSEEN] = "what followed showed nothing",
                                            [REACTION_NONE] = "the program did not react",
                                            [REACTION_WENT_ON] = "the program went on"};
    if (evidence->probe == PROBE_NONE) return;
    text_format(lines, "when %s, %s\n", probes[evidence->probe], reactions[evidence->reaction]);
}

void describe_evidence(const struct evidence *evidence, struct text *lines) {
    if (evidence->peer.connected_ms) describe_bytes(lines, evidence);
    if (evidence->hung || evidence->fin_lay_unread)
        describe_socket(lines, "the program's", evidence->program_socket);
    describe_socket(lines, "the peer's", evidence->peer_socket);
    if (evidence->connect_unanswered)
        text_format(lines, "connects seen: %d; the program's socket: %s\n", evidence->attempts,
                    evidence->is_connecting ? "SYN_SENT" : "none");
    if (evidence->released_socket) text_add(lines, "the program no longer holds its socket\n");
    if (evidence->window_ms)
        text_format(lines, "CPU: %" PRId64 " ms in the last %" PRId64 " ms\n", evidence->cpu_ms,
                    evidence->window_ms);
    describe_probe(lines, evidence);
    if (!evidence->exit.at_ms)
        text_add(lines, "the program was still running\n");
    else if (evidence->exit.signal_number)
        text_format(lines, "the program was ended by signal %d\n", evidence->exit.signal_number);
    else
        text_format(lines, "exit status: %" PRId64 "\n", evidence->exit.status);
}
