#include "run/connection.h"

struct connection connection_on(const struct wire *wire) {
    return (struct connection){.peer_port = wire->local_port, .program_port = wire->remote_port};
}

struct socket_row connection_program_socket(const struct connection *connection) {
    return system_socket_row(connection->program_port, connection->peer_port);
}

struct socket_row connection_peer_socket(const struct connection *connection) {
    return system_socket_row(connection->peer_port, connection->program_port);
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
