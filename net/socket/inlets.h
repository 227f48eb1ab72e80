/* A listener or UDP socket on a name with several addresses, such as "localhost". No socket can be
 * bound to just those, so it has a socket for each. Each such socket is an inlet, through which
 * clients or datagrams come in. */
#ifndef ROUSE_NET_SOCKET_INLETS_H
#define ROUSE_NET_SOCKET_INLETS_H

#include "net/socket/bound.h"

/* Adds those of the list's addresses after `first`, on which `bound` is open, that this machine
   has. They all get the same port. If there are none, `bound->inlets` stays NULL. It fails with a
   detail, and the caller then closes `bound`. */
int rouse_inlets_open(rouse_bound *bound, const rouse_address_list *list, size_t first,
                      const rouse_bound_plan *plan);

/* rouse_endpoint_perform for an IO_ACCEPT or IO_RECEIVE_FROM, on whichever inlet is ready first. */
int rouse_inlets_receive(rouse_inlets *inlets, io_operation *operation, const char *call);

/* The socket of this family. If there is none, the first. */
rouse_endpoint *rouse_inlets_find(rouse_inlets *inlets, os_family family);

/* These take NULL. They leave the first socket, `bound->endpoint`, to their caller. */
void rouse_inlets_for_each(rouse_inlets *inlets, void (*action)(rouse_endpoint *endpoint));
void rouse_inlets_close(rouse_inlets *inlets);

#endif
