/* A back end's watcher: which watches wait for which socket. watcher.c keeps that table, and each
 * system's watch.c asks the kernel about the sockets in it. */
#ifndef ROUSE_PLATFORM_COMMON_WATCHER_H
#define ROUSE_PLATFORM_COMMON_WATCHER_H

#include "platform/common/sockets.h"
#include "platform/watch.h"

/* There is one for each handle value that was ever watched. It stays when the socket is closed, and
   then serves the next socket that gets this value. */
typedef struct watched_socket {
    struct io_watcher *watcher;
    native_socket handle;
    rouse_link watches;
    size_t readers, writers; /* how many of the watches want each event */
} watched_socket;

typedef struct io_watcher {
    io_backend *backend;
    watched_socket **sockets; /* by handle value, which every system keeps small */
    size_t capacity;
} io_watcher;

static inline unsigned rouse_watched_events(const watched_socket *socket) {
    return (socket->readers ? ROUSE_READABLE : 0u) | (socket->writers ? ROUSE_WRITABLE : 0u);
}

/* Finishes the operations that want one of `events` from the socket, and arms it for the others. */
void rouse_watcher_report(watched_socket *socket, unsigned events, bool failed);

/* Each system has the rest in its watch.c. */

/* Allocates a zeroed watcher, or a struct that starts with one, and sets its `backend`. */
int rouse_native_watcher_open(io_backend *backend, io_watcher **watcher);

/* Once this returns, the system uses no memory of the watcher or its sockets. It frees neither. */
void rouse_native_watcher_close(io_watcher *watcher);

/* Allocates a zeroed watched_socket, or a struct that starts with one. */
watched_socket *rouse_native_watched_socket(void);

/* Has the socket reported once, as soon as one of its rouse_watched_events holds. */
int rouse_native_watcher_arm(watched_socket *socket);

/* The socket's last watch has been withdrawn. */
void rouse_native_watcher_disarm(watched_socket *socket);

#endif
