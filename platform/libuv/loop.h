/* The libuv back end's state, shared by its loop (loop.c) and its sockets (poll.c). */
#ifndef ROUSE_PLATFORM_LIBUV_LOOP_H
#define ROUSE_PLATFORM_LIBUV_LOOP_H

#include <uv.h>

#include "platform/backend.h"

typedef struct {
    io_backend base;
    uv_loop_t *loop; /* `own_loop`, or the host's */
    uv_loop_t own_loop;
    uv_async_t waker;
    uv_timer_t alarm;
    uv_prepare_t before_blocking;
    uv_idle_t has_work; /* active while a guest needs a turn */
    uv_timer_t retry;   /* runs while there are `lone_writers` */
    rouse_link lone_writers;
    int open_handles;

    /* The rest is for a guest. */
    io_guest_turn turn; /* NULL once it is destroyed */
    void *turn_arg;
    unsigned hidden_flag;
    /* The one handle that the host can see. It never runs, but it keeps uv_loop_close from
       succeeding, and a host that closes it evicts the guest. */
    uv_check_t presence;
    bool was_evicted; /* at the end of the last turn */
} libuv_backend;

static inline libuv_backend *rouse_libuv_backend(io_backend *backend) {
    return ROUSE_CONTAINER(backend, libuv_backend, base);
}

/* A libuv error as a platform error. */
int rouse_libuv_error(int uv_error);

/* Call it for each new handle: it keeps a guest's handles out of the host's uv_walk. */
void rouse_libuv_hide(libuv_backend *self, uv_handle_t *handle);

/* Keeps the loop from blocking until the scheduler has had a turn. */
void rouse_libuv_stop_waiting(libuv_backend *self);

int rouse_libuv_attach(io_backend *backend, os_socket *socket);
void rouse_libuv_detach(io_backend *backend, os_socket *socket);
void rouse_libuv_close(io_backend *backend, os_socket *socket, bool reset);
bool rouse_libuv_submit(io_backend *backend, io_operation *operation);

#endif
