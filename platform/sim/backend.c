/* The simulated network as a back end. An operation is tried when it is submitted, and again
 * whenever something has changed for its socket, so withdrawing it never loses a byte. */
#include <stdlib.h>

#include "platform/sim/network.h"

static int perform(sim_socket *socket, io_operation *operation) {
    if (!socket->network) return ROUSE_ECONNRESET;
    if (socket->is_dead) return ROUSE_EAGAIN;
    switch (operation->kind) {
    case IO_RECEIVE: return rouse_simnet_receive(socket, operation);
    case IO_SEND:
    case IO_SEND_SOME:
    case IO_SEND_PARTS: return rouse_simnet_send(socket, operation);
    case IO_ACCEPT: return rouse_simnet_accept(socket, operation);
    case IO_CONNECT: return rouse_simnet_connect(socket, operation->address);
    case IO_RECEIVE_FROM: return rouse_simnet_receive_datagram(socket, operation);
    case IO_SEND_TO: return rouse_simnet_send_datagram(socket, operation);
    default: return ROUSE_ENOTSUP;
    }
}

static bool try_to_finish(io_operation *operation) {
    int error = perform(operation->socket->simulated, operation);
    if (error != ROUSE_EAGAIN) operation->error = error;
    return error != ROUSE_EAGAIN;
}

bool rouse_simnet_attempt(io_operation *operation) {
    bool finished = try_to_finish(operation);
    sim_network *network = operation->socket->simulated->network;
    if (network) rouse_simnet_catch_up(network);
    return finished;
}

void rouse_simnet_resume(sim_socket *socket) {
    if (!socket) return;
    for (rouse_link *link = socket->waiting.next, *next; link != &socket->waiting; link = next) {
        next = link->next;
        io_operation *operation = ROUSE_CONTAINER(link, io_operation, link);
        if (!try_to_finish(operation)) continue;
        rouse_list_remove(link);
        rouse_io_finish(&socket->network->backend, operation);
    }
}

static bool submit(io_backend *backend, io_operation *operation) {
    bool finished = try_to_finish(operation);
    if (!finished) rouse_list_append(&operation->socket->simulated->waiting, &operation->link);
    rouse_simnet_catch_up(rouse_simnet_of(backend));
    return finished;
}

static bool cancel(io_backend *backend, io_operation *operation) {
    (void)backend;
    rouse_list_remove(&operation->link);
    if (operation->kind == IO_SEND)
        rouse_simnet_abandon_send(operation->socket->simulated, operation);
    return true;
}

/* A real handle, or a socket of an earlier simulation, is no part of this network. */
static int attach(io_backend *backend, os_socket *socket) {
    bool is_ours = socket->simulated && socket->simulated->network == rouse_simnet_of(backend);
    return is_ours ? 0 : ROUSE_ENOTSUP;
}

static void detach(io_backend *backend, os_socket *socket) {
    (void)backend, (void)socket;
}

static void close_socket(io_backend *backend, os_socket *socket, bool reset) {
    (void)backend;
    rouse_simnet_close(socket->simulated, reset);
}

static void catch_up(io_backend *backend, int64_t until_ns) {
    (void)until_ns;
    rouse_simnet_catch_up(rouse_simnet_of(backend));
}

static void wake(io_backend *backend) {
    (void)backend; /* it never blocks */
}

static int create(io_backend **backend) {
    sim_network *network = calloc(1, sizeof *network);
    if (!network) return ROUSE_ENOMEM;
    rouse_io_backend_init(&network->backend, &rouse_io_sim);
    rouse_link *lists[] = {&network->events,   &network->hosts, &network->links,
                           &network->sockets,  &network->bound, &network->connections,
                           &network->datagrams};
    for (size_t index = 0; index < sizeof lists / sizeof *lists; index++)
        rouse_list_init(lists[index]);
    int error = rouse_simnet_host(&network->backend, "main", NULL, &network->first_host);
    if (error)
        free(network);
    else
        *backend = &network->backend;
    return error;
}

/* A stream may outlive its run. All that can be done with it then is to close it. */
static void destroy(io_backend *backend) {
    sim_network *network = rouse_simnet_of(backend);
    for (rouse_link *link; (link = rouse_list_take(&network->sockets));) {
        sim_socket *socket = ROUSE_CONTAINER(link, sim_socket, among_sockets);
        socket->is_dead = true;
        rouse_simnet_unplug(socket, false);
        socket->network = NULL;
    }
    rouse_simnet_free_connections(network);
    rouse_simnet_free_datagrams(&network->datagrams);
    rouse_simnet_free_hosts(network);
    free(network);
}

const io_backend_type rouse_io_sim = {.name = "sim",
                                      .create = create,
                                      .destroy = destroy,
                                      .attach = attach,
                                      .detach = detach,
                                      .close = close_socket,
                                      .submit = submit,
                                      .cancel = cancel,
                                      .wait = catch_up,
                                      .wake = wake};

void rouse_simnet_start(io_backend *backend, const int64_t *now_ns, bool has_windows_rules) {
    sim_network *network = rouse_simnet_of(backend);
    network->now_ns = now_ns;
    network->has_windows_rules = has_windows_rules;
}

void rouse_simnet_seed(io_backend *backend, sim_random draw, uint64_t seed) {
    rouse_simnet_of(backend)->draw = draw;
    rouse_simnet_of(backend)->random_state = seed;
}

void rouse_simnet_set_disturber(io_backend *backend, sim_disturber disturber, void *arg) {
    rouse_simnet_of(backend)->disturber = disturber;
    rouse_simnet_of(backend)->disturber_arg = arg;
}

sim_fate rouse_simnet_ask_fate(io_backend *backend, sim_step step, size_t size, size_t *whole) {
    const sim_network *network = rouse_simnet_of(backend);
    if (!network->disturber) return FATE_UNDISTURBED;
    return network->disturber(network->disturber_arg, step, size, whole);
}
