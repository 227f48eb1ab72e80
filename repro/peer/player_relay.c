/* The steps that relay between the program and the upstream. Between two of them the connection to
   the upstream rests, and the program's input belongs to the other steps. */
#include "base/clock.h"
#include "base/plural.h"
#include "peer/player.h"
#include "relay/link.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { ORDER_CHECK_MS = 25 };

struct relay {
    struct link link;
    const struct step *step;         /* the one being played */
    int64_t passed[DIRECTION_COUNT]; /* within that step */
    bool has_met_limit;
};

static enum direction direction_of(const struct step *step) {
    return step->is_upstream ? REQUESTS : REPLIES;
}

static size_t admit(void *context, enum direction direction, const char *data, size_t size) {
    struct relay *relay = context;
    const struct step *step = relay->step;
    (void)data;
    if ((step->kind == STEP_RELAY_TURN && direction == REQUESTS && relay->passed[REPLIES]) ||
        (step->kind == STEP_RELAY_REQUEST && direction == REPLIES && relay->passed[REQUESTS]))
        relay->has_met_limit = true;
    if (relay->has_met_limit) return 0;
    if (step->kind != STEP_RELAY_BYTES || direction != direction_of(step)) return size;
    return (size_t)smaller((int64_t)size, step->amount - relay->passed[direction]);
}

static void passed(void *context, enum direction direction, const char *data, size_t size) {
    struct relay *relay = context;
    const struct step *step = relay->step;
    (void)data;
    relay->passed[direction] += (int64_t)size;
    if (step->kind == STEP_RELAY_BYTES && relay->passed[direction_of(step)] == step->amount)
        relay->has_met_limit = true;
}

/* The upstream is not connected to until bytes are first relayed. */
static struct relay *relay_of(struct peer *peer) {
    if (peer->relay) return peer->relay;
    struct relay *relay = peer->relay = allocate(1, sizeof *relay);
    link_open(&relay->link, &peer->wire, peer->setup.upstream, (struct gate){admit, passed, relay});
    for (enum direction direction = REQUESTS; direction < DIRECTION_COUNT; direction++)
        relay->link.flows[direction].queue.random = peer->setup.seed;
    return relay;
}

static void set_shape(struct relay *relay, const struct step *step) {
    struct shape *shape = &relay->link.flows[direction_of(step)].queue.shape;
    if (step->kind == STEP_RATE) shape->bytes_per_second = step->amount;
    if (step->kind == STEP_LATENCY) {
        shape->latency_ms = step->amount;
        shape->jitter_ms = step->second_ms;
    }
    if (step->kind == STEP_SLICE) {
        shape->slice_size = step->amount;
        shape->slice_gap_ms = step->second_ms;
    }
}

static void begin_step(struct peer *peer, const struct step *step) {
    struct relay *relay = peer->relay;
    struct flow *requests = &relay->link.flows[REQUESTS];
    relay->step = step;
    relay->passed[REQUESTS] = relay->passed[REPLIES] = 0;
    relay->has_met_limit = false;
    requests->is_deaf = peer->facts.deaf;
    if (peer->input.size) queue_add(&requests->queue, peer->input.data, peer->input.size);
    peer->input.size = 0;
    if (peer->facts.other_ending == ENDING_HALF_CLOSE && !requests->is_drained) {
        requests->is_drained = requests->got_fin = true;
        requests->ended_ms = now_ms();
    }
}

/* The end of the server's stream completes a turn, and a `relay` that has steps after it. These
   then decide how the connection ends. In the middle of any other step it is passed on. */
static bool may_end_with_stream(const struct relay *relay) {
    const struct step *step = relay->step;
    return step->kind == STEP_RELAY ? !step->is_last
                                    : step->kind == STEP_RELAY_TURN && relay->passed[REPLIES];
}

static bool is_complete(const struct relay *relay) {
    return relay->has_met_limit ||
           (may_end_with_stream(relay) && link_ending_is_due(&relay->link, REPLIES));
}

static void end_step(struct peer *peer) {
    struct relay *relay = peer->relay;
    struct queue *requests = &relay->link.flows[REQUESTS].queue;
    char what[80];
    if (queue_size(requests))
        text_append(&peer->input, requests->bytes.data + requests->first, queue_size(requests));
    queue_clear(requests);
    if (relay->link.status && relay->link.status != UV_EAGAIN)
        (void)snprintf(what, sizeof what, "peer cannot reach the upstream: %s",
                       uv_strerror(relay->link.status));
    else
        (void)snprintf(what, sizeof what, "peer relayed %" PRId64 " byte%s up and %" PRId64 " down",
                       relay->passed[REQUESTS], plural(relay->passed[REQUESTS]),
                       relay->passed[REPLIES]);
    player_note(peer, what);
    if (relay->link.flows[REQUESTS].got_reset) player_note_other_ending(peer, WIRE_RESET);
    if (!relay->link.is_over) return;
    peer->facts.closed = true;
    peer->wire.operations.close(&peer->wire);
}

static void relay_until_complete(struct peer *peer) {
    struct relay *relay = peer->relay;
    struct link *link = &relay->link;
    const struct flow *requests = &link->flows[REQUESTS];
    struct peer_facts *facts = &peer->facts;
    int64_t received_before = facts->received - (int64_t)queue_size(&requests->queue);
    int64_t sent_before = facts->sent;
    for (;;) {
        link_move_bytes(link);
        link->flows[REPLIES].holds_ending = relay->has_met_limit || may_end_with_stream(relay);
        link_pass_endings(link);
        facts->sent = sent_before + relay->passed[REPLIES];
        facts->received =
            received_before + relay->passed[REQUESTS] + (int64_t)queue_size(&requests->queue);
        if (requests->got_fin && facts->other_ending == ENDING_NONE)
            player_note_other_ending(peer, WIRE_EOF);
        if (link->is_over || is_complete(relay) || !player_may_continue(peer)) return;
        struct socket_watch watches[DIRECTION_COUNT];
        size_t count = 0;
        int64_t timeout_ms = ORDER_CHECK_MS;
        link_watch(link, watches, &count, &timeout_ms);
        socket_wait_for_any(watches, count, (int)timeout_ms);
    }
}

bool play_relay(struct peer *peer, const struct step *step) {
    struct relay *relay = relay_of(peer);
    if (!step_relays(step)) {
        set_shape(relay, step);
        return true;
    }
    begin_step(peer, step);
    relay_until_complete(peer);
    end_step(peer);
    return !relay->link.is_over && is_complete(relay);
}

void player_leave_upstream(struct peer *peer) {
    if (!peer->relay) return;
    link_close(&peer->relay->link);
    free(peer->relay);
    peer->relay = NULL;
}
