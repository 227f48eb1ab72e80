/* What the files of the simulated network share. */
#ifndef ROUSE_PLATFORM_SIM_NETWORK_H
#define ROUSE_PLATFORM_SIM_NETWORK_H

#include "platform/clock.h"
#include "platform/simulator.h"
#include "rouse/status.h"

/* The bytes that one direction of a connection, or a UDP socket, holds before a reader takes them.
 */
enum { SIM_BUFFER_SIZE = 256 * 1024 };

#define SIM_MS(count) ((int64_t)(count)*1000000)

typedef struct sim_network sim_network;
typedef struct sim_end sim_end;

typedef struct sim_event {
    rouse_link link; /* in no list while it is not scheduled */
    int64_t due_ns;
    void (*happen)(struct sim_event *event);
} sim_event;

struct sim_host {
    rouse_link link;
    os_address address;
    bool is_down;
    char name[];
};

/* The way between two hosts, the same in both directions. */
typedef struct {
    rouse_link link;
    sim_host *hosts[2];
    int64_t latency_ns;
    double loss;
} sim_link;

struct sim_network {
    io_backend backend;
    const int64_t *now_ns;
    sim_random draw;
    uint64_t random_state;
    bool has_windows_rules;
    sim_disturber disturber;
    void *disturber_arg;

    rouse_link events; /* the earliest first */
    rouse_link hosts, links;
    size_t host_count;
    sim_host *first_host;
    rouse_link sockets;     /* all that are open */
    rouse_link bound;       /* of those, the listeners and UDP sockets that have a port */
    rouse_link connections; /* see connection.c */
    rouse_link datagrams;   /* on their way */
    uint16_t last_port;
};

struct sim_socket {
    sim_network *network; /* NULL once its run has ended */
    sim_host *host;
    os_socket_kind kind;
    os_family family;
    bool is_dead, has_peer;
    os_address address, peer;
    os_keep_alive keep_alive;
    rouse_link among_sockets, among_bound;
    rouse_link waiting; /* its pending operations */

    sim_end *end;     /* of a stream, once it connects */
    rouse_link queue; /* a listener's connections, or a UDP socket's datagrams */
    size_t queued, queue_limit;
};

static inline sim_network *rouse_simnet_of(const io_backend *backend) {
    return ROUSE_CONTAINER(backend, sim_network, backend);
}

/* events.c */

void rouse_simnet_event_init(sim_event *event, void (*happen)(sim_event *event));
/* Moves the event if it is scheduled. ROUSE_NEVER_NS calls it off. */
void rouse_simnet_schedule(sim_network *network, sim_event *event, int64_t due_ns);
/* Each way into the network ends with this, so that no event happens inside another. */
void rouse_simnet_catch_up(sim_network *network);

/* hosts.c */

/* An IPv4 address in its IPv6 form becomes plain IPv4. */
os_address rouse_simnet_plain(const os_address *address);
bool rouse_simnet_same_ip(const os_address *one, const os_address *other);
bool rouse_simnet_is_any(const os_address *address);
bool rouse_simnet_is_loopback(const os_address *address);
/* The host that `from` reaches at this address, or NULL. */
sim_host *rouse_simnet_route(const sim_network *network, sim_host *from, const os_address *to);
/* NULL if there is no memory. */
sim_link *rouse_simnet_link(sim_network *network, sim_host *one, sim_host *other);
bool rouse_simnet_draw_loss(sim_network *network, const sim_link *link);
void rouse_simnet_free_hosts(sim_network *network);

/* socket.c */

sim_socket *rouse_simnet_new_socket(sim_network *network, sim_host *host, os_socket *socket,
                                    os_socket_kind kind, os_family family);
/* The listener or UDP socket of `host` that takes what is sent to this address, or NULL. */
sim_socket *rouse_simnet_find_bound(const sim_network *network, const sim_host *host,
                                    os_socket_kind kind, const os_address *to);
/* Where what the socket sends to `to` comes from. It gives the socket a port if it has none. */
int rouse_simnet_source(sim_socket *socket, const os_address *to, os_address *from);
/* Takes the socket off the network. A dead one goes without a word. */
void rouse_simnet_unplug(sim_socket *socket, bool reset);

/* backend.c */

/* Finishes those of the socket's pending operations that now can. `socket` may be NULL. */
void rouse_simnet_resume(sim_socket *socket);

/* connection.c, transfer.c and datagram.c. An operation gives ROUSE_EAGAIN if it has to wait. */

int rouse_simnet_connect(sim_socket *socket, const os_address *to);
int rouse_simnet_accept(sim_socket *listener, io_operation *operation);
int rouse_simnet_receive(sim_socket *socket, io_operation *operation);
int rouse_simnet_send(sim_socket *socket, io_operation *operation);
void rouse_simnet_abandon_send(sim_socket *socket, const io_operation *operation);
void rouse_simnet_close_end(sim_end *end, bool reset, bool vanishes);
void rouse_simnet_close_backlog(sim_socket *listener);
/* Call it when a link or a host has gone up or down. */
void rouse_simnet_reroute(sim_network *network);
void rouse_simnet_free_connections(sim_network *network);

int rouse_simnet_send_datagram(sim_socket *socket, io_operation *operation);
int rouse_simnet_receive_datagram(sim_socket *socket, io_operation *operation);
void rouse_simnet_free_datagrams(rouse_link *list);

#endif
