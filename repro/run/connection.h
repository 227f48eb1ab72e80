/* One TCP connection between the harness and the program, and what the kernel knows of it. */
#ifndef REPRO_CONNECTION_H
#define REPRO_CONNECTION_H

#include "diagnosis/evidence.h"

/* A program that only checks whether the port is open has closed its connection within this time.
 */
enum { CONNECTION_GRACE_MS = 100 };

struct connection {
    struct peer *peer;           /* plays the harness's end; NULL if something else does */
    const struct script *script; /* the part that the peer plays */
    int peer_port;
    int program_port;
    int64_t socket_id; /* of the program's socket, once it was seen to hold it */
    bool is_progress;  /* false for one retry too many */
    bool saw_program_end;
    bool only_half_closed; /* the program still held its socket after its FIN */
};

/* `wire` is the harness's end. The connection has no peer yet. */
struct connection connection_on(const struct wire *wire);
struct socket_row connection_program_socket(const struct connection *connection);
struct socket_row connection_peer_socket(const struct connection *connection);
/* Finds the program's socket among the open files of its processes. Call it early, since a reset
   takes a socket out of the kernel's table. */
void connection_identify(struct connection *connection, const struct process_tree *program);
/* Whether the program is known to have closed its socket. Never true before it was identified. */
bool connection_is_released(const struct connection *connection,
                            const struct process_tree *program);
/* Records both sockets, and whether the program still holds its own, for a program that hangs. */
void connection_take_evidence(struct connection *connection, const struct process_tree *program,
                              struct evidence *evidence);

/* For a connection with a peer. To be called every few milliseconds. */
void connection_watch(struct connection *connection);
/* Whether the program closed it without sending or reading anything. */
bool connection_is_unused(const struct connection *connection);
/* The same, but a new connection first gets its grace time to show what it is for. */
bool connection_turns_out_unused(struct connection *connection);

#endif
