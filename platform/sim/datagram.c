/* UDP. A datagram is lost if its link loses it, if nobody is there, or if the receiver is full. */
#include <stdlib.h>
#include <string.h>

#include "platform/sim/network.h"

/* What a datagram costs its receiver's buffer beside its bytes, so that empty ones are bounded too.
 */
enum { DATAGRAM_OVERHEAD = 256 };

typedef struct {
    rouse_link link; /* in the network's list on its way, and then in the receiver's queue */
    sim_event arrival;
    sim_network *network;
    const sim_link *way;
    sim_host *host;
    os_address from, to;
    size_t size;
    char bytes[];
} datagram;

static bool accepts(const sim_socket *socket, const datagram *sent) {
    if (socket->queued + sent->size + DATAGRAM_OVERHEAD > SIM_BUFFER_SIZE) return false;
    return !socket->has_peer || (rouse_simnet_same_ip(&socket->peer, &sent->from) &&
                                 socket->peer.port == sent->from.port);
}

static void arrive(sim_event *event) {
    datagram *sent = ROUSE_CONTAINER(event, datagram, arrival);
    rouse_list_remove(&sent->link);
    sim_socket *socket = rouse_simnet_find_bound(sent->network, sent->host, OS_DATAGRAM, &sent->to);
    if (!socket || sent->way->loss >= 1 || !accepts(socket, sent)) {
        free(sent);
        return;
    }
    rouse_list_append(&socket->queue, &sent->link);
    socket->queued += sent->size + DATAGRAM_OVERHEAD;
    rouse_simnet_resume(socket);
}

int rouse_simnet_send_datagram(sim_socket *socket, io_operation *operation) {
    sim_network *network = socket->network;
    os_address from,
        to = operation->address ? rouse_simnet_plain(operation->address) : socket->peer;
    sim_host *host = rouse_simnet_route(network, socket->host, &to);
    if (!host) return ROUSE_EUNREACHABLE;
    int error = rouse_simnet_source(socket, &to, &from);
    if (error) return error;
    const sim_link *way = rouse_simnet_link(network, socket->host, host);
    if (!way) return ROUSE_ENOMEM;
    operation->transferred = operation->size;
    if (rouse_simnet_draw_loss(network, way)) return 0;

    datagram *sent = malloc(sizeof *sent + operation->size);
    if (!sent) return ROUSE_ENOMEM;
    *sent = (datagram){.network = network,
                       .way = way,
                       .host = host,
                       .from = from,
                       .to = to,
                       .size = operation->size};
    memcpy(sent->bytes, operation->from, operation->size);
    rouse_list_append(&network->datagrams, &sent->link);
    rouse_simnet_event_init(&sent->arrival, arrive);
    rouse_simnet_schedule(network, &sent->arrival, *network->now_ns + way->latency_ns);
    return 0;
}

int rouse_simnet_receive_datagram(sim_socket *socket, io_operation *operation) {
    rouse_link *link = rouse_list_take(&socket->queue);
    if (!link) return ROUSE_EAGAIN;
    datagram *got = ROUSE_CONTAINER(link, datagram, link);
    bool fits = got->size <= operation->size;
    operation->transferred = fits ? got->size : operation->size;
    memcpy(operation->into, got->bytes, operation->transferred);
    if (operation->address) *operation->address = got->from;
    socket->queued -= got->size + DATAGRAM_OVERHEAD;
    free(got);
    return fits ? 0 : ROUSE_ETRUNCATED;
}

void rouse_simnet_free_datagrams(rouse_link *list) {
    for (rouse_link *link; (link = rouse_list_take(list));) {
        datagram *dropped = ROUSE_CONTAINER(link, datagram, link);
        rouse_list_remove(&dropped->arrival.link);
        free(dropped);
    }
}
