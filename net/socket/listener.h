/* A listener, for the other file that makes one: net/pipe/local.c. */
#ifndef ROUSE_NET_SOCKET_LISTENER_H
#define ROUSE_NET_SOCKET_LISTENER_H

#include "net/socket/bound.h"
#include "rouse/tcp.h"

struct rouse_listener {
    rouse_bound bound;
    os_keep_alive keep_alive;
    /* NULL for TCP. It does the work of rouse_accept, once that has checked the call. */
    int (*accept_local)(rouse_listener *listener, rouse_stream **stream, const char *call);
};

/* Waits for a connection, and backs off while descriptors are short. It gives a platform error. */
int rouse_accept_socket(rouse_bound *bound, os_socket *socket, os_address *peer, const char *call);

#endif
