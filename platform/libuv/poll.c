/* Sockets on libuv, by uv_poll and our own send and recv. libuv's streams would raise SIGPIPE,
 * and cannot withdraw a write or a connect without closing the socket. */
#include <stdlib.h>

#include "platform/common/readiness.h"
#include "platform/common/sockets.h"
#include "platform/libuv/loop.h"

typedef struct {
    uv_poll_t poll;
    libuv_backend *backend;
    ready_socket ready;
    int events; /* those being polled for */
} polled_socket;

static int awaited_events(const polled_socket *polled) {
    return (rouse_list_is_empty(&polled->ready.in.waiting) ? 0 : UV_READABLE) |
           (rouse_list_is_empty(&polled->ready.out.waiting) ? 0 : UV_WRITABLE);
}

static void on_events(uv_poll_t *poll, int status, int events);

static void poll_for(polled_socket *polled, int events) {
    if (events == polled->events) return;
    polled->events = events;
    /* With no events this stops polling. It fails only for a socket polled twice. */
    uv_poll_start(&polled->poll, events, on_events);
}

/* Changing the events costs system calls, so one stays on until it comes with nobody waiting. */
static void on_events(uv_poll_t *poll, int status, int events) {
    polled_socket *polled = poll->data;
    if (status < 0) {
        /* libuv has stopped polling and does not say why: send or recv will name the error. */
        polled->events = 0;
        events = UV_READABLE | UV_WRITABLE;
    }
    int unwanted = events & ~awaited_events(polled);
    io_backend *backend = &polled->backend->base;
    if (events & UV_READABLE) rouse_ready_resume(backend, &polled->ready, &polled->ready.in);
    if (events & UV_WRITABLE) rouse_ready_resume(backend, &polled->ready, &polled->ready.out);
    poll_for(polled, (polled->events & ~unwanted) | awaited_events(polled));
    rouse_libuv_stop_waiting(polled->backend);
}

int rouse_libuv_attach(io_backend *backend, os_socket *socket) {
    polled_socket *polled = calloc(1, sizeof *polled);
    if (!polled) return ROUSE_ENOMEM;
    polled->backend = rouse_libuv_backend(backend);
    int error =
        uv_poll_init_socket(polled->backend->loop, &polled->poll, rouse_socket_handle(socket));
    if (error) {
        free(polled);
        return rouse_libuv_error(error);
    }
    polled->poll.data = polled;
    rouse_ready_init(&polled->ready);
    socket->attachment = polled;
    return 0;
}

static void on_closed(uv_handle_t *poll) {
    free(poll->data);
}

void rouse_libuv_detach(io_backend *backend, os_socket *socket) {
    (void)backend;
    polled_socket *polled = socket->attachment;
    uv_close((uv_handle_t *)&polled->poll, on_closed);
    socket->attachment = NULL;
}

void rouse_libuv_close(io_backend *backend, os_socket *socket, bool reset) {
    rouse_libuv_detach(backend, socket);
    rouse_os_socket_close(socket, reset);
}

bool rouse_libuv_submit(io_backend *backend, io_operation *operation) {
    (void)backend;
    polled_socket *polled = operation->socket->attachment;
    if (rouse_ready_submit(&polled->ready, operation)) return true;
    poll_for(polled, polled->events | awaited_events(polled));
    return false;
}
