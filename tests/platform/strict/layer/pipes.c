/* Pipes. The system makes the real calls, while the layer watches what they have borrowed, delays
 * their cancels, and loses what Windows does not promise to keep. */
#include "layer.h"

/* An overlapped call, from ERROR_IO_PENDING until the library has fetched its result. */
typedef struct {
    rouse_link link;
    HANDLE pipe;
    OVERLAPPED *overlapped;
    const char *buffer;
    DWORD size;
    const char *name;
    bool writes, is_cancelled, cancel_is_due;
} pipe_call;

static rouse_link calls = {&calls, &calls};

/* The pipes on which a write was cancelled. Only their `pipe` is used. */
static rouse_link spoiled = {&spoiled, &spoiled};

static pipe_call *find(rouse_link *list, HANDLE pipe, const OVERLAPPED *overlapped) {
    for (rouse_link *link = list->next; link != list; link = link->next) {
        pipe_call *call = ROUSE_CONTAINER(link, pipe_call, link);
        if (overlapped ? call->overlapped == overlapped : call->pipe == pipe) return call;
    }
    return NULL;
}

static bool lies_in(const void *pointer, const void *block, size_t size) {
    return (uintptr_t)pointer - (uintptr_t)block < size;
}

void strict_pipes_check_free(const void *block, size_t size) {
    for (rouse_link *link = calls.next; link != &calls; link = link->next) {
        const pipe_call *call = ROUSE_CONTAINER(link, pipe_call, link);
        if (lies_in(call->overlapped, block, size) || lies_in(call->buffer, block, size))
            strict_breach("the memory of %s on a pipe was freed before its end", call->name);
    }
}

void strict_pipes_close(HANDLE handle) {
    const pipe_call *pending = find(&calls, handle, NULL);
    if (pending) strict_breach("a pipe was closed before the end of %s", pending->name);
    for (pipe_call *call; (call = find(&spoiled, handle, NULL));) {
        rouse_list_remove(&call->link);
        strict_release(call);
    }
}

/* The lock is held over the real call, which does not block, so that its end finds it listed. */
static void begin(const pipe_call *call) {
    strict_lock();
    if (find(&calls, NULL, call->overlapped))
        strict_breach("the OVERLAPPED of %s on a pipe was reused before its end", call->name);
    if (call->writes && find(&spoiled, call->pipe, NULL))
        strict_breach("a write to a pipe after a cancelled one, of which any part may have left");
}

static BOOL submitted(const pipe_call *call, BOOL succeeded) {
    DWORD error = succeeded ? 0 : GetLastError();
    if (error == ERROR_IO_PENDING) {
        pipe_call *kept = strict_allocate(sizeof *kept);
        *kept = *call;
        rouse_list_append(&calls, &kept->link);
    }
    return !strict_unlock((int)error);
}

static bool is_overlapped_pipe_call(HANDLE handle, const OVERLAPPED *overlapped) {
    return overlapped && GetFileType(handle) == FILE_TYPE_PIPE;
}

static BOOL WINAPI strict_ReadFile(HANDLE handle, void *buffer, DWORD size, DWORD *count,
                                   OVERLAPPED *overlapped) {
    if (!is_overlapped_pipe_call(handle, overlapped))
        return ReadFile(handle, buffer, size, count, overlapped);
    const pipe_call call = {.pipe = handle, overlapped, size ? buffer : NULL, size, "ReadFile"};
    begin(&call);
    BOOL succeeded = ReadFile(handle, buffer, size, count, overlapped);
    if (size && !succeeded && GetLastError() == ERROR_IO_PENDING)
        strict_breach("a read of a pipe waits with a buffer, so that a cancel could lose bytes");
    return submitted(&call, succeeded);
}
REPLACE_IMPORT(ReadFile);

static BOOL WINAPI strict_WriteFile(HANDLE handle, const void *data, DWORD size, DWORD *count,
                                    OVERLAPPED *overlapped) {
    if (!is_overlapped_pipe_call(handle, overlapped))
        return WriteFile(handle, data, size, count, overlapped);
    const pipe_call call = {.pipe = handle, overlapped, data, size, "WriteFile", .writes = true};
    begin(&call);
    return submitted(&call, WriteFile(handle, data, size, count, overlapped));
}
REPLACE_IMPORT(WriteFile);

static BOOL WINAPI strict_ConnectNamedPipe(HANDLE pipe, OVERLAPPED *overlapped) {
    const pipe_call call = {.pipe = pipe, overlapped, .name = "ConnectNamedPipe"};
    begin(&call);
    return submitted(&call, ConnectNamedPipe(pipe, overlapped));
}
REPLACE_IMPORT(ConnectNamedPipe);

/* A cancelled call reports no bytes, however many it has moved. */
static BOOL WINAPI strict_GetOverlappedResult(HANDLE handle, OVERLAPPED *overlapped, DWORD *count,
                                              BOOL waits) {
    DWORD error = GetOverlappedResult(handle, overlapped, count, waits) ? 0 : GetLastError();
    strict_lock();
    pipe_call *call = error == ERROR_IO_INCOMPLETE ? NULL : find(&calls, NULL, overlapped);
    if (error == ERROR_OPERATION_ABORTED) *count = 0;
    if (call) rouse_list_remove(&call->link);
    if (call && call->writes && call->is_cancelled)
        rouse_list_append(&spoiled, &call->link);
    else if (call)
        strict_release(call);
    return !strict_unlock((int)error);
}
REPLACE_IMPORT(GetOverlappedResult);

static void CALLBACK cancel_late(PTP_CALLBACK_INSTANCE instance, void *overlapped) {
    (void)instance;
    Sleep(3);
    strict_lock();
    const pipe_call *call = find(&calls, NULL, overlapped);
    if (call && call->cancel_is_due) CancelIoEx(call->pipe, overlapped);
    strict_unlock(0);
}

bool strict_pipes_cancel(HANDLE handle, OVERLAPPED *overlapped, BOOL *found) {
    int type, size = sizeof type;
    if (GetFileType(handle) != FILE_TYPE_PIPE ||
        !getsockopt((SOCKET)handle, SOL_SOCKET, SO_TYPE, (char *)&type, &size))
        return false;
    strict_lock();
    pipe_call *call = find(&calls, handle, overlapped);
    if (call) {
        call->is_cancelled = true;
        call->cancel_is_due =
            strict_one_in(2) && TrySubmitThreadpoolCallback(cancel_late, call->overlapped, NULL);
        if (!call->cancel_is_due) CancelIoEx(handle, overlapped);
    }
    *found = !strict_unlock(call ? 0 : ERROR_NOT_FOUND);
    return true;
}

/* The thread may not have got as far as its call yet. */
static BOOL WINAPI strict_CancelSynchronousIo(HANDLE thread) {
    strict_lock();
    return !strict_unlock(strict_one_in(2) ? ERROR_NOT_FOUND : 0) && CancelSynchronousIo(thread);
}
REPLACE_IMPORT(CancelSynchronousIo);
