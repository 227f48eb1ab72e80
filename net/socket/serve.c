#include "rouse/serve.h"

#include <stdlib.h>

#include "core/base/options.h"
#include "core/sync/inner_waits.h"
#include "net/stream/stream.h"
#include "rouse/semaphore.h"
#include "rouse/status.h"
#include "rouse/stop.h"
#include "rouse/threads.h"

enum { DEFAULT_MAX_CONNECTIONS = 10000 };

#define DEFAULT_GRACE ROUSE_SEC(10)
#define DEFAULT_FINISH_TIMEOUT ROUSE_SEC(5)
#define OUT_OF_MEMORY_PAUSE ROUSE_MS(100)

/* Constant while connections run, so any thread may read it. */
typedef struct {
    rouse_listener *listener;
    rouse_serve_fn handler;
    void *arg;
    rouse_serve_options options;
    rouse_semaphore *places;
    rouse_scope *connections;
} server;

typedef struct {
    const server *server;
    rouse_stream *stream;
} connection;

static void report(const server *self, int status) {
    if (status == ROUSE_ECANCELED) {
        if (rouse_is_cancelled()) return;
        status = rouse_fail(ROUSE_EMISUSE, "a handler that was not cancelled gave ROUSE_ECANCELED");
    }
    if (status && self->options.on_failure) self->options.on_failure(status, self->arg);
}

static void discard(rouse_stream *stream) {
    rouse_stream_end(stream, true);
}

static int finish(void *stream) {
    return rouse_finish(stream);
}

/* The handler may have lent the stream to a child on another thread. It then still belongs to that
   thread, and only a task there can finish it. */
static int finish_on_its_thread(rouse_scope *scope, rouse_stream *stream) {
    size_t thread = rouse_handle_thread(&stream->handle);
    if (thread == rouse_thread_index()) return rouse_finish(stream);
    int status = rouse_spawn_on(scope, thread, finish, stream);
    if (status) discard(stream);
    return status;
}

/* A client that is slow to end its side has still been sent everything: that is no failure. */
static int finish_within(rouse_stream *stream, rouse_duration timeout) {
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, rouse_after(timeout), NULL);
    if (status) {
        discard(stream);
        return status;
    }
    status = rouse_scope_close(scope, finish_on_its_thread(scope, stream));
    return status == ROUSE_EDEADLINE ? 0 : status;
}

static int serve_connection(void *arg) {
    const server *self = ((connection *)arg)->server;
    rouse_stream *stream = ((connection *)arg)->stream;
    free(arg);

    rouse_task_set_name("connection");
    rouse_handle_lend(&stream->handle);
    int status = self->handler(stream, self->arg);
    stream = rouse_stream_of(rouse_handle_take_back(&stream->handle));
    if (status)
        discard(stream);
    else if (stream)
        status = finish_within(stream, self->options.finish_timeout);
    report(self, status);
    rouse_semaphore_release(self->places);
    return 0;
}

static int spawn_connection(const server *self, connection *accepted) {
    if (!(self->options.flags & ROUSE_SERVE_IN_PARALLEL))
        return rouse_spawn(self->connections, serve_connection, accepted);
    /* On Windows a socket joins a completion port for good at its first wait, which is yet to
       come. So it joins the port of the thread that serves it. */
    int status = rouse_stream_hand_over(accepted->stream);
    if (status) return status;
    return rouse_spawn_on(self->connections, ROUSE_ANY_THREAD, serve_connection, accepted);
}

static int start_connection(const server *self, rouse_stream *stream) {
    connection *accepted = malloc(sizeof *accepted);
    int status = ROUSE_ENOMEM;
    if (accepted) {
        *accepted = (connection){self, stream};
        status = spawn_connection(self, accepted);
    } else {
        rouse_fail(status, "rouse_serve: no memory for a connection");
    }
    if (status) {
        free(accepted);
        discard(stream);
    }
    return status;
}

static int admit_one(const server *self) {
    int status = rouse_semaphore_acquire_in(self->places, "rouse_serve");
    if (status) return status;
    rouse_stream *stream;
    status = rouse_accept(self->listener, &stream);
    if (!status) status = start_connection(self, stream);
    if (status) rouse_semaphore_release(self->places);
    if (status != ROUSE_ENOMEM) return status;
    /* The connections that are being served will give memory back. */
    report(self, status);
    return rouse_sleep(OUT_OF_MEMORY_PAUSE);
}

static int admit_all(rouse_scope *scope, void *arg) {
    (void)scope;
    int status;
    do
        status = admit_one(arg);
    while (!status);
    return status;
}

static int admit_until_stopped(server *self) {
    rouse_scope *stoppable;
    int status = rouse_stoppable_open(&stoppable, rouse_never());
    if (!status) status = rouse_scope_run(admit_all, self, rouse_never(), self->options.stop);
    return rouse_scope_close(stoppable, status);
}

static int configure(server *self, const rouse_serve_options *given, size_t given_size) {
    rouse_serve_options *options = &self->options;
    if (!self->listener || !self->handler)
        return rouse_fail(ROUSE_EINVAL, "rouse_serve needs a listener and a handler");
    int status = rouse_options_copy("rouse_serve", options, sizeof *options, given, given_size);
    if (status) return status;
    if (options->flags & ~(size_t)ROUSE_SERVE_IN_PARALLEL)
        return rouse_fail(ROUSE_EINVAL, "rouse_serve: unknown flags");
    if (options->grace < 0 || options->finish_timeout < 0)
        return rouse_fail(ROUSE_EINVAL, "rouse_serve: grace or finish_timeout is negative");
    if (!options->max_connections) options->max_connections = DEFAULT_MAX_CONNECTIONS;
    if (!options->grace) options->grace = DEFAULT_GRACE;
    if (!options->finish_timeout) options->finish_timeout = DEFAULT_FINISH_TIMEOUT;
    return 0;
}

int rouse_serve_sized(rouse_listener *listener, rouse_serve_fn handler, void *arg,
                      const rouse_serve_options *options, size_t options_size) {
    server self = {.listener = listener, .handler = handler, .arg = arg};
    int status = configure(&self, options, options_size);
    if (!status) status = rouse_semaphore_create(&self.places, self.options.max_connections);
    if (!status) status = rouse_scope_open(&self.connections, rouse_never(), NULL);
    if (!status) status = admit_until_stopped(&self);
    /* Now, so that latecomers are refused and a successor can have the port during the drain. */
    rouse_listener_close(listener);
    if (!status && rouse_token_is_cancelled(self.options.stop))
        rouse_scope_stop(self.connections, self.options.grace);
    status = rouse_scope_close(self.connections, status);
    rouse_semaphore_destroy(self.places);
    return status;
}
