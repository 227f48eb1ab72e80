/* Connecting, by a race of the addresses (RFC 8305) when a name has several. */
#include <stdlib.h>

#include "core/base/detail.h"
#include "core/scope/scope.h"
#include "core/scope/wait.h"
#include "net/address/address.h"
#include "net/socket/tcp.h"
#include "platform/error.h"
#include "rouse/race.h"

static const char call[] = "rouse_tcp_connect";

typedef struct {
    rouse_tcp_settings settings;
    rouse_address_list list;
    int errors[ROUSE_RESOLVE_LIMIT];
    size_t started;
    rouse_stream *winner;
    rouse_scope *race;
    rouse_scope *head_start; /* while the next attempt is held back */
} connector;

/* If nothing listens on a local port, the OS may pick that port for this end. The socket then gets
   its own SYN and takes it for a simultaneous open. */
static int refuse_own_peer(const os_socket *socket, const os_address *target) {
    os_address local, peer;
    int error = rouse_os_socket_local_address(socket, &local);
    if (!error && local.port != target->port) return 0;
    if (!error) error = rouse_os_socket_peer_address(socket, &peer);
    /* A connection that is already lost has no addresses, and its first read will say so. */
    if (error) return rouse_os_status(error) == ROUSE_ENOMEM ? error : 0;
    return rouse_address_equals(&local, &peer) ? ROUSE_ECONNREFUSED : 0;
}

static int connect_endpoint(connector *self, rouse_endpoint *endpoint, os_address *address) {
    os_socket socket;
    int error = rouse_endpoint_open_socket(&socket, OS_STREAM, address->family);
    if (error) return error;
    rouse_os_socket_prepare_connect(&socket, address);
    rouse_endpoint_init(endpoint, &socket);
    io_operation connect = {.kind = IO_CONNECT, .address = address};
    error = rouse_os_socket_keep_alive(&socket, &self->settings.keep_alive);
    if (!error) error = rouse_endpoint_perform(endpoint, &connect, call);
    if (!error) error = refuse_own_peer(&socket, address);
    if (!error && self->winner) error = ROUSE_ECANCELED;
    /* It may have connected just too late, and the peer must not take that for an empty stream. */
    if (error) rouse_endpoint_close(endpoint, true);
    return error;
}

static int try_next_address(connector *self) {
    size_t index = self->started++;
    os_address *address = &self->list.addresses[index];
    rouse_tcp_stream *tcp = calloc(1, sizeof *tcp);
    int error = tcp ? connect_endpoint(self, &tcp->endpoint, address) : ROUSE_ENOMEM;
    if (error)
        free(tcp);
    else
        self->winner = rouse_tcp_stream_init(tcp, address, false);
    return self->errors[index] = error;
}

static int attempt(void *arg) {
    connector *self = arg;
    int status = rouse_call_begin(call);
    if (status) return status;
    status = try_next_address(self);
    rouse_scope_cancel(self->winner ? self->race : self->head_start);
    return status == ROUSE_ECANCELED ? status : 0;
}

static int give_head_start(connector *self) {
    int status = rouse_scope_open(&self->head_start, rouse_never(), NULL);
    if (status) return status;
    status = rouse_sleep(self->settings.attempt_delay);
    rouse_scope *ended = self->head_start;
    self->head_start = NULL;
    return rouse_scope_close(ended, status);
}

static int start_attempts(connector *self) {
    int status = 0;
    for (size_t index = 0; !status && index < self->list.count; index++) {
        if (index) status = give_head_start(self);
        if (!status) status = rouse_spawn_named(self->race, "connect attempt", attempt, self);
    }
    return status;
}

static int run_race(connector *self) {
    int status = rouse_race_open(&self->race, rouse_never());
    if (status) return status;
    status = start_attempts(self);
    if (status) rouse_scope_cancel(self->race);
    status = rouse_race_close(self->race, status == ROUSE_ECANCELED ? 0 : status);
    return status || self->winner ? status : rouse_call_begin(call);
}

static int connect_any(connector *self) {
    if (self->list.count > 1) return run_race(self);
    int status = rouse_call_begin(call);
    return status || try_next_address(self) == ROUSE_ECANCELED ? ROUSE_ECANCELED : 0;
}

int rouse_tcp_connect_sized(rouse_stream **stream, const char *address,
                            const rouse_tcp_options *options, size_t options_size) {
    if (!stream) return rouse_fail_null(call, "stream");
    *stream = NULL;
    connector self = {0};
    int status = rouse_tcp_read_options(call, options, options_size, &self.settings);
    if (!status) status = rouse_address_parse_peer(call, address, &self.list);
    if (status) return status;
    status = rouse_call_begin(call);
    if (!status) status = rouse_address_resolve(call, &self.list);
    if (!status) status = connect_any(&self);
    if (!status && !self.winner) status = rouse_address_fail_all(call, &self.list, self.errors);
    *stream = self.winner;
    return rouse_call_end(self.winner ? 0 : status);
}

int rouse_tcp_connect(rouse_stream **stream, const char *address) {
    return rouse_tcp_connect_sized(stream, address, NULL, 0);
}
