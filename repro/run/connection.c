#include "run/connection.h"

#include "base/clock.h"

struct connection connection_on(const struct wire *wire) {
    return (struct connection){.peer_port = wire->local_port, .program_port = wire->remote_port};
}

/* A pipe or a local socket has no ports, and is in no table. */
static struct socket_row find_row(int local_port, int remote_port) {
    if (!local_port) return (struct socket_row){SOCKET_UNKNOWN, .unread = -1, .unsent = -1};
    return system_socket_row(local_port, remote_port);
}

struct socket_row connection_program_socket(const struct connection *connection) {
    return find_row(connection->program_port, connection->peer_port);
}

struct socket_row connection_peer_socket(const struct connection *connection) {
    return find_row(connection->peer_port, connection->program_port);
}

void connection_identify(struct connection *connection, const struct process_tree *program) {
    int64_t id = system_counts_unread() ? connection_program_socket(connection).id : 0;
    if (id && system_tree_holds(program, id)) connection->socket_id = id;
}

bool connection_is_released(const struct connection *connection,
                            const struct process_tree *program) {
    return connection->socket_id && !system_tree_holds(program, connection->socket_id);
}

void connection_take_evidence(struct connection *connection, const struct process_tree *program,
                              struct evidence *evidence) {
    connection_identify(connection, program);
    evidence->released_socket = connection_is_released(connection, program);
    evidence->program_socket = connection_program_socket(connection);
    evidence->peer_socket = connection_peer_socket(connection);
}

static bool was_ended_at_once(const struct peer_facts *facts) {
    return facts->other_ended_first &&
           facts->other_ended_ms - facts->connected_ms < 2 * CONNECTION_GRACE_MS;
}

/* A FIN looks the same from a close as from a half-close, but a closed socket has no owner. */
void connection_watch(struct connection *connection) {
    if (connection->saw_program_end) return;
    struct peer_facts facts = peer_facts(connection->peer);
    connection->saw_program_end = facts.other_ending != ENDING_NONE;
    if (facts.other_ending == ENDING_HALF_CLOSE && !facts.received && was_ended_at_once(&facts))
        connection->only_half_closed = connection_program_socket(connection).id != 0;
}

bool connection_is_unused(const struct connection *connection) {
    struct peer_facts facts = peer_facts(connection->peer);
    if (facts.received || facts.other_ending == ENDING_NONE || connection->only_half_closed)
        return false;
    if (facts.expecting_line && !facts.sent) return true;
    if (facts.other_ended_unserved) return was_ended_at_once(&facts);
    /* To close a socket that holds unread bytes is to reset the connection. */
    return facts.other_ending == ENDING_RESET && !facts.copy.seen &&
           (!facts.endless || was_ended_at_once(&facts));
}

bool connection_turns_out_unused(struct connection *connection) {
    for (;; uv_sleep(2)) {
        struct peer_facts facts = peer_facts(connection->peer);
        connection_watch(connection);
        if (facts.received || connection->saw_program_end ||
            now_ms() - facts.connected_ms >= CONNECTION_GRACE_MS)
            return connection_is_unused(connection);
    }
}
