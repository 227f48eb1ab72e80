/* Bare libuv, used as a fiber runtime uses it: start reading, stop at the first callback, and start
   again for the next read. */
#include "base/loop.h"
#include "peer/wire.h"
#include "subjects/subjects.h"

#include <stdio.h>

struct reader {
    uv_loop_t loop;
    uv_tcp_t socket;
    uv_timer_t timer;
    bool woken;
    bool timed_out;
    ssize_t result;
    char buffer[16384];
};

static void wake(struct reader *reader, ssize_t result) {
    reader->woken = true;
    reader->result = result;
}

static ssize_t park(struct reader *reader) {
    for (reader->woken = false; !reader->woken;)
        (void)uv_run(&reader->loop, UV_RUN_ONCE);
    return reader->result;
}

static void on_connect(uv_connect_t *request, int status) {
    wake(request->handle->loop->data, status);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested_size, uv_buf_t *buffer) {
    struct reader *reader = handle->loop->data;
    (void)suggested_size;
    *buffer = uv_buf_init(reader->buffer, sizeof reader->buffer);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer) {
    (void)buffer;
    if (count == 0) return;
    (void)uv_read_stop(stream);
    wake(stream->loop->data, count);
}

static void on_deadline(uv_timer_t *timer) {
    struct reader *reader = timer->loop->data;
    reader->timed_out = true;
    (void)uv_read_stop((uv_stream_t *)&reader->socket);
    uv_stop(timer->loop);
    if (!reader->woken) wake(reader, 0);
}

static ssize_t copy_to_the_end(struct reader *reader) {
    for (;;) {
        ssize_t result = uv_read_start((uv_stream_t *)&reader->socket, lend_buffer, on_read);
        if (result == 0) result = park(reader);
        if (result < 0) return result;
        subject_emit(reader->buffer, (size_t)result);
        if (reader->timed_out) {
            (void)fputs(SUBJECT_INTERRUPTED, stderr);
            (void)fflush(stderr);
        }
        reader->timed_out = false;
    }
}

int libuv_subject(const struct assignment *assignment) {
    struct reader reader = {.loop.data = &reader};
    struct sockaddr_in address;
    uv_connect_t request;
    if (uv_loop_init(&reader.loop) != 0) return SUBJECT_SURPRISED;
    (void)uv_ip4_addr(WIRE_HOST, assignment->port, &address);
    (void)uv_tcp_init(&reader.loop, &reader.socket);
    (void)uv_timer_init(&reader.loop, &reader.timer);
    ssize_t result = uv_tcp_connect(&request, &reader.socket, (void *)&address, on_connect);
    if (result == 0) result = park(&reader);
    if (assignment->reads_late) uv_sleep(SUBJECT_LATE_MS);
    if (assignment->bound == BOUND_DEADLINE)
        (void)uv_timer_start(&reader.timer, on_deadline, (uint64_t)assignment->timeout_ms, 0);
    if (result == 0) result = copy_to_the_end(&reader);
    close_loop(&reader.loop);
    if (result == UV_EOF) return SUBJECT_CLEAN_END;
    (void)fprintf(stderr, "libuv: %s\n", uv_strerror((int)result));
    return result == UV_ECONNRESET ? SUBJECT_CUT_OFF : SUBJECT_SURPRISED;
}
