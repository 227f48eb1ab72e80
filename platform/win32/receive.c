/* Receiving on IOCP. A zero-byte overlapped WSARecv, the probe, says when there is something to
 * read, and a non-blocking recv then reads it.
 *
 * Microsoft calls a socket undefined after a cancelled operation, and does not promise that a
 * cancelled receive consumed nothing. So an interrupted read cancels nothing: the probe, which
 * holds no memory of the caller's, stays pending for the next read. It is cancelled only when the
 * socket leaves the back end. */
#include <stdlib.h>

#include "platform/win32/iocp.h"

static bool attempt(iocp_socket *attached, io_operation *operation) {
    bool finished = rouse_socket_attempt(operation);
    /* Safe even if more has come, or a FIN: then the probe finishes at once. */
    bool emptied = operation->kind == IO_RECEIVE && !operation->error &&
                   operation->transferred < operation->size;
    attached->worth_trying = finished && !emptied;
    return finished;
}

static void on_probe(iocp_backend *backend, iocp_request *probe);

/* Returns the probe's error, unless it leaves `probing` set. */
static int start_probe(iocp_backend *backend, iocp_socket *attached) {
    os_socket *socket = attached->socket;
    attached->probe.completed = on_probe;
    int error = rouse_iocp_prepare(backend, socket, &attached->route, &attached->probe);
    if (error) return error;
    WSABUF nothing = {.len = 0, .buf = (char *)attached};
    DWORD flags = socket->kind == OS_DATAGRAM ? MSG_PEEK : 0;
    error = native_result(WSARecv(rouse_socket_handle(socket), &nothing, 1, NULL, &flags,
                                  &attached->probe.overlapped, NULL));
    attached->probing = rouse_iocp_started(backend, attached->route, &attached->probe, error);
    return error;
}

/* Returns the error that a probe ended with, if it is more than a sign to read. */
static int note_probe_end(iocp_socket *attached, int error) {
    attached->worth_trying = true;
    if (error == WSAEMSGSIZE || error == WSA_OPERATION_ABORTED) return 0;
    return rouse_socket_note(attached->socket, error);
}

/* True if the operation finished; else a probe is pending. Bytes go before a probe's error. */
static bool receive(iocp_backend *backend, iocp_socket *attached, io_operation *operation,
                    int probe_error) {
    for (;;) {
        if ((attached->worth_trying || attached->socket->lost) && attempt(attached, operation))
            return true;
        operation->error = probe_error ? probe_error : attached->socket->lost;
        if (operation->error) return true;
        if (attached->probing) return false;
        int error = start_probe(backend, attached);
        if (attached->probing) return false;
        probe_error = note_probe_end(attached, error);
    }
}

static void on_probe(iocp_backend *backend, iocp_request *probe) {
    iocp_socket *attached = ROUSE_CONTAINER(probe, iocp_socket, probe);
    if (!attached->socket) {
        if (attached->close_after_probe != INVALID_SOCKET) closesocket(attached->close_after_probe);
        free(attached);
        return;
    }
    attached->probing = false;
    size_t nothing;
    int error = rouse_iocp_result(rouse_socket_handle(attached->socket), probe, &nothing);
    error = note_probe_end(attached, error);
    if (!attached->reader || !receive(backend, attached, attached->reader, error)) return;
    rouse_io_finish(&backend->base, attached->reader);
    attached->reader = NULL;
}

bool rouse_iocp_receive(iocp_backend *backend, io_operation *operation) {
    iocp_socket *attached = operation->socket->attachment;
    if (receive(backend, attached, operation, 0)) return true;
    attached->reader = operation;
    return false;
}

void rouse_iocp_withdraw_receive(io_operation *operation) {
    iocp_socket *attached = operation->socket->attachment;
    attached->reader = NULL;
}

/* Even after ERROR_NOT_FOUND a packet is on its way. */
static void cancel_probe(iocp_socket *attached) {
    CancelIoEx((HANDLE)attached->socket->handle, &attached->probe.overlapped);
}

/* If a probe is pending, on_probe frees the attachment. */
static void let_go(iocp_socket *attached) {
    if (attached->probing) cancel_probe(attached);
    attached->socket->attachment = NULL;
    attached->socket = NULL;
    if (!attached->probing) free(attached);
}

/* The next owner cannot know of our probe, and its close would send a reset while that is pending.
   So this awaits the packet, which waits on the kernel alone and never on the peer. */
void rouse_iocp_detach(io_backend *backend, os_socket *socket) {
    iocp_backend *self = ROUSE_CONTAINER(backend, iocp_backend, base);
    iocp_socket *attached = socket->attachment;
    if (attached->probing) cancel_probe(attached);
    while (attached->probing)
        rouse_iocp_dequeue(self, INFINITE);
    let_go(attached);
}

void rouse_iocp_close(io_backend *backend, os_socket *socket, bool reset) {
    iocp_socket *attached = socket->attachment;
    if (!attached->probing || reset || socket->kind != OS_STREAM) {
        let_go(attached);
        rouse_os_socket_close(socket, reset);
        return;
    }
    /* Closing with the probe pending would send a reset. So the peer gets its FIN now, and the
       handle goes with the probe's packet, which is nearly always there already. */
    rouse_os_socket_shutdown(socket);
    attached->close_after_probe = rouse_socket_handle(socket);
    let_go(attached);
    backend->type->wait(backend, 0);
}
