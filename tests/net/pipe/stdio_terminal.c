/* Standard streams on a real pseudo-terminal, and on a Windows console. */
#include "standard.h"

#ifndef _WIN32
#include <termios.h>

typedef struct {
    int keyboard; /* the master side */
    int device;
    rouse_stream *stream;
} terminal;

static terminal open_terminal(void) {
    terminal self = {.keyboard = posix_openpt(O_RDWR | O_NOCTTY)};
    REQUIRE(self.keyboard >= 0 && !grantpt(self.keyboard) && !unlockpt(self.keyboard));
    self.device = open(ptsname(self.keyboard), O_RDWR | O_NOCTTY);
    REQUIRE(self.device >= 0);
    self.stream = test_open_stdio_on(self.device, self.device);
    return self;
}

static void close_terminal(terminal *self) {
    rouse_close(self->stream);
    test_handle_close(self->device);
    if (self->keyboard >= 0) test_handle_close(self->keyboard);
}

static void type(const terminal *self, const char *keys) {
    test_handle_write(self->keyboard, keys, strlen(keys));
}

TASK_CASE(a_timed_out_read_of_a_terminal_eats_no_line_and_changes_no_mode) {
    terminal self = open_terminal();
    struct termios mode;
    type(&self, "half a li");
    test_expect_read_to_time_out(self.stream);
    EXPECT(!(fcntl(self.device, F_GETFL) & O_NONBLOCK));
    EXPECT(!tcgetattr(self.device, &mode) && mode.c_lflag & ICANON && mode.c_lflag & ECHO);
    type(&self, "ne\n");
    EXPECT_OK(rouse_wait_readable(self.stream));
    char line[64];
    EXPECT_BYTES(line, test_handle_read(self.device, line, sizeof line), "half a line\n");
    close_terminal(&self);
}

/* Each read gives one line, and no event announces those that wait behind it. */
TASK_CASE(lines_that_were_typed_ahead_are_all_read_and_ctrl_d_is_the_end) {
    terminal self = open_terminal();
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, self.stream);
    type(&self, "one\ntwo\nthree\n\x04");
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_BYTES(reader.data, reader.count, "one\n");
    EXPECT_OK(rouse_sleep(TEST_SOON));
    size_t total;
    EXPECT_STATUS(test_drain(self.stream, &total), ROUSE_EOF);
    EXPECT_EQ(total, strlen("two\nthree\n"));
    close_terminal(&self);
}

TASK_CASE(a_silent_raw_terminal_has_not_ended) {
    terminal self = open_terminal();
    struct termios mode;
    REQUIRE(!tcgetattr(self.device, &mode));
    mode.c_lflag &= ~(tcflag_t)ICANON;
    mode.c_cc[VMIN] = mode.c_cc[VTIME] = 0;
    REQUIRE(!tcsetattr(self.device, TCSANOW, &mode));
    test_expect_read_to_time_out(self.stream);
    type(&self, "k");
    EXPECT_READ(self.stream, "k");
    close_terminal(&self);
}

TASK_CASE(a_hang_up_wakes_a_reader_and_a_writer_of_a_terminal) {
    terminal self = open_terminal();
    test_call reader, writer;
    rouse_scope *scope = test_scope();
    test_start_stalled_write(scope, &writer, self.stream);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(writer.status, ROUSE_ECANCELED);
    rouse_close(self.stream);

    self.stream = test_open_stdio_on(self.device, self.device);
    scope = test_scope();
    test_start_read(scope, &reader, self.stream);
    test_start_stalled_write(scope, &writer, self.stream);
    test_handle_close(self.keyboard);
    self.keyboard = -1;
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_EOF);
    EXPECT_STATUS(writer.status, ROUSE_ECONNRESET);
    close_terminal(&self);
}

TASK_CASE(the_adopted_master_of_a_terminal_gets_the_last_words_and_then_the_end) {
    terminal self = open_terminal();
    rouse_stream *master;
    REQUIRE_OK(rouse_pipe_adopt(&master, self.keyboard, self.keyboard));
    EXPECT(!rouse_stream_can_half_close(master));
    EXPECT_STATUS(rouse_shutdown(master), ROUSE_ENOTSUP);
    EXPECT_OK(test_write_text(self.stream, "bye"));
    self.keyboard = -1;
    close_terminal(&self);
    EXPECT_READ(master, "bye");
    EXPECT_STATUS(test_read_status(master), ROUSE_EOF);
    EXPECT_OK(rouse_finish(master));
}
#else
static void type(HANDLE console, const char *keys) {
    for (; *keys; keys++) {
        INPUT_RECORD press = {KEY_EVENT, .Event.KeyEvent = {TRUE, 1, .uChar.AsciiChar = *keys}};
        if (*keys == '\r') press.Event.KeyEvent.wVirtualKeyCode = VK_RETURN;
        DWORD count;
        REQUIRE(WriteConsoleInputA(console, &press, 1, &count));
    }
}

static int use_console(void *arg) {
    (void)arg;
    HANDLE console = CreateFileA("CONIN$", GENERIC_READ | GENERIC_WRITE,
                                 FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    HANDLE screen = CreateFileA("CONOUT$", GENERIC_READ | GENERIC_WRITE,
                                FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
    DWORD mode, mode_after;
    REQUIRE(GetConsoleMode(console, &mode) && mode & ENABLE_LINE_INPUT);
    rouse_stream *stream = test_open_stdio_on((intptr_t)console, (intptr_t)screen);
    EXPECT_OK(test_write_text(stream, "a prompt: "));

    test_expect_read_to_time_out(stream);
    type(console, "theirs\r");
    EXPECT_OK(rouse_sleep(TEST_SOON));
    char line[64];
    EXPECT_BYTES(line, test_handle_read((intptr_t)console, line, sizeof line), "theirs\r\n");

    type(console, "half a li");
    test_expect_read_to_time_out(stream);
    type(console, "ne\r");
    EXPECT_READ(stream, "half a line\r\n");

    type(console, "given up");
    test_expect_read_to_time_out(stream);
    rouse_close(stream);
    EXPECT(GetConsoleMode(console, &mode_after) && mode_after == mode);
    return 0;
}

CHILD_PROCESS(on_a_console) {
    EXPECT_OK(rouse_run(use_console, NULL, NULL));
}

TASK_CASE(a_timed_out_read_of_a_console_eats_no_line_and_keeps_half_a_one) {
    test_expect_to_pass_on_a_console("on_a_console");
}
#endif
