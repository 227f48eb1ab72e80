/* Sends, accepts and connects on IOCP. Their requests live in the caller's operation, so a cancel
 * calls CancelIoEx on that one OVERLAPPED and the task stays parked until its packet has come. */
#include <string.h>

#include "platform/file.h"
#include "platform/win32/afd.h"
#include "platform/win32/iocp.h"

#define ACCEPT_ADDRESS_SIZE (sizeof(native_address) + 16)

typedef struct {
    iocp_request request;
    bool cancelled;
    union {
        char addresses[2 * ACCEPT_ADDRESS_SIZE];
        afd_poll poll;
    };
} operation_request;

_Static_assert(sizeof(operation_request) <= sizeof((io_operation *)0)->request,
               "io_operation.request is too small");

static operation_request *request_of(io_operation *operation) {
    return (operation_request *)(void *)operation->request;
}

static int find_extension(native_socket handle, GUID name, void *function, DWORD size) {
    DWORD returned;
    return native_result(WSAIoctl(handle, SIO_GET_EXTENSION_FUNCTION_POINTER, &name, sizeof name,
                                  function, size, &returned, NULL, NULL));
}

static int call_send(io_operation *operation, OVERLAPPED *overlapped) {
    size_t size = operation->size < SOCKET_CHUNK_SIZE ? operation->size : SOCKET_CHUNK_SIZE;
    WSABUF data = {.len = (ULONG)size, .buf = operation->into};
    return native_result(
        WSASend(rouse_socket_handle(operation->socket), &data, 1, NULL, 0, overlapped, NULL));
}

/* A cancelled WSASend cannot say how much left. Cancelling a wait for room touches no data. */
static int call_poll(io_operation *operation, OVERLAPPED *overlapped) {
    native_socket handle = rouse_socket_handle(operation->socket);
    return rouse_afd_poll(handle, handle, AFD_POLL_SEND | AFD_POLL_ABORT | AFD_POLL_LOCAL_CLOSE,
                          &request_of(operation)->poll, overlapped);
}

/* The editions for workstations run two TransmitFile calls at a time and queue the others, so two
   peers that do not read would hold up every other file. */
static bool is_server_edition(void) {
    OSVERSIONINFOEXW edition = {.dwOSVersionInfoSize = sizeof edition,
                                .wProductType = VER_NT_WORKSTATION};
    return VerifyVersionInfoW(&edition, VER_PRODUCT_TYPE,
                              VerSetConditionMask(0, VER_PRODUCT_TYPE, VER_GREATER));
}

static int call_transmit(io_operation *operation, OVERLAPPED *overlapped) {
    native_socket handle = rouse_socket_handle(operation->socket);
    LPFN_TRANSMITFILE transmit_file;
    if (operation->socket->lost) return operation->socket->lost;
    if (!is_server_edition() ||
        find_extension(handle, (GUID)WSAID_TRANSMITFILE, &transmit_file, sizeof transmit_file))
        return ROUSE_ENOTSUP;
    overlapped->Offset = (DWORD)operation->place->offset;
    overlapped->OffsetHigh = (DWORD)(operation->place->offset >> 32);
    size_t size = operation->size < SOCKET_CHUNK_SIZE ? operation->size : SOCKET_CHUNK_SIZE;
    return native_result(!transmit_file(handle, (HANDLE)operation->place->handle, (DWORD)size, 0,
                                        overlapped, NULL, 0));
}

static int call_accept(io_operation *operation, OVERLAPPED *overlapped) {
    native_socket listener = rouse_socket_handle(operation->socket);
    LPFN_ACCEPTEX accept_ex;
    int error = find_extension(listener, (GUID)WSAID_ACCEPTEX, &accept_ex, sizeof accept_ex);
    if (!error)
        error = rouse_os_socket_open(operation->accepted, OS_STREAM, operation->socket->family);
    if (error) return error;
    DWORD received;
    return native_result(!accept_ex(listener, rouse_socket_handle(operation->accepted),
                                    request_of(operation)->addresses, 0, ACCEPT_ADDRESS_SIZE,
                                    ACCEPT_ADDRESS_SIZE, &received, overlapped));
}

static int call_connect(io_operation *operation, OVERLAPPED *overlapped) {
    native_socket handle = rouse_socket_handle(operation->socket);
    LPFN_CONNECTEX connect_ex;
    int error = find_extension(handle, (GUID)WSAID_CONNECTEX, &connect_ex, sizeof connect_ex);
    os_address anywhere = {.family = operation->socket->family};
    if (!error) error = rouse_os_socket_bind(operation->socket, &anywhere);
    if (error) return error;
    native_address peer;
    int size = rouse_address_to_native(operation->address, &peer);
    return native_result(!connect_ex(handle, &peer.any, size, NULL, 0, NULL, overlapped));
}

static int call(io_operation *operation, OVERLAPPED *overlapped) {
    switch (operation->kind) {
    case IO_SEND: return call_send(operation, overlapped);
    case IO_SEND_FILE: return call_transmit(operation, overlapped);
    case IO_ACCEPT: return call_accept(operation, overlapped);
    case IO_CONNECT: return call_connect(operation, overlapped);
    default: return call_poll(operation, overlapped);
    }
}

static int read_peer(io_operation *operation) {
    LPFN_GETACCEPTEXSOCKADDRS find_addresses;
    int error =
        find_extension(rouse_socket_handle(operation->socket), (GUID)WSAID_GETACCEPTEXSOCKADDRS,
                       &find_addresses, sizeof find_addresses);
    if (error) return error;
    struct sockaddr *local, *peer;
    int local_size, peer_size;
    find_addresses(request_of(operation)->addresses, 0, ACCEPT_ADDRESS_SIZE, ACCEPT_ADDRESS_SIZE,
                   &local, &local_size, &peer, &peer_size);
    native_address aligned = {0};
    if ((size_t)peer_size <= sizeof aligned) memcpy(&aligned, peer, (size_t)peer_size);
    rouse_address_from_native(&aligned, operation->address);
    return 0;
}

/* Until its context is updated, a socket from AcceptEx or ConnectEx refuses shutdown. */
static int conclude_accept(io_operation *operation, int error) {
    os_socket *accepted = operation->accepted;
    native_socket listener = rouse_socket_handle(operation->socket);
    native_socket handle = rouse_socket_handle(accepted);
    bool has_client = !error; /* which must not take a failure here for an empty stream */
    if (!error)
        error = native_result(setsockopt(handle, SOL_SOCKET, SO_UPDATE_ACCEPT_CONTEXT,
                                         (const char *)&listener, sizeof listener));
    if (!error) error = rouse_native_set_nonblocking(handle);
    if (!error) error = read_peer(operation);
    /* The update replaced the socket's options with the listener's. */
    if (!error)
        rouse_socket_init(accepted, handle, OS_STREAM, accepted->family);
    else if (handle != INVALID_SOCKET)
        rouse_os_socket_close(accepted, has_client);
    return error;
}

static int conclude_connect(io_operation *operation, int error) {
    if (error) return error;
    error = native_result(setsockopt(rouse_socket_handle(operation->socket), SOL_SOCKET,
                                     SO_UPDATE_CONNECT_CONTEXT, NULL, 0));
    /* If a reset came this soon, it is still the first read or write that reports it. */
    rouse_socket_note(operation->socket, error);
    return operation->socket->lost ? 0 : error;
}

/* Deals with the end of one overlapped call. False if the operation needs another. */
static bool conclude(io_operation *operation, int error) {
    switch (operation->kind) {
    case IO_ACCEPT:
        operation->error = conclude_accept(operation, error);
        return !rouse_native_concerns_one_client(operation->error);
    case IO_CONNECT: operation->error = conclude_connect(operation, error); return true;
    case IO_SEND_FILE:
        /* If the file has shrunk, the read that takes over finds its end and says so. */
        if (error == ERROR_HANDLE_EOF || (!error && !operation->transferred)) error = ROUSE_ENOTSUP;
        operation->error = rouse_socket_note(operation->socket, error);
        return true;
    default:
        operation->error = rouse_socket_note(operation->socket, error);
        return error || operation->kind == IO_SEND;
    }
}

static void on_packet(iocp_backend *backend, iocp_request *request) {
    io_operation *operation = ROUSE_CONTAINER(request, io_operation, request);
    native_socket handle = rouse_socket_handle(operation->socket);
    if (!conclude(operation, rouse_iocp_result(handle, request, &operation->transferred))) {
        if (request_of(operation)->cancelled)
            operation->error = ROUSE_ECANCELED;
        else if (!rouse_iocp_start(backend, operation))
            return;
    }
    rouse_io_finish(&backend->base, operation);
}

bool rouse_iocp_start(iocp_backend *backend, io_operation *operation) {
    iocp_socket *attached = operation->socket->attachment;
    iocp_request *request = &request_of(operation)->request;
    bool sends = operation->kind != IO_ACCEPT && operation->kind != IO_CONNECT;
    request_of(operation)->cancelled = false;
    request->completed = on_packet;
    for (;;) {
        if (sends && operation->kind != IO_SEND_FILE && rouse_socket_attempt(operation))
            return true;
        if (operation->kind == IO_ACCEPT) operation->accepted->handle = INVALID_SOCKET;
        int error = rouse_iocp_prepare(backend, operation->socket, &attached->route, request);
        if (!error) error = call(operation, &request->overlapped);
        if (rouse_iocp_started(backend, attached->route, request, error)) return false;
        operation->transferred = request->overlapped.InternalHigh;
        if (conclude(operation, error)) return true;
    }
}

/* Whatever CancelIoEx answers, ERROR_NOT_FOUND included, the packet still comes. */
void rouse_iocp_ask_to_cancel(io_operation *operation) {
    request_of(operation)->cancelled = true;
    CancelIoEx((HANDLE)operation->socket->handle, &request_of(operation)->request.overlapped);
}
