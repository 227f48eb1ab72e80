/* Winsock's side of the differences from POSIX. platform/posix/native.h explains the names. */
#ifndef ROUSE_PLATFORM_NATIVE_H
#define ROUSE_PLATFORM_NATIVE_H

#include <winsock2.h>
#include <ws2tcpip.h>

#include <mswsock.h>
#include <stdbool.h>
#include <stddef.h>

typedef SOCKET native_socket;
typedef int native_size;

#define NATIVE_WOULD_BLOCK WSAEWOULDBLOCK
#define NATIVE_CONNECTING WSAEWOULDBLOCK
#define NATIVE_INTERRUPTED WSAEINTR
#define NATIVE_SHUT_WRITE SD_SEND
#define NATIVE_SEND_FLAGS 0
/* Here lingering connections do not hold a port, and SO_REUSEADDR would take over a live one. */
#define NATIVE_SEND_LATER 0
#define NATIVE_REBIND_NEEDS_REUSEADDR false

/* Winsock cuts a plain number, SOMAXCONN too, down to about 200. A longer queue is asked for by its
   negated length, which is all that SOMAXCONN_HINT does, and that macro is not in every MinGW. */
static inline int native_backlog(int wanted) {
    enum { LONGEST_PLAIN = 200, LONGEST_HINTED = 65535 };
    if (!wanted || wanted > LONGEST_HINTED) return -LONGEST_HINTED;
    return wanted > LONGEST_PLAIN ? -wanted : wanted;
}

static inline int native_stream_error(int error) {
    return error;
}

static inline int rouse_native_fill_standard_descriptors(void) {
    return 0;
}

static inline int native_error(void) {
    return WSAGetLastError();
}

static inline int native_result(int result) {
    return result ? WSAGetLastError() : 0;
}

static inline void native_close(native_socket handle) {
    closesocket(handle);
}

/* Under Wine a recv gives 0 for a reset too, and only a poll tells the two apart. */
static inline int native_hidden_reset(native_socket handle) {
    WSAPOLLFD state = {.fd = handle, .events = POLLRDNORM};
    return WSAPoll(&state, 1, 0) > 0 && (state.revents & POLLERR) ? WSAECONNRESET : 0;
}

static inline int native_pending_error(native_socket handle) {
    return native_hidden_reset(handle);
}

#define NATIVE_HANDLE_STEP 4

typedef WSAPOLLFD native_poll_state;
/* Here POLLIN includes urgent data, and POLLHUP comes with a peer's half-close already. */
#define NATIVE_POLL_IN POLLRDNORM
#define NATIVE_POLL_ENDED 0

/* WSAPoll marks the handles that are no sockets only if some other is one. Else it fails. */
static inline int native_poll_now(native_poll_state *states, size_t count) {
    int error = native_result(WSAPoll(states, (ULONG)count, 0) < 0);
    if (error != WSAENOTSOCK && error != WSANOTINITIALISED) return error;
    states->revents = POLLNVAL;
    return 0;
}

int rouse_native_open(int family, int type, native_socket *handle);
int rouse_native_accept(native_socket listener, native_socket *handle, struct sockaddr *peer,
                        socklen_t peer_size);
bool rouse_native_concerns_one_client(int accept_error);
bool rouse_native_connect_has_ended(native_socket handle);
int rouse_native_receive_from(native_socket handle, void *buffer, native_size capacity,
                              struct sockaddr *sender, socklen_t sender_size, size_t *count);
bool rouse_native_start_if_needed(int error);
int rouse_native_lookup_failure(int result, char *reason, size_t size);

int rouse_native_set_nonblocking(native_socket handle);

#endif
