#include "platform/win32/port.h"

enum { PACKET_BATCH = 64 };

/* A layered provider whose handles are not real ones posts packets whatever the mode says. With
   datagrams it is unclear whether a truncated one posts a packet. */
static bool can_skip_packets(const os_socket *socket) {
    WSAPROTOCOL_INFOW provider;
    int size = sizeof provider;
    return socket->kind == OS_STREAM &&
           !getsockopt(rouse_socket_handle(socket), SOL_SOCKET, SO_PROTOCOL_INFOW,
                       (char *)&provider, &size) &&
           (provider.dwServiceFlags1 & XP1_IFS_HANDLES);
}

static iocp_route choose_route(iocp_backend *backend, const os_socket *socket) {
    HANDLE handle = (HANDLE)socket->handle;
    if (backend->host || !CreateIoCompletionPort(handle, backend->port, 0, 0)) return ROUTE_EVENT;
    bool skips = can_skip_packets(socket) &&
                 SetFileCompletionNotificationModes(handle, FILE_SKIP_COMPLETION_PORT_ON_SUCCESS);
    return skips ? ROUTE_PORT_PENDING : ROUTE_PORT;
}

/* Only a lack of kernel memory fails a post, and a packet that is dropped is a wait that hangs. */
void rouse_iocp_post(HANDLE port, OVERLAPPED *overlapped) {
    while (!PostQueuedCompletionStatus(port, 0, 0, overlapped))
        Sleep(1);
}

static void CALLBACK post_packet(void *arg, BOOLEAN timed_out) {
    (void)timed_out;
    iocp_request *request = arg;
    io_backend *host = request->backend->host;
    rouse_iocp_post(request->backend->port, &request->overlapped);
    if (host) host->type->wake(host);
}

static void release_event(iocp_request *request) {
    if (request->event_wait) UnregisterWaitEx(request->event_wait, INVALID_HANDLE_VALUE);
    if (request->event) CloseHandle(request->event);
    request->event = request->event_wait = NULL;
}

/* The wait is registered first, so that nothing can fail once the kernel holds the request. */
static int route_by_event(iocp_request *request) {
    request->event = CreateEventW(NULL, TRUE, FALSE, NULL);
    if (!request->event ||
        !RegisterWaitForSingleObject(&request->event_wait, request->event, post_packet, request,
                                     INFINITE, WT_EXECUTEINWAITTHREAD | WT_EXECUTEONLYONCE)) {
        int error = (int)GetLastError();
        request->event_wait = NULL;
        release_event(request);
        return error;
    }
    /* The low bit keeps the packet from the port that the socket belongs to. */
    request->overlapped.hEvent = (HANDLE)((uintptr_t)request->event | 1);
    return 0;
}

int rouse_iocp_prepare(iocp_backend *backend, const os_socket *socket, iocp_route *route,
                       iocp_request *request) {
    *request = (iocp_request){.completed = request->completed, .backend = backend};
    if (*route == ROUTE_UNDECIDED) *route = choose_route(backend, socket);
    return *route == ROUTE_EVENT ? route_by_event(request) : 0;
}

bool rouse_iocp_started(iocp_backend *backend, iocp_route route, iocp_request *request, int error) {
    /* A datagram longer than the buffer is only a warning to the kernel, which posts a packet. */
    bool succeeded = !error || error == WSAEMSGSIZE;
    bool pending = error == WSA_IO_PENDING || (succeeded && route != ROUTE_PORT_PENDING);
    if (pending)
        backend->outstanding++;
    else
        release_event(request);
    return pending;
}

int rouse_iocp_result(native_socket handle, iocp_request *request, size_t *transferred) {
    DWORD count = 0, flags = 0;
    BOOL succeeded = WSAGetOverlappedResult(handle, &request->overlapped, &count, FALSE, &flags);
    *transferred = count;
    return native_result(!succeeded);
}

bool rouse_iocp_dequeue(iocp_backend *backend, DWORD timeout_ms) {
    OVERLAPPED_ENTRY packets[PACKET_BATCH];
    ULONG count;
    if (!GetQueuedCompletionStatusEx(backend->port, packets, PACKET_BATCH, &count, timeout_ms,
                                     FALSE))
        return false;
    for (ULONG index = 0; index < count; index++) {
        if (packets[index].lpCompletionKey == ALARM_KEY) backend->alarm.set_for_ns = 0;
        if (!packets[index].lpOverlapped) continue; /* a wake, or the alarm */
        iocp_request *request =
            ROUSE_CONTAINER(packets[index].lpOverlapped, iocp_request, overlapped);
        backend->outstanding--;
        release_event(request);
        request->completed(backend, request);
    }
    return count == PACKET_BATCH;
}
