/* A user's driver as a kind of stream. The kind has no `interrupt`, so each call runs in a scope
 * that a close cancels, and the driver may wait on anything. */
#include "rouse/driver.h"

#include <stdlib.h>

#include "core/base/detail.h"
#include "core/base/options.h"
#include "net/stream/stream.h"

typedef struct {
    rouse_stream stream;
    rouse_stream_kind kind; /* its own, since it lacks what the driver lacks */
    rouse_stream_driver driver;
    void *state;
} driven_stream;

static driven_stream *driven_of(rouse_stream *stream) {
    return ROUSE_CONTAINER(stream, driven_stream, stream);
}

/* A count of 0 would spin its caller, and too large a one overrun a buffer. */
static int check_count(const char *function, int status, size_t count, size_t size) {
    if (status || (count && count <= size)) return status;
    return rouse_fail(ROUSE_EMISUSE, "a stream driver's %s gave a count of %zu, not from 1 to %zu",
                      function, count, size);
}

static int driven_read(rouse_stream *stream, void *buffer, size_t capacity, size_t *count) {
    driven_stream *self = driven_of(stream);
    if (!self->driver.read)
        return rouse_fail(ROUSE_ENOTSUP, "rouse_read: the stream's driver has no read");
    *count = 0;
    int status = self->driver.read(self->state, buffer, capacity, count);
    return check_count("read", status, *count, capacity);
}

static int driven_write_some(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    driven_stream *self = driven_of(stream);
    *count = 0;
    int status = self->driver.write_some(self->state, data, size, count);
    return check_count("write_some", status, *count, size);
}

static int driven_write(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    driven_stream *self = driven_of(stream);
    *count = size;
    return self->driver.write(self->state, data, size);
}

static int driven_shutdown(rouse_stream *stream) {
    driven_stream *self = driven_of(stream);
    if (self->driver.shutdown) return self->driver.shutdown(self->state);
    rouse_stream *transport = rouse_stream_transport(stream);
    return transport ? rouse_shutdown(transport) : 0;
}

static void driven_close(rouse_stream *stream, bool reset) {
    driven_stream *self = driven_of(stream);
    if (self->driver.close) self->driver.close(self->state, reset);
}

static void driven_destroy(rouse_stream *stream) {
    free(driven_of(stream));
}

static int create(rouse_stream **stream, const rouse_stream_driver *given, size_t given_size,
                  void *state, rouse_stream *transport) {
    static const char call[] = "rouse_stream_create";
    if (!stream) return rouse_fail_null(call, "stream");
    *stream = NULL;
    if (!given) return rouse_fail_null(call, "driver");
    rouse_stream_driver driver;
    int status = rouse_options_copy(call, &driver, sizeof driver, given, given_size);
    if (status) return status;
    driven_stream *self = calloc(1, sizeof *self);
    if (!self) return rouse_fail(ROUSE_ENOMEM, "%s: no memory for the stream", call);
    self->driver = driver;
    self->state = state;
    self->kind = (rouse_stream_kind){
        .read = driven_read,
        .write_some = driver.write_some ? driven_write_some : NULL,
        .write = driver.write ? driven_write : NULL,
        .shutdown = driven_shutdown,
        .shutdown_can_wait = driver.shutdown || (transport && transport->kind->shutdown_can_wait),
        .close = driven_close,
        .destroy = driven_destroy,
    };
    self->stream.cannot_reset = transport && transport->cannot_reset;
    self->stream.cannot_half_close = transport && transport->cannot_half_close && !driver.shutdown;
    if (transport)
        status = rouse_stream_wrap(&self->stream, &self->kind, transport, call);
    else
        rouse_stream_init(&self->stream, &self->kind);
    if (status)
        free(self);
    else
        *stream = &self->stream;
    return status;
}

int rouse_stream_create_sized(rouse_stream **stream, const rouse_stream_driver *driver,
                              size_t driver_size, void *state, rouse_stream *transport) {
    int status = create(stream, driver, driver_size, state, transport);
    if (status) rouse_stream_end(transport, true);
    return status;
}
