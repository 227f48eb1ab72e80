#include "native.h"

#include <fcntl.h>
#include <stdio.h>

#include "platform/error.h"

/* macOS cannot set the flags as it makes a socket, so there a concurrent fork can inherit one. */
#ifdef SOCK_CLOEXEC
#define OPEN(family, type) socket(family, (type) | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)
#define ACCEPT(listener, peer, size) accept4(listener, peer, size, SOCK_NONBLOCK | SOCK_CLOEXEC)
#else
static int with_flags(int handle) {
    if (handle >= 0) {
        fcntl(handle, F_SETFD, FD_CLOEXEC);
        fcntl(handle, F_SETFL, O_NONBLOCK);
    }
    return handle;
}
#define OPEN(family, type) with_flags(socket(family, type, 0))
#define ACCEPT(listener, peer, size) with_flags(accept(listener, peer, size))
#endif

int rouse_native_fill_standard_descriptors(void) {
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) {
        if (fcntl(standard, F_GETFD) >= 0 || errno != EBADF) continue;
        int opened =
            open("/dev/null", (standard == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
        if (opened < 0) return errno;
        if (opened > STDERR_FILENO) close(opened); /* another thread has filled the place */
    }
    return 0;
}

int rouse_native_open(int family, int type, native_socket *handle) {
    *handle = OPEN(family, type);
    return *handle < 0 ? errno : 0;
}

int rouse_native_accept(native_socket listener, native_socket *handle, struct sockaddr *peer,
                        socklen_t peer_size) {
#ifdef NATIVE_ACCEPT_CAN_DROP
    /* Only another thread can take the descriptor that this finds free. */
    *handle = OPEN(AF_UNIX, SOCK_DGRAM);
    if (*handle < 0 && (errno == EMFILE || errno == ENFILE)) return errno;
    if (*handle >= 0) close(*handle);
#endif
    *handle = ACCEPT(listener, peer, &peer_size);
    return *handle < 0 ? errno : 0;
}

bool rouse_native_concerns_one_client(int accept_error) {
    switch (accept_error) {
#ifdef ENONET
    case ENONET:
#endif
#ifdef ENOSR
    case ENOSR:
#endif
    case ESOCKTNOSUPPORT:
    case EPROTONOSUPPORT:
    case ECONNABORTED:
    case ECONNRESET:
    case ENETDOWN:
    case EPROTO:
    case ENOPROTOOPT:
    case EHOSTDOWN:
    case EHOSTUNREACH:
    case EOPNOTSUPP:
    case ENETUNREACH: return true;
    default: return false;
    }
}

bool rouse_native_connect_has_ended(native_socket handle) {
    struct pollfd writable = {.fd = handle, .events = POLLOUT};
    int ready;
    do
        ready = poll(&writable, 1, 0);
    while (ready < 0 && errno == EINTR);
    /* If poll itself failed, the event that led here has to be believed: no other will come. */
    return ready != 0;
}

int rouse_native_receive_from(native_socket handle, void *buffer, native_size capacity,
                              struct sockaddr *sender, socklen_t sender_size, size_t *count) {
    struct iovec part = {.iov_base = buffer, .iov_len = capacity};
    struct msghdr message = {
        .msg_name = sender, .msg_namelen = sender_size, .msg_iov = &part, .msg_iovlen = 1};
    ssize_t result = recvmsg(handle, &message, 0);
    if (result < 0) return errno;
    *count = (size_t)result;
    return message.msg_flags & MSG_TRUNC ? ROUSE_ETRUNCATED : 0;
}

int rouse_native_lookup_failure(int result, char *reason, size_t size) {
    int error = result == EAI_SYSTEM ? errno : 0;
    if (error)
        rouse_os_describe(error, reason, size);
    else
        snprintf(reason, size, "%s", gai_strerror(result));
    if (result == EAI_AGAIN || error == EAGAIN || error == EINTR) return ROUSE_ERESOLVER;
    return result == EAI_MEMORY ? ROUSE_ENOMEM : rouse_os_status(error);
}
