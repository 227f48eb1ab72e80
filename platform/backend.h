/* The I/O seam. It is shaped like completions, which readiness can imitate but not the reverse.
 *
 * The caller owns each operation and submits it. If submit returns true, the operation has
 * finished. Otherwise it and its buffer are the back end's until cancel withdraws it or it turns
 * up in `finished`. A back end never calls up, and all its calls but wake belong to one thread. */
#ifndef ROUSE_PLATFORM_BACKEND_H
#define ROUSE_PLATFORM_BACKEND_H

#include "platform/list.h"
#include "platform/relay.h"
#include "platform/socket.h"
#include "rouse/write.h"

typedef enum {
    IO_RECEIVE,    /* at least one byte of a stream, or ROUSE_EOF; a cancel consumes nothing */
    IO_SEND,       /* at least one byte; after a cancel, how much left is unknown */
    IO_SEND_SOME,  /* at least one byte; a cancelled one sent nothing */
    IO_SEND_PARTS, /* as IO_SEND_SOME, from `size` parts, of which the first is not empty */
    IO_SEND_FILE,  /* as IO_SEND, from `place`. ROUSE_ENOTSUP: it sent nothing, so read and send. */
    IO_ACCEPT,     /* one connection, skipping errors that concern a single client */
    IO_CONNECT,
    IO_COLLECT,      /* POSIX: calls `collect` each time the descriptor is readable; see watch.h */
    IO_AWAIT_INPUT,  /* until a receive would not wait; it takes nothing. Not for IP sockets. */
    IO_RECEIVE_FROM, /* one datagram; one that was cut gives a full buffer and ROUSE_ETRUNCATED */
    IO_SEND_TO       /* one datagram, to the connected peer if `address` is NULL */
} io_kind;

enum { IO_MOST_PARTS = 64 };

/* Laid out to fit 80 bytes on POSIX: gcc clears a larger one with a slow string instruction. */
typedef struct io_operation {
    io_kind kind;
    int error; /* the result: see error.h */
    os_socket *socket;
    union {
        void *into;          /* a receive's buffer */
        const void *from;    /* a send's */
        os_socket *accepted; /* an accept's result, not attached */
        const rouse_part *parts;
        const struct os_file_place *place;
        struct io_watch *watches;
        int (*collect)(struct io_operation *operation);
    };
    size_t size;
    union {
        os_address *address; /* where to connect or send, or where a datagram or client came from */
        os_relay *relay;     /* for IO_RECEIVE and IO_SEND_SOME on TCP, or NULL */
    };
    void *owner; /* the submitter's, to know the operation again */

    size_t transferred;
    bool finished;
    rouse_link link;
#ifdef _WIN32
    int64_t request[22]; /* room for an OVERLAPPED and what it lends to the kernel */
#endif
} io_operation;

typedef struct io_backend io_backend;

typedef struct {
    const char *name;
    int (*create)(io_backend **backend);
    /* No socket may still be attached. */
    void (*destroy)(io_backend *backend);

    int (*attach)(io_backend *backend, os_socket *socket);
    /* Leaves the socket open, for another back end. No operation may be pending on it. */
    void (*detach)(io_backend *backend, os_socket *socket);
    /* Detaches and closes without waiting. No operation may be pending on it. */
    void (*close)(io_backend *backend, os_socket *socket, bool reset);

    /* A stream has at most one receive and one send pending, a datagram socket likewise. */
    bool (*submit)(io_backend *backend, io_operation *operation);
    /* True: withdrawn, with no effect but as io_kind says. False: its completion will still come,
       and if it carries no error then the operation won the race. */
    bool (*cancel)(io_backend *backend, io_operation *operation);

    /* Collects finished operations, blocking until there is one, a wake, or `until_ns`. It may
       return early. With 0 it only looks. */
    void (*wait)(io_backend *backend, int64_t until_ns);
    /* Ends the current or next wait, from any thread. */
    void (*wake)(io_backend *backend);
} io_backend_type;

struct io_backend {
    const io_backend_type *type;
    rouse_link finished;
    struct io_watcher *watcher; /* see watch.h; NULL until it is needed */
    os_pipe_pool relay_pipes;
#ifdef _WIN32
    io_backend *side_port; /* see win32/side_port.c; likewise */
#endif
};

/* The built back ends, the native one first; NULL past the last. */
const io_backend_type *rouse_io_backend_type(size_t index);

/* `evicted` says that the host has closed all of its loop's handles, and wants the loop to end. */
typedef int64_t (*io_guest_turn)(void *arg, bool evicted);

/* A back end on a libuv loop that someone else runs. In place of wait, the loop calls `turn`
   before it blocks, and blocks no longer than to the instant that `turn` returns. `turn` may
   destroy the back end. Built without libuv, this gives ROUSE_ENOTSUP. */
int rouse_io_guest_create(io_backend **backend, void *loop, io_guest_turn turn, void *arg);

/* Makes the operation's system call once, with no back end. False if it would have to wait. */
bool rouse_socket_attempt(io_operation *operation);

/* For back ends. */

static inline void rouse_io_backend_init(io_backend *backend, const io_backend_type *type) {
    *backend = (io_backend){.type = type};
    rouse_list_init(&backend->finished);
}

static inline void rouse_io_finish(io_backend *backend, io_operation *operation) {
    operation->finished = true;
    rouse_list_append(&backend->finished, &operation->link);
}

extern const io_backend_type rouse_io_epoll, rouse_io_iocp, rouse_io_libuv;

/* Whose attach, detach, close, submit and cancel serve this handle. On POSIX every kind is a
   descriptor like any other. On Windows a pipe has no readiness, so libuv could not poll it, and
   both back ends share one way to wait for all that is not an IP socket. */
static inline const io_backend_type *rouse_io_type_for(const io_backend *backend,
                                                       const os_socket *socket) {
#ifdef _WIN32
    extern const io_backend_type rouse_io_handles;
    if (!rouse_os_is_ip_socket(socket)) return &rouse_io_handles;
#endif
    (void)socket;
    return backend->type;
}

#endif
