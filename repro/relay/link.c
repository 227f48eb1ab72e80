#include "relay/link.h"

#include "base/clock.h"
#include "system/system.h"

enum {
    ROUND_LIMIT = 16, /* so that one busy link leaves time for the others */
    /* A reset destroys what is still on its way, so it waits for a target that reads. For one that
       takes nothing for this long it waits no more, just as it would not without a relay. */
    RESET_WAIT_MS = 1000,
    RESET_CHECK_MS = 2
};

static enum direction opposite(enum direction direction) {
    return direction == REQUESTS ? REPLIES : REQUESTS;
}

static struct wire *source_of(struct link *link, enum direction direction) {
    return direction == REQUESTS ? link->client : &link->server;
}

void link_open(struct link *link, struct wire *client, const struct upstream *upstream,
               struct gate gate) {
    *link = (struct link){.client = client,
                          .server.operations = plain_wire_operations,
                          .dial.upstream = upstream,
                          .status = UV_EAGAIN,
                          .gate = gate};
}

static void note_ending(struct flow *flow, bool is_reset) {
    if (!flow->ended_ms) flow->ended_ms = now_ms();
    if (is_reset)
        flow->got_reset = true;
    else if (!flow->got_reset)
        flow->got_fin = true;
}

static bool wants_input(const struct flow *flow) {
    return !flow->is_drained && !flow->is_deaf && queue_has_room(&flow->queue);
}

static int64_t ending_due_ms(const struct flow *flow) {
    return flow->ended_ms + flow->queue.shape.latency_ms;
}

static bool has_waited_for_target(const struct flow *flow) {
    return now_ms() - larger(flow->passed_ms, ending_due_ms(flow)) >= RESET_WAIT_MS;
}

static bool take_input(struct link *link, enum direction direction) {
    struct flow *flow = &link->flows[direction];
    struct wire *source = source_of(link, direction);
    if (!source->is_open) return false;
    /* No read will meet a reset if the source has ended, or if the target has stopped reading. */
    bool is_stuck = flow->is_blocked && !wants_input(flow) && has_waited_for_target(flow);
    if ((flow->is_drained || is_stuck) && socket_has_failed(source->socket))
        note_ending(flow, true);
    if (!wants_input(flow)) return false;
    char buffer[QUEUE_CHUNK_SIZE];
    size_t count = 0;
    enum wire_status status = source->operations.receive(source, buffer, sizeof buffer, &count);
    if (status == WIRE_AGAIN) return false;
    if (status == WIRE_OK) {
        queue_add(&flow->queue, buffer, count);
        return true;
    }
    flow->is_drained = true;
    note_ending(flow, status == WIRE_RESET ||
                          (system_blurs_resets() && socket_has_failed(source->socket)));
    return true;
}

/* The failed send has used up the socket's error, so the next reads end as they would at a FIN.
   EPIPE tells that a real FIN came before the reset. */
static void note_failed_send(struct flow *from_target) {
    if (socket_last_error() == UV_EPIPE) note_ending(from_target, false);
    note_ending(from_target, true);
}

static bool pass_bytes(struct link *link, enum direction direction) {
    struct flow *flow = &link->flows[direction];
    struct flow *back = &link->flows[opposite(direction)];
    struct wire *target = source_of(link, opposite(direction));
    flow->is_blocked = flow->is_held = false;
    if (!target->is_open || back->got_reset) {
        queue_clear(&flow->queue);
        return false;
    }
    const char *data = NULL;
    size_t size = queue_peek(&flow->queue, &data);
    if (!size) return false;
    size = link->gate.admit(link->gate.context, direction, data, size);
    flow->is_held = !size;
    if (!size) return false;
    size_t count = 0;
    enum wire_status status = target->operations.send(target, data, size, false, &count);
    flow->is_blocked = status == WIRE_AGAIN;
    if (status == WIRE_AGAIN) return false;
    if (status != WIRE_OK) {
        note_failed_send(back);
        return true;
    }
    link->gate.passed(link->gate.context, direction, data, count);
    link->replies_begun += direction == REPLIES && !link->is_in_reply;
    link->is_in_reply = direction == REPLIES;
    flow->passed_ms = now_ms();
    queue_remove(&flow->queue, count);
    return true;
}

bool link_ending_is_due(const struct link *link, enum direction direction) {
    const struct flow *flow = &link->flows[direction];
    return flow->is_drained && !queue_size(&flow->queue) && now_ms() >= ending_due_ms(flow);
}

static void pass_ending(struct link *link, enum direction direction) {
    struct flow *flow = &link->flows[direction];
    struct wire *target = source_of(link, opposite(direction));
    if (!flow->ended_ms || flow->holds_ending || !target->is_open) return;
    bool is_due = link_ending_is_due(link, direction);
    if (is_due && flow->got_fin && !flow->passed_fin) {
        target->operations.half_close(target);
        flow->passed_fin = true;
    }
    if (!flow->got_reset) return;
    bool has_waited = has_waited_for_target(flow);
    if (is_due ? has_waited || !socket_unacknowledged(target->socket)
               : has_waited && flow->is_blocked) {
        target->operations.reset(target);
        link->is_over = true;
    }
}

void link_move_bytes(struct link *link) {
    if (link->status == UV_EAGAIN) link->status = dial_step(&link->dial, &link->server);
    if (link->status == UV_EAGAIN || link->is_over) return;
    if (link->status) {
        link->client->operations.reset(link->client);
        link->is_over = true;
        return;
    }
    link->has_more_to_do = true;
    for (int round = 0; round < ROUND_LIMIT && link->has_more_to_do; round++) {
        /* Replies go first: what the server has sent by now is no answer to the next request. */
        bool moved = take_input(link, REPLIES);
        moved |= pass_bytes(link, REPLIES);
        moved |= take_input(link, REQUESTS);
        moved |= pass_bytes(link, REQUESTS);
        link->has_more_to_do = moved;
    }
}

void link_pass_endings(struct link *link) {
    if (link->status || link->is_over) return;
    pass_ending(link, REPLIES);
    pass_ending(link, REQUESTS);
    if (link->flows[REQUESTS].passed_fin && link->flows[REPLIES].passed_fin) link->is_over = true;
}

static int64_t next_act_in_ms(const struct flow *flow) {
    if (queue_size(&flow->queue))
        return flow->is_blocked || flow->is_held ? INT64_MAX : queue_wait_ms(&flow->queue);
    bool owes_ending = flow->got_reset || (flow->got_fin && !flow->passed_fin);
    if (!owes_ending || flow->holds_ending) return INT64_MAX;
    return larger(ending_due_ms(flow) - now_ms(), RESET_CHECK_MS);
}

void link_watch(const struct link *link, struct socket_watch *watches, size_t *count,
                int64_t *timeout_ms) {
    if (link->is_over) return;
    if (link->status) {
        if (link->server.is_open)
            watches[(*count)++] = (struct socket_watch){link->server.socket, false, true};
        return;
    }
    for (enum direction direction = REQUESTS; direction < DIRECTION_COUNT; direction++) {
        const struct wire *wire = direction == REQUESTS ? link->client : &link->server;
        const struct socket_watch watch = {wire->socket, wants_input(&link->flows[direction]),
                                           link->flows[opposite(direction)].is_blocked};
        if (wire->is_open && (watch.to_receive || watch.to_send)) watches[(*count)++] = watch;
        *timeout_ms = smaller(*timeout_ms, next_act_in_ms(&link->flows[direction]));
    }
    if (link->has_more_to_do) *timeout_ms = 0;
}

void link_drop_server(struct link *link) {
    link->server.operations.close(&link->server);
    for (enum direction direction = REQUESTS; direction < DIRECTION_COUNT; direction++) {
        queue_clear(&link->flows[direction].queue);
        link->flows[direction].holds_ending = true;
    }
}

void link_close(struct link *link) {
    link_drop_server(link);
    link->is_over = true;
}
