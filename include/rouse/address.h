/** @file
 * Addresses and host names.
 *
 * As text an address is "host:port", where the port is a number and the host is one of:
 * - an IPv4 address in four decimal parts: "127.0.0.1:80";
 * - an IPv6 address in brackets, with a zone if it needs one: "[::1]:80", "[fe80::1%2]:80";
 * - "localhost", or a name under it, which always means 127.0.0.1 and ::1;
 * - any other ASCII name of up to 253 characters, which the system's resolver looks up.
 *
 * Anything else gives ROUSE_EINVAL, and the detail says what is wrong. A name cannot end in a
 * number, so "1.2.3" and "256.1.1.1" are malformed and never reach the resolver.
 *
 * A lookup runs on another thread and waits like any other call. A cancelled one is abandoned:
 * neither rouse_scope_close nor rouse_run waits for it. An unknown name gives ROUSE_ENOTFOUND. A
 * failure that may pass, as when no name server answers, gives ROUSE_ERESOLVER. The detail has the
 * resolver's reason.
 */
#ifndef ROUSE_ADDRESS_H
#define ROUSE_ADDRESS_H

#include "stream.h"

ROUSE_BEGIN_DECLS

/** An IP address and port. It has no padding, so memcmp compares two that rouse has filled in.
 *
 * An IPv4 peer of an IPv6 socket is given as plain IPv4, never in the mapped form. */
typedef struct {
    uint8_t bytes[16]; /**< In network order. IPv4 uses the first four, and the rest are 0. */
    uint32_t zone;     /**< The interface number of a link-local IPv6 address, else 0. */
    uint16_t port;     /**< In the machine's own order. */
    uint16_t version;  /**< 4 or 6. After a failure it is 0, as is all the rest. */
} rouse_address;

/** The size of the longest text of a rouse_address, its terminator included. */
#define ROUSE_ADDRESS_TEXT_SIZE 72

/** The most addresses that a name gives. Any more are dropped. */
#define ROUSE_RESOLVE_LIMIT 64

/** Writes `address` as "host:port", in a form that every call accepts, and returns `text`.
 *
 * The text is "" if `address` is NULL or of neither version. */
ROUSE_API char *rouse_address_format(const rouse_address *address,
                                     char text[ROUSE_ADDRESS_TEXT_SIZE]);

/** Gives the first `capacity` addresses that "host:port" stands for, and at least one.
 *
 * They come in the order in which a connect tries them: the resolver's, but with IPv6 and IPv4
 * taking turns. For a numeric host or "localhost" it never waits, and works outside a task. */
ROUSE_API ROUSE_MUST_USE int rouse_resolve(const char *address, rouse_address *addresses,
                                           size_t capacity, size_t *count);

/** The address of this end of a TCP stream, or of the one beneath a stream that wraps it, as TLS
 * does. It never waits. With no socket beneath it gives ROUSE_ENOTSUP. */
ROUSE_API ROUSE_MUST_USE int rouse_stream_local_address(rouse_stream *stream,
                                                        rouse_address *address);

/** rouse_stream_local_address for the other end. It is still known after a reset. */
ROUSE_API ROUSE_MUST_USE int rouse_stream_peer_address(rouse_stream *stream,
                                                       rouse_address *address);

ROUSE_END_DECLS

#endif
