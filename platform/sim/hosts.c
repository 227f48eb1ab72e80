/* Hosts, their addresses, and the links between them. */
#include <stdlib.h>
#include <string.h>

#include "platform/sim/network.h"

enum { MOST_HOSTS = 1024 };

static size_t ip_size(const os_address *address) {
    return address->family == OS_IPV4 ? 4 : 16;
}

os_address rouse_simnet_plain(const os_address *address) {
    static const uint8_t mapped_prefix[12] = {[10] = 0xFF, [11] = 0xFF};
    if (address->family == OS_IPV4 || memcmp(address->bytes, mapped_prefix, 12) != 0)
        return *address;
    os_address plain = {.family = OS_IPV4, .port = address->port};
    memcpy(plain.bytes, address->bytes + 12, 4);
    return plain;
}

bool rouse_simnet_same_ip(const os_address *one, const os_address *other) {
    return one->family == other->family && memcmp(one->bytes, other->bytes, ip_size(one)) == 0;
}

bool rouse_simnet_is_any(const os_address *address) {
    return rouse_simnet_same_ip(address, &(os_address){.family = address->family});
}

bool rouse_simnet_is_loopback(const os_address *address) {
    if (address->family == OS_IPV4) return address->bytes[0] == 127;
    return rouse_simnet_same_ip(address, &(os_address){.family = OS_IPV6, .bytes[15] = 1});
}

static sim_host *find_host(const sim_network *network, const char *name,
                           const os_address *address) {
    for (rouse_link *link = network->hosts.next; link != &network->hosts; link = link->next) {
        sim_host *host = ROUSE_CONTAINER(link, sim_host, link);
        if (address ? rouse_simnet_same_ip(&host->address, address) : !strcmp(host->name, name))
            return host;
    }
    return NULL;
}

static os_address unused_address(const sim_network *network) {
    for (size_t number = network->host_count;; number++) {
        os_address address = {
            .family = OS_IPV4,
            .bytes = {10, 0, (uint8_t)(number / 250), (uint8_t)(number % 250 + 1)}};
        if (!find_host(network, "", &address)) return address;
    }
}

int rouse_simnet_host(io_backend *backend, const char *name, const os_address *address,
                      sim_host **host) {
    sim_network *network = rouse_simnet_of(backend);
    if (address && (rouse_simnet_is_loopback(address) || rouse_simnet_is_any(address)))
        return ROUSE_EINVAL;
    if ((*host = find_host(network, name, address))) return 0;
    if (network->host_count == MOST_HOSTS) return ROUSE_ETOOBIG;
    size_t name_size = strlen(name) + 1;
    if (!(*host = calloc(1, sizeof **host + name_size))) return ROUSE_ENOMEM;
    memcpy((*host)->name, name, name_size);
    (*host)->address = address ? *address : unused_address(network);
    rouse_list_append(&network->hosts, &(*host)->link);
    network->host_count++;
    return 0;
}

bool rouse_simnet_has_host(const io_backend *backend, const char *name, const os_address *address) {
    return find_host(rouse_simnet_of(backend), name, address) != NULL;
}

bool rouse_simnet_resolve(const io_backend *backend, const char *name, os_address *address) {
    const sim_host *host = find_host(rouse_simnet_of(backend), name, NULL);
    if (host) *address = host->address;
    return host != NULL;
}

sim_host *rouse_simnet_route(const sim_network *network, sim_host *from, const os_address *to) {
    if (rouse_simnet_is_loopback(to) || rouse_simnet_is_any(to)) return from;
    return find_host(network, "", to);
}

sim_link *rouse_simnet_link(sim_network *network, sim_host *one, sim_host *other) {
    for (rouse_link *each = network->links.next; each != &network->links; each = each->next) {
        sim_link *link = ROUSE_CONTAINER(each, sim_link, link);
        if ((link->hosts[0] == one && link->hosts[1] == other) ||
            (link->hosts[0] == other && link->hosts[1] == one))
            return link;
    }
    sim_link *link = malloc(sizeof *link);
    if (!link) return NULL;
    *link = (sim_link){.hosts = {one, other}};
    rouse_list_append(&network->links, &link->link);
    return link;
}

int rouse_simnet_set_link(io_backend *backend, sim_host *one, sim_host *other, int64_t latency_ns,
                          double loss) {
    sim_network *network = rouse_simnet_of(backend);
    rouse_simnet_catch_up(network);
    sim_link *link = rouse_simnet_link(network, one, other);
    if (!link) return ROUSE_ENOMEM;
    link->latency_ns = latency_ns;
    link->loss = loss;
    rouse_simnet_reroute(network);
    return 0;
}

bool rouse_simnet_draw_loss(sim_network *network, const sim_link *link) {
    if (link->loss <= 0) return false;
    return (double)(network->draw(&network->random_state) >> 11) < link->loss * 0x1p53;
}

void rouse_simnet_crash(io_backend *backend, sim_host *host) {
    sim_network *network = rouse_simnet_of(backend);
    rouse_simnet_catch_up(network);
    host->is_down = true;
    for (rouse_link *link = network->sockets.next; link != &network->sockets; link = link->next) {
        sim_socket *socket = ROUSE_CONTAINER(link, sim_socket, among_sockets);
        if (socket->host != host) continue;
        socket->is_dead = true;
        rouse_simnet_unplug(socket, false);
    }
    rouse_simnet_reroute(network);
}

void rouse_simnet_boot(io_backend *backend, sim_host *host) {
    if (!host->is_down) return;
    host->is_down = false;
    rouse_simnet_reroute(rouse_simnet_of(backend));
}

void rouse_simnet_free_hosts(sim_network *network) {
    for (rouse_link *link; (link = rouse_list_take(&network->links));)
        free(ROUSE_CONTAINER(link, sim_link, link));
    for (rouse_link *link; (link = rouse_list_take(&network->hosts));)
        free(ROUSE_CONTAINER(link, sim_host, link));
}
