/* Sockets on libuv, by uv_poll and our own send and recv. libuv's streams would raise SIGPIPE,
 * and cannot withdraw a write or a connect without closing the socket. */
#include <fcntl.h>
#include <stdlib.h>

#include "platform/common/readiness.h"
#include "platform/common/sockets.h"
#include "platform/libuv/loop.h"

/* On Windows libuv asks about a reset only along with UV_READABLE, which unread input would keep
   firing. So a writer that waits alone also tries its send again, this often. */
#ifdef _WIN32
enum { LONE_WRITER_RETRY_MS = 250 };
#else
enum { LONE_WRITER_RETRY_MS = 0 }; /* never */
#endif

typedef struct {
    uv_poll_t poll;
    libuv_backend *backend;
    ready_socket ready;
    int events; /* those being polled for */
    rouse_link lone_writer;
} polled_socket;

static int awaited_events(const polled_socket *polled) {
    return (rouse_list_is_empty(&polled->ready.in.waiting) ? 0 : UV_READABLE) |
           (rouse_list_is_empty(&polled->ready.out.waiting) ? 0 : UV_WRITABLE);
}

static void on_events(uv_poll_t *poll, int status, int events);

static void retry_lone_writers(uv_timer_t *retry) {
    rouse_link *writers = &((libuv_backend *)retry->data)->lone_writers;
    for (rouse_link *link = writers->next, *next; link != writers; link = next) {
        next = link->next;
        on_events(&ROUSE_CONTAINER(link, polled_socket, lone_writer)->poll, 0, UV_WRITABLE);
    }
    if (rouse_list_is_empty(writers)) uv_timer_stop(retry);
}

static void set_events(polled_socket *polled, int events) {
    polled->events = events;
    if (!LONE_WRITER_RETRY_MS) return;
    rouse_list_remove(&polled->lone_writer);
    if (events != UV_WRITABLE) return;
    libuv_backend *backend = polled->backend;
    rouse_list_append(&backend->lone_writers, &polled->lone_writer);
    if (uv_is_active((uv_handle_t *)&backend->retry)) return;
    uv_timer_start(&backend->retry, retry_lone_writers, LONE_WRITER_RETRY_MS, LONE_WRITER_RETRY_MS);
}

static void poll_for(polled_socket *polled, int events) {
    if (events == polled->events) return;
    set_events(polled, events);
    /* With no events this stops polling. It fails only for a socket polled twice. */
    uv_poll_start(&polled->poll, events, on_events);
}

/* Changing the events costs system calls, so one stays on until it comes with nobody waiting. */
static void on_events(uv_poll_t *poll, int status, int events) {
    polled_socket *polled = poll->data;
    if (status < 0) {
        /* libuv has stopped polling and does not say why: send or recv will name the error. */
        set_events(polled, 0);
        events = UV_READABLE | UV_WRITABLE;
    }
    int unwanted = events & ~awaited_events(polled);
    io_backend *backend = &polled->backend->base;
    if (events & UV_READABLE) rouse_ready_resume(backend, &polled->ready, &polled->ready.in);
    if (events & UV_WRITABLE) rouse_ready_resume(backend, &polled->ready, &polled->ready.out);
    poll_for(polled, (polled->events & ~unwanted) | awaited_events(polled));
    rouse_libuv_stop_waiting(polled->backend);
}

/* libuv makes whatever it polls non-blocking. Other processes share the flags of a standard stream,
   and a shell's next program would fail with EAGAIN, so those are put back at once. */
static int init_poll(polled_socket *polled, const os_socket *socket) {
    native_socket handle = rouse_socket_handle(socket);
#ifndef _WIN32
    int flags = socket->blocks ? fcntl(handle, F_GETFL) : -1;
#endif
    int error = uv_poll_init_socket(polled->backend->loop, &polled->poll, handle);
#ifndef _WIN32
    if (flags >= 0) fcntl(handle, F_SETFL, flags);
#endif
    return error;
}

int rouse_libuv_attach(io_backend *backend, os_socket *socket) {
    polled_socket *polled = calloc(1, sizeof *polled);
    if (!polled) return ROUSE_ENOMEM;
    polled->backend = rouse_libuv_backend(backend);
    int error = init_poll(polled, socket);
    if (error) {
        free(polled);
        return rouse_libuv_error(error);
    }
    polled->poll.data = polled;
    rouse_libuv_hide(polled->backend, (uv_handle_t *)&polled->poll);
    rouse_ready_init(&polled->ready);
    rouse_list_init(&polled->lone_writer);
    socket->attachment = polled;
    return 0;
}

static void on_closed(uv_handle_t *poll) {
    free(poll->data);
}

void rouse_libuv_detach(io_backend *backend, os_socket *socket) {
    (void)backend;
    polled_socket *polled = socket->attachment;
    set_events(polled, 0);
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
