/* Other people's sockets are watched by poll requests to the socket driver. Each request is made
 * through a socket of our own and only names the one that it is about. So that one joins no port,
 * and has no request pending that would turn its owner's close into a reset.
 *
 * Two polls of one socket take each other's events, so all its watches share one request. When they
 * want more than it asks for, it is cancelled, and the next starts once its packet has come. */
#include <stdlib.h>

#include "platform/common/watcher.h"
#include "platform/win32/afd.h"
#include "platform/win32/port.h"

enum {
    FAILURES = AFD_POLL_ABORT | AFD_POLL_CONNECT_FAIL,
    READ_EVENTS =
        AFD_POLL_RECEIVE | AFD_POLL_ACCEPT | AFD_POLL_DISCONNECT | AFD_POLL_LOCAL_CLOSE | FAILURES,
    WRITE_EVENTS = AFD_POLL_SEND | AFD_POLL_LOCAL_CLOSE | FAILURES
};

typedef struct {
    io_watcher base;
    iocp_backend *port;
    os_socket opened; /* never bound */
    os_socket driver; /* the same, beneath any layered provider */
    iocp_route route;
    size_t pending_count;
} win32_watcher;

typedef struct {
    watched_socket base;
    iocp_request request;
    afd_poll poll;
    unsigned asked; /* what the pending request waits for; 0 if there is none */
    bool cancelled;
} polled_socket;

static win32_watcher *watcher_of(const polled_socket *polled) {
    return ROUSE_CONTAINER(polled->base.watcher, win32_watcher, base);
}

static void on_packet(iocp_backend *backend, iocp_request *request) {
    (void)backend;
    polled_socket *polled = ROUSE_CONTAINER(request, polled_socket, request);
    win32_watcher *watcher = watcher_of(polled);
    size_t size;
    int error = rouse_iocp_result(rouse_socket_handle(&watcher->driver), request, &size);
    watcher->pending_count--;
    polled->asked = 0;
    /* The answer to a cancelled request may be about a socket that has been closed since, and whose
       handle value a new one has now. If it does hold, the next request gives it again. */
    ULONG seen = polled->cancelled || error || !polled->poll.handle_count ? 0 : polled->poll.events;
    unsigned events =
        (seen & READ_EVENTS ? ROUSE_READABLE : 0u) | (seen & WRITE_EVENTS ? ROUSE_WRITABLE : 0u);
    if (error && !polled->cancelled) events = ROUSE_READABLE | ROUSE_WRITABLE;
    rouse_watcher_report(&polled->base, events, (seen & FAILURES) != 0);
}

static int start_request(polled_socket *polled, unsigned wanted) {
    win32_watcher *watcher = watcher_of(polled);
    polled->request.completed = on_packet;
    int error =
        rouse_iocp_prepare(watcher->port, &watcher->driver, &watcher->route, &polled->request);
    if (error) return error;
    ULONG events = (wanted & ROUSE_READABLE ? READ_EVENTS : 0u) |
                   (wanted & ROUSE_WRITABLE ? WRITE_EVENTS : 0u);
    error = rouse_afd_poll(rouse_socket_handle(&watcher->driver), polled->base.handle, events,
                           &polled->poll, &polled->request.overlapped);
    /* A datagram socket skips no packet, so a request that succeeds at once is pending too. */
    if (!rouse_iocp_started(watcher->port, watcher->route, &polled->request, error)) return error;
    polled->asked = wanted;
    polled->cancelled = false;
    watcher->pending_count++;
    return 0;
}

void rouse_native_watcher_disarm(watched_socket *socket) {
    polled_socket *polled = ROUSE_CONTAINER(socket, polled_socket, base);
    if (!polled->asked || polled->cancelled) return;
    polled->cancelled = true;
    CancelIoEx((HANDLE)watcher_of(polled)->driver.handle, &polled->request.overlapped);
}

int rouse_native_watcher_arm(watched_socket *socket) {
    polled_socket *polled = ROUSE_CONTAINER(socket, polled_socket, base);
    unsigned wanted = rouse_watched_events(socket);
    if (!polled->asked) return start_request(polled, wanted);
    if (wanted & ~polled->asked) rouse_native_watcher_disarm(socket);
    return 0;
}

int rouse_native_watcher_open(io_backend *backend, io_watcher **watcher) {
    win32_watcher *self = calloc(1, sizeof *self);
    if (!self) return ROUSE_ENOMEM;
    int error = rouse_iocp_of(backend, &self->port);
    if (!error) error = rouse_os_socket_open(&self->opened, OS_DATAGRAM, OS_IPV4);
    if (error) {
        free(self);
        return error;
    }
    self->base.backend = backend;
    self->driver = self->opened;
    self->driver.handle = rouse_afd_base_handle(rouse_socket_handle(&self->opened));
    *watcher = &self->base;
    return 0;
}

/* The requests that are left have been cancelled, so this waits on the kernel alone. */
void rouse_native_watcher_close(io_watcher *watcher) {
    win32_watcher *self = ROUSE_CONTAINER(watcher, win32_watcher, base);
    while (self->pending_count)
        rouse_iocp_dequeue(self->port, INFINITE);
    rouse_os_socket_close(&self->opened, false);
}

watched_socket *rouse_native_watched_socket(void) {
    polled_socket *polled = calloc(1, sizeof *polled);
    return polled ? &polled->base : NULL;
}
