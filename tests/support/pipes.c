#include "internal.h"

#include <stdatomic.h>
#ifndef _WIN32
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/pipe/pipe_stream.h"
#endif

static test_path unique_path(const char *folder) {
    static atomic_int count;
    test_path path;
    (void)snprintf(path.text, sizeof path.text, "%.64srouse-%d-%d-%u", folder, (int)uv_os_getpid(),
                   count++, (unsigned)(uv_hrtime() / 1000 % 1000000));
    return path;
}

void test_make_folder(const char *path) {
    uv_fs_t request;
    REQUIRE(uv_fs_mkdir(NULL, &request, path, 0700, NULL) == 0);
    uv_fs_req_cleanup(&request);
}

void test_write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fputs(text, file) >= 0 && !fclose(file));
}

void test_expect_file_and_remove(const char *path, const char *text) {
    char data[256];
    FILE *file = fopen(path, "rb");
    REQUIRE(file);
    EXPECT_BYTES(data, fread(data, 1, sizeof data, file), text);
    REQUIRE(!fclose(file) && !remove(path));
}

test_pipe test_pipe_open(void) {
    test_needs_the_system();
#ifdef _WIN32
    HANDLE ends[2];
    REQUIRE(CreatePipe(&ends[0], &ends[1], NULL, 64 * 1024));
#else
    uv_file ends[2];
    REQUIRE(uv_pipe(ends, 0, 0) == 0);
#endif
    return (test_pipe){(intptr_t)ends[0], (intptr_t)ends[1]};
}

#ifdef _WIN32
test_path test_local_path(void) {
    test_needs_the_system();
    return unique_path("\\\\.\\pipe\\");
}

test_path test_temporary_path(void) {
    char folder[MAX_PATH];
    REQUIRE(GetTempPathA(sizeof folder, folder) <= 64);
    return unique_path(folder);
}

void test_handle_write(intptr_t handle, const void *data, size_t size) {
    DWORD count;
    REQUIRE(WriteFile((HANDLE)handle, data, (DWORD)size, &count, NULL) && count == size);
}

size_t test_handle_read(intptr_t handle, void *buffer, size_t capacity) {
    DWORD count = 0;
    REQUIRE(ReadFile((HANDLE)handle, buffer, (DWORD)capacity, &count, NULL) ||
            GetLastError() == ERROR_BROKEN_PIPE);
    return count;
}

void test_handle_close(intptr_t handle) {
    REQUIRE(CloseHandle((HANDLE)handle));
}

void test_await_exit(int64_t id) {
    HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, (DWORD)id);
    REQUIRE(process && WaitForSingleObject(process, INFINITE) == WAIT_OBJECT_0);
    CloseHandle(process);
}
#else
test_path test_local_path(void) {
    return test_temporary_path();
}

/* Not $TMPDIR, which can be too long for the path of a socket. */
test_path test_temporary_path(void) {
    return unique_path("/tmp/");
}

void test_handle_write(intptr_t handle, const void *data, size_t size) {
    REQUIRE(write((int)handle, data, size) == (ssize_t)size);
}

size_t test_handle_read(intptr_t handle, void *buffer, size_t capacity) {
    ssize_t count = read((int)handle, buffer, capacity);
    REQUIRE(count >= 0);
    return (size_t)count;
}

void test_handle_close(intptr_t handle) {
    REQUIRE(close((int)handle) == 0);
}

void test_await_exit(int64_t id) {
    siginfo_t news;
    REQUIRE(waitid(P_PID, (id_t)id, &news, WEXITED | WNOWAIT) == 0);
}

void test_await_stop(int64_t id) {
    siginfo_t news;
    REQUIRE(waitid(P_PID, (id_t)id, &news, WSTOPPED | WNOWAIT) == 0);
}
#endif

test_pair test_local_pair(void) {
    test_pair pair = {.reset_status = ROUSE_EOF};
    test_path path = test_local_path();
    rouse_listener *listener;
    REQUIRE_OK(rouse_local_listen(&listener, path.text));
    REQUIRE_OK(rouse_local_connect(&pair.client, path.text));
    REQUIRE_OK(rouse_accept(listener, &pair.server));
    rouse_listener_close(listener);
    return pair;
}

static test_pair join_by(test_pipe there, test_pipe back) {
    test_pair pair = {.reset_status = ROUSE_EOF};
    REQUIRE_OK(rouse_pipe_adopt(&pair.client, back.read_end, there.write_end));
    REQUIRE_OK(rouse_pipe_adopt(&pair.server, there.read_end, back.write_end));
    return pair;
}

test_pair test_pipe_pair(void) {
    return join_by(test_pipe_open(), test_pipe_open());
}

static int open_stdio_on(rouse_stream **stream, intptr_t input, intptr_t output) {
    (void)fflush(stdout);
#ifdef _WIN32
    HANDLE saved[] = {GetStdHandle(STD_INPUT_HANDLE), GetStdHandle(STD_OUTPUT_HANDLE)};
    if (input != ROUSE_NO_HANDLE) SetStdHandle(STD_INPUT_HANDLE, (HANDLE)input);
    if (output != ROUSE_NO_HANDLE) SetStdHandle(STD_OUTPUT_HANDLE, (HANDLE)output);
    int status = rouse_stdio_open(stream);
    SetStdHandle(STD_INPUT_HANDLE, saved[0]);
    SetStdHandle(STD_OUTPUT_HANDLE, saved[1]);
#else
    int saved[] = {dup(0), dup(1)};
    if (input != ROUSE_NO_HANDLE) dup2((int)input, 0);
    if (output != ROUSE_NO_HANDLE) dup2((int)output, 1);
    int status = rouse_stdio_open(stream);
    for (int number = 0; number < 2; number++) {
        REQUIRE(dup2(saved[number], number) == number);
        close(saved[number]); /* unchecked, since the fault walk may have it give EINTR */
    }
#endif
    return status;
}

rouse_stream *test_open_stdio_on(intptr_t input, intptr_t output) {
    rouse_stream *stream;
    REQUIRE_OK(open_stdio_on(&stream, input, output));
    return stream;
}

#ifdef _WIN32
test_pipe test_overlapped_pipe_open(bool both) {
    test_path name = test_local_path();
    HANDLE read_end = CreateNamedPipeA(name.text, PIPE_ACCESS_INBOUND | FILE_FLAG_OVERLAPPED,
                                       PIPE_TYPE_BYTE, 1, 0, 64 * 1024, 0, NULL);
    HANDLE write_end = CreateFileA(name.text, GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                                   both ? FILE_FLAG_OVERLAPPED : 0, NULL);
    REQUIRE(read_end != INVALID_HANDLE_VALUE && write_end != INVALID_HANDLE_VALUE);
    return (test_pipe){(intptr_t)read_end, (intptr_t)write_end};
}

test_pair test_overlapped_pipe_pair(void) {
    return join_by(test_overlapped_pipe_open(true), test_overlapped_pipe_open(true));
}
#else
test_pipe test_overlapped_pipe_open(bool both) {
    (void)both;
    return test_pipe_open();
}

int test_stdio_adopt(rouse_stream **stream, intptr_t input, intptr_t output) {
    int status = open_stdio_on(stream, input, output);
    if (status) return status;
    close((int)input);
    if (output != input) close((int)output);
    /* Descriptor 1 is the harness's again, so a shutdown must not put the null device there. */
    ROUSE_CONTAINER(*stream, rouse_pipe_stream, stream)->ends_standard = OS_STANDARD_INPUT;
    return 0;
}

static rouse_stream *turn_into_stdio(intptr_t input, intptr_t output) {
    rouse_stream *stream;
    REQUIRE_OK(test_stdio_adopt(&stream, input, output));
    return stream;
}

test_pair test_stdio_pipe_pair(void) {
    test_pipe there = test_pipe_open(), back = test_pipe_open();
    return (test_pair){.client = turn_into_stdio(back.read_end, there.write_end),
                       .server = turn_into_stdio(there.read_end, back.write_end),
                       .reset_status = ROUSE_EOF};
}

test_pair test_stdio_socket_pair(void) {
    test_needs_the_system();
    int ends[2];
    REQUIRE(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    return (test_pair){.client = turn_into_stdio(ends[0], ends[0]),
                       .server = turn_into_stdio(ends[1], ends[1]),
                       .reset_status = ROUSE_EOF};
}
#endif

bool test_pair_lacks_half_close;

void test_needs_half_close(void) {
    if (test_pair_lacks_half_close) test_skip("a named pipe cannot half-close");
}

rouse_process *test_start_process(rouse_scope *scope, const char *name,
                                  const rouse_process_options *options) {
    test_needs_the_system();
    test_command command;
    rouse_process *process;
    REQUIRE_OK(rouse_process_start(&process, scope, test_child_command(&command, name), options));
    return process;
}

int test_exit_status(rouse_process *process) {
    int exit_status;
    REQUIRE_OK(rouse_process_wait(process, &exit_status));
    return exit_status;
}

void test_expect_to_pass_on_a_console(const char *name) {
#ifdef _WIN32
    FreeConsole(); /* the child of a program that has none gets one without a window */
#endif
    rouse_scope *scope = test_scope();
    rouse_process_options options = {.output.to = ROUSE_REDIRECT_INHERIT};
    EXPECT_EQ(test_exit_status(test_start_process(scope, name, &options)), 0);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

size_t test_thread_count(void) {
#ifdef __linux__
    uv_fs_t listing;
    int count = uv_fs_scandir(NULL, &listing, "/proc/self/task", 0, NULL);
    uv_fs_req_cleanup(&listing);
    REQUIRE(count > 0);
    return (size_t)count;
#else
    return 0;
#endif
}
