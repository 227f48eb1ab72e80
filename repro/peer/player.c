/* The steps of a script. Each returns false if the script cannot go on after it. */
#include "peer/player.h"

#include "base/clock.h"
#include "base/random.h"
#include "system/system.h"

#include <string.h>

enum {
    SETTLE_LIMIT_MS = 3000,
    SETTLE_BLIND_LIMIT_MS = 1000,
    SETTLE_TABLE_EVERY_MS = 20,
    FIN_DELAY_MS = 100
};

static bool rest(struct peer *peer, int64_t duration_ms) {
    int64_t until_ms = now_ms() + duration_ms;
    player_count_progress(peer, until_ms);
    while (player_may_continue(peer)) {
        if (now_ms() >= until_ms) return true;
        player_wait(peer, false, until_ms - now_ms());
    }
    return false;
}

static bool play_pause(struct peer *peer, int64_t duration_ms) {
    if (peer->setup.seed)
        duration_ms = duration_ms / 2 + random_below(&peer->random, duration_ms + 1);
    return rest(peer, duration_ms);
}

static bool play_send(struct peer *peer, const struct step *step, bool before_fin) {
    /* A program that has already gone must not seem to have gone after reading this. */
    if (!peer->facts.sent) player_receive(peer);
    int64_t splits = peer->setup.seed ? random_below(&peer->random, 4) : 0;
    for (int64_t done = 0; done < step->amount;) {
        int64_t size = smaller(step->amount - done, PLAYER_CHUNK_SIZE);
        bool split = splits-- > 0 && size > 1;
        if (split) size = 1 + random_below(&peer->random, size - 1);
        step_bytes(step, done, peer->facts.sent, peer->chunk, (size_t)size);
        done += size;
        if (!player_transmit(peer, peer->chunk, (size_t)size, before_fin && done == step->amount))
            return false;
        if (split && !rest(peer, random_below(&peer->random, 3))) return false;
    }
    return true;
}

/* Waits until the program has read what was sent, as its output or the kernel's table shows. */
static bool play_settle(struct peer *peer) {
    int64_t started_ms = now_ms();
    int64_t looked_ms = started_ms;
    int64_t limit_ms = system_counts_unread() ? SETTLE_LIMIT_MS : SETTLE_BLIND_LIMIT_MS;
    if (!system_counts_unread() && peer->setup.blind_settle_ms)
        limit_ms = smaller(limit_ms, peer->setup.blind_settle_ms);
    while (!peer->settle_gave_up && peer_facts(peer).copy.seen < peer->facts.sent) {
        if (now_ms() - looked_ms >= SETTLE_TABLE_EVERY_MS && system_counts_unread() &&
            peer->wire.local_port) {
            struct socket_row row =
                system_socket_row(peer->wire.remote_port, peer->wire.local_port);
            if (row.unread == 0 || row.state == SOCKET_GONE) break;
            looked_ms = now_ms();
        }
        peer->settle_gave_up = now_ms() - started_ms >= limit_ms;
        if (!rest(peer, 5)) return false;
    }
    if (!peer->settle_gave_up) peer->known_read = peer->facts.sent;
    return true;
}

static bool play_echo(struct peer *peer) {
    peer->facts.deaf = false;
    peer->facts.echoing = true;
    while (peer->input.size || peer->facts.other_ending == ENDING_NONE) {
        size_t size = (size_t)smaller((int64_t)peer->input.size, PLAYER_CHUNK_SIZE);
        memcpy(peer->chunk, text_string(&peer->input), size);
        text_drop_front(&peer->input, size);
        if (!player_may_continue(peer) || !player_transmit(peer, peer->chunk, size, false))
            return false;
        if (!size) player_wait(peer, false, INT64_MAX);
    }
    peer->facts.echoing = false;
    return true;
}

static bool play_ending(struct peer *peer, enum ending ending) {
    struct peer_facts *facts = &peer->facts;
    const struct wire_operations *operations =
        facts->skipped_notify ? &plain_wire_operations : &peer->wire.operations;
    if (ending == ENDING_CLOSE && peer->setup.lingers) ending = ENDING_HALF_CLOSE;
    player_receive(peer); /* unread input would turn a close into a reset */
    player_count_progress(peer, now_ms());
    if (facts->ending == ENDING_NONE) {
        facts->ending = ending;
        facts->ended_ms = now_ms();
        facts->ended_alone =
            peer->known_read == facts->sent || peer_facts(peer).copy.seen == facts->sent;
    }
    facts->closed = ending != ENDING_HALF_CLOSE;
    (void)player_sync(peer); /* first, so that the program's reaction never seems to come earlier */
    if (ending == ENDING_HALF_CLOSE) {
        player_note(peer, facts->skipped_notify ? "peer half-closed without close_notify"
                                                : "peer half-closed");
        operations->half_close(&peer->wire);
    } else if (ending == ENDING_CLOSE) {
        player_note(peer,
                    facts->skipped_notify ? "peer closed without close_notify" : "peer closed");
        operations->close(&peer->wire);
    } else {
        player_note(peer, "peer reset the connection");
        operations->reset(&peer->wire);
    }
    return true;
}

static bool play_stall(struct peer *peer) {
    if (peer->facts.ending != ENDING_NONE) return true;
    peer->facts.endless = true;
    player_note(peer, "peer fell silent");
    while (player_may_continue(peer)) {
        /* A stall outlasts the program, and the upstream may allow only a few connections. */
        if (peer->facts.other_ending != ENDING_NONE) player_leave_upstream(peer);
        player_wait(peer, false, INT64_MAX);
    }
    return false;
}

static bool fin_comes_next(struct cursor ahead) {
    const struct step *next = cursor_next(&ahead);
    return next && (next->kind == STEP_HALF_CLOSE || next->kind == STEP_CLOSE);
}

static bool play_step(struct peer *peer, const struct step *step, const struct cursor *cursor) {
    if (step->skips_notify && peer->in_tls) peer->facts.skipped_notify = true;
    if (step_is_for_relay(step)) return play_relay(peer, step);
    bool sends_fin = step->kind == STEP_HALF_CLOSE || step->kind == STEP_CLOSE;
    if (sends_fin && peer->setup.holds_fin_back && !(play_settle(peer) && rest(peer, FIN_DELAY_MS)))
        return false;
    switch (step->kind) {
    case STEP_SEND:
        return play_send(peer, step, !peer->setup.holds_fin_back && fin_comes_next(*cursor));
    case STEP_EXPECT:
    case STEP_EXPECT_REQUEST:
    case STEP_EXPECT_EOF: return play_expect(peer, step);
    case STEP_ECHO: return play_echo(peer);
    case STEP_TLS: return play_tls(peer, step);
    case STEP_PAUSE: return play_pause(peer, step->amount);
    case STEP_SETTLE: return play_settle(peer);
    case STEP_HALF_CLOSE: return play_ending(peer, ENDING_HALF_CLOSE);
    case STEP_CLOSE: return play_ending(peer, ENDING_CLOSE);
    case STEP_RESET: return play_ending(peer, ENDING_RESET);
    case STEP_STALL: return play_stall(peer);
    case STEP_STOP_READING: peer->facts.deaf = true; return true;
    default: peer->facts.deaf = false; return !peer->setup.upload_size || play_await_upload(peer);
    }
}

static void send_parting_line(struct peer *peer) {
    const struct step line = {.kind = STEP_SEND, .amount = NUMBERED_LINE_SIZE};
    peer->facts.endless = false;
    peer->facts.released = true;
    peer->facts.expecting_line = 0;
    peer->in_run = false;
    uv_mutex_lock(&peer->mutex);
    peer->check.parting_offset = peer->facts.sent;
    uv_mutex_unlock(&peer->mutex);
    (void)play_send(peer, &line, false);
}

/* After a script was cut off, what had come by then still meets its expects, or fails them. */
static void check_remaining_expects(struct peer *peer, struct cursor *cursor) {
    for (const struct step *step; !peer->facts.expecting_line && !peer->facts.kept_alive &&
                                  (step = cursor_next(cursor)) != NULL &&
                                  !cursor_is_endless(cursor);)
        if (step_is_expect(step)) (void)play_expect(peer, step);
}

static void play_script(struct peer *peer) {
    static const struct step implied_tls = {.kind = STEP_TLS, .line = 1, .amount = 13};
    struct cursor cursor = {.script = peer->setup.script};
    peer->keeps_input = true;
    bool goes_on = !peer->setup.starts_tls || play_tls(peer, &implied_tls);
    if (goes_on && peer->setup.delay_ms && !peer->setup.starts_tls)
        goes_on = rest(peer, peer->setup.delay_ms);
    for (const struct step *step; goes_on && (step = cursor_next(&cursor)) != NULL;) {
        peer->facts.endless = cursor_is_endless(&cursor);
        peer->keeps_input = cursor.next <= cursor.script->input_steps;
        goes_on = play_step(peer, step, &cursor);
    }
    player_leave_upstream(peer);
    check_remaining_expects(peer, &cursor);
    peer->keeps_input = false;
}

void player_run(void *argument) {
    struct peer *peer = argument;
    struct peer_facts *facts = &peer->facts;
    play_script(peer);
    enum order order = player_sync(peer);
    if (order != ORDER_STOP && facts->other_ending != ENDING_RESET) {
        if (facts->endless && order != ORDER_PLAY) send_parting_line(peer);
        if (facts->expecting_line) (void)play_ending(peer, ENDING_CLOSE);
        if (facts->kept_alive &&
            !facts->released) { /* the client has asked for the end, or made it */
            facts->kept_alive = facts->endless = false;
            (void)play_ending(peer, ENDING_HALF_CLOSE);
        }
    }
    facts->finished = order != ORDER_STOP || facts->other_ending == ENDING_RESET;
    while ((order = player_sync(peer)) != ORDER_STOP) {
        if (order == ORDER_HALF_CLOSE && facts->released && facts->ending == ENDING_NONE)
            (void)play_ending(peer, ENDING_HALF_CLOSE);
        player_wait(peer, false, INT64_MAX);
    }
    player_receive(peer);
    (void)player_sync(peer);
}
