/* A resolver of our own, and a hand on the library's sockets. */
#ifndef TEST_FAKE_SYSTEM_H
#define TEST_FAKE_SYSTEM_H

#include <stdatomic.h>

#include "system.h"

typedef struct {
    const char *answer;      /* numeric hosts with spaces between; NULL: no such name */
    atomic_int lookup_error; /* if not 0, what getaddrinfo gives instead */
    atomic_bool stalling;    /* lookups of names that start with "stuck" block while it is set */
    atomic_int healed_after; /* if not 0, later lookups than this many do not block */
    atomic_int lookups, running;
    atomic_int source_port; /* if not 0, a socket that connects is given this port of its own */
    /* The latest values that were set, and how many sockets had keep-alive switched on. */
    atomic_int kept_alive, idle_seconds, interval_seconds, probes, acknowledge_seconds;
    atomic_int icmp_reports_off;  /* by SIO_UDP_CONNRESET or SIO_UDP_NETRESET */
    atomic_bool send_buffer_full; /* for sendto, outside Windows */
    atomic_int next_error;        /* the errno of the next send or recv alone, outside Windows */
    atomic_int accept_error, failing_accepts; /* so many accepts give this errno, outside Windows */
    atomic_int taken_ipv6_ports; /* so many binds to IPv6 addresses find their port in use */
} fake_system;

extern fake_system fake;

/* Starts afresh, with this answer to every lookup. */
void fake_reset(const char *hosts);

/* Lets the stuck lookups go, and blocks until they have. */
void fake_release(void);

/* "host:port", valid until the next call. */
const char *at_port(const char *host, int port);

/* A listener at which connects get no answer, because its queue is full. */
typedef struct {
    rouse_listener *listener;
    rouse_stream *queued[2];
} silent_server;
silent_server silent_listen(const char *host, int port);
void silent_close(silent_server *server);

#endif
