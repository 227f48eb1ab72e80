/* The TCP kind of stream, for those who make one: connect.c and listener.c. */
#ifndef ROUSE_NET_TCP_H
#define ROUSE_NET_TCP_H

#include "net/endpoint.h"
#include "net/stream.h"

typedef struct {
    rouse_stream stream;
    rouse_endpoint endpoint;
    os_address address; /* for details: the peer's, or the listener's if `accepted` */
    bool accepted;
} rouse_tcp_stream;

/* Makes a stream of zeroed memory from calloc whose `endpoint` is connected. */
rouse_stream *rouse_tcp_stream_init(rouse_tcp_stream *tcp, const os_address *address,
                                    bool accepted);

#endif
