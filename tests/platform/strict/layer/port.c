/* The library's completion ports: joining one, and waiting on one. */
#include "layer.h"

enum { TICK_US = 15625 };

static uint32_t fixed_tick_ms;

void strict_fix_tick(uint32_t tick_ms) {
    strict_lock();
    fixed_tick_ms = tick_ms;
    strict_unlock(0);
}

uint32_t strict_fixed_tick_ms(void) {
    return fixed_tick_ms;
}

/* Some sockets have joined somebody else's port already, as one that is handed over has. */
static HANDLE WINAPI strict_CreateIoCompletionPort(HANDLE handle, HANDLE port, ULONG_PTR key,
                                                   DWORD threads) {
    if (handle == INVALID_HANDLE_VALUE) return CreateIoCompletionPort(handle, port, key, threads);
    strict_socket *socket = strict_lock_socket((SOCKET)handle);
    if (!socket->port && strict_one_in(8)) socket->port = INVALID_HANDLE_VALUE;
    bool joins = !socket->port;
    if (joins) socket->port = port;
    return strict_unlock(joins ? 0 : ERROR_INVALID_PARAMETER) ? NULL : port;
}
REPLACE_IMPORT(CreateIoCompletionPort);

static BOOL WINAPI strict_SetFileCompletionNotificationModes(HANDLE handle, UCHAR modes) {
    strict_socket *socket = strict_lock_socket((SOCKET)handle);
    socket->skips_packets |= modes & FILE_SKIP_COMPLETION_PORT_ON_SUCCESS;
    if (socket->skips_packets && socket->is_datagram)
        strict_breach("if packets are skipped, nobody knows whether a cut datagram posts one");
    return !strict_unlock(0);
}
REPLACE_IMPORT(SetFileCompletionNotificationModes);

static DWORD to_next_tick(DWORD timeout_ms) {
    int64_t end_us = strict_now_us() + (int64_t)timeout_ms * 1000;
    return timeout_ms + (DWORD)((TICK_US - end_us % TICK_US) / 1000);
}

static DWORD distort(DWORD timeout_ms) {
    if (!timeout_ms || timeout_ms == INFINITE) return timeout_ms;
    if (fixed_tick_ms) return timeout_ms + fixed_tick_ms;
    if (strict_one_in(2)) return to_next_tick(timeout_ms);
    DWORD early_ms = strict_draw(TICK_US / 1000 + 1);
    return timeout_ms > early_ms ? timeout_ms - early_ms : 0;
}

static void on_dequeued(const OVERLAPPED *overlapped) {
    FOR_EACH_REQUEST(request) {
        if (request->lent != overlapped || request->stage != STRICT_QUEUED) continue;
        strict_give_back(request);
        strict_forget(request);
    }
}

static BOOL WINAPI strict_GetQueuedCompletionStatusEx(HANDLE port, OVERLAPPED_ENTRY *packets,
                                                      ULONG capacity, ULONG *count,
                                                      DWORD timeout_ms, BOOL alertable) {
    strict_lock();
    timeout_ms = distort(timeout_ms);
    strict_unlock(0);
    if (!GetQueuedCompletionStatusEx(port, packets, capacity, count, timeout_ms, alertable))
        return FALSE;
    strict_lock();
    for (ULONG index = 0; index < *count; index++) {
        ULONG other = index + strict_draw(*count - index);
        OVERLAPPED_ENTRY drawn = packets[other];
        packets[other] = packets[index];
        packets[index] = drawn;
        if (drawn.lpOverlapped) on_dequeued(drawn.lpOverlapped);
    }
    return !strict_unlock(0);
}
REPLACE_IMPORT(GetQueuedCompletionStatusEx);

static BOOL WINAPI strict_CloseHandle(HANDLE handle) {
    strict_lock();
    FOR_EACH_REQUEST(request) {
        if (request->lent && (request->port == handle || request->event == handle))
            strict_breach("the port or event of %s was closed before its packet",
                          strict_call_name(request));
    }
    strict_timers_close(handle);
    strict_pipes_close(handle);
    strict_unlock(0);
    return CloseHandle(handle);
}
REPLACE_IMPORT(CloseHandle);
