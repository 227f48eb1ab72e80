#include "platform/win32/handles/background.h"

#include <stdlib.h>

/* A cancelled call ends at once, but for one that is queued behind another process's call on the
   same pipe. That is left to end by itself. */
enum { STOP_PATIENCE_MS = 500 };

handle_state *rouse_handle_state(os_socket *socket) {
    if (socket->extra) return socket->extra;
    handle_state *state = socket->extra = calloc(1, sizeof *state);
    if (!state) return NULL;
    InitializeSRWLock(&state->lock);
    InitializeConditionVariable(&state->call_ended);
    state->handle = (HANDLE)socket->handle;
    state->kind = socket->kind;
    state->blocks = socket->blocks;
    state->in.state = state->out.state = state;
    rouse_list_init(&state->in.waiting);
    rouse_list_init(&state->out.waiting);
    return state;
}

static void destroy_call(background_call *call) {
    if (call->event_wait) CloseThreadpoolWait(call->event_wait);
    if (call->event) CloseHandle(call->event);
    free(call->buffer);
}

static void destroy(handle_state *state) {
    if (state->kind == OS_LOCAL_STREAM)
        closesocket((SOCKET)state->handle);
    else
        CloseHandle(state->handle);
    destroy_call(&state->in);
    destroy_call(&state->out);
    free(state->name);
    free(state);
}

static void unlock_and_maybe_destroy(handle_state *state) {
    bool is_done =
        state->is_abandoned && state->in.stage != CALL_RUNNING && state->out.stage != CALL_RUNNING;
    ReleaseSRWLockExclusive(&state->lock);
    if (is_done) destroy(state);
}

void rouse_handle_state_close(handle_state *state, bool reset) {
    AcquireSRWLockExclusive(&state->lock);
    rouse_call_stop(&state->in);
    if (reset) rouse_call_stop(&state->out);
    state->is_abandoned = true;
    unlock_and_maybe_destroy(state);
}

void rouse_call_notify(background_call *call, call_waiter *waiter) {
    waiter->packet.backend->outstanding++;
    rouse_list_append(&call->waiting, &waiter->link);
}

/* Whoever gets the packet takes the lock first, so the back end is still there for the wake. */
void rouse_call_wake(call_waiter *waiter) {
    rouse_list_remove(&waiter->link);
    iocp_backend *backend = waiter->packet.backend;
    rouse_iocp_post(backend->port, &waiter->packet.overlapped);
    if (backend->host) backend->host->type->wake(backend->host);
}

void rouse_call_forget(call_waiter *waiter) {
    rouse_list_remove(&waiter->link);
    waiter->packet.backend->outstanding--;
}

void rouse_call_catch_up(background_call *call) {
    if (call->stage == CALL_RUNNING && !call->job && !WaitForSingleObject(call->event, 0))
        SleepConditionVariableSRW(&call->state->call_ended, &call->state->lock, STOP_PATIENCE_MS,
                                  0);
}

/* On a thread of the pool, with the lock, which it gives up. */
static void end_call(background_call *call, int error) {
    call->stage = CALL_ENDED;
    call->error = error;
    while (!rouse_list_is_empty(&call->waiting))
        rouse_call_wake(ROUSE_CONTAINER(call->waiting.next, call_waiter, link));
    WakeAllConditionVariable(&call->state->call_ended);
    unlock_and_maybe_destroy(call->state);
}

static int overlapped_result(background_call *call) {
    BOOL succeeded =
        GetOverlappedResult(call->state->handle, &call->overlapped, &call->size, FALSE);
    return succeeded ? 0 : (int)GetLastError();
}

static void CALLBACK on_signal(PTP_CALLBACK_INSTANCE instance, void *arg, PTP_WAIT wait,
                               TP_WAIT_RESULT result) {
    (void)instance, (void)wait, (void)result;
    background_call *call = arg;
    AcquireSRWLockExclusive(&call->state->lock);
    end_call(call, call->state->kind == OS_PROCESS ? 0 : overlapped_result(call));
}

int rouse_call_needs_buffer(background_call *call) {
    if (!call->buffer) call->buffer = malloc(HANDLE_BUFFER_SIZE);
    return call->buffer ? 0 : ROUSE_ENOMEM;
}

static int reset_call(background_call *call) {
    if (!call->event) call->event = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!call->event) return (int)GetLastError();
    ResetEvent(call->event);
    call->job = NULL;
    call->is_stopping = call->must_run = false;
    call->taken = 0;
    return 0;
}

int rouse_call_prepare(background_call *call, OVERLAPPED **overlapped) {
    if (!call->event_wait) call->event_wait = CreateThreadpoolWait(on_signal, call, NULL);
    int error = call->event_wait ? reset_call(call) : (int)GetLastError();
    /* The low bit keeps the packet from a port that an adopted handle may have joined. */
    call->overlapped = (OVERLAPPED){.hEvent = (HANDLE)((uintptr_t)call->event | 1)};
    *overlapped = &call->overlapped;
    return error;
}

void rouse_call_started(background_call *call, BOOL succeeded) {
    int error = succeeded ? 0 : (int)GetLastError();
    if (error == ERROR_IO_PENDING) {
        call->stage = CALL_RUNNING;
        SetThreadpoolWait(call->event_wait, call->event, NULL);
        return;
    }
    call->stage = CALL_ENDED;
    call->error = !error || error == ERROR_MORE_DATA ? overlapped_result(call) : error;
}

int rouse_call_await_handle(background_call *call) {
    if (!call->event_wait) call->event_wait = CreateThreadpoolWait(on_signal, call, NULL);
    if (!call->event_wait) return (int)GetLastError();
    call->stage = CALL_RUNNING;
    SetThreadpoolWait(call->event_wait, call->state->handle, NULL);
    return 0;
}

/* The thread is known only while it does this job, so that a cancel can reach no other work. */
static void CALLBACK run_job(PTP_CALLBACK_INSTANCE instance, void *arg) {
    background_call *call = arg;
    SRWLOCK *lock = &call->state->lock;
    CallbackMayRunLong(instance);
    HANDLE thread = OpenThread(THREAD_TERMINATE, FALSE, GetCurrentThreadId());
    int error = thread ? 0 : (int)GetLastError();
    AcquireSRWLockExclusive(lock);
    if (call->is_stopping) error = ERROR_OPERATION_ABORTED;
    if (!error) {
        call->thread = thread;
        ReleaseSRWLockExclusive(lock);
        error = call->job(call);
        AcquireSRWLockExclusive(lock);
        call->thread = NULL;
    }
    if (thread) CloseHandle(thread);
    end_call(call, error);
}

int rouse_call_start_job(background_call *call, int (*job)(background_call *call)) {
    int error = reset_call(call);
    if (error) return error;
    call->job = job;
    if (!TrySubmitThreadpoolCallback(run_job, call, NULL)) return (int)GetLastError();
    call->stage = CALL_RUNNING;
    return 0;
}

bool rouse_call_is_stopping(background_call *call) {
    AcquireSRWLockExclusive(&call->state->lock);
    bool is_stopping = call->is_stopping;
    ReleaseSRWLockExclusive(&call->state->lock);
    return is_stopping;
}

/* A thread that is only about to make its call misses a cancel, so that is repeated. */
void rouse_call_stop(background_call *call) {
    if (call->stage != CALL_RUNNING) return;
    handle_state *state = call->state;
    call->is_stopping = true;
    if (call->job)
        SetEvent(call->event);
    else if (state->kind != OS_PROCESS)
        CancelIoEx(state->handle, &call->overlapped);
    for (ULONGLONG give_up = GetTickCount64() + STOP_PATIENCE_MS;
         call->stage == CALL_RUNNING && GetTickCount64() < give_up;) {
        if (call->thread) CancelSynchronousIo(call->thread);
        SleepConditionVariableSRW(&state->call_ended, &state->lock, 1, 0);
    }
}
