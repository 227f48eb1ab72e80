/* The calls that start a request, and WSAIoctl, which hands out three of them. */
#include "layer.h"

#include <string.h>

/* MinGW's headers lack these. */
#define CONTROL_UDP_NETRESET _WSAIOW(IOC_VENDOR, 15)
#define CONTROL_TCP_INITIAL_RTO _WSAIOW(IOC_VENDOR, 17)
enum { NO_SYN_RETRANSMISSIONS = 0xFE };

static LPFN_ACCEPTEX real_accept;
static LPFN_CONNECTEX real_connect;
static LPFN_TRANSMITFILE real_transmit;

static int error_if(bool failed) {
    return failed ? WSAGetLastError() : 0;
}

static int submit_and_unlock(strict_request *request, int error) {
    return strict_unlock(strict_kernel_submit(request, error));
}

static void require_plain_form(DWORD buffer_count, const DWORD *count, bool has_routine) {
    if (buffer_count != 1 || count || has_routine)
        strict_breach("the layer knows one buffer, no byte count and no completion routine");
}

static int WSAAPI strict_WSARecv(SOCKET handle, WSABUF *buffers, DWORD buffer_count, DWORD *count,
                                 DWORD *flags, OVERLAPPED *overlapped,
                                 LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    strict_socket *socket = strict_lock_socket(handle);
    require_plain_form(buffer_count, count, routine != NULL);
    strict_request *request =
        strict_borrow(socket, STRICT_RECEIVE, overlapped, buffers->buf, buffers->len);
    WSABUF copy = {buffers->len, request->copy};
    int error = strict_refuse_receive(socket, true);
    if (!error) error = error_if(WSARecv(handle, &copy, 1, NULL, flags, &request->real, NULL));
    return submit_and_unlock(request, error);
}
REPLACE_IMPORT(WSARecv);

static int WSAAPI strict_WSASend(SOCKET handle, WSABUF *buffers, DWORD buffer_count, DWORD *count,
                                 DWORD flags, OVERLAPPED *overlapped,
                                 LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    if (!overlapped) return strict_send_parts(handle, buffers, buffer_count, count);
    strict_socket *socket = strict_lock_socket(handle);
    require_plain_form(buffer_count, count, routine != NULL);
    strict_request *request =
        strict_borrow(socket, STRICT_SEND, overlapped, buffers->buf, buffers->len);
    WSABUF copy = {buffers->len, request->copy};
    int error = strict_refuse_send(socket, true);
    if (!error) error = error_if(WSASend(handle, &copy, 1, NULL, flags, &request->real, NULL));
    return submit_and_unlock(request, error);
}
REPLACE_IMPORT(WSASend);

/* A poll may be made through any socket. The one that it is about follows the timeout, the count
   and a flag. */
static SOCKET polled_socket(const char *poll) {
    SOCKET polled;
    memcpy(&polled, poll + sizeof(LARGE_INTEGER) + 2 * sizeof(ULONG), sizeof polled);
    return polled;
}

static BOOL WINAPI strict_DeviceIoControl(HANDLE handle, DWORD code, void *input, DWORD input_size,
                                          void *output, DWORD size, DWORD *count,
                                          OVERLAPPED *overlapped) {
    strict_socket *socket = strict_lock_socket((SOCKET)handle);
    require_plain_form(input == output && input_size == size, count, false);
    FOR_EACH_REQUEST(other) {
        if (other->kind == STRICT_POLL && !other->has_result && !other->is_cancelled &&
            polled_socket(other->buffer_was) == polled_socket(input))
            strict_breach("two polls of one socket disturb each other");
    }
    strict_request *request = strict_borrow(socket, STRICT_POLL, overlapped, output, size);
    BOOL done = DeviceIoControl(handle, code, request->copy, size, request->copy, size, NULL,
                                &request->real);
    return !submit_and_unlock(request, error_if(!done));
}
REPLACE_IMPORT(DeviceIoControl);

/* Now and then a client that no test knows of has come and gone. */
static BOOL PASCAL strict_accept(SOCKET listener, SOCKET accepted, void *buffer, DWORD data_size,
                                 DWORD local_size, DWORD peer_size, DWORD *count,
                                 OVERLAPPED *overlapped) {
    strict_socket *socket = strict_lock_socket(listener);
    strict_socket *fresh = strict_socket_of(accepted);
    if (fresh->is_reset) strict_breach("AcceptEx needs a new socket after a failure");
    if (data_size) strict_breach("AcceptEx with room for data waits for a silent client");
    strict_request *request =
        strict_borrow(socket, STRICT_ACCEPT, overlapped, buffer, local_size + peer_size);
    request->accepted = accepted;
    fresh->is_reset = strict_one_in(5);
    if (fresh->is_reset) return !submit_and_unlock(request, strict_spell_reset(true));
    BOOL done = real_accept(listener, accepted, request->copy, 0, local_size, peer_size, count,
                            &request->real);
    return !submit_and_unlock(request, error_if(!done));
}

static BOOL PASCAL strict_connect(SOCKET handle, const struct sockaddr *peer, int peer_size,
                                  void *data, DWORD data_size, DWORD *count,
                                  OVERLAPPED *overlapped) {
    strict_socket *socket = strict_lock_socket(handle);
    strict_check_connect(socket, peer);
    strict_request *request = strict_borrow(socket, STRICT_CONNECT, overlapped, data, data_size);
    BOOL done = real_connect(handle, peer, peer_size, data ? request->copy : NULL, data_size, count,
                             &request->real);
    return !submit_and_unlock(request, error_if(!done));
}

/* The library asks this only to learn whether it runs on a server edition, which Wine is not. */
static _Thread_local bool claimed_to_be_a_server;

static BOOL WINAPI strict_VerifyVersionInfoW(OSVERSIONINFOEXW *wanted, DWORD fields,
                                             DWORDLONG conditions) {
    if (fields != VER_PRODUCT_TYPE) return VerifyVersionInfoW(wanted, fields, conditions);
    strict_lock();
    claimed_to_be_a_server = !strict_one_in(8);
    strict_unlock(0);
    return claimed_to_be_a_server;
}
REPLACE_IMPORT(VerifyVersionInfoW);

static BOOL PASCAL strict_transmit(SOCKET handle, HANDLE file, DWORD size, DWORD piece_size,
                                   OVERLAPPED *overlapped, TRANSMIT_FILE_BUFFERS *around,
                                   DWORD flags) {
    strict_socket *socket = strict_lock_socket(handle);
    if (!claimed_to_be_a_server) strict_breach("a workstation queues a third TransmitFile");
    if (!size) strict_breach("TransmitFile takes a size of 0 for the whole file");
    strict_request *request = strict_borrow(socket, STRICT_SEND, overlapped, NULL, 0);
    request->real.Offset = overlapped->Offset;
    request->real.OffsetHigh = overlapped->OffsetHigh;
    int error = strict_refuse_send(socket, true);
    if (!error)
        error =
            error_if(!real_transmit(handle, file, size, piece_size, &request->real, around, flags));
    return !submit_and_unlock(request, error);
}

static void replace_extension(const GUID *name, void *function) {
    static const GUID accept_name = WSAID_ACCEPTEX, connect_name = WSAID_CONNECTEX,
                      transmit_name = WSAID_TRANSMITFILE;
    if (memcmp(name, &accept_name, sizeof *name) == 0) {
        real_accept = *(LPFN_ACCEPTEX *)function;
        *(LPFN_ACCEPTEX *)function = strict_accept;
    } else if (memcmp(name, &connect_name, sizeof *name) == 0) {
        real_connect = *(LPFN_CONNECTEX *)function;
        *(LPFN_CONNECTEX *)function = strict_connect;
    } else if (memcmp(name, &transmit_name, sizeof *name) == 0) {
        real_transmit = *(LPFN_TRANSMITFILE *)function;
        *(LPFN_TRANSMITFILE *)function = strict_transmit;
    }
}

static int WSAAPI strict_WSAIoctl(SOCKET handle, DWORD code, void *input, DWORD input_size,
                                  void *output, DWORD output_size, DWORD *count,
                                  OVERLAPPED *overlapped,
                                  LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
    strict_socket *socket = strict_lock_socket(handle);
    if (socket->is_layered && (code == SIO_UDP_CONNRESET || code == CONTROL_UDP_NETRESET))
        return strict_unlock(WSAEOPNOTSUPP);
    if (code == SIO_UDP_CONNRESET) socket->hides_closed_port = !*(BOOL *)input;
    if (code == CONTROL_UDP_NETRESET) socket->hides_expired_ttl = !*(BOOL *)input;
    if (code == CONTROL_TCP_INITIAL_RTO)
        socket->refuses_at_once = input_size == 4 && ((BYTE *)input)[2] == NO_SYN_RETRANSMISSIONS;
    int error = error_if(
        WSAIoctl(handle, code, input, input_size, output, output_size, count, overlapped, routine));
    if (!error && code == SIO_GET_EXTENSION_FUNCTION_POINTER) replace_extension(input, output);
    return strict_unlock(error);
}
REPLACE_IMPORT(WSAIoctl);
