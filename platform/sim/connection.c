/* Making and ending connections, and carrying their segments. */
#include "platform/sim/connection.h"

#include <stdlib.h>

/* Linux's least retransmission timeout, and the pause before it sends a lost SYN again. */
#define FIRST_RETRANSMISSION_NS SIM_MS(200)
#define LONGEST_RETRANSMISSION_NS SIM_MS(120000)
#define SYN_RETRY_NS SIM_MS(1000)

/* Windows answers a refusal by trying again, so the connect fails only after about two seconds.
   rouse turns that off on loopback alone (SIO_TCP_INITIAL_RTO, as in libuv's src/win/tcp.c). */
#define WINDOWS_REFUSAL_NS SIM_MS(2000)

static int64_t now_at(const sim_end *end) {
    return *end->connection->network->now_ns;
}

static sim_segment *first_of(const rouse_link *segments) {
    return rouse_list_is_empty(segments) ? NULL
                                         : ROUSE_CONTAINER(segments->next, sim_segment, link);
}

static void drop_all(rouse_link *segments, size_t *bytes) {
    for (rouse_link *link; (link = rouse_list_take(segments));) {
        sim_segment *segment = ROUSE_CONTAINER(link, sim_segment, link);
        if (segment->kind == SEGMENT_DATA) free(segment);
    }
    *bytes = 0;
}

static bool can_reach(const sim_end *to) {
    return to->connection->way->loss < 1 && !to->host->is_down;
}

static void plan_arrival(sim_end *end) {
    const sim_segment *first = first_of(&end->on_the_way);
    int64_t due_ns = first && !end->is_held_up ? first->arrives_ns : ROUSE_NEVER_NS;
    rouse_simnet_schedule(end->connection->network, &end->arrival, due_ns);
}

/* The options by which a system gives up on a peer that it cannot reach. Without them it waits. */
static void plan_giving_up(sim_end *end) {
    bool is_cut_off = !can_reach(end->peer) || end->peer->has_vanished;
    int64_t seconds = 0;
    if (is_cut_off && end->socket && !end->error) {
        const os_keep_alive *options = &end->socket->keep_alive;
        if (first_of(&end->peer->on_the_way))
            seconds = options->acknowledge_seconds;
        else if (options->idle_seconds)
            seconds = options->idle_seconds + (int64_t)options->interval_seconds * options->probes;
    }
    if (seconds && !rouse_list_is_empty(&end->give_up.link)) return;
    rouse_simnet_schedule(end->connection->network, &end->give_up,
                          seconds ? now_at(end) + SIM_MS(1000) * seconds : ROUSE_NEVER_NS);
}

static int64_t time_on_the_way(sim_connection *connection) {
    int64_t time_ns = connection->way->latency_ns;
    if (connection->way->loss >= 1) return time_ns;
    for (int64_t pause_ns = FIRST_RETRANSMISSION_NS;
         rouse_simnet_draw_loss(connection->network, connection->way);) {
        time_ns += pause_ns;
        if (pause_ns < LONGEST_RETRANSMISSION_NS / 2) pause_ns *= 2;
        if (time_ns > 1000 * LONGEST_RETRANSMISSION_NS) break; /* a loss of nearly 1 */
    }
    return time_ns;
}

void rouse_simnet_transmit(sim_end *from, sim_segment *segment) {
    sim_end *to = from->peer;
    segment->arrives_ns = now_at(from) + time_on_the_way(from->connection);
    if (segment->arrives_ns < to->quiet_until_ns) segment->arrives_ns = to->quiet_until_ns;
    rouse_list_append(&to->on_the_way, &segment->link);
    to->in_transit += segment->size;
    if (first_of(&to->on_the_way) != segment) return;
    plan_arrival(to);
    rouse_list_remove(&from->give_up.link); /* keep-alive ends when there is something to send */
    plan_giving_up(from);
}

void rouse_simnet_signal(sim_end *from, segment_kind kind) {
    if (from->has_sent[kind]) return;
    from->has_sent[kind] = true;
    from->signals[kind].kind = kind;
    rouse_simnet_transmit(from, &from->signals[kind]);
}

static void fail(sim_end *end, int error) {
    if (end->error) return;
    end->error = error;
    /* On Windows a reset destroys what has arrived and was not read. Linux delivers that first.
       (dotnet/runtime issue 57186, golang/go issue 60315) */
    if (end->connection->network->has_windows_rules) {
        drop_all(&end->inbox, &end->unread);
        end->has_received_fin = false;
    }
}

static void refuse(sim_end *server) {
    server->state = END_GONE;
    if (server->connection->network->has_windows_rules &&
        !rouse_simnet_is_loopback(&server->address) && !server->peer->quiet_until_ns)
        server->peer->quiet_until_ns = now_at(server) + WINDOWS_REFUSAL_NS;
    rouse_simnet_signal(server, SEGMENT_RESET);
}

/* False if the SYN has to come again. Linux ignores one that finds the backlog full, and Windows
   refuses it (Microsoft's page on `listen`). */
static bool offer_to_listener(sim_end *server) {
    sim_network *network = server->connection->network;
    sim_socket *listener =
        rouse_simnet_find_bound(network, server->host, OS_LISTENER, &server->address);
    bool is_full = listener && listener->queued >= listener->queue_limit;
    bool is_wanted = server->peer->state == END_CONNECTING;
    if (is_full && is_wanted && !network->has_windows_rules) return false;
    if (!listener || is_full || server->fate == FATE_REFUSE) {
        refuse(server);
        return true;
    }
    server->state = END_OPEN;
    rouse_list_append(&listener->queue, &server->in_backlog);
    listener->queued++;
    rouse_simnet_signal(server, SEGMENT_SYN);
    rouse_simnet_resume(listener);
    return true;
}

static bool has_ended_both_ways(const sim_end *end) {
    return end->has_received_fin && end->has_sent[SEGMENT_FIN] && !first_of(&end->peer->on_the_way);
}

static void take_in(sim_end *end, sim_segment *segment) {
    end->in_transit -= segment->size;
    if (end->state == END_GONE || end->error) {
        bool is_unexpected = segment->kind == SEGMENT_DATA || end->has_vanished || end->error;
        if (segment->kind != SEGMENT_RESET && is_unexpected)
            rouse_simnet_signal(end, SEGMENT_RESET);
        if (segment->kind == SEGMENT_DATA) free(segment);
        return;
    }
    switch (segment->kind) {
    case SEGMENT_SYN: end->state = END_OPEN; break;
    case SEGMENT_FIN: end->has_received_fin = true; break;
    case SEGMENT_RESET:
        if (!has_ended_both_ways(end))
            fail(end, end->state == END_CONNECTING ? ROUSE_ECONNREFUSED : ROUSE_ECONNRESET);
        break;
    case SEGMENT_DATA: rouse_list_append(&end->inbox, &segment->link); end->unread += segment->size;
    }
}

static void free_connection(sim_connection *connection) {
    for (size_t index = 0; index < 2; index++) {
        sim_end *end = &connection->ends[index];
        drop_all(&end->on_the_way, &end->in_transit);
        drop_all(&end->inbox, &end->unread);
        rouse_list_remove(&end->arrival.link);
        rouse_list_remove(&end->give_up.link);
    }
    rouse_list_remove(&connection->link);
    free(connection);
}

static void free_if_unused(sim_connection *connection) {
    end_state server = connection->ends[1].state;
    if (connection->ends[0].state == END_GONE && (server == END_GONE || server == END_AWAITS_SYN))
        free_connection(connection);
}

/* One segment at a time, so that a parked read gets the data that comes just before a reset. */
static void arrive(sim_event *event) {
    sim_end *end = ROUSE_CONTAINER(event, sim_end, arrival);
    sim_segment *segment = first_of(&end->on_the_way);
    if (!can_reach(end)) {
        end->is_held_up = true;
    } else if (end->state != END_AWAITS_SYN) {
        rouse_list_remove(&segment->link);
        take_in(end, segment);
    } else if (offer_to_listener(end)) {
        rouse_list_remove(&segment->link);
    } else {
        segment->arrives_ns = now_at(end) + SYN_RETRY_NS;
    }
    plan_arrival(end);
    rouse_simnet_resume(end->socket);
    if (end->state == END_GONE) rouse_simnet_resume(end->peer->socket); /* there is room again */
}

/* The end's system forgets the connection without telling the peer, and sends nothing again. */
static void vanish(sim_end *end) {
    end->has_vanished = true;
    drop_all(&end->peer->on_the_way, &end->peer->in_transit);
    plan_arrival(end->peer);
    plan_giving_up(end->peer);
    rouse_simnet_resume(end->peer->socket); /* if it was waiting for room, it sends again */
}

/* A peer that has vanished, and can be reached again, answers a probe with a reset, since it knows
   nothing of the connection. */
static void give_up(sim_event *event) {
    sim_end *end = ROUSE_CONTAINER(event, sim_end, give_up);
    fail(end, can_reach(end->peer) ? ROUSE_ECONNRESET : ROUSE_ETIMEDOUT);
    vanish(end);
    rouse_simnet_resume(end->socket);
}

/* A connection may have been cut off while it waited for the accept. */
int rouse_simnet_keep_alive(sim_socket *socket, const os_keep_alive *keep_alive) {
    socket->keep_alive = *keep_alive;
    if (socket->end) plan_giving_up(socket->end);
    return 0;
}

void rouse_simnet_reroute(sim_network *network) {
    const rouse_link *connections = &network->connections;
    for (rouse_link *link = connections->next; link != connections; link = link->next) {
        sim_connection *connection = ROUSE_CONTAINER(link, sim_connection, link);
        for (size_t index = 0; index < 2; index++) {
            sim_end *end = &connection->ends[index];
            plan_giving_up(end);
            if (!end->is_held_up || !can_reach(end)) continue;
            end->is_held_up = false;
            sim_segment *first = first_of(&end->on_the_way);
            if (first) first->arrives_ns = *network->now_ns + time_on_the_way(connection);
            plan_arrival(end);
        }
    }
    rouse_simnet_catch_up(network);
}

static void init_end(sim_connection *connection, size_t index, sim_host *host, os_address address) {
    sim_end *end = &connection->ends[index];
    end->connection = connection;
    end->peer = &connection->ends[1 - index];
    end->host = host;
    end->address = address;
    end->state = index ? END_AWAITS_SYN : END_CONNECTING;
    rouse_list_init(&end->in_backlog);
    rouse_list_init(&end->on_the_way);
    rouse_list_init(&end->inbox);
    rouse_simnet_event_init(&end->arrival, arrive);
    rouse_simnet_event_init(&end->give_up, give_up);
}

static int start_connecting(sim_socket *socket, const os_address *to) {
    sim_network *network = socket->network;
    int error = rouse_simnet_set_peer(socket, to);
    if (error) return error;
    sim_host *host = rouse_simnet_route(network, socket->host, &socket->peer);
    const sim_link *way = rouse_simnet_link(network, socket->host, host);
    sim_connection *connection = way ? calloc(1, sizeof *connection) : NULL;
    if (!connection) return ROUSE_ENOMEM;
    connection->network = network;
    connection->way = way;
    rouse_list_append(&network->connections, &connection->link);
    init_end(connection, 0, socket->host, socket->address);
    init_end(connection, 1, host, socket->peer);
    sim_end *client = socket->end = &connection->ends[0];
    client->socket = socket;

    sim_fate fate = rouse_simnet_ask_fate(&network->backend, SIM_CONNECT, 0, NULL);
    if (fate == FATE_SILENCE) client->peer->quiet_until_ns = ROUSE_NEVER_NS;
    if (fate == FATE_REFUSE) client->peer->fate = fate;
    rouse_simnet_signal(client, SEGMENT_SYN);
    return ROUSE_EAGAIN;
}

int rouse_simnet_connect(sim_socket *socket, const os_address *to) {
    if (!socket->end) return start_connecting(socket, to);
    if (socket->end->state == END_OPEN) return 0;
    return socket->end->error ? socket->end->error : ROUSE_EAGAIN;
}

int rouse_simnet_accept(sim_socket *listener, io_operation *operation) {
    if (rouse_list_is_empty(&listener->queue)) return ROUSE_EAGAIN;
    sim_socket *socket = rouse_simnet_new_socket(listener->network, listener->host,
                                                 operation->accepted, OS_STREAM, listener->family);
    if (!socket) return ROUSE_ENOMEM;
    sim_end *end = ROUSE_CONTAINER(rouse_list_take(&listener->queue), sim_end, in_backlog);
    listener->queued--;
    end->socket = socket;
    socket->end = end;
    socket->address = end->address;
    socket->peer = *operation->address = end->peer->address;
    socket->has_peer = true;
    return 0;
}

void rouse_simnet_close_end(sim_end *end, bool reset, bool vanishes) {
    /* Both systems answer a close with unread input by a reset, so that the peer learns of the loss
       (RFC 2525, section 2.17; Microsoft's "Winsock Network Event Tracing Details"). */
    bool resets = (reset || end->unread || end->state == END_CONNECTING) && !end->is_muted;
    if (vanishes)
        vanish(end);
    else if (!end->error && !has_ended_both_ways(end))
        rouse_simnet_signal(end, resets ? SEGMENT_RESET : SEGMENT_FIN);
    drop_all(&end->inbox, &end->unread);
    end->state = END_GONE;
    end->socket = NULL;
    rouse_list_remove(&end->give_up.link);
    /* A peer that was waiting for room sends again, and so finds out if nobody has told it. */
    if (end->is_muted) rouse_simnet_resume(end->peer->socket);
    free_if_unused(end->connection);
}

void rouse_simnet_close_backlog(sim_socket *listener) {
    for (rouse_link *link; (link = rouse_list_take(&listener->queue));)
        rouse_simnet_close_end(ROUSE_CONTAINER(link, sim_end, in_backlog), true, listener->is_dead);
}

void rouse_simnet_free_connections(sim_network *network) {
    for (rouse_link *link; (link = rouse_list_take(&network->connections));)
        free_connection(ROUSE_CONTAINER(link, sim_connection, link));
}
