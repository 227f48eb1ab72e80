/* libuv keeps its completion port to itself. For the overlapped requests that it cannot make for
 * us, its back end gets an IOCP back end on the side, on which no thread ever blocks. Each request
 * there signals an event, and the system's thread pool then posts its packet and wakes libuv. */
#include "platform/win32/port.h"

static iocp_backend *as_iocp(io_backend *backend) {
    return ROUSE_CONTAINER(backend, iocp_backend, base);
}

int rouse_iocp_of(io_backend *backend, iocp_backend **port) {
    if (backend->type == &rouse_io_iocp) {
        *port = as_iocp(backend);
        return 0;
    }
    if (!backend->side_port) {
        int error = rouse_io_iocp.create(&backend->side_port);
        if (error) return error;
        as_iocp(backend->side_port)->host = backend;
    }
    *port = as_iocp(backend->side_port);
    return 0;
}

void rouse_iocp_collect_side_port(io_backend *host) {
    io_backend *side = host->side_port;
    if (!side) return;
    side->type->wait(side, 0);
    for (rouse_link *link; (link = rouse_list_take(&side->finished));)
        rouse_list_append(&host->finished, link);
}

void rouse_iocp_destroy_side_port(io_backend *host) {
    if (host->side_port) host->side_port->type->destroy(host->side_port);
    host->side_port = NULL;
}
