/** @file
 * UDP over IPv4 and IPv6. address.h has the forms of an address.
 *
 * ICMP errors about earlier datagrams are never reported, on any system: a peer that is not there
 * looks like one that does not answer, so receive under a deadline.
 */
#ifndef ROUSE_UDP_H
#define ROUSE_UDP_H

#include "address.h"

ROUSE_BEGIN_DECLS

/** A UDP socket. It belongs to the thread that made it. */
typedef struct rouse_udp rouse_udp;

/** Opens a socket at `address`, which is read as rouse_tcp_listen reads it. Port 0 asks for any
 * free port, and "[::]" exchanges datagrams with IPv4 peers too. Of a name's addresses it takes
 * one of each family, the first that this machine has, so "localhost" is 127.0.0.1 and ::1. */
ROUSE_API ROUSE_MUST_USE int rouse_udp_bind(rouse_udp **udp, const char *address);

/** Opens a socket that sends to `address` and receives only from there. Nothing is sent yet, so
 * of a name's addresses it takes the first to which there is a route. */
ROUSE_API ROUSE_MUST_USE int rouse_udp_connect(rouse_udp **udp, const char *address);

/** rouse_tcp_adopt for a UDP socket that is bound or connected: the way to broadcast, multicast
 * and other socket options. */
ROUSE_API ROUSE_MUST_USE int rouse_udp_adopt(rouse_udp **udp, intptr_t socket);

/** The address that the socket is bound to. Of two it is the IPv4 one. */
ROUSE_API ROUSE_MUST_USE int rouse_udp_local_address(const rouse_udp *udp, rouse_address *address);

/** Sends one datagram, which may be empty, to `peer`. On a connected socket, and only there,
 * `peer` is NULL.
 *
 * An interrupted send either succeeds or sent nothing. Any number of tasks may send at once. More
 * than 65,507 bytes over IPv4, or 65,527 over IPv6, give ROUSE_ETOOBIG. */
ROUSE_API ROUSE_MUST_USE int rouse_udp_send(rouse_udp *udp, const void *data, size_t size,
                                            const rouse_address *peer);

/** Waits for one datagram. `capacity` must not be 0, and `sender` may be NULL.
 *
 * An empty datagram gives 0 with a `count` of 0. One that is longer than `capacity` gives
 * ROUSE_ETRUNCATED and loses its tail; unlike other failures this one keeps its results, a full
 * buffer, its `count` and the `sender`. An interrupted receive either reports its datagram or had
 * no effect. While one task waits here, another gets ROUSE_EBUSY. */
ROUSE_API ROUSE_MUST_USE int rouse_udp_recv(rouse_udp *udp, void *buffer, size_t capacity,
                                            size_t *count, rouse_address *sender);

/** Closes and frees the socket. It never waits or switches tasks. No call may start after it.
 *
 * Parked calls wake with their result if they had won, else with ROUSE_ECLOSED. */
ROUSE_API void rouse_udp_close(rouse_udp *udp);

ROUSE_END_DECLS

#endif
