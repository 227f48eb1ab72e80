#include <stdlib.h>

#include "core/detail.h"
#include "core/task.h"
#include "net/address.h"
#include "net/tcp.h"
#include "platform/error.h"
#include "rouse/tcp.h"

/* While descriptors are short, no event says when one is free again. */
#define FIRST_BACK_OFF ROUSE_MS(1)
#define LONGEST_BACK_OFF ROUSE_MS(100)

struct rouse_listener {
    rouse_resident resident;
    rouse_endpoint endpoint;
    os_address address;
    size_t accepting_count;
    bool closed;
};

static rouse_listener *listener_of(rouse_resident *resident) {
    return ROUSE_CONTAINER(resident, rouse_listener, resident);
}

static void finish_closing(rouse_listener *listener) {
    if (!listener->closed || listener->accepting_count) return;
    rouse_endpoint_close(&listener->endpoint, false);
    rouse_resident_destroy(&listener->resident);
    free(listener);
}

static void end(rouse_resident *resident, unsigned how) {
    (void)how;
    rouse_listener *listener = listener_of(resident);
    listener->closed = true;
    rouse_endpoint_interrupt(&listener->endpoint);
    finish_closing(listener);
}

static void move_out(rouse_resident *resident) {
    rouse_endpoint_detach(&listener_of(resident)->endpoint);
}

static int open_listener(rouse_listener *listener, const os_address *address) {
    static const rouse_resident_type resident_type = {move_out, end};
    os_socket socket;
    int error = rouse_os_socket_open(&socket, OS_LISTENER, address->family);
    if (error) return error;
    error = rouse_os_socket_bind(&socket, address);
    if (!error) error = rouse_os_socket_listen(&socket, 0);
    if (!error) error = rouse_os_socket_local_address(&socket, &listener->address);
    if (error) {
        rouse_os_socket_close(&socket, false);
        return error;
    }
    rouse_endpoint_init(&listener->endpoint, &socket);
    rouse_resident_init(&listener->resident, &resident_type);
    return 0;
}

int rouse_tcp_listen(rouse_listener **listener, const char *address) {
    static const char call[] = "rouse_tcp_listen";
    if (!listener) return rouse_fail_null(call, "listener");
    *listener = NULL;
    rouse_address_list list;
    int status = rouse_address_parse(call, address, &list);
    if (status) return status;
    if (!rouse_current_task()) return rouse_fail_outside(call);
    rouse_listener *opened = calloc(1, sizeof *opened);
    int error = opened ? open_listener(opened, &list.addresses[0]) : ROUSE_ENOMEM;
    if (error)
        free(opened);
    else
        *listener = opened;
    return rouse_fail_os(error, "%s: %s", call, address);
}

int rouse_listener_port(const rouse_listener *listener) {
    return listener ? listener->address.port : 0;
}

void rouse_listener_close(rouse_listener *listener) {
    if (listener) rouse_resident_end(&listener->resident, 1);
}

static int accept_socket(rouse_listener *listener, os_socket *socket, const char *call) {
    for (rouse_duration back_off = FIRST_BACK_OFF;;) {
        io_operation accept = {.kind = IO_ACCEPT, .accepted = socket};
        int error = rouse_endpoint_perform(&listener->endpoint, &accept, call);
        int status = rouse_os_status(error);
        if (status != ROUSE_EMFILE && status != ROUSE_ENOMEM) return error;
        status = listener->closed ? 0 : rouse_endpoint_pause(&listener->endpoint, back_off, call);
        if (!status) status = rouse_call_begin(call);
        if (!status && listener->closed) status = ROUSE_ECLOSED;
        if (status) return status;
        back_off = back_off < LONGEST_BACK_OFF / 2 ? 2 * back_off : LONGEST_BACK_OFF;
    }
}

/* The memory comes first, so that no connection is taken and then dropped for want of it. */
static int accept_stream(rouse_listener *listener, rouse_stream **stream, const char *call) {
    rouse_tcp_stream *tcp = calloc(1, sizeof *tcp);
    os_socket socket;
    int error = tcp ? accept_socket(listener, &socket, call) : ROUSE_ENOMEM;
    if (error) {
        free(tcp);
        char address[ROUSE_ADDRESS_TEXT_SIZE];
        return rouse_fail_os(error, "%s: %s", call,
                             rouse_address_format(&listener->address, address));
    }
    rouse_endpoint_init(&tcp->endpoint, &socket);
    *stream = rouse_tcp_stream_init(tcp, &listener->address, true);
    return 0;
}

int rouse_accept(rouse_listener *listener, rouse_stream **stream) {
    static const char call[] = "rouse_accept";
    if (!stream) return rouse_fail_null(call, "stream");
    *stream = NULL;
    if (!listener) return rouse_fail_null(call, "listener");
    int status = rouse_resident_claim(&listener->resident, call);
    if (status) return status;
    listener->accepting_count++;
    status = rouse_call_begin(call);
    if (!status && listener->closed) status = rouse_fail_os(ROUSE_ECLOSED, "%s", call);
    if (!status) status = accept_stream(listener, stream, call);
    listener->accepting_count--;
    finish_closing(listener);
    return rouse_call_end(status);
}
