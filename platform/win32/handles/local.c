/* Named pipes as local sockets. A listener is the one instance of its pipe that has no client. */
#include <stdlib.h>
#include <string.h>

#include "platform/pipe.h"
#include "platform/win32/handles/handles.h"

enum { LONGEST_PIPE_PATH = 256 };

/* Any other path would open a file, or a pipe on another machine. */
const char *rouse_os_local_check(const char *path) {
    static const char backward[] = "\\\\.\\pipe\\", forward[] = "//./pipe/";
    const size_t length = sizeof forward - 1;
    if ((_strnicmp(path, backward, length) != 0 && _strnicmp(path, forward, length) != 0) ||
        !path[length])
        return "is not of the form \\\\.\\pipe\\NAME";
    int size = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, NULL, 0);
    if (!size) return "is not UTF-8";
    if (size > LONGEST_PIPE_PATH) return "is too long for a pipe, whose limit is 255 characters";
    for (const char *dots = path; (dots = strstr(dots + 1, ".."));)
        if (strchr("\\/", dots[-1])) return "leads out of the pipes by \"..\"";
    return NULL;
}

HANDLE rouse_create_pipe_instance(const wchar_t *name, bool is_first) {
    DWORD access = PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED;
    if (is_first) access |= FILE_FLAG_FIRST_PIPE_INSTANCE;
    return CreateNamedPipeW(name, access, PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS,
                            PIPE_UNLIMITED_INSTANCES, HANDLE_BUFFER_SIZE, HANDLE_BUFFER_SIZE, 0,
                            NULL);
}

/* Without the last two flags, whoever serves the pipe could act in the name of this user. */
int rouse_os_local_connect(os_socket *connection, const char *path) {
    wchar_t *name;
    int error = rouse_widen(path, -1, &name);
    if (error) return error;
    HANDLE pipe =
        CreateFileW(name, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                    FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, NULL);
    error = pipe == INVALID_HANDLE_VALUE ? (int)GetLastError() : 0;
    free(name);
    *connection = (os_socket){.handle = (uintptr_t)pipe, .kind = OS_PIPE};
    return error == ERROR_PIPE_BUSY ? ROUSE_EAGAIN : error;
}

int rouse_os_local_listen(os_socket *listener, const char *path) {
    wchar_t *name;
    int error = rouse_widen(path, -1, &name);
    if (error) return error;
    /* Windows refuses a second first instance, but Wine lets it share the clients of the other. */
    bool exists = WaitNamedPipeW(name, 1) || GetLastError() == ERROR_SEM_TIMEOUT;
    HANDLE pipe = exists ? INVALID_HANDLE_VALUE : rouse_create_pipe_instance(name, true);
    if (pipe == INVALID_HANDLE_VALUE) {
        error = exists ? ERROR_PIPE_BUSY : (int)GetLastError();
        free(name);
        return error == ERROR_ACCESS_DENIED || error == ERROR_PIPE_BUSY ? ROUSE_EADDRINUSE : error;
    }
    *listener = (os_socket){.handle = (uintptr_t)pipe, .kind = OS_LOCAL_LISTENER};
    handle_state *state = rouse_handle_state(listener);
    if (state) {
        state->name = name;
        return 0;
    }
    free(name);
    CloseHandle(pipe);
    return ROUSE_ENOMEM;
}

/* The next instance comes first, so that the name never ceases to exist. If there is none to be
   had, the client stays where it is for the next accept. */
static int take_client(handle_state *state, io_operation *operation) {
    HANDLE next = rouse_create_pipe_instance(state->name, false);
    if (next == INVALID_HANDLE_VALUE) return (int)GetLastError();
    *operation->accepted = (os_socket){.handle = (uintptr_t)state->handle, .kind = OS_PIPE};
    state->handle = next;
    operation->socket->handle = (uintptr_t)next;
    state->in.stage = CALL_IDLE;
    return 0;
}

int rouse_step_accept(handle_state *state, io_operation *operation) {
    background_call *call = &state->in;
    while (call->stage != CALL_RUNNING) {
        if (call->stage == CALL_ENDED) {
            /* These two are a client that came before the call, and one that has left again too.
               What that one wrote can still be read. */
            if (!call->error || call->error == ERROR_PIPE_CONNECTED || call->error == ERROR_NO_DATA)
                return take_client(state, operation);
            call->stage = CALL_IDLE;
            if (call->error != ERROR_OPERATION_ABORTED) return call->error;
        }
        OVERLAPPED *overlapped;
        int error = rouse_call_prepare(call, &overlapped);
        if (error) return error;
        rouse_call_started(call, ConnectNamedPipe(state->handle, overlapped));
    }
    return NATIVE_WOULD_BLOCK;
}
