/* A scene is what the system shows at one moment: processes, TCP sockets, and who holds and waits
 * on which socket or pipe. Taking one only reads. A count of -1 is one that the system does not
 * tell. */
#ifndef REPRO_INSPECT_SCENE_H
#define REPRO_INSPECT_SCENE_H

#include "common/text.h"

#include <stdbool.h>
#include <stdint.h>

/* Totals since the process began. */
struct effort {
    int64_t cpu_ms;
    int64_t kernel_ms;                 /* the part of cpu_ms that went on system calls */
    int64_t demand_ms;                 /* time on a core or waiting for one */
    int64_t bytes_read, bytes_written; /* by read and write; recv and send are not counted */
    int64_t page_faults;
    int64_t sleeps; /* how often a thread has blocked */
};

enum process_state { PROCESS_LIVE, PROCESS_STOPPED, PROCESS_ENDED /* and not yet waited for */ };

struct process {
    int id, parent, session;
    int64_t started_ms; /* only differences mean something */
    char name[64];
    enum process_state state;
    bool in_tree; /* the process that was asked about, or a descendant */
    bool has_ended_child;
    bool listens;
    size_t connection_count;

    /* The rest is filled in for the tree, and for those that share a socket or pipe with it. */
    bool involved;
    struct effort effort;
    bool waits_known;
    const char *main_call; /* what its first thread is blocked in, or NULL */
    bool main_is_joining;  /* that thread waits for another, with no timeout */
};

enum wait_kind {
    WAIT_NONE,
    WAIT_IN_LOOP, /* an event loop watches it, as it would an idle connection too */
    WAIT_DIRECT   /* a thread is blocked on this connection and no other */
};

struct waiter {
    enum wait_kind kind;
    bool to_read, to_write;
    int thread; /* 0 if it is in an epoll set on which no thread waits */
    const char *call;
    bool plain;        /* the call is a read or a write, and no poll */
    bool endless;      /* the loop has no timer, and does not watch stdin */
    bool edge;         /* it is told only of changes */
    bool told_of_fins; /* it asked to have a FIN pointed out */
};

enum object_kind { OBJECT_SOCKET, OBJECT_PIPE };

/* One open descriptor. */
struct holder {
    uint64_t object;
    enum object_kind kind;
    struct process *process;
    int descriptor;     /* -1 on Windows */
    bool reads, writes; /* which end of a pipe it is */
    struct waiter wait;
};

struct holders {
    struct holder *items;
    size_t count;
};

struct endpoint {
    uint8_t address[16]; /* IPv4 in its mapped form, so that a dual-stack peer compares equal */
    int port;
};

enum tcp_state {
    STATE_ESTABLISHED,
    STATE_SYN_SENT,
    STATE_SYN_RECEIVED,
    STATE_FIN_WAIT_1,
    STATE_FIN_WAIT_2,
    STATE_TIME_WAIT,
    STATE_CLOSED, /* still held, but reset, ended both ways or never connected: it has no address */
    STATE_CLOSE_WAIT,
    STATE_LAST_ACK,
    STATE_LISTEN,
    STATE_CLOSING
};

struct tcp_socket {
    uint64_t object;  /* 0 if no process holds it: it was closed, or has yet to be accepted */
    uint64_t network; /* its network namespace */
    struct endpoint local, remote;
    enum tcp_state state;
    int64_t unread; /* a FIN counts as one byte; of a listener, the connections not accepted */
    int64_t unsent; /* written, and not acknowledged */
    int64_t bytes_in, bytes_out;
    int64_t segments_out; /* that had data */
    int64_t since_data_in_ms, since_data_out_ms, since_packet_in_ms;
    bool retransmitting;
    bool polled; /* a read of it would not block, whatever comes */
};

/* A Unix socket and its other end. Node and others use a socketpair where one would expect a pipe.
 */
struct socket_pair {
    uint64_t object, other;
    bool is_named;   /* it is a server's end */
    bool unaccepted; /* then `other` is the listener */
    bool has_unsent; /* the other end has not read all that this one wrote */
};

struct scene {
    int64_t at_ms;
    struct process *processes; /* by id */
    size_t process_count;
    struct tcp_socket *sockets; /* by address */
    size_t socket_count;
    struct holders holders; /* by object, and the oldest process first */
    struct socket_pair *pairs;
    size_t pair_count;
    struct text unseen; /* what could not be seen and why, one sentence a line */
};

/* Each system has its own. On failure it has said why. Free the scene in either case. */
bool scene_take(struct scene *scene, int root);
void scene_free(struct scene *scene);

/* These give NULL, or no holders, if there is none. */
struct process *scene_process(const struct scene *scene, int id);
struct holders scene_holders(const struct scene *scene, enum object_kind kind, uint64_t object);
const struct tcp_socket *scene_same_socket(const struct scene *scene,
                                           const struct tcp_socket *like);
const struct tcp_socket *scene_other_end(const struct scene *scene,
                                         const struct tcp_socket *socket);
const struct tcp_socket *scene_listener(const struct scene *scene, uint64_t network,
                                        struct endpoint address);
/* NULL unless it is a client's end of a connection to a Unix socket. */
const struct socket_pair *scene_unix_client(const struct scene *scene, const struct holder *holder);
/* The object at the other end of that, a pipe or a socketpair; 0 for any other socket. */
uint64_t scene_far_object(const struct scene *scene, const struct holder *holder);

/* For scene_take. Call this once the processes are in: it gives the root, or NULL. */
struct process *scene_mark_tree(struct scene *scene, int root);
void scene_add_socket(struct scene *scene, struct tcp_socket socket);
void scene_add_holder(struct scene *scene, struct holder holder);
/* Call this once the sockets and holders are in. It sorts them and sets `involved`. */
void scene_connect(struct scene *scene);
/* Adds a line to `unseen`, unless it is there. */
void scene_note_unseen(struct scene *scene, const char *sentence);

/* `address` has 4 or 16 bytes, and `port` is in the host's order. */
struct endpoint endpoint_of(const void *address, size_t size, int port);
void endpoint_format(struct text *out, struct endpoint endpoint);

#endif
