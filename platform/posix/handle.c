/* Each operation on a pipe, a terminal, a file or a local socket, as one call that does not block.
 */
#include <fcntl.h>
#include <limits.h>
#include <termios.h>

#include "platform/common/sockets.h"
#include "platform/pipe.h"
#include "platform/posix/local.h"
#include "platform/posix/sigpipe.h"

/* The events that the handle has now. If poll itself fails, the call is left to find out. */
static int look(const os_socket *handle, short events) {
    struct pollfd state = {.fd = rouse_socket_handle(handle), .events = events};
    int ready;
    do
        ready = poll(&state, 1, 0);
    while (ready < 0 && errno == EINTR);
    return ready < 0 ? events : state.revents;
}

static size_t at_most(size_t size, size_t limit) {
    return size < limit ? size : limit;
}

/* Linux's pipes hold 64 KiB, which makes the two ends of a heavy flow take turns. They start that
   small all the same, since the pipes of one user share a quota. */
static void grow_if_filled(os_socket *pipe, size_t count) {
    enum { FIRST_SIZE = 64 * 1024, GROWN_SIZE = 256 * 1024 };
    if (!pipe->may_grow || count < FIRST_SIZE) return;
    pipe->may_grow = false;
#ifdef F_SETPIPE_SZ
    int descriptor = rouse_socket_handle(pipe); /* the child may have made it larger still */
    if (fcntl(descriptor, F_GETPIPE_SZ) < GROWN_SIZE) fcntl(descriptor, F_SETPIPE_SZ, GROWN_SIZE);
#endif
}

static int moved(io_operation *operation, ssize_t result) {
    if (result < 0) return errno;
    operation->transferred = (size_t)result;
    grow_if_filled(operation->socket, operation->transferred);
    return 0;
}

/* A terminal in raw mode with VMIN set to 0 gives 0 whenever no key has been pressed. */
static bool is_only_silent(const os_socket *terminal) {
    struct termios mode;
    return !tcgetattr(rouse_socket_handle(terminal), &mode) && !(mode.c_lflag & ICANON) &&
           !mode.c_cc[VMIN] && !(look(terminal, POLLIN) & POLLHUP);
}

/* Linux gives EIO once the other side of a pseudo-terminal has closed. */
static bool has_hung_up(const os_socket *handle, int error) {
    return handle->kind == OS_TERMINAL && error == EIO && (look(handle, POLLIN) & POLLHUP);
}

static int receive(io_operation *operation) {
    const os_socket *handle = operation->socket;
    int descriptor = rouse_socket_handle(handle);
    size_t size = at_most(operation->size, SOCKET_CHUNK_SIZE);
    ssize_t result;
    if (handle->kind == OS_LOCAL_STREAM)
        result = recv(descriptor, operation->into, size, MSG_DONTWAIT);
    else if (!handle->blocks || look(handle, POLLIN))
        result = read(descriptor, operation->into, size);
    else
        return EAGAIN;
    if (!result) return handle->kind == OS_TERMINAL && is_only_silent(handle) ? EAGAIN : ROUSE_EOF;
    int error = moved(operation, result);
    return has_hung_up(handle, error) ? ROUSE_EOF : error;
}

#ifdef F_SETNOSIGPIPE
/* macOS sends SIGPIPE to the whole process, so one thread's mask would not keep it away. */
static ssize_t write_to_pipe(int descriptor, const void *data, size_t size) {
    int before = fcntl(descriptor, F_GETNOSIGPIPE);
    fcntl(descriptor, F_SETNOSIGPIPE, 1);
    ssize_t result = write(descriptor, data, size);
    int error = errno;
    fcntl(descriptor, F_SETNOSIGPIPE, before);
    errno = error;
    return result;
}
#else
static ssize_t write_to_pipe(int descriptor, const void *data, size_t size) {
    sigpipe_guard guard;
    rouse_sigpipe_block(&guard);
    ssize_t result = write(descriptor, data, size);
    /* A reader that leaves in the middle of a write raises it too, though the count is not -1. */
    rouse_sigpipe_unblock(&guard, result < 0 ? errno == EPIPE : (size_t)result < size);
    return result;
}
#endif

/* macOS ignores MSG_DONTWAIT in a send. */
static bool write_may_block(const os_socket *handle) {
#ifndef __APPLE__
    if (handle->kind == OS_LOCAL_STREAM) return false;
#endif
    return handle->blocks;
}

static int send_some(io_operation *operation) {
    os_socket *handle = operation->socket;
    int descriptor = rouse_socket_handle(handle);
    size_t size = at_most(operation->size, SOCKET_CHUNK_SIZE);
    if (write_may_block(handle)) {
        if (!look(handle, POLLOUT)) return EAGAIN;
        /* That promises room for no more than this. */
        if (handle->kind != OS_FILE) size = at_most(size, PIPE_BUF);
    }
    ssize_t result;
    if (handle->kind == OS_LOCAL_STREAM)
        result = send(descriptor, operation->from, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    else if (handle->kind == OS_PIPE)
        result = write_to_pipe(descriptor, operation->from, size);
    else
        result = write(descriptor, operation->from, size);
    int error = result ? moved(operation, result) : EAGAIN;
    if (error == ECONNRESET) handle->lost = error;
    return has_hung_up(handle, error) ? EPIPE : error;
}

static int accept_one(io_operation *operation) {
    native_socket accepted;
    struct sockaddr peer;
    int error;
    do
        error = rouse_native_accept(rouse_socket_handle(operation->socket), &accepted, &peer,
                                    sizeof peer);
    while (rouse_native_concerns_one_client(error));
    if (!error)
        *operation->accepted = (os_socket){.handle = (uintptr_t)accepted, .kind = OS_LOCAL_STREAM};
    return error;
}

int rouse_native_handle_attempt(io_operation *operation) {
    switch (operation->kind) {
    case IO_RECEIVE: return receive(operation);
    case IO_AWAIT_INPUT: return look(operation->socket, POLLIN) ? 0 : EAGAIN;
    case IO_SEND:
    case IO_SEND_SOME: return send_some(operation);
    case IO_ACCEPT: return accept_one(operation);
    default: return ROUSE_ENOTSUP;
    }
}

bool rouse_os_pipe_has_lost_its_reader(const os_socket *handle) {
    return look(handle, POLLOUT) & (POLLERR | POLLHUP);
}

void rouse_native_handle_close(os_socket *handle, bool reset) {
    (void)reset;
    if (handle->kind == OS_LOCAL_LISTENER) rouse_local_remove_own_file(handle);
    close(rouse_socket_handle(handle));
}
