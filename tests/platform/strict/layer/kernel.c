/* A thread that stands for the kernel. Every socket really reports to its port, and it decides
 * what the library hears of each request, and when. */
#include "layer.h"

#include <stdlib.h>

static HANDLE kernel_port;

void strict_kernel_wake(void) {
    PostQueuedCompletionStatus(kernel_port, 0, 0, NULL);
}

void strict_kernel_join(strict_socket *socket) {
    if (socket->has_joined_kernel) return;
    socket->has_joined_kernel = true;
    if (!CreateIoCompletionPort((HANDLE)socket->handle, kernel_port, 0, 0))
        strict_breach("the socket joined a port behind the layer's back");
}

/* Delays that differ are what lets one socket's packet overtake another's. */
static int64_t draw_delay_us(void) {
    if (strict_one_in(2)) return 0;
    return strict_draw(strict_one_in(16) ? 20000 : 2000);
}

static void abort_connection(strict_socket *socket) {
    struct linger abortive = {.l_onoff = 1};
    setsockopt(socket->handle, SOL_SOCKET, SO_LINGER, (const char *)&abortive, sizeof abortive);
    socket->is_reset = true;
    CancelIoEx((HANDLE)socket->handle, NULL);
}

/* Even if every byte has left. */
static void fail_cancelled_send(strict_request *request) {
    request->error = WSA_OPERATION_ABORTED;
    request->socket->send_was_cancelled = true;
    if (strict_one_in(2)) abort_connection(request->socket);
}

static void set_result(strict_request *request, int error) {
    strict_socket *socket = request->socket;
    request->has_result = true;
    request->error = socket ? error : ERROR_NETNAME_DELETED;
    if (!socket) return;
    if (request->kind == STRICT_SEND && request->is_cancelled && (error || strict_one_in(2)))
        fail_cancelled_send(request);
    else if (request->kind == STRICT_RECEIVE && strict_is_reset(socket))
        request->error = strict_spell_reset(true);
    else if (request->kind == STRICT_SEND && error && strict_is_reset(socket))
        request->error = strict_spell_reset(true);
    else if (request->kind == STRICT_CONNECT && error == WSAECONNREFUSED && strict_one_in(2))
        request->error = ERROR_CONNECTION_REFUSED;
    if (request->error) return;
    request->count = (DWORD)request->real.InternalHigh;
    if (request->kind == STRICT_CONNECT) socket->missing_context = SO_UPDATE_CONNECT_CONTEXT;
    if (request->kind == STRICT_ACCEPT)
        strict_socket_of(request->accepted)->missing_context = SO_UPDATE_ACCEPT_CONTEXT;
}

static void hold(strict_request *request) {
    request->stage = STRICT_HELD;
    request->due_us = strict_now_us() + draw_delay_us();
}

/* No real packet follows. */
static int submit_failed(strict_request *request, int error) {
    set_result(request, error);
    if (strict_one_in(2)) {
        hold(request);
        strict_kernel_wake();
        return WSA_IO_PENDING;
    }
    error = request->error;
    strict_forget(request);
    return error;
}

int strict_kernel_submit(strict_request *request, int error) {
    if (error == WSA_IO_PENDING) return error;
    if (error && error != WSAEMSGSIZE) return submit_failed(request, error);
    set_result(request, error);
    if (request->error != error || strict_one_in(3)) return WSA_IO_PENDING;
    request->finished_at_once = true;
    if (request->port && request->socket->skips_packets && !request->socket->is_layered)
        strict_give_back(request);
    return error;
}

static void on_real_packet(strict_request *request) {
    if (!request->lent) {
        strict_forget(request);
        return;
    }
    DWORD count, flags;
    bool failed = request->socket && !WSAGetOverlappedResult(request->socket->handle,
                                                             &request->real, &count, FALSE, &flags);
    if (!request->has_result) set_result(request, failed ? WSAGetLastError() : 0);
    hold(request);
}

static void announce(strict_request *request) {
    request->due_us = 0;
    request->stage = STRICT_QUEUED;
    if (request->port) {
        PostQueuedCompletionStatus(request->port, request->count, 0, request->lent);
        return;
    }
    strict_give_back(request);
    if (!SetEvent(request->event))
        strict_breach("the event of %s was closed too soon", strict_call_name(request));
    strict_forget(request);
}

/* Cancelling one receive cancels all of the socket's. */
static void cancel_for_real(strict_request *request) {
    request->due_us = 0;
    if (!request->socket) return;
    FOR_EACH_REQUEST(other) {
        bool shares_fate = request->kind == STRICT_RECEIVE && other->kind == STRICT_RECEIVE &&
                           other->socket == request->socket && other->stage == STRICT_RUNNING;
        if (other == request || shares_fate)
            CancelIoEx((HANDLE)request->socket->handle, &other->real);
    }
}

/* A cancel takes its time, in which the request may finish after all. */
static bool ask_to_cancel(strict_request *request) {
    if (request->stage == STRICT_QUEUED || request->finished_at_once) return false;
    if (request->has_result) return strict_one_in(2);
    request->is_cancelled = true;
    int64_t delay_us = draw_delay_us();
    if (delay_us) {
        request->due_us = strict_now_us() + delay_us;
        strict_kernel_wake();
    } else {
        cancel_for_real(request);
    }
    return true;
}

static BOOL WINAPI strict_CancelIoEx(HANDLE handle, OVERLAPPED *overlapped) {
    BOOL found_on_pipe;
    if (strict_pipes_cancel(handle, overlapped, &found_on_pipe)) return found_on_pipe;
    strict_socket *socket = strict_lock_socket((SOCKET)handle);
    bool found = false;
    FOR_EACH_REQUEST(request) {
        if (request->socket == socket && (!overlapped || request->lent == overlapped))
            found |= ask_to_cancel(request);
    }
    return !strict_unlock(found ? 0 : ERROR_NOT_FOUND);
}
REPLACE_IMPORT(CancelIoEx);

/* Gives the time until more is due. */
static DWORD do_what_is_due(void) {
    int64_t now_us = strict_now_us();
    int64_t next_us = strict_timers_fire(now_us);
    FOR_EACH_REQUEST(request) {
        if (!request->due_us) continue;
        if (request->due_us > now_us)
            next_us = request->due_us < next_us ? request->due_us : next_us;
        else if (request->stage == STRICT_HELD)
            announce(request);
        else
            cancel_for_real(request);
    }
    int64_t wait_ms = (next_us - now_us) / 1000 + 1;
    return wait_ms < INFINITE ? (DWORD)wait_ms : INFINITE;
}

/* Wine gives a thread an event at its first WSAPoll. Later on, that would look like a leak. */
static void warm_up(void) {
    WSADATA winsock;
    if (WSAStartup(MAKEWORD(2, 2), &winsock)) abort();
    WSAPOLLFD state = {.fd = socket(AF_INET, SOCK_DGRAM, 0), .events = POLLRDNORM};
    if (WSAPoll(&state, 1, 0) < 0 || closesocket(state.fd)) abort();
}

static DWORD WINAPI run_kernel(void *started) {
    warm_up();
    SetEvent(started);
    for (DWORD wait_ms = INFINITE;;) {
        DWORD count;
        ULONG_PTR key;
        OVERLAPPED *real = NULL;
        GetQueuedCompletionStatus(kernel_port, &count, &key, &real, wait_ms);
        strict_lock();
        if (real) on_real_packet(ROUSE_CONTAINER(real, strict_request, real));
        wait_ms = do_what_is_due();
        strict_unlock(0);
    }
    return 0;
}

void strict_kernel_start(void) {
    kernel_port = CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, 1);
    HANDLE started = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!kernel_port || !started || !CreateThread(NULL, 0, run_kernel, started, 0, NULL)) abort();
    WaitForSingleObject(started, INFINITE);
    CloseHandle(started);
}
