/* The completion port, and the life of one overlapped request on it. */
#ifndef ROUSE_PLATFORM_WIN32_PORT_H
#define ROUSE_PLATFORM_WIN32_PORT_H

#include "platform/common/sockets.h"
#include "platform/win32/alarm.h"

typedef struct {
    io_backend base;
    HANDLE port;
    iocp_alarm alarm;
    size_t outstanding; /* requests whose packet has not been dequeued */
    io_backend *host;   /* if this is a side port, the back end that each packet has to wake */
} iocp_backend;

/* How a socket's completions reach the port. */
typedef enum {
    ROUTE_UNDECIDED,    /* a socket joins one port for good, so it joins only when it must */
    ROUTE_PORT,         /* a packet for every request that does not fail at once */
    ROUTE_PORT_PENDING, /* a packet only for a request that did not finish at once */
    ROUTE_EVENT         /* it belongs to another port: an event is signalled, and we post */
} iocp_route;

/* The kernel's from rouse_iocp_started until `completed` is called. */
typedef struct iocp_request {
    OVERLAPPED overlapped;
    void (*completed)(iocp_backend *backend, struct iocp_request *request);
    iocp_backend *backend;
    HANDLE event, event_wait;
} iocp_request;

/* Readies `request` for one overlapped call on `socket`, and decides `route` if need be. */
int rouse_iocp_prepare(iocp_backend *backend, const os_socket *socket, iocp_route *route,
                       iocp_request *request);

/* Takes the error of that call. True if the request is pending, and `completed` will be called;
   false if the call has finished, with that error. */
bool rouse_iocp_started(iocp_backend *backend, iocp_route route, iocp_request *request, int error);

/* The Winsock error and byte count of a request that was pending. The socket must be open. */
int rouse_iocp_result(native_socket handle, iocp_request *request, size_t *transferred);

/* Queues a packet, from any thread. With NULL it only ends a wait. */
void rouse_iocp_post(HANDLE port, OVERLAPPED *overlapped);

/* Dequeues one batch of packets and calls their `completed`. True if more may be queued. */
bool rouse_iocp_dequeue(iocp_backend *backend, DWORD timeout_ms);

/* side_port.c */

/* The port for the overlapped requests of any back end: its own, or else its side port. */
int rouse_iocp_of(io_backend *backend, iocp_backend **port);

/* A back end that may have a side port calls these when it is woken, and when it is destroyed. */
void rouse_iocp_collect_side_port(io_backend *host);
void rouse_iocp_destroy_side_port(io_backend *host);

#endif
