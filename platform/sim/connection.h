/* A TCP connection: two ends that send each other segments. There are no sequence numbers or
 * acknowledgements. A segment that is lost just arrives later, and the segments behind it wait. */
#ifndef ROUSE_PLATFORM_SIM_CONNECTION_H
#define ROUSE_PLATFORM_SIM_CONNECTION_H

#include "platform/sim/network.h"

typedef enum { SEGMENT_SYN, SEGMENT_FIN, SEGMENT_RESET, SEGMENT_DATA } segment_kind;

/* The bytes of SEGMENT_DATA follow it in memory. */
typedef struct {
    rouse_link link;
    segment_kind kind;
    int64_t arrives_ns;
    size_t size, taken;
} sim_segment;

typedef enum {
    END_AWAITS_SYN, /* the server's, until the client's first segment has found a listener */
    END_CONNECTING, /* the client's, until the answer has come */
    END_OPEN,
    END_GONE /* closed, or lost in a crash */
} end_state;

typedef struct sim_connection sim_connection;

struct sim_end {
    sim_connection *connection;
    sim_end *peer;
    sim_host *host;
    os_address address;
    end_state state;
    sim_socket *socket;    /* NULL before the accept and after the close */
    rouse_link in_backlog; /* of the listener, until the accept */

    /* What comes in. */
    rouse_link on_the_way, inbox; /* of segments */
    size_t in_transit, unread;    /* the bytes in each; together they fill the buffer */
    sim_event arrival, give_up;
    int64_t quiet_until_ns; /* nothing that is sent to it from now on arrives before this */
    bool is_held_up;        /* the first segment is due, but the link is cut or the host is down */
    bool has_received_fin;
    int error;               /* what has ended the connection, or 0 */
    bool error_was_reported; /* to any call */

    /* What goes out. Each segment without data is sent once, so sending it cannot fail. */
    sim_segment signals[SEGMENT_DATA];
    bool has_sent[SEGMENT_DATA];
    bool has_vanished; /* it has crashed or given up, and its peer was never told */
    bool is_muted;     /* the explorer has ended its stream, and what it writes goes nowhere */
    size_t write_left; /* of a write that did not fit the buffer */
    sim_fate fate;     /* strikes after `bytes_to_fate` more bytes */
    size_t bytes_to_fate;
};

struct sim_connection {
    rouse_link link;
    sim_network *network;
    const sim_link *way;
    sim_end ends[2]; /* the client's first */
};

/* Puts a segment on its way to the peer. */
void rouse_simnet_transmit(sim_end *from, sim_segment *segment);
void rouse_simnet_signal(sim_end *from, segment_kind kind);

#endif
