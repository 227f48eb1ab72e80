/* POSIX's side of the differences from Winsock. platform/win32/native.h has the same names. */
#ifndef ROUSE_PLATFORM_NATIVE_H
#define ROUSE_PLATFORM_NATIVE_H

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>
#include <unistd.h>

typedef int native_socket;
typedef size_t native_size;

#define NATIVE_WOULD_BLOCK EAGAIN
#define NATIVE_CONNECTING EINPROGRESS
#define NATIVE_INTERRUPTED EINTR
#define NATIVE_SHUT_WRITE SHUT_WR
#define NATIVE_SEND_FLAGS MSG_NOSIGNAL
/* The flag that keeps a send's last packet back for what follows. */
#ifdef MSG_MORE
#define NATIVE_SEND_LATER MSG_MORE
#else
#define NATIVE_SEND_LATER 0
#endif
#define NATIVE_REBIND_NEEDS_REUSEADDR true

/* macOS takes a client from the queue before it looks for a free descriptor, and drops the client
   if there is none. The tests define this to imitate that. */
#ifdef __APPLE__
#define NATIVE_ACCEPT_CAN_DROP
#endif

/* What to tell listen for a queue of `wanted`, or for the longest if that is 0. The kernel cuts the
   number down to its own limit, which may be far above SOMAXCONN. */
static inline int native_backlog(int wanted) {
    return wanted ? wanted : INT_MAX;
}

/* On macOS a send that meets a connection in the middle of its reset gives EPROTOTYPE. */
static inline int native_stream_error(int error) {
    return error == EPROTOTYPE ? ECONNRESET : error;
}

static inline int native_error(void) {
    return errno;
}

/* The error of a call that returns 0 on success. */
static inline int native_result(int result) {
    return result ? errno : 0;
}

/* The descriptor is gone whatever close says, so it is never retried. */
static inline void native_close(native_socket handle) {
    close(handle);
}

/* The error behind a recv that gave 0, if that was no real end of stream. */
static inline int native_hidden_reset(native_socket handle) {
    (void)handle;
    return 0;
}

/* Takes the error that the next send would meet. SO_ERROR alone would also give a passing one. */
static inline int native_pending_error(native_socket handle) {
    struct pollfd state = {.fd = handle, .events = POLLIN};
    int error = 0;
    socklen_t size = sizeof error;
    if (poll(&state, 1, 0) > 0 && state.revents & (POLLERR | POLLHUP))
        getsockopt(handle, SOL_SOCKET, SO_ERROR, &error, &size);
    return error;
}

/* Every descriptor is a multiple of this. */
#define NATIVE_HANDLE_STEP 1

typedef struct pollfd native_poll_state;
#define NATIVE_POLL_IN POLLIN
/* The event that says that both directions have ended. */
#define NATIVE_POLL_ENDED POLLHUP

static inline int native_poll_now(native_poll_state *states, size_t count) {
    return poll(states, (nfds_t)count, 0) < 0 ? errno : 0;
}

/* Puts a placeholder in each of the descriptors 0, 1 and 2 that is closed. One of ours would
   otherwise take that number, so that printf would write into a socket, and libuv aborts if it is
   given such a number. Reads of stdin and writes to the other two still fail with EBADF. */
int rouse_native_fill_standard_descriptors(void);

/* These two give a non-blocking socket that child processes do not inherit. */
int rouse_native_open(int family, int type, native_socket *handle);
int rouse_native_accept(native_socket listener, native_socket *handle, struct sockaddr *peer,
                        socklen_t peer_size);

bool rouse_native_concerns_one_client(int accept_error);
bool rouse_native_connect_has_ended(native_socket handle);

/* A datagram that did not fit fills the buffer and gives ROUSE_ETRUNCATED. */
int rouse_native_receive_from(native_socket handle, void *buffer, native_size capacity,
                              struct sockaddr *sender, socklen_t sender_size, size_t *count);

/* True if a call failed only because sockets had to be started first, which they now are. */
static inline bool rouse_native_start_if_needed(int error) {
    (void)error;
    return false;
}

/* Words a failure of getaddrinfo, straight after it, and gives the status of its cause. */
int rouse_native_lookup_failure(int result, char *reason, size_t size);

#endif
