/* Simulated sockets: opening, ports and addresses, and closing. */
#include <stdlib.h>

#include "platform/sim/network.h"

enum { FIRST_FREE_PORT = 32768, LARGEST_BACKLOG = 4096 };

sim_socket *rouse_simnet_new_socket(sim_network *network, sim_host *host, os_socket *socket,
                                    os_socket_kind kind, os_family family) {
    sim_socket *made = malloc(sizeof *made);
    if (!made) return NULL;
    *made = (sim_socket){
        .network = network, .host = host, .kind = kind, .family = family, .address.family = family};
    rouse_list_append(&network->sockets, &made->among_sockets);
    rouse_list_init(&made->among_bound);
    rouse_list_init(&made->waiting);
    rouse_list_init(&made->queue);
    /* No system has a handle with this number, so a real call on it fails and harms nothing. */
    *socket = (os_socket){.handle = UINTPTR_MAX, .kind = kind, .family = family, .simulated = made};
    return made;
}

int rouse_simnet_open(io_backend *backend, sim_host *host, bool is_dead, os_socket *socket,
                      os_socket_kind kind, os_family family) {
    sim_network *network = rouse_simnet_of(backend);
    if (!host) host = network->first_host;
    sim_socket *made = rouse_simnet_new_socket(network, host, socket, kind, family);
    if (!made) return ROUSE_ENOMEM;
    made->is_dead = is_dead || host->is_down;
    return 0;
}

/* "[::]" takes both families, as rouse sets it up on every system. */
static bool covers(const os_address *bound, const os_address *address) {
    if (!rouse_simnet_is_any(bound)) return rouse_simnet_same_ip(bound, address);
    return bound->family == OS_IPV6 || address->family == OS_IPV4;
}

static sim_socket *find(const sim_network *network, const sim_host *host, os_socket_kind kind,
                        const os_address *address, bool any_overlap) {
    for (rouse_link *link = network->bound.next; link != &network->bound; link = link->next) {
        sim_socket *socket = ROUSE_CONTAINER(link, sim_socket, among_bound);
        if (socket->host != host || socket->kind != kind || socket->address.port != address->port)
            continue;
        if (covers(&socket->address, address)) return socket;
        if (any_overlap && covers(address, &socket->address)) return socket;
    }
    return NULL;
}

sim_socket *rouse_simnet_find_bound(const sim_network *network, const sim_host *host,
                                    os_socket_kind kind, const os_address *to) {
    return find(network, host, kind, to, false);
}

/* A client with the port of its own server would seem to have connected to itself. */
static int choose_port(const sim_socket *socket, os_address *address) {
    sim_network *network = socket->network;
    os_socket_kind rivals = socket->kind == OS_STREAM ? OS_LISTENER : socket->kind;
    for (unsigned tried = FIRST_FREE_PORT; tried <= UINT16_MAX; tried++) {
        if (++network->last_port < FIRST_FREE_PORT) network->last_port = FIRST_FREE_PORT;
        address->port = network->last_port;
        if (!find(network, socket->host, rivals, address, true)) return 0;
    }
    return ROUSE_EADDRINUSE;
}

int rouse_simnet_bind(sim_socket *socket, const os_address *wanted) {
    os_address address = rouse_simnet_plain(wanted);
    if (rouse_simnet_route(socket->network, socket->host, &address) != socket->host)
        return ROUSE_EADDRNOTAVAIL;
    int error = address.port ? 0 : choose_port(socket, &address);
    if (error) return error;
    if (find(socket->network, socket->host, socket->kind, &address, true)) return ROUSE_EADDRINUSE;
    socket->address = address;
    if (socket->kind != OS_STREAM && !socket->is_dead)
        rouse_list_append(&socket->network->bound, &socket->among_bound);
    return 0;
}

int rouse_simnet_source(sim_socket *socket, const os_address *to, os_address *from) {
    *from = socket->address;
    if (rouse_simnet_is_any(from)) {
        if (!rouse_simnet_is_loopback(to))
            *from = socket->host->address;
        else
            *from = to->family == OS_IPV6 ? *to : (os_address){.bytes = {127, 0, 0, 1}};
        from->port = socket->address.port;
    }
    if (from->port) return 0;
    int error = rouse_simnet_bind(socket, from);
    *from = socket->address;
    return error;
}

int rouse_simnet_listen(sim_socket *socket, int backlog) {
    socket->queue_limit = backlog && backlog < LARGEST_BACKLOG ? (size_t)backlog : LARGEST_BACKLOG;
    return 0;
}

int rouse_simnet_address(const sim_socket *socket, bool of_peer, os_address *address) {
    if (of_peer && !socket->has_peer) return ROUSE_ECONNRESET;
    *address = of_peer ? socket->peer : socket->address;
    return 0;
}

int rouse_simnet_set_peer(sim_socket *socket, const os_address *address) {
    socket->peer = rouse_simnet_plain(address);
    if (!rouse_simnet_route(socket->network, socket->host, &socket->peer))
        return ROUSE_EUNREACHABLE;
    if (rouse_simnet_is_any(&socket->peer)) /* it stands for this host, as on Linux */
        socket->peer.bytes[socket->peer.family == OS_IPV4 ? 3 : 15] = 1;
    if (socket->peer.family == OS_IPV4 && !socket->peer.bytes[0]) socket->peer.bytes[0] = 127;
    socket->has_peer = true;
    os_address from;
    return rouse_simnet_source(socket, &socket->peer, &from);
}

void rouse_simnet_unplug(sim_socket *socket, bool reset) {
    rouse_list_remove(&socket->among_bound);
    if (socket->end) rouse_simnet_close_end(socket->end, reset, socket->is_dead);
    socket->end = NULL;
    if (socket->kind == OS_LISTENER) rouse_simnet_close_backlog(socket);
    if (socket->kind == OS_DATAGRAM) rouse_simnet_free_datagrams(&socket->queue);
}

void rouse_simnet_close(sim_socket *socket, bool reset) {
    sim_network *network = socket->network;
    if (network) rouse_simnet_unplug(socket, reset);
    rouse_list_remove(&socket->among_sockets);
    free(socket);
    if (network) rouse_simnet_catch_up(network);
}
