/** @file
 * TCP over IPv4 and IPv6.
 *
 * An address is "host:port", with an IPv6 host in brackets: "[::1]:80". A malformed one gives
 * ROUSE_EINVAL, and the detail says what is wrong with it. TCP_NODELAY is on, child processes
 * inherit no socket, and nothing raises SIGPIPE.
 */
#ifndef ROUSE_TCP_H
#define ROUSE_TCP_H

#include "stream.h"

ROUSE_BEGIN_DECLS

/** A listening socket. It belongs to the thread that made it. */
typedef struct rouse_listener rouse_listener;

/** Connects to `address`. */
ROUSE_API ROUSE_MUST_USE int rouse_tcp_connect(rouse_stream **stream, const char *address);

/** Listens on `address`. Port 0 asks for any free port. */
ROUSE_API ROUSE_MUST_USE int rouse_tcp_listen(rouse_listener **listener, const char *address);

/** The port that the listener has. */
ROUSE_API int rouse_listener_port(const rouse_listener *listener);

/** Waits for a connection. Any number of tasks may accept on one listener.
 *
 * An interrupted accept either gives its stream or had no effect. Errors that concern one client
 * are skipped, and when descriptors run out it backs off and tries again. */
ROUSE_API ROUSE_MUST_USE int rouse_accept(rouse_listener *listener, rouse_stream **stream);

/** Closes and frees the listener. It never waits or switches tasks. No call may start after it.
 *
 * Parked accepts wake with their stream if they had won, else with ROUSE_ECLOSED. The port is free
 * by the time the last of them has returned, even while old connections linger. */
ROUSE_API void rouse_listener_close(rouse_listener *listener);

ROUSE_END_DECLS

#endif
