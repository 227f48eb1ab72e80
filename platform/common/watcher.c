#include "platform/common/watcher.h"

#include <stdlib.h>
#include <string.h>

static bool make_room(io_watcher *watcher, size_t index) {
    if (index < watcher->capacity) return true;
    size_t capacity = 2 * index + 64;
    watched_socket **sockets = realloc(watcher->sockets, capacity * sizeof(watched_socket *));
    if (!sockets) return false;
    memset(sockets + watcher->capacity, 0,
           (capacity - watcher->capacity) * sizeof(watched_socket *));
    watcher->sockets = sockets;
    watcher->capacity = capacity;
    return true;
}

static watched_socket *find_or_add(io_watcher *watcher, native_socket handle) {
    size_t index = (size_t)handle / NATIVE_HANDLE_STEP;
    if (!make_room(watcher, index)) return NULL;
    if (watcher->sockets[index]) return watcher->sockets[index];
    watched_socket *socket = rouse_native_watched_socket();
    if (!socket) return NULL;
    socket->watcher = watcher;
    socket->handle = handle;
    rouse_list_init(&socket->watches);
    return watcher->sockets[index] = socket;
}

static void join(io_watch *watch, watched_socket *socket, io_operation *operation) {
    watch->socket = socket;
    watch->operation = operation;
    watch->wanted = watch->item->wanted;
    watch->failed = false;
    rouse_list_append(&socket->watches, &watch->link);
    socket->readers += (watch->wanted & ROUSE_READABLE) != 0;
    socket->writers += (watch->wanted & ROUSE_WRITABLE) != 0;
}

static void leave(io_watch *watches, size_t count) {
    for (io_watch *watch = watches; watch < watches + count; watch++) {
        watched_socket *socket = watch->socket;
        rouse_list_remove(&watch->link);
        socket->readers -= (watch->wanted & ROUSE_READABLE) != 0;
        socket->writers -= (watch->wanted & ROUSE_WRITABLE) != 0;
        if (!rouse_watched_events(socket)) rouse_native_watcher_disarm(socket);
    }
}

int rouse_io_watch(io_backend *backend, io_operation *operation) {
    int error = backend->watcher ? 0 : rouse_native_watcher_open(backend, &backend->watcher);
    size_t joined = 0;
    while (!error && joined < operation->size) {
        io_watch *watch = &operation->watches[joined];
        watched_socket *socket = find_or_add(backend->watcher, (native_socket)watch->item->socket);
        if (socket) join(&operation->watches[joined++], socket, operation);
        error = socket ? rouse_native_watcher_arm(socket) : ROUSE_ENOMEM;
    }
    if (error) leave(operation->watches, joined);
    return error;
}

void rouse_io_unwatch(io_operation *operation) {
    leave(operation->watches, operation->size);
}

/* An operation that finishes takes all its watches with it, and some may be further on in this same
   list. So the list is emptied into another, from which they are taken one by one. */
static void finish_those_that_want(watched_socket *socket, unsigned events, bool failed) {
    rouse_link unseen;
    rouse_list_init(&unseen);
    for (rouse_link *link; (link = rouse_list_take(&socket->watches));)
        rouse_list_append(&unseen, link);
    for (rouse_link *link; (link = rouse_list_take(&unseen));) {
        io_watch *watch = ROUSE_CONTAINER(link, io_watch, link);
        rouse_list_append(&socket->watches, link);
        if (!(watch->wanted & events)) continue;
        watch->failed = failed;
        rouse_io_unwatch(watch->operation);
        rouse_io_finish(socket->watcher->backend, watch->operation);
    }
}

void rouse_watcher_report(watched_socket *socket, unsigned events, bool failed) {
    finish_those_that_want(socket, events, failed);
    /* If the others cannot be served, they look again and meet the error in their own calls. */
    if (rouse_watched_events(socket) && rouse_native_watcher_arm(socket))
        finish_those_that_want(socket, ROUSE_READABLE | ROUSE_WRITABLE, false);
}

void rouse_io_watcher_destroy(io_backend *backend) {
    io_watcher *watcher = backend->watcher;
    if (!watcher) return;
    rouse_native_watcher_close(watcher);
    for (size_t index = 0; index < watcher->capacity; index++)
        free(watcher->sockets[index]);
    free(watcher->sockets);
    free(watcher);
    backend->watcher = NULL;
}
