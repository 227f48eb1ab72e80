/* One relayed connection: a client, a connection of its own to the upstream, and the bytes on their
   way between the two. It parses nothing, never blocks, and passes on each side's ending as it
   came: a FIN as a FIN and a reset as a reset, behind the bytes that were sent before it. */
#ifndef REPRO_LINK_H
#define REPRO_LINK_H

#include "relay/queue.h"
#include "relay/upstream.h"
#include "system/sockets.h"

enum direction { REQUESTS, REPLIES, DIRECTION_COUNT };

struct flow {
    struct queue queue;
    int64_t passed_ms; /* when a byte last left the queue */
    bool is_drained;   /* its source has no more to give */
    bool got_fin;
    bool got_reset; /* a side that closes, and is then sent more, gives both */
    int64_t ended_ms;
    bool passed_fin;
    bool is_blocked; /* its target takes no more for now */
    bool is_held;    /* by the gate */
    /* For the owner to set. */
    bool is_deaf;      /* its source is not read */
    bool holds_ending; /* its source's ending is not passed on */
};

/* How the owner of a link watches the bytes, and stops them at a place of its choice. */
struct gate {
    /* How many of the bytes that are next to leave may do so. */
    size_t (*admit)(void *context, enum direction direction, const char *data, size_t size);
    /* Is called before the link counts them. */
    void (*passed)(void *context, enum direction direction, const char *data, size_t size);
    void *context;
};

struct link {
    struct wire *client; /* borrowed */
    struct wire server;
    struct dial dial;
    int status; /* of the connect: UV_EAGAIN, then 0 or why it failed */
    struct flow flows[DIRECTION_COUNT];
    struct gate gate;
    /* A reply is the server's bytes between two sends of the client. */
    int64_t replies_begun;
    bool is_in_reply;
    bool has_more_to_do; /* without waiting */
    bool is_over;        /* both directions have ended, or a reset has been passed on */
};

/* If the upstream cannot be reached, the client gets a reset. */
void link_open(struct link *link, struct wire *client, const struct upstream *upstream,
               struct gate gate);
/* These two do what can be done without waiting, and are called one after the other. */
void link_move_bytes(struct link *link);
void link_pass_endings(struct link *link);
/* Appends at most two sockets to wait for, and lowers `timeout_ms` if the link has to act sooner.
 */
void link_watch(const struct link *link, struct socket_watch *watches, size_t *count,
                int64_t *timeout_ms);
/* Whether the ending of that direction's source is next to be passed on. */
bool link_ending_is_due(const struct link *link, enum direction direction);
/* Closes the connection to the server. What the client still sends is read and dropped. */
void link_drop_server(struct link *link);
/* Leaves the client's wire as it is. */
void link_close(struct link *link);

#endif
