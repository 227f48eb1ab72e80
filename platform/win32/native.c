#include "native.h"

#include "platform/error.h"
#include "platform/socket.h"

int rouse_native_set_nonblocking(native_socket handle) {
    u_long on = 1;
    return native_result(ioctlsocket(handle, (long)FIONBIO, &on));
}

static int finish_opening(native_socket handle) {
    if (handle == INVALID_SOCKET) return native_error();
    int error = rouse_native_set_nonblocking(handle);
    /* By a reset, since an accepted client must not take this for an empty stream. */
    if (error) rouse_os_socket_close(&(os_socket){.handle = handle}, true);
    return error;
}

static native_socket open_overlapped(int family, int type) {
    return WSASocketW(family, type, 0, NULL, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
}

/* Winsock is never cleaned up, because a stream may outlive the run that made it. */
bool rouse_native_start_if_needed(int error) {
    WSADATA winsock;
    return error == WSANOTINITIALISED && WSAStartup(MAKEWORD(2, 2), &winsock) == 0;
}

int rouse_native_open(int family, int type, native_socket *handle) {
    *handle = open_overlapped(family, type);
    if (*handle == INVALID_SOCKET && rouse_native_start_if_needed(native_error()))
        *handle = open_overlapped(family, type);
    return finish_opening(*handle);
}

int rouse_native_accept(native_socket listener, native_socket *handle, struct sockaddr *peer,
                        socklen_t peer_size) {
    *handle = accept(listener, peer, &peer_size);
    int error = finish_opening(*handle);
    if (!error) SetHandleInformation((HANDLE)*handle, HANDLE_FLAG_INHERIT, 0);
    return error;
}

bool rouse_native_concerns_one_client(int accept_error) {
    return rouse_os_status(accept_error) == ROUSE_ECONNRESET;
}

/* By select, because before Windows 10 2004 WSAPoll does not report a failed connect. */
bool rouse_native_connect_has_ended(native_socket handle) {
    fd_set connected = {1, {handle}}, failed = {1, {handle}};
    struct timeval at_once = {0, 0};
    return select(0, NULL, &connected, &failed, &at_once) != 0;
}

int rouse_native_receive_from(native_socket handle, void *buffer, native_size capacity,
                              struct sockaddr *sender, socklen_t sender_size, size_t *count) {
    int result = recvfrom(handle, buffer, capacity, 0, sender, &sender_size);
    if (result < 0 && native_error() != WSAEMSGSIZE) return native_error();
    *count = (size_t)(result < 0 ? capacity : result);
    return result < 0 ? ROUSE_ETRUNCATED : 0;
}

int rouse_native_lookup_failure(int result, char *reason, size_t size) {
    rouse_os_describe(result, reason, size);
    return result == WSATRY_AGAIN ? ROUSE_ERESOLVER : rouse_os_status(result);
}
