#include <stdlib.h>

#include "core/detail.h"
#include "net/address.h"
#include "net/tcp.h"
#include "platform/error.h"
#include "rouse/tcp.h"

static const char call[] = "rouse_tcp_connect";

static int connect_endpoint(rouse_endpoint *endpoint, os_address *address) {
    os_socket socket;
    int error = rouse_os_socket_open(&socket, OS_STREAM, address->family);
    if (error) return error;
    rouse_endpoint_init(endpoint, &socket);
    io_operation connect = {.kind = IO_CONNECT, .address = address};
    error = rouse_endpoint_perform(endpoint, &connect, call);
    /* It may have connected just too late, and the peer must not take that for an empty stream. */
    if (error) rouse_endpoint_close(endpoint, true);
    return error;
}

static int connect_any(rouse_stream **stream, rouse_address_list *list, const char *text) {
    rouse_tcp_stream *tcp = calloc(1, sizeof *tcp);
    int first_error = tcp ? 0 : ROUSE_ENOMEM;
    for (size_t index = 0; tcp && index < list->count; index++) {
        int error = connect_endpoint(&tcp->endpoint, &list->addresses[index]);
        if (!error) {
            *stream = rouse_tcp_stream_init(tcp, &list->addresses[index], false);
            return 0;
        }
        if (!first_error || error == ROUSE_ECANCELED) first_error = error;
        if (error == ROUSE_ECANCELED) break;
    }
    free(tcp);
    return rouse_fail_os(first_error, "%s: %s", call, text);
}

int rouse_tcp_connect(rouse_stream **stream, const char *address) {
    if (!stream) return rouse_fail_null(call, "stream");
    *stream = NULL;
    rouse_address_list list;
    int status = rouse_address_parse(call, address, &list);
    if (status) return status;
    if (!list.addresses[0].port)
        return rouse_fail(ROUSE_EINVAL, "%s: address \"%s\": port 0 is only for listening", call,
                          address);
    status = rouse_call_begin(call);
    return rouse_call_end(status ? status : connect_any(stream, &list, address));
}
