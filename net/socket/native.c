/* The system's handles beneath streams, listeners and UDP sockets. */
#include "rouse/native.h"

#include "core/base/detail.h"
#include "net/socket/bound.h"
#include "net/stream/stream.h"

int rouse_stream_native_handle(rouse_stream *stream, unsigned direction, intptr_t *handle) {
    static const char call[] = "rouse_stream_native_handle";
    if (!handle) return rouse_fail_null(call, "handle");
    *handle = -1;
    if (!stream) return rouse_fail_null(call, "stream");
    if (direction != ROUSE_READABLE && direction != ROUSE_WRITABLE)
        return rouse_fail(ROUSE_EINVAL, "%s: the direction is ROUSE_READABLE or ROUSE_WRITABLE",
                          call);
    int status = rouse_handle_claim(&stream->handle, call);
    if (status) return status;
    rouse_stream *innermost = rouse_stream_innermost(stream);
    if (rouse_stream_has_ended(stream) || rouse_stream_has_ended(innermost))
        return rouse_fail_os(ROUSE_ECLOSED, "%s", call);
    const rouse_stream_kind *kind = innermost->kind;
    bool writing = direction == ROUSE_WRITABLE;
    const os_socket *found = kind->native_handle ? kind->native_handle(innermost, writing) : NULL;
    if (!found || found->simulated)
        return rouse_fail(ROUSE_ENOTSUP, "%s: this stream %s no handle of the system", call,
                          writing ? "writes to" : "reads from");
    *handle = (intptr_t)found->handle;
    return 0;
}

static int handle_of_bound(const rouse_bound *bound, const char *call, intptr_t *handle) {
    if (!handle) return rouse_fail_null(call, "handle");
    *handle = -1;
    if (!bound) return rouse_fail_null(call, "the socket");
    if (bound->endpoint.socket.simulated)
        return rouse_fail(ROUSE_ENOTSUP, "%s: a simulated socket has no handle of the system",
                          call);
    /* An option that was set on one of them would hold for some clients and not for others. */
    if (bound->inlets)
        return rouse_fail(
            ROUSE_ENOTSUP,
            "%s: its name has several addresses, each with a socket; use a numeric address", call);
    *handle = (intptr_t)bound->endpoint.socket.handle;
    return 0;
}

int rouse_listener_native_handle(const rouse_listener *listener, intptr_t *handle) {
    return handle_of_bound((const rouse_bound *)listener, "rouse_listener_native_handle", handle);
}

int rouse_udp_native_handle(const rouse_udp *udp, intptr_t *handle) {
    return handle_of_bound((const rouse_bound *)udp, "rouse_udp_native_handle", handle);
}
