/* Other people's sockets are watched in an epoll set, or a kqueue, of their own. That descriptor is
 * attached to the back end as a socket is, and has one operation that never finishes: each time
 * the set is readable, it collects what has happened.
 *
 * In the back end's own set, a socket could not be watched while it is a stream's, or while the
 * host of a guest run polls it. And libuv makes every socket that it polls non-blocking. */
#include <fcntl.h>
#include <stdlib.h>
#ifdef __linux__
#include <sys/epoll.h>
#else
#include <sys/event.h>
#endif

#include "platform/common/watcher.h"

enum { COLLECT_BATCH = 64 };

typedef struct {
    io_watcher base;
    os_socket set;
    io_operation collect;
} posix_watcher;

static int set_of(io_watcher *watcher) {
    return rouse_socket_handle(&ROUSE_CONTAINER(watcher, posix_watcher, base)->set);
}

#ifdef __linux__
static int open_set(void) {
    return epoll_create1(EPOLL_CLOEXEC);
}

/* An entry fires once and then stays in the set, switched off, so most waits only switch it on. The
   kernel drops it when the socket is closed, and that is how a new socket with the same number is
   told from the old one. */
int rouse_native_watcher_arm(watched_socket *socket) {
    struct epoll_event event = {.events = EPOLLONESHOT, .data.ptr = socket};
    if (socket->readers) event.events |= EPOLLIN;
    if (socket->writers) event.events |= EPOLLOUT;
    int set = set_of(socket->watcher);
    int error = native_result(epoll_ctl(set, EPOLL_CTL_MOD, socket->handle, &event));
    if (error != ENOENT) return error;
    return native_result(epoll_ctl(set, EPOLL_CTL_ADD, socket->handle, &event));
}

static int collect_batch(int set) {
    struct epoll_event events[COLLECT_BATCH];
    int count = epoll_wait(set, events, COLLECT_BATCH, 0);
    for (int index = 0; index < count; index++) {
        uint32_t seen = events[index].events;
        rouse_watcher_report(events[index].data.ptr,
                             (seen & (EPOLLIN | EPOLLHUP | EPOLLERR) ? ROUSE_READABLE : 0u) |
                                 (seen & (EPOLLOUT | EPOLLHUP | EPOLLERR) ? ROUSE_WRITABLE : 0u),
                             false);
    }
    return count;
}
#else
static int open_set(void) {
    int set = kqueue();
    if (set >= 0) fcntl(set, F_SETFD, FD_CLOEXEC);
    return set;
}

int rouse_native_watcher_arm(watched_socket *socket) {
    struct kevent changes[2];
    struct kevent *change = changes;
    uintptr_t handle = (uintptr_t)socket->handle;
    if (socket->readers) EV_SET(change++, handle, EVFILT_READ, EV_ADD | EV_ONESHOT, 0, 0, socket);
    if (socket->writers) EV_SET(change++, handle, EVFILT_WRITE, EV_ADD | EV_ONESHOT, 0, 0, socket);
    int count = (int)(change - changes);
    return kevent(set_of(socket->watcher), changes, count, NULL, 0, NULL) < 0 ? errno : 0;
}

static int collect_batch(int set) {
    struct kevent events[COLLECT_BATCH];
    const struct timespec at_once = {0};
    int count = kevent(set, NULL, 0, events, COLLECT_BATCH, &at_once);
    for (int index = 0; index < count; index++)
        rouse_watcher_report(events[index].udata,
                             events[index].filter == EVFILT_READ ? ROUSE_READABLE : ROUSE_WRITABLE,
                             false);
    return count;
}
#endif

/* An entry that nobody waits for fires at most once more, which is cheaper than removing it. */
void rouse_native_watcher_disarm(watched_socket *socket) {
    (void)socket;
}

/* The set has to be emptied, because the epoll back end hears only of changes. */
static int collect(io_operation *operation) {
    int count;
    do
        count = collect_batch(rouse_socket_handle(operation->socket));
    while (count == COLLECT_BATCH || (count < 0 && errno == EINTR));
    return NATIVE_WOULD_BLOCK;
}

int rouse_native_watcher_open(io_backend *backend, io_watcher **watcher) {
    posix_watcher *self = calloc(1, sizeof *self);
    if (!self) return ROUSE_ENOMEM;
    int set = open_set();
    self->set.handle = (uintptr_t)set;
    int error = set < 0 ? errno : backend->type->attach(backend, &self->set);
    if (error) {
        if (set >= 0) close(set);
        free(self);
        return error;
    }
    self->base.backend = backend;
    self->collect = (io_operation){.kind = IO_COLLECT, .socket = &self->set, .collect = collect};
    backend->type->submit(backend, &self->collect);
    *watcher = &self->base;
    return 0;
}

void rouse_native_watcher_close(io_watcher *watcher) {
    posix_watcher *self = ROUSE_CONTAINER(watcher, posix_watcher, base);
    io_backend *backend = watcher->backend;
    backend->type->cancel(backend, &self->collect);
    backend->type->detach(backend, &self->set);
    close(set_of(watcher));
}

watched_socket *rouse_native_watched_socket(void) {
    return calloc(1, sizeof(watched_socket));
}
