/* The TCP kind of stream, for those who make one: connect.c and listener.c. */
#ifndef ROUSE_NET_SOCKET_TCP_H
#define ROUSE_NET_SOCKET_TCP_H

#include "net/socket/endpoint.h"
#include "net/stream/stream.h"
#include "rouse/tcp.h"

typedef struct {
    rouse_stream stream;
    rouse_endpoint endpoint;
    os_address peer; /* kept, because the OS forgets it at a reset */
    bool accepted;
} rouse_tcp_stream;

/* Makes a stream of zeroed memory from calloc whose `endpoint` is connected. */
rouse_stream *rouse_tcp_stream_init(rouse_tcp_stream *tcp, const os_address *peer, bool accepted);

/* rouse_tcp_options, checked and with the defaults filled in. */
typedef struct {
    os_keep_alive keep_alive;
    int backlog;
    rouse_duration attempt_delay;
} rouse_tcp_settings;

int rouse_tcp_read_options(const char *call, const rouse_tcp_options *given, size_t given_size,
                           rouse_tcp_settings *settings);

#endif
