/* The libuv back end: on a loop of its own, or as a guest on the program's. */
#include "platform/libuv/loop.h"

#include <stdlib.h>
#ifndef _WIN32
#include <unistd.h>
#endif

#include "native.h"
#include "platform/clock.h"
#include "platform/common/readiness.h"
#include "platform/error.h"
#include "platform/watch.h"
#ifdef _WIN32
#include "platform/win32/port.h"
#endif

int rouse_libuv_error(int uv_error) {
#ifndef _WIN32
    return -uv_error; /* a negated errno */
#else
    if (uv_error == UV_ENOMEM || uv_error == UV_ENOBUFS) return ROUSE_ENOMEM;
    if (uv_error == UV_EMFILE) return ROUSE_EMFILE;
    return uv_error ? ROUSE_EIO : 0;
#endif
}

/* Many programs shut down by closing every handle that uv_walk shows. That would take a guest's
   handles away without a word, and its tasks would never wake. libuv leaves its own handles out of
   a walk by a flag, but has no call that sets it. The flag is the one difference between the async
   handle inside every loop and our own, apart from the reference that only ours has. */
void rouse_libuv_hide(libuv_backend *self, uv_handle_t *handle) {
    handle->flags |= self->hidden_flag;
}

static unsigned find_hidden_flag(const uv_async_t *waker) {
    return waker->loop->wq_async.flags & ~waker->flags;
}

static void do_nothing(uv_idle_t *has_work) {
    (void)has_work;
}

/* On a loop of our own, UV_RUN_ONCE can run callbacks before it blocks, and would then block all
   the same. A host may do its blocking outside uv_run, for as long as uv_backend_timeout says, and
   that is zero while an idle handle is active. */
void rouse_libuv_stop_waiting(libuv_backend *self) {
    if (self->loop == &self->own_loop)
        uv_stop(self->loop);
    else
        uv_idle_start(&self->has_work, do_nothing);
}

static void on_wake(uv_async_t *waker) {
#ifdef _WIN32
    rouse_iocp_collect_side_port(&((libuv_backend *)waker->data)->base);
#endif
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

enum { HANDLE_COUNT = 5 };

static uv_handle_t *handle_at(libuv_backend *self, size_t index) {
    void *handles[HANDLE_COUNT] = {&self->waker, &self->alarm, &self->retry, &self->before_blocking,
                                   &self->has_work};
    return handles[index];
}

static int open_handles(libuv_backend *self, uv_loop_t *loop) {
    rouse_io_backend_init(&self->base, &rouse_io_libuv);
    self->loop = loop;
    int error = uv_async_init(loop, &self->waker, on_wake);
    if (error) return error;
    uv_timer_init(loop, &self->alarm);
    uv_prepare_init(loop, &self->before_blocking);
    uv_idle_init(loop, &self->has_work);
    uv_timer_init(loop, &self->retry);
    rouse_list_init(&self->lone_writers);
    if (loop != &self->own_loop) self->hidden_flag = find_hidden_flag(&self->waker);
    for (size_t index = 0; index < HANDLE_COUNT; index++) {
        handle_at(self, index)->data = self;
        rouse_libuv_hide(self, handle_at(self, index));
    }
    self->open_handles = HANDLE_COUNT;
    return 0;
}

static void on_closed(uv_handle_t *handle) {
    libuv_backend *self = handle->data;
    if (--self->open_handles == 0 && self->loop != &self->own_loop) free(self);
}

static void close_handles(libuv_backend *self) {
    for (size_t index = 0; index < HANDLE_COUNT; index++)
        uv_close(handle_at(self, index), on_closed);
}

#ifdef _WIN32
#define open_loop uv_loop_init
#else
/* Short of descriptors, libuv aborts if it cannot make the pipe that it keeps for the process, and
   older versions leak the loop's own descriptor. The first takes no more than two pipes' worth. */
static int open_loop(uv_loop_t *loop) {
    int spare[4] = {-1, -1, -1, -1};
    int error = -rouse_native_fill_standard_descriptors();
    if (!error) error = uv_pipe(spare, 0, 0);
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

static bool is_evicted(const libuv_backend *self) {
    return uv_is_closing((const uv_handle_t *)&self->presence);
}

static void take_turn(uv_prepare_t *before_blocking) {
    libuv_backend *self = before_blocking->data;
    if (!self->turn) { /* destroy_guest has put this off */
        close_handles(self);
        return;
    }
    int64_t until_ns = self->turn(self->turn_arg, is_evicted(self));
    if (!self->turn) return;
    /* A task that has just closed `presence` must not leave the loop asleep. */
    if (!until_ns || is_evicted(self) != self->was_evicted) {
        rouse_libuv_stop_waiting(self);
    } else {
        uv_idle_stop(&self->has_work);
        set_alarm(self, until_ns);
    }
    self->was_evicted = is_evicted(self);
}

int rouse_io_guest_create(io_backend **backend, void *loop, io_guest_turn turn, void *arg) {
    libuv_backend *self = calloc(1, sizeof *self);
    if (!self) return ROUSE_ENOMEM;
    (void)rouse_native_fill_standard_descriptors();
    int error = open_handles(self, loop);
    if (error) {
        free(self);
        return rouse_libuv_error(error);
    }
    self->turn = turn;
    self->turn_arg = arg;
    uv_check_init(loop, &self->presence);
    uv_prepare_start(&self->before_blocking, take_turn);
    rouse_libuv_stop_waiting(self);
    *backend = &self->base;
    return 0;
}

/* If the host has closed `presence`, libuv may not have finished with it, and would tell only the
   host when it has. By the loop's next pass that is certain, so the memory goes then. */
static void destroy_guest(libuv_backend *self) {
    self->turn = NULL;
    if (is_evicted(self)) {
        rouse_libuv_stop_waiting(self);
        return;
    }
    self->presence.data = self;
    self->open_handles++;
    uv_close((uv_handle_t *)&self->presence, on_closed);
    close_handles(self);
}

static void backend_destroy(io_backend *backend) {
    libuv_backend *self = rouse_libuv_backend(backend);
    rouse_io_watcher_destroy(backend);
#ifdef _WIN32
    rouse_iocp_destroy_side_port(backend);
#endif
    if (self->loop != &self->own_loop) {
        destroy_guest(self);
        return;
    }
    close_handles(self);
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
