/* What listeners and UDP sockets have in common: a handle whose socket has an address of its own.
 */
#ifndef ROUSE_NET_SOCKET_BOUND_H
#define ROUSE_NET_SOCKET_BOUND_H

#include "core/threads/handle.h"
#include "net/address/address.h"
#include "net/socket/endpoint.h"

typedef struct rouse_inlets rouse_inlets;

/* The first member of a block from calloc, which it frees. */
typedef struct {
    rouse_handle handle;
    rouse_endpoint endpoint;
    os_address address, peer;
    bool connected;       /* a UDP socket that has a `peer` */
    rouse_inlets *inlets; /* NULL unless it has further sockets: see inlets.h */
    const char *path;     /* a local listener has this and no address; else it is NULL */
} rouse_bound;

/* Binds or connects a new socket. It returns a platform error. */
typedef int (*rouse_bound_setup)(os_socket *socket, const os_address *address, const void *arg);

typedef struct {
    const char *call;
    size_t size; /* of the block */
    os_socket_kind kind;
    bool connects;
    rouse_bound_setup setup;
    const void *arg;
} rouse_bound_plan;

/* Makes a zeroed block the owner of an open socket. The next two do this themselves. */
void rouse_bound_init(rouse_bound *bound, const os_socket *socket);

/* Opens one on the addresses of `text` that this machine has, or to the first that it has a route
   to. */
int rouse_bound_open(rouse_bound **bound, const char *text, const rouse_bound_plan *plan);

/* Takes over the user's socket, but only if it succeeds. The plan needs no setup. */
int rouse_bound_adopt(rouse_bound **bound, intptr_t handle, const rouse_bound_plan *plan);

/* 0 if a call that has entered the handle may go on: its scope is not cancelled, nor the socket
 * closed. */
int rouse_bound_check(rouse_bound *bound, const char *call);

/* rouse_endpoint_perform for an accept or the receive of a datagram, on any of its addresses. */
int rouse_bound_receive(rouse_bound *bound, io_operation *operation, const char *call);

/* Its socket of this family. If it has none, its first. */
rouse_endpoint *rouse_bound_find(rouse_bound *bound, os_family family);

/* Gives the status of a platform error, with the call and the address in the detail. */
int rouse_bound_fail(const rouse_bound *bound, const char *call, int error);

/* For a public call. `bound` may be NULL. */
int rouse_bound_address(const rouse_bound *bound, const char *call, rouse_address *address);
void rouse_bound_close(rouse_bound *bound);

/* Prepares a user's socket of any kind, or says why it will not do and leaves it as it was. */
int rouse_adopt_socket(os_socket *socket, intptr_t handle, os_socket_kind kind, const char *call);

#endif
