/* Clients that misuse Winsock on purpose. The first two are the epoll faults in Winsock's terms. */
#include "subjects/subjects.h"
#include "system/sockets.h"

static long next_events(uv_os_sock_t socket, WSAEVENT event, int timeout_ms) {
    WSANETWORKEVENTS happened = {0};
    while (!happened.lNetworkEvents && WaitForSingleObject(event, (DWORD)timeout_ms) == 0)
        (void)WSAEnumNetworkEvents(socket, event, &happened);
    return happened.lNetworkEvents;
}

/* Takes a short read for "drained" and waits for the next FD_READ edge, which a FIN never makes. */
static int edge_triggered(uv_os_sock_t socket, int timeout_ms) {
    WSAEVENT event = WSACreateEvent();
    (void)WSAEventSelect(socket, event, FD_READ);
    while (next_events(socket, event, timeout_ms)) {
        int count = subject_copy_once(socket);
        if (count <= 0 && count != UV_EAGAIN) return subject_status_after(count);
    }
    return SUBJECT_CUT_OFF;
}

/* A socket has one registration, so the writer's replaces the reader's. */
static int shared_one_shot(uv_os_sock_t socket, int timeout_ms) {
    WSAEVENT readable = WSACreateEvent();
    WSAEVENT writable = WSACreateEvent();
    (void)WSAEventSelect(socket, readable, FD_READ | FD_CLOSE);
    (void)WSAEventSelect(socket, writable, FD_WRITE);
    if (next_events(socket, writable, timeout_ms)) (void)socket_send(socket, "request\n", 8, false);
    while (next_events(socket, readable, timeout_ms)) {
        int count = subject_copy_once(socket);
        if (count <= 0 && count != UV_EAGAIN) return subject_status_after(count);
    }
    return SUBJECT_CUT_OFF;
}

/* At the deadline it rightly awaits the read, whose buffer is on the stack, but has not called
   CancelIoEx, so the read has no reason to finish. */
static int forgotten_cancel(uv_os_sock_t socket, int timeout_ms) {
    WSAOVERLAPPED read = {.hEvent = WSACreateEvent()};
    for (int count = subject_copy_once(socket); count > 0;) {
        char buffer[4096];
        WSABUF target = {sizeof buffer, buffer};
        DWORD size = 0;
        DWORD flags = 0;
        (void)WSAResetEvent(read.hEvent);
        if (WSARecv(socket, &target, 1, NULL, &flags, &read, NULL) != 0 &&
            WSAGetLastError() != WSA_IO_PENDING)
            break;
        bool timed_out = WaitForSingleObject(read.hEvent, (DWORD)timeout_ms) == WAIT_TIMEOUT;
        if (!WSAGetOverlappedResult(socket, &read, &size, TRUE, &flags)) break;
        subject_emit(buffer, size);
        if (timed_out) break;
        if (!size) return SUBJECT_CLEAN_END;
        count = (int)size;
    }
    return SUBJECT_CUT_OFF;
}

const struct control_subject native_control_subjects[] = {{"edge-triggered", edge_triggered},
                                                          {"shared-one-shot", shared_one_shot},
                                                          {"forgotten-cancel", forgotten_cancel},
                                                          {NULL, NULL}};
