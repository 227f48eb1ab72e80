#include "rouse/udp.h"

#include "core/base/detail.h"
#include "core/scope/wait.h"
#include "net/socket/bound.h"
#include "platform/error.h"

enum { LARGEST_IPV4 = 65507, LARGEST_IPV6 = 65527 };

struct rouse_udp {
    rouse_bound bound;
    bool has_ipv6;
    bool receiving, sending;
};

static int bind_socket(os_socket *socket, const os_address *address, const void *arg) {
    (void)arg;
    return rouse_os_socket_bind(socket, address);
}

static int connect_socket(os_socket *socket, const os_address *address, const void *arg) {
    (void)arg;
    return rouse_os_socket_set_peer(socket, address);
}

/* Opens a socket at `address`, or for a plan without a setup adopts `handle`. */
static int make(rouse_udp **udp, rouse_bound_plan plan, const char *address, intptr_t handle) {
    if (!udp) return rouse_fail_null(plan.call, "udp");
    plan.size = sizeof **udp;
    plan.kind = OS_DATAGRAM;
    rouse_bound *bound;
    int status = plan.setup ? rouse_bound_open(&bound, address, &plan)
                            : rouse_bound_adopt(&bound, handle, &plan);
    *udp = (rouse_udp *)bound;
    if (bound) (*udp)->has_ipv6 = rouse_bound_find(bound, OS_IPV6)->socket.family == OS_IPV6;
    return status;
}

int rouse_udp_bind(rouse_udp **udp, const char *address) {
    rouse_bound_plan plan = {.call = "rouse_udp_bind", .setup = bind_socket};
    return make(udp, plan, address, 0);
}

int rouse_udp_connect(rouse_udp **udp, const char *address) {
    rouse_bound_plan plan = {
        .call = "rouse_udp_connect", .setup = connect_socket, .connects = true};
    return make(udp, plan, address, 0);
}

int rouse_udp_adopt(rouse_udp **udp, intptr_t socket) {
    return make(udp, (rouse_bound_plan){.call = "rouse_udp_adopt"}, NULL, socket);
}

int rouse_udp_local_address(const rouse_udp *udp, rouse_address *address) {
    return rouse_bound_address((const rouse_bound *)udp, "rouse_udp_local_address", address);
}

void rouse_udp_close(rouse_udp *udp) {
    rouse_bound_close((rouse_bound *)udp);
}

/* What is wrong with sending to `peer`, or NULL. */
static const char *check_peer(const rouse_udp *udp, const rouse_address *peer) {
    if (udp->bound.connected) return peer ? "the socket is connected, so peer must be NULL" : NULL;
    if (!peer) return "peer is NULL, and the socket is not connected";
    if (peer->version != 4 && peer->version != 6) return "the peer's version is neither 4 nor 6";
    if (peer->version == 6 && !udp->has_ipv6) return "an IPv4 socket cannot send to an IPv6 peer";
    return peer->port ? NULL : "the peer's port is 0";
}

/* A back end takes only one waiting send for a socket. A send waits only while the OS's buffer is
   full, which is so rare that any further senders simply look again every millisecond. */
static int await_turn(rouse_udp *udp, const char *call) {
    int error = 0;
    while (!error && !(error = rouse_bound_check(&udp->bound, call)) && udp->sending)
        error = rouse_endpoint_pause(&udp->bound.endpoint, ROUSE_MS(1), call);
    return error;
}

static int send_once(rouse_udp *udp, io_operation *send, const char *call) {
    int error = await_turn(udp, call);
    if (error) return error;
    udp->sending = true;
    os_family family = send->address ? send->address->family : OS_IPV4;
    error = rouse_endpoint_perform(rouse_bound_find(&udp->bound, family), send, call);
    udp->sending = false;
    return error;
}

static bool is_refusal(int error) {
    int status = rouse_os_status(error);
    return status == ROUSE_ECONNREFUSED || status == ROUSE_ECONNRESET;
}

/* POSIX fails a connected socket's next call with the ICMP error of an earlier datagram, and that
   call sends nothing. An error of the send's own comes again. */
static int send_datagram(rouse_udp *udp, io_operation *send, const char *call) {
    int error = send_once(udp, send, call);
    if (error > 0 && udp->bound.connected) error = send_once(udp, send, call);
    return is_refusal(error) ? 0 : error;
}

int rouse_udp_send(rouse_udp *udp, const void *data, size_t size, const rouse_address *peer) {
    static const char call[] = "rouse_udp_send";
    if (!udp) return rouse_fail_null(call, "udp");
    if (!data && size) return rouse_fail_null(call, "data");
    const char *wrong = check_peer(udp, peer);
    if (wrong) return rouse_fail(ROUSE_EINVAL, "%s: %s", call, wrong);
    os_address to =
        peer ? rouse_address_import(peer, udp->bound.endpoint.socket.family) : udp->bound.peer;
    size_t largest = rouse_address_export(&to).version == 4 ? LARGEST_IPV4 : LARGEST_IPV6;
    if (size > largest)
        return rouse_fail(ROUSE_ETOOBIG, "%s: %zu bytes are past the limit of %zu for a datagram",
                          call, size, largest);
    int status = rouse_handle_enter(&udp->bound.handle, call);
    if (status) return status;
    io_operation send = {
        .kind = IO_SEND_TO, .from = data ? data : "", .size = size, .address = peer ? &to : NULL};
    int error = send_datagram(udp, &send, call);
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    if (error) status = rouse_fail_os(error, "%s: to %s", call, rouse_address_describe(&to, text));
    rouse_handle_leave(&udp->bound.handle);
    return rouse_call_end(status);
}

/* A receive has no route, size or permission of its own to fail on. */
static bool concerns_earlier_send(int error) {
    int status = rouse_os_status(error);
    return is_refusal(error) || status == ROUSE_EUNREACHABLE || status == ROUSE_ETOOBIG ||
           status == ROUSE_EACCES;
}

static int receive_datagram(rouse_udp *udp, io_operation *receive, const char *call) {
    for (;;) {
        int error = rouse_bound_check(&udp->bound, call);
        if (error) return error;
        if (udp->receiving) return ROUSE_EBUSY;
        udp->receiving = true;
        error = rouse_bound_receive(&udp->bound, receive, call);
        udp->receiving = false;
        if (!concerns_earlier_send(error)) return error;
        rouse_call_end(0); /* a flood of them must not keep other tasks from running */
    }
}

int rouse_udp_recv(rouse_udp *udp, void *buffer, size_t capacity, size_t *count,
                   rouse_address *sender) {
    static const char call[] = "rouse_udp_recv";
    if (sender) *sender = (rouse_address){0};
    if (!count) return rouse_fail_null(call, "count");
    *count = 0;
    if (!udp || !buffer) return rouse_fail_null(call, udp ? "buffer" : "udp");
    if (!capacity) return rouse_fail(ROUSE_EINVAL, "%s: the capacity is 0", call);
    int status = rouse_handle_enter(&udp->bound.handle, call);
    if (status) return status;
    os_address from = {0};
    io_operation receive = {
        .kind = IO_RECEIVE_FROM, .into = buffer, .size = capacity, .address = &from};
    int error = receive_datagram(udp, &receive, call);
    if (!error || error == ROUSE_ETRUNCATED) {
        *count = receive.transferred;
        if (sender) *sender = rouse_address_export(&from);
    }
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    status =
        error == ROUSE_ETRUNCATED
            ? rouse_fail(error, "%s: a datagram from %s is longer than the buffer of %zu bytes",
                         call, rouse_address_describe(&from, text), capacity)
            : rouse_bound_fail(&udp->bound, call, error);
    rouse_handle_leave(&udp->bound.handle);
    return rouse_call_end(status);
}
