/* The libuv back end: on a loop of its own, or as a guest on the program's. */
#include "platform/libuv/loop.h"

#include <stdlib.h>
#ifndef _WIN32
#include <unistd.h>
#endif

#include "platform/clock.h"
#include "platform/common/readiness.h"
#include "platform/error.h"

int rouse_libuv_error(int uv_error) {
#ifndef _WIN32
    return -uv_error; /* a negated errno */
#else
    if (uv_error == UV_ENOMEM || uv_error == UV_ENOBUFS) return ROUSE_ENOMEM;
    if (uv_error == UV_EMFILE) return ROUSE_EMFILE;
    return uv_error ? ROUSE_EIO : 0;
#endif
}

/* UV_RUN_ONCE can run callbacks before it blocks, and would then block all the same. A guest's
   turn comes after those callbacks, so the host's loop is left alone. */
void rouse_libuv_stop_waiting(libuv_backend *self) {
    if (self->loop == &self->own_loop) uv_stop(self->loop);
}

static void on_wake(uv_async_t *waker) {
    rouse_libuv_stop_waiting(waker->data);
}

static void on_alarm(uv_timer_t *alarm) {
    rouse_libuv_stop_waiting(alarm->data);
}

static void set_alarm(libuv_backend *self, int64_t until_ns) {
    if (until_ns == ROUSE_NEVER_NS) {
        uv_timer_stop(&self->alarm);
        return;
    }
    uv_update_time(self->loop);
    uv_timer_start(&self->alarm, on_alarm, rouse_os_timeout_ms(until_ns), 0);
}

static int open_handles(libuv_backend *self, uv_loop_t *loop) {
    rouse_io_backend_init(&self->base, &rouse_io_libuv);
    self->loop = loop;
    int error = uv_async_init(loop, &self->waker, on_wake);
    if (error) return error;
    uv_timer_init(loop, &self->alarm);
    uv_prepare_init(loop, &self->before_blocking);
    uv_timer_init(loop, &self->retry);
    rouse_list_init(&self->lone_writers);
    self->waker.data = self->alarm.data = self->before_blocking.data = self->retry.data = self;
    self->open_handles = 4;
    return 0;
}

#ifdef _WIN32
#define open_loop uv_loop_init
#else
/* Short of descriptors, libuv aborts if it cannot make the pipe that it keeps for the process, and
   older versions leak the loop's own descriptor. The first takes no more than two pipes' worth. */
static int open_loop(uv_loop_t *loop) {
    int spare[4] = {-1, -1, -1, -1};
    int error = uv_pipe(spare, 0, 0);
    if (!error) error = uv_pipe(spare + 2, 0, 0);
    for (size_t index = 0; index < 4 && spare[index] >= 0; index++)
        close(spare[index]);
    if (!error) error = uv_loop_init(loop);
    if (error && uv_backend_fd(loop) > 0) close(uv_backend_fd(loop));
    return error;
}
#endif

static int backend_create(io_backend **backend) {
    libuv_backend *self = calloc(1, sizeof *self);
    if (!self) return ROUSE_ENOMEM;
    int error = open_loop(&self->own_loop);
    if (!error) {
        error = open_handles(self, &self->own_loop);
        if (error) uv_loop_close(&self->own_loop);
    }
    if (error)
        free(self);
    else
        *backend = &self->base;
    return rouse_libuv_error(error);
}

static void take_turn(uv_prepare_t *before_blocking) {
    libuv_backend *self = before_blocking->data;
    int64_t until_ns = self->turn(self->turn_arg);
    if (self->turn) set_alarm(self, until_ns);
}

int rouse_io_guest_create(io_backend **backend, void *loop, int64_t (*turn)(void *arg), void *arg) {
    libuv_backend *self = calloc(1, sizeof *self);
    if (!self) return ROUSE_ENOMEM;
    int error = open_handles(self, loop);
    if (error) {
        free(self);
        return rouse_libuv_error(error);
    }
    self->turn = turn;
    self->turn_arg = arg;
    uv_prepare_start(&self->before_blocking, take_turn);
    /* If this is the loop's prepare phase, the new handle's first turn is a pass away. */
    set_alarm(self, 0);
    *backend = &self->base;
    return 0;
}

static void on_closed(uv_handle_t *handle) {
    libuv_backend *self = handle->data;
    if (--self->open_handles == 0 && self->loop != &self->own_loop) free(self);
}

static void backend_destroy(io_backend *backend) {
    libuv_backend *self = rouse_libuv_backend(backend);
    self->turn = NULL;
    uv_close((uv_handle_t *)&self->waker, on_closed);
    uv_close((uv_handle_t *)&self->alarm, on_closed);
    uv_close((uv_handle_t *)&self->retry, on_closed);
    uv_close((uv_handle_t *)&self->before_blocking, on_closed);
    if (self->loop != &self->own_loop) return;
    while (uv_run(self->loop, UV_RUN_DEFAULT)) {
    }
    uv_loop_close(self->loop);
    free(self);
}

static void backend_wait(io_backend *backend, int64_t until_ns) {
    libuv_backend *self = rouse_libuv_backend(backend);
    if (until_ns > 0) set_alarm(self, until_ns);
    uv_run(self->loop, until_ns > 0 ? UV_RUN_ONCE : UV_RUN_NOWAIT);
#ifdef _WIN32
    /* Before 1.45, what one pass dequeues reaches its callback only in the next. */
    uv_run(self->loop, UV_RUN_NOWAIT);
#endif
}

static void backend_wake(io_backend *backend) {
    uv_async_send(&rouse_libuv_backend(backend)->waker);
}

const io_backend_type rouse_io_libuv = {
    .name = "libuv",
    .create = backend_create,
    .destroy = backend_destroy,
    .attach = rouse_libuv_attach,
    .detach = rouse_libuv_detach,
    .close = rouse_libuv_close,
    .submit = rouse_libuv_submit,
    .cancel = rouse_ready_cancel,
    .wait = backend_wait,
    .wake = backend_wake,
};
