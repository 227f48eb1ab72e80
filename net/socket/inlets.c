/* To wait on several sockets, a task for each waits on one. Two of them can succeed in the same
 * turn, and the system cannot be given a client or a datagram back. So each inlet has room for one
 * arrival, which stays there until a call takes it. */
#include "net/socket/inlets.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/wait.h"
#include "core/sync/inner_waits.h"
#include "platform/error.h"
#include "rouse/race.h"
#include "rouse/semaphore.h"

enum { DATAGRAM_ROOM = 64 * 1024 };

typedef struct {
    rouse_inlets *all;
    rouse_endpoint *endpoint; /* the bound's for the first inlet, else the next field */
    rouse_endpoint own_endpoint;

    bool has_arrival;
    os_address sender;
    os_socket client;
    char *datagram; /* NULL for a listener */
    size_t datagram_size;
} inlet;

struct rouse_inlets {
    rouse_bound *bound;
    /* One call at a time waits on the sockets. If two did, the spare arrival of the one could stay
       in its inlet while the other slept on. */
    rouse_semaphore *turn;
    rouse_scope *race;
    const char *call;
    int error; /* the first platform error of the race */

    size_t count, next; /* the inlets take turns, so that a busy one cannot starve another */
    inlet each[];
};

/* Opening and closing. */

static int add_inlet(rouse_inlets *inlets, const os_socket *socket) {
    inlet *added = &inlets->each[inlets->count++];
    added->all = inlets;
    added->endpoint = socket ? &added->own_endpoint : &inlets->bound->endpoint;
    if (socket) rouse_endpoint_init(added->endpoint, socket);
    if (added->endpoint->socket.kind != OS_DATAGRAM) return 0;
    added->datagram = malloc(DATAGRAM_ROOM);
    return added->datagram ? 0 : ROUSE_ENOMEM;
}

static int create_inlets(rouse_bound *bound, size_t most) {
    bound->inlets = calloc(1, sizeof *bound->inlets + most * sizeof(inlet));
    if (!bound->inlets) return ROUSE_ENOMEM;
    bound->inlets->bound = bound;
    int error = rouse_semaphore_create(&bound->inlets->turn, 1);
    return error ? error : add_inlet(bound->inlets, NULL);
}

static int open_inlet(rouse_bound *bound, const os_address *address, size_t most,
                      const rouse_bound_plan *plan) {
    os_socket socket;
    int error = rouse_endpoint_open_socket(&socket, plan->kind, address->family);
    if (error) return error;
    error = plan->setup(&socket, address, plan->arg);
    if (!error && !bound->inlets) error = create_inlets(bound, most);
    if (!error) return add_inlet(bound->inlets, &socket);
    rouse_os_socket_close(&socket, false);
    return error;
}

/* A socket on 0.0.0.0 or [::] overlaps the others, so the system would refuse to bind both. */
static bool is_wildcard(const os_address *address) {
    static const uint8_t zeros[sizeof address->bytes];
    return memcmp(rouse_address_export(address).bytes, zeros, sizeof zeros) == 0;
}

/* A reply has to leave from the address that its request came to, and rouse_udp_send knows only
   the peer. So a UDP socket takes one address of each family. */
static bool is_wanted(rouse_bound *bound, const os_address *address) {
    if (is_wildcard(address) || is_wildcard(&bound->address)) return false;
    return bound->endpoint.socket.kind != OS_DATAGRAM ||
           rouse_bound_find(bound, address->family)->socket.family != address->family;
}

/* Any other failure means that the address is not one of this machine's to listen on. Windows gives
   ROUSE_EACCES for a port that another program holds exclusively. */
static bool stops_the_open(int status) {
    return status == ROUSE_EADDRINUSE || status == ROUSE_EACCES || status == ROUSE_ENOMEM ||
           status == ROUSE_EMFILE;
}

int rouse_inlets_open(rouse_bound *bound, const rouse_address_list *list, size_t first,
                      const rouse_bound_plan *plan) {
    for (size_t index = first + 1; index < list->count; index++) {
        os_address address = list->addresses[index];
        address.port = bound->address.port;
        int error = is_wanted(bound, &address) ? open_inlet(bound, &address, list->count, plan) : 0;
        char text[ROUSE_ADDRESS_TEXT_SIZE];
        if (stops_the_open(rouse_os_status(error)))
            return rouse_fail_os(error, "%s: %s: %s", plan->call, list->text,
                                 rouse_address_describe(&address, text));
    }
    return 0;
}

rouse_endpoint *rouse_inlets_find(rouse_inlets *inlets, os_family family) {
    for (size_t index = 0; index < inlets->count; index++)
        if (inlets->each[index].endpoint->socket.family == family)
            return inlets->each[index].endpoint;
    return &inlets->bound->endpoint;
}

void rouse_inlets_for_each(rouse_inlets *inlets, void (*action)(rouse_endpoint *endpoint)) {
    for (size_t index = 1; inlets && index < inlets->count; index++)
        action(inlets->each[index].endpoint);
}

void rouse_inlets_close(rouse_inlets *inlets) {
    if (!inlets) return;
    for (size_t index = 0; index < inlets->count; index++) {
        inlet *self = &inlets->each[index];
        /* The system too resets the clients that are still in a closed listener's backlog. */
        if (self->has_arrival && !self->datagram) rouse_os_socket_close(&self->client, true);
        if (index) rouse_endpoint_close(self->endpoint, false);
        free(self->datagram);
    }
    rouse_semaphore_destroy(inlets->turn);
    free(inlets);
}

/* Receiving. */

/* Gives a platform error. */
static int fill(inlet *self, bool may_wait) {
    io_operation operation = {.kind = IO_ACCEPT, .accepted = &self->client};
    if (self->datagram)
        operation =
            (io_operation){.kind = IO_RECEIVE_FROM, .into = self->datagram, .size = DATAGRAM_ROOM};
    operation.address = &self->sender;
    int error = may_wait ? rouse_endpoint_perform(self->endpoint, &operation, self->all->call)
                         : rouse_endpoint_try(self->endpoint, &operation);
    self->has_arrival = !error;
    self->datagram_size = operation.transferred;
    return error;
}

static int hand_out(inlet *self, io_operation *operation) {
    self->has_arrival = false;
    *operation->address = self->sender;
    if (!self->datagram) {
        *operation->accepted = self->client;
        return 0;
    }
    bool fits = self->datagram_size <= operation->size;
    operation->transferred = fits ? self->datagram_size : operation->size;
    memcpy(operation->into, self->datagram, operation->transferred);
    return fits ? 0 : ROUSE_ETRUNCATED;
}

/* ROUSE_EAGAIN if nothing has arrived. */
static int take_next(rouse_inlets *inlets, io_operation *operation, bool asks_the_system) {
    for (size_t turn = 0; turn < inlets->count; turn++) {
        inlet *self = &inlets->each[inlets->next];
        inlets->next = (inlets->next + 1) % inlets->count;
        int error = self->has_arrival ? 0 : asks_the_system ? fill(self, false) : ROUSE_EAGAIN;
        if (error != ROUSE_EAGAIN) return error ? error : hand_out(self, operation);
    }
    return ROUSE_EAGAIN;
}

static int wait_at_inlet(void *arg) {
    inlet *self = arg;
    rouse_inlets *inlets = self->all;
    int error = rouse_bound_check(inlets->bound, inlets->call);
    if (!error) error = fill(self, true);
    if (error == ROUSE_ECANCELED) return 0;
    if (!inlets->error) inlets->error = error;
    rouse_scope_cancel(inlets->race);
    return 0;
}

static int run_race(rouse_inlets *inlets) {
    int status = rouse_race_open(&inlets->race, rouse_never());
    if (status) return status;
    inlets->error = 0;
    for (size_t index = 1; !status && index < inlets->count; index++)
        status =
            rouse_spawn_named(inlets->race, "another address", wait_at_inlet, &inlets->each[index]);
    if (status)
        rouse_scope_cancel(inlets->race);
    else
        wait_at_inlet(&inlets->each[0]);
    return rouse_race_close(inlets->race, status ? status : inlets->error);
}

static int receive_in_turn(rouse_inlets *inlets, io_operation *operation) {
    for (;;) {
        int error = rouse_bound_check(inlets->bound, inlets->call);
        if (!error) error = take_next(inlets, operation, true);
        if (error != ROUSE_EAGAIN) return error;
        int race_error = run_race(inlets);
        error = take_next(inlets, operation, false); /* an arrival wins over a cancel or a close */
        if (error != ROUSE_EAGAIN) return error;
        if (race_error) return race_error;
    }
}

int rouse_inlets_receive(rouse_inlets *inlets, io_operation *operation, const char *call) {
    int error = rouse_semaphore_acquire_in(inlets->turn, call);
    if (error) return error;
    inlets->call = call;
    error = receive_in_turn(inlets, operation);
    rouse_semaphore_release(inlets->turn);
    return error;
}
