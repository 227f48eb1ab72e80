/* Watching sockets that belong to someone else. They are never attached to a back end, since that
 * changes a socket and lasts, and their owner may close them between two waits without telling us.
 *
 * A watch only says when to look again, and may say so for nothing. What is reported to the user
 * always comes from rouse_os_look. */
#ifndef ROUSE_PLATFORM_WATCH_H
#define ROUSE_PLATFORM_WATCH_H

#include "platform/backend.h"
#include "rouse/poll.h"

/* Sets `ready` in each item from the present state of its socket, without waiting. If a socket is
   not open it gives ROUSE_EINVAL, and `*invalid` is that item's index. */
int rouse_os_look(rouse_poll_item *items, size_t count, size_t *invalid);

/* One item's part in a wait. */
typedef struct io_watch {
    const rouse_poll_item *item;
    /* The connection has failed. Before version 2004 of Windows 10, a look does not show a connect
       that has failed, and only a watch hears of it. */
    bool failed;

    rouse_link link; /* the rest is private */
    unsigned wanted; /* a copy, since the user may change the item during the wait */
    struct watched_socket *socket;
    io_operation *operation;
} io_watch;

/* Starts the `size` watches in `operation->watches`, of which only `item` need be set. It returns a
   platform error. After 0 the operation turns up in the back end's `finished` as soon as one of the
   sockets may be ready, unless rouse_io_unwatch withdraws it first, which always works. */
int rouse_io_watch(io_backend *backend, io_operation *operation);
void rouse_io_unwatch(io_operation *operation);

/* For back ends, which call it first when they are destroyed. No watch may be left. */
void rouse_io_watcher_destroy(io_backend *backend);

#endif
