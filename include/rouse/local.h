/** @file
 * Connections within one machine: Unix-domain sockets, and on Windows named pipes.
 *
 * A `path` is that of the socket's file, of at most 107 bytes on Linux and 103 on macOS and
 * FreeBSD. On Linux one that starts with `@` is an abstract name, which has no file. On Windows it
 * is `\\.\pipe\NAME` or `//./pipe/NAME`, in UTF-8. Any other gives ROUSE_EINVAL.
 *
 * The streams have no reset and no IP address, and a named pipe cannot half-close: see
 * rouse_stream_can_reset and rouse_stream_can_half_close.
 */
#ifndef ROUSE_LOCAL_H
#define ROUSE_LOCAL_H

#include "tcp.h"

ROUSE_BEGIN_DECLS

/** Connects to `path`. If nothing listens there, with or without a file, it gives
 * ROUSE_ECONNREFUSED. While the listener's queue is full it waits; macOS and FreeBSD refuse. */
ROUSE_API ROUSE_MUST_USE int rouse_local_connect(rouse_stream **stream, const char *path);

/** Listens on `path`, for rouse_accept or rouse_serve.
 *
 * It replaces the socket file that a dead server has left. Anything else at `path`, be it a live
 * socket, a file or a symbolic link, stays and gives ROUSE_EADDRINUSE. rouse_listener_close removes
 * the file, unless another has taken its place. The umask decides who may connect. A named pipe has
 * the default rights of Windows, and refuses other machines. */
ROUSE_API ROUSE_MUST_USE int rouse_local_listen(rouse_listener **listener, const char *path);

ROUSE_END_DECLS

#endif
