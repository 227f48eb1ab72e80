/* The handles that a back end waits on, and the calls on IP sockets that never wait. Those that can
 * are operations: see backend.h. pipe.h and process.h make the other kinds of handle. */
#ifndef ROUSE_PLATFORM_SOCKET_H
#define ROUSE_PLATFORM_SOCKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sim_socket sim_socket;

typedef enum { OS_IPV4, OS_IPV6 } os_family;

typedef struct {
    os_family family;
    uint16_t port;
    uint32_t zone;     /* the interface of a link-local IPv6 address */
    uint8_t bytes[16]; /* in network order; IPv4 uses the first four */
} os_address;

typedef enum {
    OS_STREAM, /* these three are IP sockets */
    OS_LISTENER,
    OS_DATAGRAM,
    OS_LOCAL_LISTENER, /* of a Unix-domain socket or a named pipe */
    OS_LOCAL_STREAM,   /* a Unix-domain connection, or any socket that stands in for a pipe */
    OS_PIPE,
    OS_TERMINAL,
    OS_FILE,   /* or a device. It is nearly always ready, and a back end may refuse to watch it. */
    OS_PROCESS /* it has input once the process has exited */
} os_socket_kind;

/* A socket or any other handle. Child processes do not inherit it. */
typedef struct {
    uintptr_t handle;
    os_socket_kind kind;
    os_family family;
    /* The error that ended the connection. The OS reports it once, to whichever direction asks
       first, and from then on shows a reader a clean end of stream. */
    int lost;
    void *attachment; /* the back end's state, while it is attached to one */
    void *extra;      /* what the platform keeps for some kinds, until the close */
    /* Its calls block, and that cannot be changed, as when other processes share it. Never so for
       an IP socket. */
    bool blocks;
    bool may_grow;         /* a pipe of our own making, which has its first size still */
    sim_socket *simulated; /* NULL unless it belongs to the back end "sim": see simulator.h */
} os_socket;

static inline bool rouse_os_is_ip_socket(const os_socket *socket) {
    return socket->kind <= OS_DATAGRAM;
}

#define OS_HOST_TEXT_SIZE 46

/* Reads a numeric host, without brackets or zone, into the family and bytes of `address`. */
bool rouse_os_parse_host(const char *text, os_family family, os_address *address);
void rouse_os_format_host(const os_address *address, char text[OS_HOST_TEXT_SIZE]);

/* The number of the network interface with this name, or 0. */
uint32_t rouse_os_interface_number(const char *name);

int rouse_os_socket_open(os_socket *socket, os_socket_kind kind, os_family family);
int rouse_os_socket_bind(os_socket *socket, const os_address *address);

/* A `backlog` of 0 is the largest that the OS allows. */
int rouse_os_socket_listen(os_socket *socket, int backlog);
int rouse_os_socket_local_address(const os_socket *socket, os_address *address);
int rouse_os_socket_peer_address(const os_socket *socket, os_address *address);
int rouse_os_socket_shutdown(os_socket *socket);

/* The error that has ended a stream's connection, or 0. It takes no data. */
int rouse_os_socket_find_loss(os_socket *socket);

/* How many of the bytes that a stream has been given its peer has yet to acknowledge, or
   OS_COUNT_UNKNOWN if the system does not tell. */
size_t rouse_os_socket_unacknowledged(const os_socket *socket);
#define OS_COUNT_UNKNOWN SIZE_MAX

/* Connects a datagram socket. */
int rouse_os_socket_set_peer(os_socket *socket, const os_address *address);

/* Call it before a stream's IO_CONNECT to `address`. */
void rouse_os_socket_prepare_connect(os_socket *socket, const os_address *address);

typedef struct {
    int idle_seconds; /* 0 leaves the socket as it is */
    int interval_seconds;
    int probes;
    int acknowledge_seconds; /* how long sent bytes may go unacknowledged; 0 leaves it as it is */
} os_keep_alive;

int rouse_os_socket_keep_alive(os_socket *socket, const os_keep_alive *keep_alive);

/* Wraps a user's handle without changing it. If it is not a working socket of that kind, `wrong` is
   the rest of a sentence that says so, else NULL. It fails only if the system cannot tell. */
int rouse_os_socket_inspect(os_socket *socket, intptr_t handle, os_socket_kind kind,
                            const char **wrong);

/* Gives an inspected socket the settings of one that was opened here. */
int rouse_os_socket_adopt(os_socket *socket);

/* For a handle of any kind that is not attached to a back end. Only an IP socket can reset. */
void rouse_os_socket_close(os_socket *socket, bool reset);

#endif
