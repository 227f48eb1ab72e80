/* Fixtures for pipes, local sockets and child processes. Each stops the case if it fails. */
#ifndef TEST_PIPES_H
#define TEST_PIPES_H

#include "fixtures.h"

typedef struct {
    char text[100];
} test_path;

/* A path that nothing has yet: for a local socket, and for a file or a folder. */
test_path test_local_path(void);
test_path test_temporary_path(void);

void test_make_folder(const char *path);
void test_write_file(const char *path, const char *text);
void test_expect_file_and_remove(const char *path, const char *text);

/* The ends of a plain pipe, which block: descriptors, or on Windows HANDLEs. */
typedef struct {
    intptr_t read_end, write_end;
} test_pipe;
test_pipe test_pipe_open(void);
/* On Windows its read end is overlapped, and so is its write end if `both`. Elsewhere it is plain.
 */
test_pipe test_overlapped_pipe_open(bool both);
void test_handle_write(intptr_t handle, const void *data, size_t size);
/* One read. It gives 0 at the end. */
size_t test_handle_read(intptr_t handle, void *buffer, size_t capacity);
void test_handle_close(intptr_t handle);

/* Two streams that are joined by a local socket, and by two adopted pipes. */
test_pair test_local_pair(void);
test_pair test_pipe_pair(void);
#ifdef _WIN32
/* Adopted pipes that were opened for overlapped I/O, as those of a child process are. */
test_pair test_overlapped_pipe_pair(void);
#else
/* As rouse_pipe_adopt, but the stream comes from rouse_stdio_open, which may not change the flags
   of its handles. Its shutdown spares the harness's own stdout. Windows needs no such fixture,
   since it treats standard handles as it does adopted ones. */
int test_stdio_adopt(rouse_stream **stream, intptr_t input, intptr_t output);
/* Two such streams that are joined by two pipes, and by a socket. */
test_pair test_stdio_pipe_pair(void);
test_pair test_stdio_socket_pair(void);
#endif

/* rouse_stdio_open while these handles are stdin and stdout. The stream keeps handles of its own,
   so the harness gets its stdout back at once. ROUSE_NO_HANDLE leaves a stream as it is. */
rouse_stream *test_open_stdio_on(intptr_t input, intptr_t output);

/* Skips a STREAM_CASE on a named pipe. An EXPECT_OK of a rouse_shutdown does that by itself, so
   only a case whose shutdown is hidden in another task or call needs to begin with this. */
void test_needs_half_close(void);

/* The arguments that start the CHILD_PROCESS `name`. More may be added at `count`, and the child
   finds those in test_child_arguments, which ends with NULL. */
typedef struct {
    const char *arguments[64];
    size_t count;
    char program[1024], launcher[1024];
} test_command;
const char *const *test_child_command(test_command *command, const char *name);
extern char **test_child_arguments;

/* Starts the CHILD_PROCESS `name` with rouse. `options` may be NULL. */
rouse_process *test_start_process(rouse_scope *scope, const char *name,
                                  const rouse_process_options *options);
/* Runs the CHILD_PROCESS `name` and expects it to pass. On Windows it has a console of its own,
   which its children share. Wine would otherwise start a console for each of those, and that holds
   copies of their standard streams, so that no close of one is seen. */
void test_expect_to_pass_on_a_console(const char *name);
/* Waits for it, and gives its exit status. */
int test_exit_status(rouse_process *process);

/* Blocks the thread until a child has exited, and leaves it for rouse to reap. */
void test_await_exit(int64_t id);
/* The same until it has stopped, on POSIX. */
void test_await_stop(int64_t id);

/* The threads of this process, or 0 where the system does not tell. */
size_t test_thread_count(void);

#endif
