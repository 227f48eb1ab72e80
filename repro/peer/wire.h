/* The peer's end of a connection: a plain loopback socket that owes nothing to rouse. */
#ifndef REPRO_WIRE_H
#define REPRO_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <uv.h>

#define WIRE_HOST "127.0.0.1"

enum wire_status { WIRE_OK, WIRE_AGAIN, WIRE_EOF, WIRE_RESET };

struct wire;

/* Everything a script does to a connection. A case may put its own operations in front of the
   plain ones, to add a protocol layer or a fault. Only `wait` may block. */
struct wire_operations {
    /* `last`: the FIN follows at once, and should share a segment with these bytes. */
    enum wire_status (*send)(struct wire *wire, const char *data, size_t size, bool last,
                             size_t *count);
    enum wire_status (*receive)(struct wire *wire, char *buffer, size_t capacity, size_t *count);
    void (*wait)(struct wire *wire, bool to_receive, bool to_send, int timeout_ms);
    void (*half_close)(struct wire *wire);
    void (*close)(struct wire *wire);
    void (*reset)(struct wire *wire);
    /* Frees everything, whatever was or was not called before. */
    void (*destroy)(struct wire *wire);
};

struct wire {
    struct wire_operations operations;
    void *layer; /* for the case's own operations */
    uv_os_sock_t socket;
    bool is_open;
    int local_port;
    int remote_port;
};

extern const struct wire_operations plain_wire_operations;

/* Port 0 picks a free one. Returns 0 or a libuv error code. */
int wire_listen(struct wire *listener, int port);
/* Likewise on a free port, with the shortest queue that the system allows. */
int wire_listen_without_room(struct wire *listener);
/* Whether a server could listen there now, even one that does not allow rebinding. */
bool wire_port_is_free(int port);
/* Does not wait: the socket can be sent on once the connect has ended. False if there is no socket.
 */
bool wire_begin_connect(struct wire *wire, int port);
/* False if nobody is waiting; the listener's `wait` waits for somebody. */
bool wire_accept(struct wire *listener, struct wire *wire);
bool wire_connect(struct wire *wire, int port);

#endif
