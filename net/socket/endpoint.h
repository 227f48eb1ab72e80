/* A socket that tasks wait on: where the back end's operations meet the one way to park. Its calls
 * return platform errors (platform/error.h), so that their callers can word the detail. */
#ifndef ROUSE_NET_SOCKET_ENDPOINT_H
#define ROUSE_NET_SOCKET_ENDPOINT_H

#include "core/sched/scheduler.h"

typedef struct {
    os_socket socket;
    rouse_scheduler *scheduler; /* the one that it is attached to, or NULL */
    rouse_link waits;
} rouse_endpoint;

/* For a task: opens an IP socket of its run's network, which is the system's or a simulated one. */
int rouse_endpoint_open_socket(os_socket *socket, os_socket_kind kind, os_family family);

/* Takes over an open socket. */
void rouse_endpoint_init(rouse_endpoint *endpoint, const os_socket *socket);

/* Runs an operation, whose `socket` and `owner` this fills in, for the calling task. An
   interrupted one gives its result if it won, else ROUSE_ECANCELED or ROUSE_ECLOSED. */
int rouse_endpoint_perform(rouse_endpoint *endpoint, io_operation *operation, const char *call);

/* The same, but ROUSE_EAGAIN in place of a wait. It is not for IO_CONNECT. */
int rouse_endpoint_try(rouse_endpoint *endpoint, io_operation *operation);

/* A sleep that rouse_endpoint_interrupt ends too. */
int rouse_endpoint_pause(rouse_endpoint *endpoint, rouse_duration duration, const char *call);

/* Wakes every wait with ROUSE_ECLOSED, some maybe only once the back end lets go of them. */
void rouse_endpoint_interrupt(rouse_endpoint *endpoint);

/* No task may be waiting for either of these. After a detach, its next operation attaches it. */
void rouse_endpoint_detach(rouse_endpoint *endpoint);
void rouse_endpoint_close(rouse_endpoint *endpoint, bool reset);

#endif
