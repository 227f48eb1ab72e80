#include "sweep/striker.h"

#include "base/clock.h"

#include <string.h>

enum { SETTLE_LIMIT_MS = 1000, SETTLE_BLIND_MS = 100, LOOK_EVERY_MS = 15 };

static enum direction struck_direction(const struct striker *striker) {
    return striker->setup.strike.fault == FAULT_DEAF ? REQUESTS : REPLIES;
}

/* The turn that the next bytes in this direction belong to. */
static int64_t next_turn(const struct link *link, enum direction direction) {
    return link->replies_begun + (direction == REQUESTS || !link->is_in_reply);
}

static int64_t next_offset(const struct relayed *relayed, enum direction direction) {
    return relayed->link.is_in_reply == (direction == REPLIES) ? relayed->sizes[direction] : 0;
}

static void note_progress(struct proxy_facts *facts) {
    int64_t at_ms = now_ms();
    if (facts->progress_ms)
        facts->longest_quiet_ms = larger(facts->longest_quiet_ms, at_ms - facts->progress_ms);
    facts->progress_ms = at_ms;
}

static void note_reaction(struct proxy_facts *facts) {
    if (facts->struck_ms && !facts->reacted_ms) facts->reacted_ms = now_ms();
}

static void reach_point(struct striker *striker, enum direction direction, const char *data,
                        size_t size) {
    struct proxy_facts *facts = &striker->facts;
    const struct relayed *victim = striker->victim;
    striker->reached_ms = striker->looked_ms = now_ms();
    facts->struck_at = (struct point){victim->number, next_turn(&victim->link, direction),
                                      next_offset(victim, direction)};
    if (!facts->struck_at.offset) facts->before_size = 0;
    /* A request is never shown, since it may hold a password. */
    facts->after_size = direction == REPLIES ? (size_t)smaller((int64_t)size, CUT_TEXT_SIZE) : 0;
    memcpy(facts->after, data, facts->after_size);
}

static size_t admit(void *context, enum direction direction, const char *data, size_t size) {
    struct relayed *relayed = context;
    struct striker *striker = relayed->striker;
    const struct strike *strike = &striker->setup.strike;
    int64_t passed = relayed->link.flows[direction].queue.passed;
    if (strike->fault == FAULT_NONE || striker->facts.released_ms ||
        relayed->number != strike->point.connection || direction != struck_direction(striker) ||
        next_turn(&relayed->link, direction) < strike->point.turn)
        return size;
    if (!striker->victim) {
        striker->victim = relayed;
        striker->limit = passed + strike->point.offset;
    }
    if (passed == striker->limit && !striker->reached_ms)
        reach_point(striker, direction, data, size);
    return (size_t)smaller((int64_t)size, striker->limit - passed);
}

static void keep_last_bytes(struct proxy_facts *facts, const char *data, size_t size) {
    size_t added = (size_t)smaller((int64_t)size, CUT_TEXT_SIZE);
    size_t kept = (size_t)smaller((int64_t)facts->before_size, CUT_TEXT_SIZE - (int64_t)added);
    memmove(facts->before, facts->before + facts->before_size - kept, kept);
    memcpy(facts->before + kept, data + size - added, added);
    facts->before_size = kept + added;
}

/* What a program sends into a stall is no progress, or its heartbeats would hide a hang. */
static void note_send_into_fault(struct striker *striker) {
    struct proxy_facts *facts = &striker->facts;
    if (now_ms() - larger(facts->struck_ms, facts->last_such_send_ms) < striker->setup.wait_ms)
        return;
    facts->sends_after_waits++;
    facts->last_such_send_ms = now_ms();
    note_reaction(facts);
}

static void passed(void *context, enum direction direction, const char *data, size_t size) {
    struct relayed *relayed = context;
    struct striker *striker = relayed->striker;
    struct proxy_facts *facts = &striker->facts;
    (void)recording_add(striker->setup.recording, relayed->number,
                        next_turn(&relayed->link, direction), direction, data, size);
    relayed->sizes[direction == REPLIES ? REQUESTS : REPLIES] = 0;
    relayed->sizes[direction] += (int64_t)size;
    bool is_victim = relayed == striker->victim;
    if (is_victim && direction == REPLIES && !striker->reached_ms)
        keep_last_bytes(facts, data, size);
    if (is_victim && facts->released_ms) facts->moved_since = true;
    if (!is_victim || !facts->struck_ms || facts->released_ms)
        note_progress(facts);
    else if (direction == REQUESTS)
        note_send_into_fault(striker);
}

void striker_admit(struct striker *striker, struct relayed *relayed) {
    struct proxy_facts *facts = &striker->facts;
    relayed->striker = striker;
    relayed->number = ++facts->connections;
    if (!facts->first_connected_ms) facts->first_connected_ms = now_ms();
    if (relayed->number == striker->setup.strike.point.connection) {
        facts->connection = connection_on(&relayed->client);
        facts->peer.connected_ms = now_ms();
    }
    note_progress(facts);
    note_reaction(facts);
    link_open(&relayed->link, &relayed->client, striker->setup.upstream,
              (struct gate){admit, passed, relayed});
    relayed->link.flows[REPLIES].queue.shape.latency_ms = striker->setup.latency_ms;
}

/* Windows drops unread bytes at a reset, and libuv on Linux can take a reset that comes with them
   for a clean end. The program is to meet the reset at the point, so it gets time to read. */
static bool has_settled(struct striker *striker) {
    int64_t waited_ms = now_ms() - striker->reached_ms;
    if (!system_counts_unread()) return waited_ms >= SETTLE_BLIND_MS;
    if (now_ms() - striker->looked_ms < LOOK_EVERY_MS) return false;
    striker->looked_ms = now_ms();
    return waited_ms >= SETTLE_LIMIT_MS ||
           (!socket_unacknowledged(striker->victim->client.socket) &&
            connection_program_socket(&striker->facts.connection).unread <= 0);
}

static void end_stream(struct striker *striker, enum ending ending) {
    struct relayed *victim = striker->victim;
    struct peer_facts *peer = &striker->facts.peer;
    peer->ending = ending;
    peer->ended_ms = now_ms();
    peer->closed = ending == ENDING_RESET;
    if (ending == ENDING_RESET) {
        striker_reset(striker);
    } else {
        link_drop_server(&victim->link);
        victim->client.operations.half_close(&victim->client);
    }
}

static void strike(struct striker *striker) {
    struct proxy_facts *facts = &striker->facts;
    enum fault fault = striker->setup.strike.fault;
    bool settles = fault == FAULT_RESET || striker->setup.strike.is_apart;
    if (settles && !has_settled(striker)) return;
    facts->peer.ended_alone = settles && now_ms() - striker->reached_ms < SETTLE_LIMIT_MS;
    facts->struck_ms = facts->peer.progress_ms = facts->progress_ms = now_ms();
    facts->connections_before = facts->connections;
    facts->peer.endless = fault_is_silent(fault);
    facts->peer.deaf = striker->victim->link.flows[REQUESTS].is_deaf = fault == FAULT_DEAF;
    if (fault == FAULT_FIN) end_stream(striker, ENDING_HALF_CLOSE);
    if (fault == FAULT_RESET) end_stream(striker, ENDING_RESET);
}

static void review_victim(struct striker *striker) {
    struct proxy_facts *facts = &striker->facts;
    struct peer_facts *peer = &facts->peer;
    const struct relayed *victim = striker->victim;
    const struct flow *requests = &victim->link.flows[REQUESTS];
    if (striker->reached_ms && !facts->struck_ms && !victim->link.is_over) strike(striker);
    peer->sent = victim->link.flows[REPLIES].queue.passed;
    peer->last_send_ms = victim->link.flows[REPLIES].passed_ms;
    peer->received = requests->queue.passed;
    if (peer->deaf && victim->client.is_open)
        peer->left_unread = socket_unread(victim->client.socket);
    if (requests->ended_ms && peer->other_ending == ENDING_NONE) {
        peer->other_ending = requests->got_fin ? ENDING_HALF_CLOSE : ENDING_RESET;
        peer->other_ended_first = !peer->ended_ms || requests->ended_ms < peer->ended_ms;
        /* A FIN that comes at once is a half-close after the request. */
        if (now_ms() - facts->struck_ms >= striker->setup.wait_ms) note_reaction(facts);
    }
    if (striker->setup.strike.fault == FAULT_LATE && facts->struck_ms &&
        now_ms() - facts->struck_ms >= striker->setup.strike.hold_ms)
        striker_release(striker);
}

static void note_server_fin(struct striker *striker, struct relayed *relayed) {
    const struct link *link = &relayed->link;
    if (relayed->fin_is_noted || !link->flows[REPLIES].passed_fin) return;
    relayed->fin_is_noted = true;
    int64_t client_ended_ms = link->flows[REQUESTS].ended_ms;
    struct turn *turn =
        recording_find(striker->setup.recording, relayed->number, link->replies_begun);
    if (turn)
        turn->ends_with_fin = !client_ended_ms || client_ended_ms <= link->flows[REPLIES].passed_ms;
}

void striker_review(struct striker *striker, struct relayed *relayed) {
    struct proxy_facts *facts = &striker->facts;
    const struct link *link = &relayed->link;
    if (link->status && link->status != UV_EAGAIN) facts->upstream_status = link->status;
    note_server_fin(striker, relayed);
    if (relayed == striker->victim) review_victim(striker);
    bool is_held_up = relayed == striker->victim && facts->struck_ms && !facts->released_ms;
    facts->waits_for_server |=
        !link->is_over && !link->is_in_reply && !is_held_up && !link->flows[REPLIES].ended_ms;
}

bool striker_is_busy(const struct striker *striker) {
    if (!striker->reached_ms || striker->victim->link.is_over) return false;
    return !striker->facts.struck_ms || (striker->facts.released_ms && !striker->facts.moved_since);
}

void striker_release(struct striker *striker) {
    struct proxy_facts *facts = &striker->facts;
    if (!facts->struck_ms || facts->released_ms) return;
    facts->released_ms = facts->progress_ms = now_ms();
    facts->was_reused = facts->sends_after_waits && facts->peer.other_ending == ENDING_NONE;
    facts->peer.deaf = striker->victim->link.flows[REQUESTS].is_deaf = false;
}

void striker_reset(struct striker *striker) {
    struct relayed *victim = striker->victim;
    if (!victim) return;
    link_close(&victim->link);
    if (victim->client.is_open) victim->client.operations.reset(&victim->client);
}

void striker_count_written(struct striker *striker) {
    enum { LIMIT_MS = 3000, WAIT_MS = 50 };
    if (!striker->facts.peer.deaf) return;
    struct wire *client = &striker->victim->client;
    const struct queue *queue = &striker->victim->link.flows[REQUESTS].queue;
    striker->facts.written = queue->passed + (int64_t)queue_size(queue);
    for (int64_t limit_ms = now_ms() + LIMIT_MS; client->is_open && now_ms() < limit_ms;) {
        char chunk[QUEUE_CHUNK_SIZE];
        size_t count = 0;
        enum wire_status status = client->operations.receive(client, chunk, sizeof chunk, &count);
        if (status == WIRE_OK)
            striker->facts.written += (int64_t)count;
        else if (status == WIRE_AGAIN)
            client->operations.wait(client, true, false, WAIT_MS);
        else
            return;
    }
}
