/* A stream of one's own that counts the bytes of another, tried on a connection in memory. On the
 * virtual clock the peer's hour of silence takes no time. */
#include <rouse.h>

#include <stdio.h>
#include <string.h>

typedef struct {
    rouse_stream *inner;
    size_t bytes_read;
} meter;

static int meter_read(void *state, void *buffer, size_t capacity, size_t *count) {
    meter *self = state;
    int status = rouse_read(self->inner, buffer, capacity, count);
    self->bytes_read += *count;
    return status;
}

static int meter_write(void *state, const void *data, size_t size) {
    return rouse_write(((meter *)state)->inner, data, size);
}

static int meter_shutdown(void *state) {
    return rouse_shutdown(((meter *)state)->inner);
}

static const rouse_stream_driver meter_driver = {
    .read = meter_read, .write = meter_write, .shutdown = meter_shutdown};

static int greet_slowly(void *stream) {
    int status = rouse_write(stream, "hello, ", 7);
    if (!status) status = rouse_sleep(ROUSE_SEC(3600));
    if (!status) status = rouse_write(stream, "world\n", 6);
    return status;
}

static int print_line_within(rouse_stream *stream, rouse_duration timeout) {
    char line[80];
    size_t size;
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, rouse_after(timeout), NULL);
    if (status) return status;
    status = rouse_read_until(stream, "\n", 1, line, sizeof line, &size);
    if (!status) printf("%.*s", (int)size, line);
    return rouse_scope_close(scope, status);
}

static int listen_patiently(rouse_stream *stream, rouse_stream *peer) {
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, rouse_never(), NULL);
    if (status) return status;
    status = rouse_spawn(scope, greet_slowly, peer);
    while (!status && (status = print_line_within(stream, ROUSE_SEC(1000))) == ROUSE_EDEADLINE) {
        puts("no whole line yet");
        status = 0;
    }
    return rouse_scope_close(scope, status);
}

static int try_the_meter(void *arg) {
    meter *state = arg;
    rouse_stream *peer, *metered;
    int status = rouse_stream_pair(&state->inner, &peer, 0);
    if (status) return status;
    status = rouse_stream_create(&metered, &meter_driver, state, state->inner);
    if (!status) status = listen_patiently(metered, peer);
    rouse_close(metered);
    rouse_close(peer);
    return status;
}

int main(void) {
    meter state = {0};
    rouse_options options = {.flags = ROUSE_VIRTUAL_CLOCK};
    int status = rouse_run(try_the_meter, &state, &options);
    if (status) (void)fprintf(stderr, "%s: %s\n", rouse_strerror(status), rouse_error_detail());
    printf("%u bytes read\n", (unsigned)state.bytes_read);
    return !status && state.bytes_read == strlen("hello, world\n") ? 0 : 1;
}
