/** @file
 * TCP over IPv4 and IPv6.
 *
 * address.h has the forms of an address. TCP_NODELAY is on, child processes inherit no socket, and
 * nothing raises SIGPIPE.
 */
#ifndef ROUSE_TCP_H
#define ROUSE_TCP_H

#include "address.h"
#include "clock.h"

ROUSE_BEGIN_DECLS

/** A listening socket. It belongs to the thread that made it. */
typedef struct rouse_listener rouse_listener;

/** How to connect or listen. Zero means the default. The struct grows only at its end. */
typedef struct {
    /** If not 0, the OS probes a connection that has been silent this long, and if the peer is
     * gone its calls give ROUSE_ETIMEDOUT. Rounded up to whole seconds, at most 32,767. A listener
     * passes it on to what it accepts. */
    rouse_duration keep_alive;
    /** The time between probes, in the same range: 15 s by default. */
    rouse_duration keep_alive_interval;
    /** How many may go unanswered: 9 by default, at most 127. */
    size_t keep_alive_probes;
    /** For a listener, about how many connections may wait for an accept. By default, and at most,
     * as many as the OS allows: 65,535 on Windows, and elsewhere the sysctl `somaxconn`, which on
     * macOS is 128 until it is raised. */
    size_t backlog;
    /** For a connect, the head start that each of a name's addresses has on the next: 250 ms by
     * default. Less than 10 ms is rounded up to that. */
    rouse_duration attempt_delay;
    /** If not 0, how long written bytes may go without the peer's acknowledgement before calls give
     * ROUSE_ETIMEDOUT. Keep-alive does not cover that time, since the OS probes only a connection
     * with nothing to send. Rounded up to whole seconds, at most 32,767. On Linux it also ends a
     * connect that is not answered, and a connection whose peer takes nothing for this long. A
     * listener passes it on to what it accepts. */
    rouse_duration acknowledge_timeout;
} rouse_tcp_options;

/** Connects to `address`. It never gives a socket that has connected to itself.
 *
 * A name's addresses race as in RFC 8305, and the first to connect wins. If all fail, the detail
 * has the reason of each. The status is then the first's, though a lack of memory or descriptors
 * counts before other failures, and a lack of a route after them. */
ROUSE_API ROUSE_MUST_USE int rouse_tcp_connect(rouse_stream **stream, const char *address);

/** Listens on `address`. Port 0 asks for any free port, and "[::]" takes IPv4 clients too.
 *
 * It listens on all of a name's addresses that this machine has, with one port, so "localhost"
 * serves 127.0.0.1 and ::1. If that port is in use on any of them, it gives ROUSE_EADDRINUSE. It
 * waits only to look a name up. */
ROUSE_API ROUSE_MUST_USE int rouse_tcp_listen(rouse_listener **listener, const char *address);

/** rouse_tcp_connect_with for callers that cannot use an inline function. `options_size` is their
 * `sizeof(rouse_tcp_options)`. */
ROUSE_API ROUSE_MUST_USE int rouse_tcp_connect_sized(rouse_stream **stream, const char *address,
                                                     const rouse_tcp_options *options,
                                                     size_t options_size);

/** The same for rouse_tcp_listen_with. */
ROUSE_API ROUSE_MUST_USE int rouse_tcp_listen_sized(rouse_listener **listener, const char *address,
                                                    const rouse_tcp_options *options,
                                                    size_t options_size);

/** rouse_tcp_connect with `options`, which may be NULL. */
ROUSE_MUST_USE static inline int rouse_tcp_connect_with(rouse_stream **stream, const char *address,
                                                        const rouse_tcp_options *options) {
    return rouse_tcp_connect_sized(stream, address, options, sizeof *options);
}

/** rouse_tcp_listen with `options`, which may be NULL. */
ROUSE_MUST_USE static inline int rouse_tcp_listen_with(rouse_listener **listener,
                                                       const char *address,
                                                       const rouse_tcp_options *options) {
    return rouse_tcp_listen_sized(listener, address, options, sizeof *options);
}

/** Makes a stream of a connected TCP socket: a descriptor, or on Windows a SOCKET that allows
 * overlapped I/O, as those from `socket` and `accept` do. It never waits.
 *
 * On success the socket is the stream's, and gets the settings that rouse's own have: it does not
 * block, children do not inherit it, TCP_NODELAY is on and SO_LINGER off. After a failure it is
 * still open and the caller's. Any other kind of handle, a Unix-domain socket too, gives
 * ROUSE_EINVAL. So does a SOCKET made without WSA_FLAG_OVERLAPPED, since nothing could interrupt a
 * wait on it. */
ROUSE_API ROUSE_MUST_USE int rouse_tcp_adopt(rouse_stream **stream, intptr_t socket);

/** rouse_tcp_adopt for a socket that is listening. macOS cannot tell whether it is, so there one
 * that is not fails at its first accept. */
ROUSE_API ROUSE_MUST_USE int rouse_listener_adopt(rouse_listener **listener, intptr_t socket);

/** The address that the listener has. Of several it is the first, IPv4 before IPv6. */
ROUSE_API ROUSE_MUST_USE int rouse_listener_local_address(const rouse_listener *listener,
                                                          rouse_address *address);

/** The port that the listener has. */
ROUSE_API int rouse_listener_port(const rouse_listener *listener);

/** Waits for a connection. Any number of tasks may accept on one listener.
 *
 * An interrupted accept either gives its stream or had no effect. Errors that concern one client
 * are skipped, a firewall's refusal among them. When descriptors run out, or the system forbids
 * every accept, it backs off and tries again. */
ROUSE_API ROUSE_MUST_USE int rouse_accept(rouse_listener *listener, rouse_stream **stream);

/** Closes and frees the listener. It never waits or switches tasks. No call may start after it.
 *
 * Parked accepts wake with their stream if they had won, else with ROUSE_ECLOSED. The port is free
 * by the time the last of them has returned, even while old connections linger. */
ROUSE_API void rouse_listener_close(rouse_listener *listener);

ROUSE_END_DECLS

#endif
