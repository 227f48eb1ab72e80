/* Operations on the handles that are not IP sockets, for both back ends. */
#include <string.h>

#include "platform/win32/handles/handles.h"

_Static_assert(sizeof(call_waiter) <= sizeof((io_operation *)0)->request,
               "io_operation.request is too small");

static call_waiter *waiter_of(io_operation *operation) {
    return (call_waiter *)(void *)operation->request;
}

static bool is_send(const io_operation *operation) {
    return operation->kind == IO_SEND || operation->kind == IO_SEND_SOME;
}

static DWORD chunk_size(const io_operation *operation) {
    return operation->size < HANDLE_BUFFER_SIZE ? (DWORD)operation->size : HANDLE_BUFFER_SIZE;
}

/* A console may take only a part. A pipe that someone has set to PIPE_NOWAIT may take nothing. */
static int write_blocking(background_call *call) {
    for (DWORD sent = 0, count; sent < call->size; sent += count) {
        if (rouse_call_is_stopping(call)) return ERROR_OPERATION_ABORTED;
        if (!WriteFile(call->state->handle, call->buffer + sent, call->size - sent, &count, NULL))
            return (int)GetLastError();
        if (!count) Sleep(1);
    }
    return 0;
}

static int start_write(handle_state *state, const void *data, DWORD size) {
    background_call *call = &state->out;
    int error = rouse_call_needs_buffer(call);
    if (error) return error;
    memcpy(call->buffer, data, size);
    call->size = size;
    if (state->blocks) return rouse_call_start_job(call, write_blocking);
    OVERLAPPED *overlapped;
    error = rouse_call_prepare(call, &overlapped);
    if (!error)
        rouse_call_started(call, WriteFile(state->handle, call->buffer, size, NULL, overlapped));
    return error;
}

/* Nobody can tell how much of a cancelled write has left. So a write is made from a copy, and is
   not cancelled when its task is interrupted: it counts as done, and the next write waits for it.
   `transferred` is set from the moment when the copy has been made. */
static int step_send(handle_state *state, io_operation *operation) {
    background_call *call = &state->out;
    while (call->stage != CALL_RUNNING) {
        int error = call->stage == CALL_ENDED ? call->error : 0;
        if (state->kind == OS_LOCAL_STREAM && rouse_os_status(error) == ROUSE_ECONNRESET)
            operation->socket->lost = error;
        if (error || operation->transferred) return error;
        if ((error = start_write(state, operation->from, chunk_size(operation)))) return error;
        operation->transferred = chunk_size(operation);
    }
    return NATIVE_WOULD_BLOCK;
}

static int step(handle_state *state, io_operation *operation) {
    if (is_send(operation)) return step_send(state, operation);
    if (operation->kind == IO_ACCEPT) return rouse_step_accept(state, operation);
    if (operation->kind == IO_RECEIVE || operation->kind == IO_AWAIT_INPUT)
        return rouse_step_input(state, operation);
    return ROUSE_ENOTSUP;
}

static int use_file(io_operation *operation) {
    if (operation->kind == IO_AWAIT_INPUT) return 0;
    HANDLE file = (HANDLE)operation->socket->handle;
    DWORD size = chunk_size(operation), count = 0;
    BOOL succeeded = is_send(operation) ? WriteFile(file, operation->from, size, &count, NULL)
                                        : ReadFile(file, operation->into, size, &count, NULL);
    operation->transferred = count;
    if (!succeeded) return (int)GetLastError();
    return count ? 0 : ROUSE_EOF;
}

int rouse_native_handle_attempt(io_operation *operation) {
    if (operation->socket->kind == OS_FILE) return use_file(operation);
    handle_state *state = rouse_handle_state(operation->socket);
    if (!state) return ROUSE_ENOMEM;
    AcquireSRWLockExclusive(&state->lock);
    int error = step(state, operation);
    ReleaseSRWLockExclusive(&state->lock);
    return error == NATIVE_WOULD_BLOCK && operation->transferred ? 0 : error;
}

void rouse_native_handle_close(os_socket *handle, bool reset) {
    if (handle->extra)
        rouse_handle_state_close(handle->extra, reset);
    else if (handle->kind == OS_LOCAL_STREAM)
        closesocket(rouse_socket_handle(handle));
    else
        CloseHandle((HANDLE)handle->handle);
    handle->extra = NULL;
}

static bool has_won(const io_operation *operation) {
    return operation->kind == IO_SEND_SOME && operation->transferred;
}

/* True if the operation has finished. Else its packet will come. */
static bool advance(io_operation *operation) {
    handle_state *state = operation->socket->extra;
    call_waiter *waiter = waiter_of(operation);
    AcquireSRWLockExclusive(&state->lock);
    int error;
    if (waiter->is_cancelled)
        error = has_won(operation) ? 0 : ROUSE_ECANCELED;
    else
        error = step(state, operation);
    if (error == NATIVE_WOULD_BLOCK)
        rouse_call_notify(is_send(operation) ? &state->out : &state->in, waiter);
    ReleaseSRWLockExclusive(&state->lock);
    operation->error = error;
    return error != NATIVE_WOULD_BLOCK;
}

static void on_packet(iocp_backend *backend, iocp_request *packet) {
    io_operation *operation = ROUSE_CONTAINER(packet, io_operation, request);
    if (advance(operation)) rouse_io_finish(&backend->base, operation);
}

static bool handles_submit(io_backend *backend, io_operation *operation) {
    *waiter_of(operation) =
        (call_waiter){.packet = {.completed = on_packet, .backend = operation->socket->attachment}};
    (void)backend;
    return advance(operation);
}

/* A resumable write whose copy has been made has won, and ends by its packet. So does any operation
   whose packet is on its way already. */
static bool handles_cancel(io_backend *backend, io_operation *operation) {
    (void)backend;
    handle_state *state = operation->socket->extra;
    call_waiter *waiter = waiter_of(operation);
    AcquireSRWLockExclusive(&state->lock);
    waiter->is_cancelled = true;
    bool is_waiting = !rouse_list_is_empty(&waiter->link),
         withdraws = is_waiting && !has_won(operation);
    if (withdraws)
        rouse_call_forget(waiter);
    else if (is_waiting)
        rouse_call_wake(waiter);
    if (!is_send(operation)) rouse_input_is_unwanted(state);
    ReleaseSRWLockExclusive(&state->lock);
    return withdraws;
}

static int handles_attach(io_backend *backend, os_socket *socket) {
    iocp_backend *port;
    int error = rouse_handle_state(socket) ? rouse_iocp_of(backend, &port) : ROUSE_ENOMEM;
    if (!error) socket->attachment = port;
    return error;
}

static void handles_detach(io_backend *backend, os_socket *socket) {
    (void)backend;
    socket->attachment = NULL;
}

static void handles_close(io_backend *backend, os_socket *socket, bool reset) {
    handles_detach(backend, socket);
    rouse_native_handle_close(socket, reset);
}

const io_backend_type rouse_io_handles = {
    .attach = handles_attach,
    .detach = handles_detach,
    .close = handles_close,
    .submit = handles_submit,
    .cancel = handles_cancel,
};
