/* The work of child_rouse.c on libuv. */
#include <uv.h>

#include "bench.h"

static uv_pipe_t input, output;
static int chunks_written;

static void write_next(uv_write_t *request, int status) {
    MUST(!status);
    if (chunks_written++ == STREAM_CHUNK_COUNT) {
        uv_close((uv_handle_t *)&input, NULL);
        return;
    }
    uv_buf_t chunk = uv_buf_init((char *)bench_stream_chunk(), STREAM_CHUNK_SIZE);
    MUST(!uv_write(request, (uv_stream_t *)&input, &chunk, 1, write_next));
}

static void lend_buffer(uv_handle_t *handle, size_t wanted, uv_buf_t *buffer) {
    static char memory[STREAM_CHUNK_SIZE];
    (void)handle, (void)wanted;
    *buffer = uv_buf_init(memory, sizeof memory);
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer) {
    if (count >= 0) {
        bench_check_arrival(stream->data, buffer->base, (size_t)count);
        return;
    }
    MUST(count == UV_EOF);
    bench_report_arrival(stream->data);
    uv_close((uv_handle_t *)stream, NULL);
}

int main(void) {
    uv_loop_t *loop = uv_default_loop();
    MUST(!uv_pipe_init(loop, &input, 0) && !uv_pipe_init(loop, &output, 0));
    uv_stdio_container_t streams[] = {
        {.flags = UV_CREATE_PIPE | UV_READABLE_PIPE, .data.stream = (uv_stream_t *)&input},
        {.flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE, .data.stream = (uv_stream_t *)&output}};
    char program[] = "cat", *arguments[] = {program, NULL};
    uv_process_options_t options = {
        .file = program, .args = arguments, .stdio = streams, .stdio_count = 2};
    uv_process_t cat;
    MUST(!uv_spawn(loop, &cat, &options));
    bench_arrival arrival = bench_await_arrival();
    output.data = &arrival;
    MUST(!uv_read_start((uv_stream_t *)&output, lend_buffer, on_read));
    uv_write_t request;
    write_next(&request, 0);
    return uv_run(loop, UV_RUN_DEFAULT);
}
