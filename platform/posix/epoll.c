/* The epoll back end. Each socket is registered once, edge-triggered, for both directions. */
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "platform/clock.h"
#include "platform/common/readiness.h"
#include "platform/common/sockets.h"
#include "platform/watch.h"

enum { EVENT_BATCH = 512, MOST_BATCHES = 64 };

typedef struct {
    io_backend base;
    int epoll, waker, alarm;
    int64_t alarm_ns;
    struct epoll_event events[EVENT_BATCH];
} epoll_backend;

static epoll_backend *self_of(io_backend *backend) {
    return ROUSE_CONTAINER(backend, epoll_backend, base);
}

static int watch(epoll_backend *self, int descriptor, uint32_t events, void *tag) {
    struct epoll_event event = {.events = events | EPOLLET, .data.ptr = tag};
    return native_result(epoll_ctl(self->epoll, EPOLL_CTL_ADD, descriptor, &event));
}

static void backend_destroy(io_backend *backend) {
    epoll_backend *self = self_of(backend);
    rouse_io_watcher_destroy(backend);
    if (self->alarm >= 0) close(self->alarm);
    if (self->waker >= 0) close(self->waker);
    if (self->epoll >= 0) close(self->epoll);
    free(self);
}

/* Every write or expiry is a new edge, so neither the waker nor the alarm is ever read. */
static int open_descriptors(epoll_backend *self) {
    (void)rouse_native_fill_standard_descriptors(); /* epoll itself can do without */
    self->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (self->epoll < 0) return errno;
    self->waker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->waker < 0) return errno;
    self->alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (self->alarm < 0) return errno;
    int error = watch(self, self->waker, EPOLLIN, &self->waker);
    return error ? error : watch(self, self->alarm, EPOLLIN, &self->alarm);
}

static int backend_create(io_backend **backend) {
    epoll_backend *self = malloc(sizeof *self);
    if (!self) return ROUSE_ENOMEM;
    rouse_io_backend_init(&self->base, &rouse_io_epoll);
    self->waker = self->alarm = -1;
    self->alarm_ns = ROUSE_NEVER_NS;
    int error = open_descriptors(self);
    if (error)
        backend_destroy(&self->base);
    else
        *backend = &self->base;
    return error;
}

static int backend_attach(io_backend *backend, os_socket *socket) {
    ready_socket *ready = malloc(sizeof *ready);
    if (!ready) return ROUSE_ENOMEM;
    rouse_ready_init(ready);
    int error = watch(self_of(backend), rouse_socket_handle(socket),
                      EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI, ready);
    if (error)
        free(ready);
    else
        socket->attachment = ready;
    return error;
}

/* Closing alone would leave the registration alive while a forked copy of the socket exists. */
static void backend_detach(io_backend *backend, os_socket *socket) {
    epoll_ctl(self_of(backend)->epoll, EPOLL_CTL_DEL, rouse_socket_handle(socket), NULL);
    free(socket->attachment);
    socket->attachment = NULL;
}

static void backend_close(io_backend *backend, os_socket *socket, bool reset) {
    backend_detach(backend, socket);
    rouse_os_socket_close(socket, reset);
}

static bool backend_submit(io_backend *backend, io_operation *operation) {
    (void)backend;
    return rouse_ready_submit(operation->socket->attachment, operation);
}

static ready_socket *socket_of(const epoll_backend *self, const struct epoll_event *event) {
    void *tag = event->data.ptr;
    return tag == &self->waker || tag == &self->alarm ? NULL : tag;
}

static void handle_event(epoll_backend *self, const struct epoll_event *event) {
    if (event->data.ptr == &self->alarm) self->alarm_ns = ROUSE_NEVER_NS;
    ready_socket *ready = socket_of(self, event);
    if (!ready) return;
    const uint32_t both = EPOLLERR | EPOLLHUP, unusual = both | EPOLLRDHUP | EPOLLPRI;
    if (event->events & unusual) ready->short_read_proves_nothing = true;
    if (event->events & EPOLLRDHUP) ready->peer_has_ended = true;
    if (event->events & (EPOLLIN | unusual)) rouse_ready_resume(&self->base, ready, &ready->in);
    if (event->events & (EPOLLOUT | both)) rouse_ready_resume(&self->base, ready, &ready->out);
}

/* Returns the timeout for epoll_wait. The alarm is only ever brought forward: deadlines that keep
   moving away then cost no system call, and one early wake when the old one comes. A timerfd also
   has none of the slack that the kernel adds to a wait's own timeout. */
static int set_alarm(epoll_backend *self, int64_t until_ns) {
    if (until_ns <= 0) return 0;
    if (until_ns >= self->alarm_ns) return -1;
    struct itimerspec when = {
        .it_value = {.tv_sec = (time_t)(until_ns / 1000000000), .tv_nsec = until_ns % 1000000000}};
    if (timerfd_settime(self->alarm, TFD_TIMER_ABSTIME, &when, NULL))
        return (int)rouse_os_timeout_ms(until_ns);
    self->alarm_ns = until_ns;
    return -1;
}

/* An event leads to a socket's record, that to an operation on some task's stack, and that to the
   socket. With thousands of sockets each is a cache miss, so they are fetched in stages. */
static void prefetch_after(const epoll_backend *self, int index, int count) {
    if (index + 3 >= count) return;
    ROUSE_PREFETCH(self->events[index + 3].data.ptr);
    const ready_socket *ready = socket_of(self, &self->events[index + 2]);
    if (ready) ROUSE_PREFETCH(ready->in.waiting.next);
    ready = socket_of(self, &self->events[index + 1]);
    if (!ready || rouse_list_is_empty(&ready->in.waiting)) return;
    const io_operation *operation = ROUSE_CONTAINER(ready->in.waiting.next, io_operation, link);
    ROUSE_PREFETCH(operation->socket);
    ROUSE_PREFETCH(operation->into);
}

static void backend_wait(io_backend *backend, int64_t until_ns) {
    epoll_backend *self = self_of(backend);
    int timeout_ms = set_alarm(self, until_ns);
    for (int batch = 0; batch < MOST_BATCHES; batch++, timeout_ms = 0) {
        int count = epoll_wait(self->epoll, self->events, EVENT_BATCH, timeout_ms);
        /* After a signal, or a stop and continue, look again: timers may be about to fire. */
        if (count < 0 && errno == EINTR) continue;
        for (int index = 0; index < count; index++) {
            prefetch_after(self, index, count);
            handle_event(self, &self->events[index]);
        }
        if (count < EVENT_BATCH) return;
    }
}

static void backend_wake(io_backend *backend) {
    while (eventfd_write(self_of(backend)->waker, 1) && errno == EINTR) {
    }
}

const io_backend_type rouse_io_epoll = {
    .name = "epoll",
    .create = backend_create,
    .destroy = backend_destroy,
    .attach = backend_attach,
    .detach = backend_detach,
    .close = backend_close,
    .submit = backend_submit,
    .cancel = rouse_ready_cancel,
    .wait = backend_wait,
    .wake = backend_wake,
};
