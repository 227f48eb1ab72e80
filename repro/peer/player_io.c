/* How the peer's thread waits, receives and sends. */
#include "base/clock.h"
#include "base/plural.h"
#include "peer/player.h"
#include "system/sockets.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { ORDER_CHECK_MS = 25, INPUT_LIMIT = 1 << 20, UPLOAD_PIECE_SIZE = 8192, RECEIVE_SIZE = 16384 };

enum order player_sync(struct peer *peer) {
    if (peer->facts.deaf && peer->wire.is_open)
        peer->facts.left_unread = socket_unread(peer->wire.socket);
    uv_mutex_lock(&peer->mutex);
    if (peer->must_read) peer->facts.deaf = false;
    peer->published = peer->facts;
    enum order order = peer->order;
    uv_mutex_unlock(&peer->mutex);
    return order;
}

bool player_may_continue(struct peer *peer) {
    enum order order = player_sync(peer);
    if (order == ORDER_STOP || peer->facts.other_ending == ENDING_RESET) return false;
    return order == ORDER_PLAY || !peer->facts.endless;
}

void player_count_progress(struct peer *peer, int64_t at_ms) {
    if (!peer->facts.endless) peer->facts.progress_ms = at_ms;
}

void player_note(struct peer *peer, const char *what) {
    if (peer->setup.log && peer->in_run) {
        char sends[64];
        int64_t size = peer->facts.sent - peer->sent_before_run;
        (void)snprintf(sends, sizeof sends, "peer sent %" PRId64 " byte%s", size, plural(size));
        peer->setup.log(peer->setup.context, sends);
    }
    if (peer->setup.log) peer->setup.log(peer->setup.context, what);
    timeline_add(&peer->timeline, now_ms(), "%s", what);
    peer->in_run = false;
}

void player_note_other_ending(struct peer *peer, enum wire_status status) {
    struct peer_facts *facts = &peer->facts;
    if (facts->ending == ENDING_NONE) facts->other_ended_first = true;
    if (!facts->other_ended_ms) {
        facts->other_ended_ms = now_ms();
        facts->other_ended_unserved = !facts->sent;
    }
    facts->other_ending = status == WIRE_EOF ? ENDING_HALF_CLOSE : ENDING_RESET;
    player_note(peer, status == WIRE_EOF ? "peer got the program's FIN" : "peer got a reset");
}

void player_hear(struct peer *peer, const char *data, size_t size) {
    struct heard *heard = &peer->facts.heard;
    size = (size_t)smaller((int64_t)size, (int64_t)(sizeof heard->bytes - heard->size));
    memcpy(heard->bytes + heard->size, data, size);
    heard->size += size;
}

static bool is_listening(const struct peer *peer) {
    return !peer->facts.deaf && !peer->facts.closed && peer->facts.other_ending == ENDING_NONE &&
           (!peer->keeps_input || peer->input.size < INPUT_LIMIT);
}

/* An echo is progress only while it is right, or a babbling program would never be stopped. */
static void check_echo(struct peer *peer, const char *data, size_t size) {
    peer_check_copy(peer, data, size);
    if (peer->setup.on_reply) peer->setup.on_reply(peer->setup.context, data, size);
    struct copy_facts copy = peer_facts(peer).copy;
    if (copy.seen <= peer->facts.sent && !peer->facts.endless)
        peer->facts.progress_ms = larger(peer->facts.progress_ms, now_ms());
}

/* The program's stdin is finite, so a true copy of it is progress however small its pieces are. */
static void check_upload(struct peer *peer, const char *data, size_t size) {
    const struct step numbered = {.kind = STEP_SEND};
    struct peer_facts *facts = &peer->facts;
    char wanted[RECEIVE_SIZE];
    if (facts->upload_matched != facts->received) return;
    size = (size_t)smaller((int64_t)size, peer->setup.upload_size - facts->received);
    step_bytes(&numbered, 0, facts->received, wanted, size);
    for (size_t at = 0; at < size && data[at] == wanted[at]; at++)
        facts->upload_matched++;
    facts->upload_ms = now_ms();
}

void player_receive(struct peer *peer) {
    /* Bounded, so that a program that never stops sending cannot keep the peer here. */
    for (int round = 0; round < 64 && is_listening(peer); round++) {
        char buffer[RECEIVE_SIZE];
        size_t count = 0;
        enum wire_status status =
            peer->wire.operations.receive(&peer->wire, buffer, sizeof buffer, &count);
        if (status == WIRE_AGAIN) return;
        if (status != WIRE_OK) {
            player_note_other_ending(peer, status);
            return;
        }
        if (peer->setup.upload_size) check_upload(peer, buffer, count);
        peer->facts.received += (int64_t)count;
        /* An upload is progress, but a heartbeat is not, and nor is an upload without end. */
        if (count >= UPLOAD_PIECE_SIZE && peer->facts.received <= SCRIPT_BYTE_LIMIT &&
            !peer->setup.checks_echo)
            peer->facts.upload_ms = now_ms();
        player_hear(peer, buffer, count);
        if (peer->keeps_input) text_append(&peer->input, buffer, count);
        if (peer->setup.checks_echo) check_echo(peer, buffer, count);
    }
}

void player_wait(struct peer *peer, bool to_send, int64_t limit_ms) {
    int timeout_ms = (int)larger(smaller(limit_ms, ORDER_CHECK_MS), 0);
    if (to_send || is_listening(peer)) {
        peer->wire.operations.wait(&peer->wire, is_listening(peer), to_send, timeout_ms);
        player_receive(peer);
        return;
    }
    uv_mutex_lock(&peer->mutex);
    if (peer->order != ORDER_STOP)
        (void)uv_cond_timedwait(&peer->order_changed, &peer->mutex, (uint64_t)timeout_ms * 1000000);
    uv_mutex_unlock(&peer->mutex);
}

static void count_sent(struct peer *peer, const char *data, size_t count) {
    struct peer_facts *facts = &peer->facts;
    size_t in_lines = count;
    while (in_lines > 0 && data[in_lines - 1] != '\n')
        in_lines--;
    if (in_lines) facts->sent_in_lines = facts->sent + (int64_t)in_lines;
    facts->owes_reply = false;
    if (peer->in_run)
        peer->timeline.count--;
    else
        peer->sent_before_run = facts->sent;
    facts->sent += (int64_t)count;
    if (facts->endless && facts->last_send_ms)
        facts->longest_gap_ms = larger(facts->longest_gap_ms, now_ms() - facts->last_send_ms);
    facts->last_send_ms = now_ms();
    if (!facts->endless) facts->progress_ms = facts->last_send_ms;
    int64_t run_size = facts->sent - peer->sent_before_run;
    timeline_add(&peer->timeline, facts->last_send_ms, "peer %s %" PRId64 " byte%s",
                 peer->in_run ? "finished sending" : "sent", run_size, plural(run_size));
    peer->in_run = true;
}

bool player_transmit(struct peer *peer, const char *data, size_t size, bool last) {
    while (size > 0 && player_may_continue(peer)) {
        size_t count = 0;
        enum wire_status status = peer->wire.operations.send(&peer->wire, data, size, last, &count);
        peer->facts.send_blocked = status == WIRE_AGAIN;
        if (status == WIRE_AGAIN) {
            player_wait(peer, true, ORDER_CHECK_MS);
        } else if (status == WIRE_OK) {
            count_sent(peer, data, count);
            data += count;
            size -= count;
        } else {
            player_receive(peer); /* a reply may have got here before the reset */
            if (peer->facts.other_ending != ENDING_RESET)
                player_note_other_ending(peer, WIRE_RESET);
        }
    }
    return size == 0;
}
