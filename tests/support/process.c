/* Starts a copy of this program and watches it from outside. */
#include "internal.h"

enum { TIMEOUT_DEFAULT_SECONDS = 60, ARGUMENTS_MAX = 16 };

static uint64_t timeout_ms(void) {
    const char *text = getenv("ROUSE_TEST_TIMEOUT");
    double seconds = text ? strtod(text, NULL) : 0;
    return (uint64_t)((seconds > 0 ? seconds : (double)TIMEOUT_DEFAULT_SECONDS) * 1000);
}

static void on_closed(uv_handle_t *handle) {
    test_process *process = handle->data;
    process->handles_open--;
    if (process->handles_open == 1) uv_close((uv_handle_t *)&process->timer, on_closed);
    if (process->handles_open == 0 && process->on_end) process->on_end(process);
}

static void close_once(void *handle) {
    if (!uv_is_closing(handle)) uv_close(handle, on_closed);
}

static void on_timeout(uv_timer_t *timer) {
    test_process *process = timer->data;
    process->result.timed_out = true;
    test_system_end_process(&process->process);
    close_once(&process->pipe);
}

static void on_process_exit(uv_process_t *handle, int64_t exit_status, int signal) {
    test_process *process = handle->data;
    process->result.exit_status = exit_status;
    process->result.signal = signal;
    close_once(handle);
}

static void lend_chunk(uv_handle_t *handle, size_t suggested_size, uv_buf_t *buffer) {
    (void)suggested_size;
    test_process *process = handle->data;
    *buffer = uv_buf_init(process->chunk, sizeof process->chunk);
}

static bool line_starts_with(const test_process *process, const char *mark) {
    return strncmp(process->line, mark, strlen(mark)) == 0;
}

static void begin_next_case(test_process *process) {
    process->on_next_case(process);
    process->summary_seen = false;
    process->progress[0] = '\0';
    process->output_size = 0;
    process->result.output[0] = '\0';
}

static void take_byte(test_process *process, char byte) {
    if (byte == '\r' || byte == '\0') return;
    if (process->output_size < sizeof process->result.output - 1)
        process->result.output[process->output_size++] = byte;
    process->result.output[process->output_size] = '\0';

    size_t length = strlen(process->line);
    if (byte != '\n') {
        if (length < sizeof process->line - 1) process->line[length] = byte;
        return;
    }
    if (line_starts_with(process, "100%: Checks: ")) process->summary_seen = true;
    if (process->on_next_case && line_starts_with(process, TEST_NEXT_CASE_MARK))
        begin_next_case(process);
    bool is_progress = line_starts_with(process, TEST_PROGRESS_MARK);
    if (is_progress) {
        memcpy(process->progress, process->line, sizeof process->progress);
        process->output_size = process->line_start;
        process->result.output[process->output_size] = '\0';
    }
    process->line_start = process->output_size;
    /* Each back end, thread count and step gets the whole timeout. */
    if (is_progress || line_starts_with(process, TEST_RUN_MARK))
        uv_timer_start(&process->timer, on_timeout, timeout_ms(), 0);
    memset(process->line, 0, sizeof process->line);
}

static void on_output(uv_stream_t *pipe, ssize_t size, const uv_buf_t *buffer) {
    for (ssize_t i = 0; i < size; i++)
        take_byte(pipe->data, buffer->base[i]);
    if (size < 0) close_once(pipe);
}

/* Puts the words of $ROUSE_TEST_LAUNCHER, such as "qemu-aarch64|-L|/sysroot", in `arguments`. */
static size_t add_launcher(char **arguments, char *words, size_t capacity) {
    if (uv_os_getenv("ROUSE_TEST_LAUNCHER", words, &capacity) != 0) return 0;
    size_t count = 0;
    for (char *word = words; word && *word && count < ARGUMENTS_MAX - 4;) {
        arguments[count++] = word;
        word = strchr(word, '|');
        if (word) *word++ = '\0';
    }
    return count;
}

char **test_child_arguments;

static void command_with(test_command *command, const char *option, const char *const *names,
                         size_t name_count) {
    *command = (test_command){0};
    size_t program_size = sizeof command->program;
    REQUIRE(uv_exepath(command->program, &program_size) == 0);
    command->count =
        add_launcher((char **)command->arguments, command->launcher, sizeof command->launcher);
    command->arguments[command->count++] = command->program;
    command->arguments[command->count++] = option;
    REQUIRE(command->count + name_count < COUNT_OF(command->arguments));
    for (size_t i = 0; i < name_count; i++)
        command->arguments[command->count++] = names[i];
}

const char *const *test_child_command(test_command *command, const char *name) {
    command_with(command, "--program", &name, 1);
    return command->arguments;
}

static void spawn(test_process *process, uv_loop_t *loop, char **arguments, uv_file output) {
    uv_stdio_container_t stdio[] = {{.flags = UV_IGNORE},
                                    {.flags = UV_INHERIT_FD, .data.fd = output},
                                    {.flags = UV_INHERIT_FD, .data.fd = output}};
    uv_process_options_t options = {.file = arguments[0],
                                    .args = arguments,
                                    .exit_cb = on_process_exit,
                                    .stdio = stdio,
                                    .stdio_count = COUNT_OF(stdio)};
    int error = uv_spawn(loop, &process->process, &options);
    if (!error) return;
    FAIL("cannot start %s: %s", arguments[0], uv_strerror(error));
    test_stop();
}

void test_process_start(test_process *process, uv_loop_t *loop, const char *option,
                        const char *const *names, size_t name_count) {
    test_command command;
    command_with(&command, option, names, name_count);
    process->handles_open = 3;
    uv_file ends[2];
    REQUIRE(uv_pipe(ends, UV_NONBLOCK_PIPE, 0) == 0);
    spawn(process, loop, (char **)command.arguments, ends[1]);
    uv_fs_t request;
    uv_fs_close(NULL, &request, ends[1], NULL);
    uv_fs_req_cleanup(&request);

    REQUIRE(uv_pipe_init(loop, &process->pipe, 0) == 0);
    REQUIRE(uv_pipe_open(&process->pipe, ends[0]) == 0);
    REQUIRE(uv_timer_init(loop, &process->timer) == 0);
    process->process.data = process->pipe.data = process->timer.data = process;
    REQUIRE(uv_read_start((uv_stream_t *)&process->pipe, lend_chunk, on_output) == 0);
    uv_update_time(loop);
    uv_timer_start(&process->timer, on_timeout, timeout_ms(), 0);
}
