/* Reading a pipe, a console or a socket that stands in for a pipe.
 *
 * The wait is a call that takes nothing, and the read that follows asks only for what is there. So
 * an interrupted read leaves every byte to the next reader, even one in another process. */
#include <string.h>

#include "platform/win32/handles/handles.h"

enum { SOCKET_LOOK_US = 20000, CONSOLE_EVENT_BATCH = 64 };

static DWORD at_most(size_t size, DWORD limit) {
    return size < limit ? (DWORD)size : limit;
}

static int pipe_error(int error) {
    if (error == ERROR_MORE_DATA) return 0; /* the rest of a message is for the next read */
    return error == ERROR_BROKEN_PIPE || error == ERROR_PIPE_NOT_CONNECTED ? ROUSE_EOF : error;
}

/* A read of no bytes ends when there are some, or when the last writer has gone. */
static int probe_blocking_pipe(background_call *call) {
    char nothing;
    DWORD count;
    return ReadFile(call->state->handle, &nothing, 0, &count, NULL) ? 0 : (int)GetLastError();
}

static int start_pipe_probe(handle_state *state) {
    if (state->blocks) return rouse_call_start_job(&state->in, probe_blocking_pipe);
    OVERLAPPED *overlapped;
    int error = rouse_call_prepare(&state->in, &overlapped);
    if (!error) rouse_call_started(&state->in, ReadFile(state->handle, state, 0, NULL, overlapped));
    return error;
}

/* The bytes are there, so this ends at once. If another process has taken them meanwhile, an
   overlapped read is called off; a blocking one waits for the next. */
static int read_pipe(handle_state *state, void *buffer, DWORD size, DWORD *count) {
    OVERLAPPED *overlapped = NULL;
    int error = state->blocks ? 0 : rouse_call_prepare(&state->in, &overlapped);
    if (error) return error;
    if (!ReadFile(state->handle, buffer, size, count, overlapped)) error = (int)GetLastError();
    if (!overlapped || (error && error != ERROR_IO_PENDING && error != ERROR_MORE_DATA))
        return pipe_error(error);
    if (error == ERROR_IO_PENDING) CancelIoEx(state->handle, overlapped);
    error = GetOverlappedResult(state->handle, overlapped, count, TRUE) ? 0 : (int)GetLastError();
    return error == ERROR_OPERATION_ABORTED ? 0 : pipe_error(error);
}

/* A blocking pipe serves one call at a time, so even a look has to wait until the probe is over. */
static int step_pipe(handle_state *state, io_operation *operation) {
    background_call *probe = &state->in;
    rouse_call_catch_up(probe);
    while (probe->stage != CALL_RUNNING) {
        int probe_error = probe->stage == CALL_ENDED ? pipe_error(probe->error) : 0;
        probe->stage = CALL_IDLE;
        DWORD available = 0, count = 0;
        int error = 0;
        if (!PeekNamedPipe(state->handle, NULL, 0, NULL, &available, NULL))
            error = pipe_error((int)GetLastError());
        if (operation->kind == IO_AWAIT_INPUT && (available || error == ROUSE_EOF)) return 0;
        if (available)
            error = read_pipe(state, operation->into, at_most(operation->size, available), &count);
        operation->transferred = count;
        if (error || count) return error;
        if (probe_error && probe_error != ERROR_OPERATION_ABORTED) return probe_error;
        if ((error = start_pipe_probe(state))) return error;
    }
    return NATIVE_WOULD_BLOCK;
}

static bool socket_is_readable(const handle_state *state, long timeout_us) {
    fd_set readable = {1, {(SOCKET)state->handle}};
    struct timeval timeout = {0, timeout_us};
    return select(0, &readable, NULL, NULL, &timeout) != 0;
}

/* A select cannot be cancelled. But a pending read would hold up the writes on a socket that
   blocks, and any other wait would change the socket for the processes that share it. */
static int probe_socket(background_call *call) {
    while (!rouse_call_is_stopping(call) && !socket_is_readable(call->state, SOCKET_LOOK_US)) {
    }
    return 0;
}

static int step_socket(handle_state *state, io_operation *operation) {
    if (!socket_is_readable(state, 0)) {
        bool is_probing = state->in.stage == CALL_RUNNING;
        int error = is_probing ? 0 : rouse_call_start_job(&state->in, probe_socket);
        return error ? error : NATIVE_WOULD_BLOCK;
    }
    if (operation->kind == IO_AWAIT_INPUT) return 0;
    SOCKET handle = (SOCKET)state->handle;
    int count = recv(handle, operation->into, (int)at_most(operation->size, HANDLE_BUFFER_SIZE), 0);
    if (count < 0) return native_error();
    operation->transferred = (size_t)count;
    if (count) return 0;
    int reset = native_hidden_reset(handle);
    return reset ? reset : ROUSE_EOF;
}

static bool is_typing(const INPUT_RECORD *event, DWORD mode) {
    const KEY_EVENT_RECORD *key = &event->Event.KeyEvent;
    if (event->EventType != KEY_EVENT) return false;
    /* In line mode the arrow keys bring back earlier lines. Alt+0233 comes as the release of Alt.
     */
    bool recalls = mode & ENABLE_LINE_INPUT && key->wVirtualKeyCode == VK_UP;
    if (key->wVirtualKeyCode == VK_MENU) return key->uChar.UnicodeChar != 0;
    return key->bKeyDown && (key->uChar.UnicodeChar || recalls);
}

/* Events of the mouse, the focus and lone shift keys are dropped, as a read would drop them. */
static int await_typing(background_call *call, DWORD mode) {
    HANDLE console = call->state->handle, either[] = {call->event, console};
    while (WaitForMultipleObjects(2, either, FALSE, INFINITE) == WAIT_OBJECT_0 + 1) {
        INPUT_RECORD events[CONSOLE_EVENT_BATCH];
        DWORD count;
        if (!PeekConsoleInputW(console, events, CONSOLE_EVENT_BATCH, &count))
            return (int)GetLastError();
        for (DWORD index = 0; index < count; index++)
            if (is_typing(&events[index], mode)) return 0;
        if (count) ReadConsoleInputW(console, events, count, &count);
    }
    return rouse_call_is_stopping(call) ? ERROR_OPERATION_ABORTED : (int)GetLastError();
}

/* A console echoes and edits a line only inside a read, and cancelling that throws the line away.
   So the read starts only with the first key, and then runs to its end for whoever reads next. */
static int read_terminal(background_call *call) {
    handle_state *state = call->state;
    DWORD mode;
    int error = GetConsoleMode(state->handle, &mode) ? await_typing(call, mode) : 0;
    if (error) return error;
    AcquireSRWLockExclusive(&state->lock);
    bool must_run = call->must_run = !call->is_stopping;
    ReleaseSRWLockExclusive(&state->lock);
    if (!must_run) return ERROR_OPERATION_ABORTED;
    SetLastError(0);
    BOOL succeeded = ReadFile(state->handle, call->buffer, call->size, &call->size, NULL);
    /* Ctrl-C ends the read with success and no bytes, as Ctrl-Z does, but leaves an error behind.
     */
    error = (int)GetLastError();
    if (!succeeded) return error == ERROR_HANDLE_EOF ? ROUSE_EOF : pipe_error(error);
    if (call->size) return 0;
    return error == ERROR_OPERATION_ABORTED ? error : ROUSE_EOF;
}

static int take_typed(background_call *call, io_operation *operation) {
    if (operation->kind == IO_AWAIT_INPUT) return 0;
    if (!call->error) {
        DWORD count = at_most(operation->size, call->size - call->taken);
        memcpy(operation->into, call->buffer + call->taken, count);
        operation->transferred = count;
        call->taken += count;
    }
    if (call->error || call->taken == call->size) call->stage = CALL_IDLE;
    return call->error;
}

static int step_terminal(handle_state *state, io_operation *operation) {
    enum { LARGEST_CONSOLE_READ = 8192 }; /* older consoles refuse much more */
    background_call *call = &state->in;
    if (call->stage == CALL_RUNNING) return NATIVE_WOULD_BLOCK;
    if (call->stage == CALL_ENDED && call->error != ERROR_OPERATION_ABORTED)
        return take_typed(call, operation);
    call->size =
        operation->size ? at_most(operation->size, LARGEST_CONSOLE_READ) : LARGEST_CONSOLE_READ;
    int error = rouse_call_needs_buffer(call);
    if (!error) error = rouse_call_start_job(call, read_terminal);
    return error ? error : NATIVE_WOULD_BLOCK;
}

static int step_process(handle_state *state) {
    if (state->in.stage == CALL_ENDED) return 0;
    int error = state->in.stage == CALL_IDLE ? rouse_call_await_handle(&state->in) : 0;
    return error ? error : NATIVE_WOULD_BLOCK;
}

/* Under Wine, a pipe from a program of the host, as in `echo | wine a.exe`, allows no look ahead.
   It is read as a device is: on a thread, which keeps what it gets for the stream's next read. */
static int step_any_pipe(handle_state *state, io_operation *operation) {
    int error = step_pipe(state, operation);
    if (error != ERROR_NOT_SUPPORTED || !state->blocks) return error;
    state->kind = OS_TERMINAL;
    return step_terminal(state, operation);
}

int rouse_step_input(handle_state *state, io_operation *operation) {
    switch (state->kind) {
    case OS_LOCAL_STREAM: return step_socket(state, operation);
    case OS_TERMINAL: return step_terminal(state, operation);
    case OS_PROCESS: return step_process(state);
    default: return step_any_pipe(state, operation);
    }
}

/* A probe that stayed pending on a blocking pipe would hold up a child that inherits it, and a
   wait on the console would start a read at the first key that was meant for someone else. */
void rouse_input_is_unwanted(handle_state *state) {
    bool is_in_the_way = state->kind == OS_TERMINAL || (state->kind == OS_PIPE && state->blocks);
    if (is_in_the_way && !state->in.must_run) rouse_call_stop(&state->in);
}
