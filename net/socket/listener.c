#include "net/socket/listener.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/wait.h"
#include "net/socket/tcp.h"
#include "platform/error.h"

/* While descriptors are short, no event says when one is free again. */
#define FIRST_BACK_OFF ROUSE_MS(1)
#define LONGEST_BACK_OFF ROUSE_MS(100)

/* Keep-alive is set here too, so that a system that refuses it says so before any client comes. */
static int start_listening(os_socket *socket, const os_address *address, const void *arg) {
    const rouse_tcp_settings *settings = arg;
    int error = rouse_os_socket_keep_alive(socket, &settings->keep_alive);
    if (!error) error = rouse_os_socket_bind(socket, address);
    return error ? error : rouse_os_socket_listen(socket, settings->backlog);
}

int rouse_tcp_listen_sized(rouse_listener **listener, const char *address,
                           const rouse_tcp_options *options, size_t options_size) {
    rouse_tcp_settings settings;
    const rouse_bound_plan plan = {.call = "rouse_tcp_listen",
                                   .size = sizeof **listener,
                                   .kind = OS_LISTENER,
                                   .setup = start_listening,
                                   .arg = &settings};
    if (!listener) return rouse_fail_null(plan.call, "listener");
    rouse_bound *bound = NULL;
    int status = rouse_tcp_read_options(plan.call, options, options_size, &settings);
    if (!status) status = rouse_bound_open(&bound, address, &plan);
    *listener = (rouse_listener *)bound;
    if (bound) (*listener)->keep_alive = settings.keep_alive;
    return status;
}

int rouse_tcp_listen(rouse_listener **listener, const char *address) {
    return rouse_tcp_listen_sized(listener, address, NULL, 0);
}

int rouse_listener_adopt(rouse_listener **listener, intptr_t socket) {
    static const rouse_bound_plan plan = {
        .call = "rouse_listener_adopt", .size = sizeof **listener, .kind = OS_LISTENER};
    if (!listener) return rouse_fail_null(plan.call, "listener");
    rouse_bound *bound;
    int status = rouse_bound_adopt(&bound, socket, &plan);
    *listener = (rouse_listener *)bound;
    return status;
}

int rouse_listener_port(const rouse_listener *listener) {
    return listener ? listener->bound.address.port : 0;
}

int rouse_listener_local_address(const rouse_listener *listener, rouse_address *address) {
    return rouse_bound_address((const rouse_bound *)listener, "rouse_listener_local_address",
                               address);
}

void rouse_listener_close(rouse_listener *listener) {
    rouse_bound_close((rouse_bound *)listener);
}

/* Besides a shortage, these are failures of one client: a firewall forbade it, or it was lost
   before the accept. But a security policy that forbids every accept gives the same error, so the
   next try comes only after a pause. */
static bool may_pass(int status) {
    return status == ROUSE_EMFILE || status == ROUSE_ENOMEM || status == ROUSE_EACCES ||
           status == ROUSE_ETIMEDOUT || status == ROUSE_EUNREACHABLE ||
           status == ROUSE_ECONNREFUSED || status == ROUSE_ECONNRESET;
}

int rouse_accept_socket(rouse_bound *bound, os_socket *socket, os_address *peer, const char *call) {
    for (rouse_duration back_off = FIRST_BACK_OFF;;) {
        io_operation accept = {.kind = IO_ACCEPT, .accepted = socket, .address = peer};
        int error = rouse_bound_receive(bound, &accept, call);
        if (!may_pass(rouse_os_status(error))) return error;
        int status = bound->handle.state != HANDLE_OPEN
                         ? 0
                         : rouse_endpoint_pause(&bound->endpoint, back_off, call);
        if (!status) status = rouse_bound_check(bound, call);
        if (status) return status;
        back_off = back_off < LONGEST_BACK_OFF / 2 ? 2 * back_off : LONGEST_BACK_OFF;
    }
}

/* The memory comes first, so that no connection is taken and then dropped for want of it. */
static int accept_stream(rouse_listener *listener, rouse_stream **stream, const char *call) {
    rouse_tcp_stream *tcp = calloc(1, sizeof *tcp);
    os_socket socket;
    os_address peer;
    int error = tcp ? rouse_accept_socket(&listener->bound, &socket, &peer, call) : ROUSE_ENOMEM;
    if (error) {
        free(tcp);
        return rouse_bound_fail(&listener->bound, call, error);
    }
    /* This fails only on a connection that is already lost, which its first read will say. */
    rouse_os_socket_keep_alive(&socket, &listener->keep_alive);
    rouse_endpoint_init(&tcp->endpoint, &socket);
    *stream = rouse_tcp_stream_init(tcp, &peer, true);
    return 0;
}

int rouse_accept(rouse_listener *listener, rouse_stream **stream) {
    static const char call[] = "rouse_accept";
    if (!stream) return rouse_fail_null(call, "stream");
    *stream = NULL;
    if (!listener) return rouse_fail_null(call, "listener");
    int status = rouse_handle_enter(&listener->bound.handle, call);
    if (status) return status;
    status = rouse_bound_check(&listener->bound, call);
    if (!status)
        status = (listener->accept_local ? listener->accept_local : accept_stream)(listener, stream,
                                                                                   call);
    rouse_handle_leave(&listener->bound.handle);
    return rouse_call_end(status);
}
