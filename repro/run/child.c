#include "run/child.h"

#include "base/clock.h"
#include "base/loop.h"

#include <signal.h>

enum { TICK_MS = 10, DRAIN_QUIET_MS = 500, DRAIN_LIMIT_MS = 3000 };

static void on_tick(uv_timer_t *tick) {
    (void)tick;
}

static void on_exit_of_child(uv_process_t *process, int64_t status, int signal_number) {
    struct child *child = process->loop->data;
    child->exit = (struct exit_facts){now_ms(), status, signal_number};
}

static void lend_buffer(uv_handle_t *handle, size_t suggested_size, uv_buf_t *buffer) {
    struct child *child = handle->loop->data;
    (void)suggested_size;
    *buffer = uv_buf_init(child->buffer, sizeof child->buffer);
}

static void on_read(uv_stream_t *pipe, ssize_t count, const uv_buf_t *buffer) {
    struct child *child = pipe->loop->data;
    struct child_stream *stream = pipe->data;
    if (count < 0) {
        stream->is_open = false;
        (void)uv_read_stop(pipe);
    }
    if (count <= 0) return;
    struct capture *capture = &stream->capture;
    if (!child->captures_no_more) {
        text_append(&capture->head, buffer->base,
                    (size_t)smaller(count, CAPTURE_LIMIT - (int64_t)capture->head.size));
        capture->size += count;
    }
    if (stream == &child->output) child->on_output(child->context, buffer->base, (size_t)count);
    if (stream == &child->errors && child->on_errors)
        child->on_errors(child->context, buffer->base, (size_t)count);
}

/* A real pipe, not libuv's socket pair, which a program could not open as /dev/stdout. */
static int open_stream(struct child *child, struct child_stream *stream,
                       uv_stdio_container_t *far_end) {
    uv_file ends[2];
    int status = uv_pipe(ends, UV_NONBLOCK_PIPE, 0);
    if (status) return status;
    *far_end = (uv_stdio_container_t){.flags = UV_INHERIT_FD, .data.fd = ends[1]};
    (void)uv_pipe_init(&child->loop, &stream->pipe, 0);
    stream->pipe.data = stream;
    stream->is_open = true;
    status = uv_pipe_open(&stream->pipe, ends[0]);
    return status ? status : uv_read_start((uv_stream_t *)&stream->pipe, lend_buffer, on_read);
}

static void feed_input(uv_write_t *request, int status) {
    struct child *child = request->data;
    const struct step numbered = {.kind = STEP_SEND};
    uv_buf_t lines = uv_buf_init(child->input_lines, sizeof child->input_lines);
    step_bytes(&numbered, 0, child->input_given, child->input_lines, sizeof child->input_lines);
    if (!status && child->input_given < child->input_size &&
        uv_write(request, (uv_stream_t *)&child->input, &lines, 1, feed_input) == 0)
        child->input_given += (int64_t)sizeof child->input_lines;
    else if (!uv_is_closing((uv_handle_t *)&child->input))
        uv_close((uv_handle_t *)&child->input, NULL);
}

static int open_input(struct child *child, uv_stdio_container_t *far_end) {
    uv_file ends[2];
    int status = uv_pipe(ends, 0, UV_NONBLOCK_PIPE);
    if (status) return status;
    *far_end = (uv_stdio_container_t){.flags = UV_INHERIT_FD, .data.fd = ends[0]};
    (void)uv_pipe_init(&child->loop, &child->input, 0);
    child->input_write.data = child;
    status = uv_pipe_open(&child->input, ends[1]);
    feed_input(&child->input_write, status);
    return status;
}

static void close_far_end(const uv_stdio_container_t *far_end) {
    uv_fs_t request;
    if (far_end->flags != UV_INHERIT_FD) return;
    (void)uv_fs_close(NULL, &request, far_end->data.fd, NULL);
    uv_fs_req_cleanup(&request);
}

int child_start(struct child *child, char **arguments) {
    int status = uv_loop_init(&child->loop);
    if (status) return status;
    child->has_loop = true;
    child->loop.data = child;
    (void)uv_timer_init(&child->loop, &child->tick);
    (void)uv_timer_start(&child->tick, on_tick, TICK_MS, TICK_MS);
    uv_stdio_container_t streams[3] = {{.flags = UV_IGNORE}};
    if (child->is_given_input)
        streams[0] = (uv_stdio_container_t){.flags = UV_INHERIT_FD, .data.fd = child->given_input};
    const uv_process_options_t options = {.exit_cb = on_exit_of_child,
                                          .file = arguments[0],
                                          .args = arguments,
                                          .env = child->environment,
                                          .flags = system_spawn_flags(),
                                          .stdio_count = 3,
                                          .stdio = streams};
    status = open_stream(child, &child->output, &streams[1]);
    if (!status) status = open_stream(child, &child->errors, &streams[2]);
    if (!status && child->input_size) status = open_input(child, &streams[0]);
    if (!status) status = uv_spawn(&child->loop, &child->process, &options);
    child->started = status == 0;
    if (child->started) system_tree_open(&child->tree, &child->process);
    for (size_t index = 0; index < COUNT_OF(streams); index++)
        close_far_end(&streams[index]);
    return status;
}

void child_pump(struct child *child) {
    (void)uv_run(&child->loop, UV_RUN_ONCE);
}

void child_drain(struct child *child) {
    int64_t started_ms = now_ms();
    int64_t quiet_since_ms = started_ms;
    while (child->output.is_open || child->errors.is_open) {
        int64_t size = child->output.capture.size;
        int64_t before_ms = now_ms();
        child_pump(child);
        if (child->output.capture.size != size) quiet_since_ms = now_ms();
        if (before_ms - quiet_since_ms > DRAIN_QUIET_MS || before_ms - started_ms > DRAIN_LIMIT_MS)
            return;
    }
}

void child_finish(struct child *child) {
    if (child->started) {
        system_tree_kill(&child->tree);
        if (!child->exit.at_ms) (void)uv_process_kill(&child->process, SIGKILL);
        /* Bounded, because a set-user-ID program may be beyond our signals. */
        for (int64_t limit_ms = now_ms() + DRAIN_LIMIT_MS;
             !child->exit.at_ms && now_ms() < limit_ms;)
            child_pump(child);
        system_tree_close(&child->tree);
    }
    if (child->has_loop) close_loop(&child->loop);
}
