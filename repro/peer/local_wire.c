/* libuv cannot try a write on a Windows pipe. So a send copies its bytes and counts them as sent,
 * as if a kernel's buffer had them, and the next one finds no room until they have left. */
#include "peer/local_wire.h"

#include "base/clock.h"
#include "base/loop.h"
#include "system/sockets.h"

#include <stdlib.h>
#include <string.h>

/* A program that has taken nothing for this long hangs, and the watchdog needs the peer back. */
enum { FLUSH_LIMIT_MS = 10000 };

struct local_end {
    uv_loop_t loop;
    uv_timer_t alarm;
    uv_pipe_t listener;
    uv_pipe_t pipe;
    uv_write_t write;
    uv_shutdown_t shutdown;
    bool is_connected;
    bool is_writing;
    bool has_failed;
    char bytes[65536];
};

static void on_alarm(uv_timer_t *alarm) {
    uv_stop(alarm->loop);
}

static void on_written(uv_write_t *write, int status) {
    struct local_end *end = write->handle->loop->data;
    end->is_writing = false;
    if (status) end->has_failed = true;
    uv_stop(&end->loop);
}

static enum wire_status local_send(struct wire *wire, const char *data, size_t size, bool last,
                                   size_t *count) {
    (void)last;
    struct local_end *end = wire->layer;
    (void)uv_run(&end->loop, UV_RUN_NOWAIT);
    *count = 0;
    if (end->has_failed) return WIRE_RESET;
    if (end->is_writing) return WIRE_AGAIN;
    uv_buf_t piece = uv_buf_init(end->bytes, (unsigned)smaller((int64_t)size, sizeof end->bytes));
    memcpy(piece.base, data, piece.len);
    if (uv_write(&end->write, (uv_stream_t *)&end->pipe, &piece, 1, on_written)) return WIRE_RESET;
    end->is_writing = true;
    *count = piece.len;
    return WIRE_OK;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the table of operations gives the type.
static enum wire_status local_receive(struct wire *wire, char *buffer, size_t capacity,
                                      size_t *count) {
    (void)wire, (void)buffer, (void)capacity;
    *count = 0;
    return WIRE_AGAIN;
}

static void local_wait(struct wire *wire, bool to_receive, bool to_send, int timeout_ms) {
    (void)to_receive;
    struct local_end *end = wire->layer;
    if (to_send && !end->is_writing) return;
    uv_update_time(&end->loop);
    (void)uv_timer_start(&end->alarm, on_alarm, (uint64_t)timeout_ms, 0);
    (void)uv_run(&end->loop, UV_RUN_DEFAULT);
    (void)uv_timer_stop(&end->alarm);
}

static void flush(struct wire *wire) {
    const struct local_end *end = wire->layer;
    for (int64_t limit_ms = now_ms() + FLUSH_LIMIT_MS; end->is_writing && now_ms() < limit_ms;)
        local_wait(wire, false, true, (int)(limit_ms - now_ms()) + 1);
}

static void close_pipe(struct local_end *end, uv_pipe_t *pipe) {
    if (!uv_is_closing((uv_handle_t *)pipe)) uv_close((uv_handle_t *)pipe, NULL);
    (void)uv_run(&end->loop, UV_RUN_NOWAIT);
}

static void local_close(struct wire *wire) {
    struct local_end *end = wire->layer;
    flush(wire);
    close_pipe(end, &end->pipe);
    wire->is_open = false;
}

static void local_half_close(struct wire *wire) {
    struct local_end *end = wire->layer;
    flush(wire);
    (void)uv_shutdown(&end->shutdown, (uv_stream_t *)&end->pipe, NULL);
    (void)uv_run(&end->loop, UV_RUN_NOWAIT);
}

static void local_destroy(struct wire *wire) {
    struct local_end *end = wire->layer;
    if (end) close_loop(&end->loop);
    free(end);
    wire->layer = NULL;
    wire->is_open = false;
}

static int open_end(struct wire *wire, bool can_half_close) {
    *wire = (struct wire){.operations = {local_send, local_receive, local_wait,
                                         can_half_close ? local_half_close : local_close,
                                         local_close, local_close, local_destroy},
                          .socket = NO_SOCKET};
    struct local_end *end = allocate(1, sizeof *end);
    int status = uv_loop_init(&end->loop);
    if (status) {
        free(end);
        return status;
    }
    end->loop.data = wire->layer = end;
    wire->is_open = true;
    (void)uv_timer_init(&end->loop, &end->alarm);
    (void)uv_pipe_init(&end->loop, &end->listener, 0);
    return uv_pipe_init(&end->loop, &end->pipe, 0);
}

int local_wire_open_pipe(struct wire *wire, uv_file *reading_end) {
    uv_file ends[2];
    int status = open_end(wire, false);
    if (!status) status = uv_pipe(ends, 0, UV_NONBLOCK_PIPE);
    if (status) return status;
    *reading_end = ends[0];
    return uv_pipe_open(&((struct local_end *)wire->layer)->pipe, ends[1]);
}

void local_wire_path(int number, struct text *path) {
#ifdef _WIN32
    text_format(path, "\\\\.\\pipe\\rouse-repro-%d", number);
#else
    /* A socket's path may have only about 100 bytes. */
    char folder[72];
    size_t size = sizeof folder;
    text_format(path, "%s/rouse-repro-%d", uv_os_tmpdir(folder, &size) ? "/tmp" : folder, number);
#endif
}

static void on_connection(uv_stream_t *listener, int status) {
    struct local_end *end = listener->loop->data;
    if (!status && !end->is_connected)
        end->is_connected = uv_accept(listener, (uv_stream_t *)&end->pipe) == 0;
}

int local_wire_listen(struct wire *wire, int *number) {
    uint32_t drawn = 0;
    int status = open_end(wire, LOCAL_SOCKETS_HALF_CLOSE);
    if (!status) status = uv_random(NULL, NULL, &drawn, sizeof drawn, 0, NULL);
    if (status) return status;
    struct local_end *end = wire->layer;
    struct text path = {0};
    *number = (int)(drawn >> 1);
    local_wire_path(*number, &path);
    status = uv_pipe_bind(&end->listener, path.data);
    text_free(&path);
    return status ? status : uv_listen((uv_stream_t *)&end->listener, 1, on_connection);
}

bool local_wire_accept(struct wire *wire) {
    struct local_end *end = wire->layer;
    (void)uv_run(&end->loop, UV_RUN_NOWAIT);
    if (end->is_connected) close_pipe(end, &end->listener); /* which removes the socket's file */
    return end->is_connected;
}
