/* The owner's side of the peer. */
#include "base/clock.h"
#include "peer/player.h"

#include <stdlib.h>

struct peer *peer_start(const struct peer_setup *setup, struct wire *wire) {
    struct peer *peer = allocate(1, sizeof *peer);
    peer->setup = *setup;
    peer->wire = *wire;
    peer->random = setup->seed;
    peer->facts.deaf = setup->starts_deaf;
    peer->facts.connected_ms = peer->facts.progress_ms = now_ms();
    peer->published = peer->facts;
    copy_check_start(&peer->check, setup->script);
    if (uv_mutex_init(&peer->mutex) != 0 || uv_cond_init(&peer->order_changed) != 0) abort();
    if (uv_thread_create(&peer->thread, player_run, peer) == 0) return peer;
    peer->joined = true;
    peer_destroy(peer);
    return NULL;
}

/* Otherwise the next move is the peer's, and if its thread is held up the program is not to blame.
 */
static bool waits_for_program(const struct peer_facts *facts, enum order order) {
    if (order == ORDER_STOP || facts->other_ending == ENDING_RESET || facts->send_blocked)
        return true;
    if (order == ORDER_HALF_CLOSE && facts->ending == ENDING_NONE) return false;
    return facts->finished || facts->endless || facts->expecting_line || facts->echoing ||
           facts->kept_alive;
}

struct peer_facts peer_facts(struct peer *peer) {
    uv_mutex_lock(&peer->mutex);
    struct peer_facts facts = peer->published;
    facts.copy = peer->check.facts;
    if (!waits_for_program(&facts, peer->order))
        facts.progress_ms = larger(facts.progress_ms, now_ms());
    uv_mutex_unlock(&peer->mutex);
    return facts;
}

void peer_check_copy(struct peer *peer, const char *data, size_t size) {
    uv_mutex_lock(&peer->mutex);
    copy_check_feed(&peer->check, data, size);
    uv_mutex_unlock(&peer->mutex);
}

static void give_order(struct peer *peer, enum order order) {
    uv_mutex_lock(&peer->mutex);
    if (order > peer->order) peer->order = order;
    uv_cond_signal(&peer->order_changed);
    uv_mutex_unlock(&peer->mutex);
}

void peer_release(struct peer *peer, bool half_close) {
    give_order(peer, half_close ? ORDER_HALF_CLOSE : ORDER_RELEASE);
}

void peer_resume_reading(struct peer *peer) {
    uv_mutex_lock(&peer->mutex);
    peer->must_read = true;
    uv_mutex_unlock(&peer->mutex);
}

void peer_stop(struct peer *peer) {
    if (peer->joined) return;
    give_order(peer, ORDER_STOP);
    (void)uv_thread_join(&peer->thread);
    peer->joined = true;
}

void peer_abort(struct peer *peer) {
    peer_stop(peer);
    peer->wire.operations.reset(&peer->wire);
}

const struct timeline *peer_timeline(const struct peer *peer) {
    return &peer->timeline;
}

void peer_destroy(struct peer *peer) {
    if (!peer) return;
    peer_stop(peer);
    peer->wire.operations.destroy(&peer->wire);
    uv_cond_destroy(&peer->order_changed);
    uv_mutex_destroy(&peer->mutex);
    text_free(&peer->input);
    free(peer);
}
