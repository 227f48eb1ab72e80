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
    uv_timer_t retry; /* runs while there are `lone_writers` */
    rouse_link lone_writers;
    int open_handles;
    int64_t (*turn)(void *arg); /* a guest's, until it is destroyed */
    void *turn_arg;
} libuv_backend;

static inline libuv_backend *rouse_libuv_backend(io_backend *backend) {
    return ROUSE_CONTAINER(backend, libuv_backend, base);
}

/* A libuv error as a platform error. */
int rouse_libuv_error(int uv_error);

/* Keeps the current pass of the loop from blocking. */
void rouse_libuv_stop_waiting(libuv_backend *self);

int rouse_libuv_attach(io_backend *backend, os_socket *socket);
void rouse_libuv_detach(io_backend *backend, os_socket *socket);
void rouse_libuv_close(io_backend *backend, os_socket *socket, bool reset);
bool rouse_libuv_submit(io_backend *backend, io_operation *operation);

#endif
