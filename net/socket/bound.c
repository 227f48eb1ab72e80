#include "net/socket/bound.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/sched/simulation.h"
#include "core/scope/wait.h"
#include "net/socket/inlets.h"
#include "platform/error.h"

enum { MOST_PORTS_TRIED = 32 };

static rouse_bound *bound_of(rouse_handle *handle) {
    return ROUSE_CONTAINER(handle, rouse_bound, handle);
}

static bool interrupt_bound(rouse_handle *handle, unsigned how) {
    (void)how;
    rouse_endpoint_interrupt(&bound_of(handle)->endpoint);
    rouse_inlets_for_each(bound_of(handle)->inlets, rouse_endpoint_interrupt);
    return false;
}

static void close_bound(rouse_handle *handle, bool reset) {
    rouse_inlets_close(bound_of(handle)->inlets);
    bound_of(handle)->inlets = NULL;
    rouse_endpoint_close(&bound_of(handle)->endpoint, reset);
}

static void detach_bound(rouse_handle *handle) {
    rouse_endpoint_detach(&bound_of(handle)->endpoint);
    rouse_inlets_for_each(bound_of(handle)->inlets, rouse_endpoint_detach);
}

static void destroy_bound(rouse_handle *handle) {
    free(bound_of(handle));
}

void rouse_bound_init(rouse_bound *bound, const os_socket *socket) {
    static const rouse_handle_type type = {interrupt_bound, close_bound, detach_bound,
                                           destroy_bound};
    rouse_endpoint_init(&bound->endpoint, socket);
    rouse_handle_init(&bound->handle, &type);
}

static int take_socket(rouse_bound *bound, const os_socket *socket) {
    int error = rouse_os_socket_local_address(socket, &bound->address);
    if (error) return error;
    if (socket->kind == OS_DATAGRAM) {
        error = rouse_os_socket_peer_address(socket, &bound->peer);
        if (rouse_os_status(error) == ROUSE_ENOMEM) return error;
        bound->connected = !error;
    }
    rouse_bound_init(bound, socket);
    return 0;
}

static int open_at(rouse_bound *bound, const os_address *address, const rouse_bound_plan *plan) {
    os_socket socket;
    int error = rouse_endpoint_open_socket(&socket, plan->kind, address->family);
    if (error) return error;
    error = plan->setup(&socket, address, plan->arg);
    if (!error) error = take_socket(bound, &socket);
    if (error) rouse_os_socket_close(&socket, false);
    return error;
}

/* A server reports its first address as its own, and every client can reach an IPv4 one. */
static void put_ipv4_first(rouse_address_list *list) {
    for (size_t place = 0, index = 0; index < list->count; index++) {
        os_address moved = list->addresses[index];
        if (moved.family != OS_IPV4) continue;
        memmove(&list->addresses[place + 1], &list->addresses[place],
                (index - place) * sizeof moved);
        list->addresses[place++] = moved;
    }
}

/* An address that is in use is no reason to try the next: clients would reach the other server. */
static int open_first(rouse_bound *bound, rouse_address_list *list, const rouse_bound_plan *plan,
                      size_t *first) {
    int errors[ROUSE_RESOLVE_LIMIT];
    if (!plan->connects) put_ipv4_first(list);
    for (size_t index = 0; index < list->count; index++) {
        *first = index;
        errors[index] = open_at(bound, &list->addresses[index], plan);
        int status = rouse_os_status(errors[index]);
        if (!status) return 0;
        if (status != ROUSE_EADDRNOTAVAIL && status != ROUSE_EUNREACHABLE) list->count = index + 1;
    }
    return rouse_address_fail_all(plan->call, list, errors);
}

static int allocate(rouse_bound **bound, const rouse_bound_plan *plan) {
    if (!rouse_current_task()) return rouse_fail_outside(plan->call);
    *bound = calloc(1, plan->size);
    if (*bound) return 0;
    rouse_fail_os(ROUSE_ENOMEM, "%s", plan->call);
    return ROUSE_ENOMEM;
}

static int keep_unless_failed(rouse_bound **bound, int status) {
    if (!status) return 0;
    free(*bound);
    *bound = NULL;
    return status;
}

/* The port that the system chooses for the first address may be taken on another. Then only a
   fresh start, with another port, can help. */
static int open_all(rouse_bound **bound, rouse_address_list *list, const rouse_bound_plan *plan) {
    for (int tried = 1;; tried++) {
        size_t first = 0;
        int status = allocate(bound, plan);
        if (!status) status = keep_unless_failed(bound, open_first(*bound, list, plan, &first));
        if (status || plan->connects) return status;
        status = rouse_inlets_open(*bound, list, first, plan);
        if (!status) return 0;
        rouse_bound_close(*bound);
        *bound = NULL;
        bool is_taken = status == ROUSE_EADDRINUSE || status == ROUSE_EACCES;
        if (!is_taken || list->port || tried == MOST_PORTS_TRIED) return status;
    }
}

int rouse_bound_open(rouse_bound **bound, const char *text, const rouse_bound_plan *plan) {
    *bound = NULL;
    rouse_address_list list;
    int status = plan->connects ? rouse_address_parse_peer(plan->call, text, &list)
                                : rouse_address_parse(plan->call, text, &list);
    if (!status) status = rouse_address_resolve(plan->call, &list);
    return status ? status : open_all(bound, &list, plan);
}

int rouse_adopt_socket(os_socket *socket, intptr_t handle, os_socket_kind kind, const char *call) {
    if (rouse_refuse_if_simulated(call)) return ROUSE_ENOTSUP;
    const char *wrong;
    int error = rouse_os_socket_inspect(socket, handle, kind, &wrong);
    if (error) return rouse_fail_os(error, "%s", call);
    if (wrong)
        return rouse_fail(ROUSE_EINVAL, "%s: handle %lld %s", call, (long long)handle, wrong);
    return rouse_fail_os(rouse_os_socket_adopt(socket), "%s", call);
}

int rouse_bound_adopt(rouse_bound **bound, intptr_t handle, const rouse_bound_plan *plan) {
    *bound = NULL;
    os_socket socket;
    int status = allocate(bound, plan);
    if (!status) status = rouse_adopt_socket(&socket, handle, plan->kind, plan->call);
    if (!status) status = rouse_fail_os(take_socket(*bound, &socket), "%s", plan->call);
    return keep_unless_failed(bound, status);
}

int rouse_bound_check(rouse_bound *bound, const char *call) {
    int status = rouse_call_begin(call);
    if (status || bound->handle.state == HANDLE_OPEN) return status;
    return rouse_bound_fail(bound, call, ROUSE_ECLOSED);
}

int rouse_bound_receive(rouse_bound *bound, io_operation *operation, const char *call) {
    return bound->inlets ? rouse_inlets_receive(bound->inlets, operation, call)
                         : rouse_endpoint_perform(&bound->endpoint, operation, call);
}

rouse_endpoint *rouse_bound_find(rouse_bound *bound, os_family family) {
    return bound->inlets ? rouse_inlets_find(bound->inlets, family) : &bound->endpoint;
}

int rouse_bound_fail(const rouse_bound *bound, const char *call, int error) {
    if (!error || error == ROUSE_ECANCELED) return error;
    if (bound->path) return rouse_fail_os(error, "%s: %s", call, bound->path);
    char address[ROUSE_ADDRESS_TEXT_SIZE];
    return rouse_fail_os(error, "%s: %s", call, rouse_address_describe(&bound->address, address));
}

int rouse_bound_address(const rouse_bound *bound, const char *call, rouse_address *address) {
    if (!address) return rouse_fail_null(call, "address");
    *address = (rouse_address){0};
    if (!bound) return rouse_fail_null(call, "the socket");
    if (bound->path)
        return rouse_fail(ROUSE_ENOTSUP, "%s: %s has no IP address", call, bound->path);
    *address = rouse_address_export(&bound->address);
    return 0;
}

void rouse_bound_close(rouse_bound *bound) {
    if (bound) rouse_handle_end(&bound->handle, END_CLOSE);
}
