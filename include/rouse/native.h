/** @file
 * The system's own handles, for options and questions that rouse has no call for.
 *
 * A handle is a descriptor, or on Windows a SOCKET or a HANDLE. It remains rouse's, and is valid
 * until its object is aborted or closed. Set and read options on it, such as TCP_CORK, SO_PEERCRED
 * or a terminal's size. Do not read, write, shut down or close it, or make it blocking. On Windows
 * do not poll it either. After a failure `handle` is -1, since 0 is a descriptor.
 */
#ifndef ROUSE_NATIVE_H
#define ROUSE_NATIVE_H

#include "poll.h"
#include "tcp.h"
#include "udp.h"

ROUSE_BEGIN_DECLS

/** The handle beneath a stream, and beneath any wrappers such as TLS.
 *
 * `direction` is ROUSE_READABLE for the handle that the stream reads, or ROUSE_WRITABLE for the one
 * that it writes. For a socket they are the same. A stream that has no such handle, as one in
 * memory, gives ROUSE_ENOTSUP. */
ROUSE_API ROUSE_MUST_USE int rouse_stream_native_handle(rouse_stream *stream, unsigned direction,
                                                        intptr_t *handle);

/** The listening socket. A listener on a name with several addresses, such as "localhost", has a
 * socket for each, and gives ROUSE_ENOTSUP. */
ROUSE_API ROUSE_MUST_USE int rouse_listener_native_handle(const rouse_listener *listener,
                                                          intptr_t *handle);

/** The UDP socket, as for joining a multicast group. It may give ROUSE_ENOTSUP for the same reason.
 */
ROUSE_API ROUSE_MUST_USE int rouse_udp_native_handle(const rouse_udp *udp, intptr_t *handle);

ROUSE_END_DECLS

#endif
