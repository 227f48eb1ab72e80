/* Linux's ways to send pages without copying them: from a file, and from another socket through the
 * pipe of a relay. common/no_pages.c stands in on other systems. */
/* Without this, a 32-bit system cannot name a place beyond 2 GiB. */
#define _FILE_OFFSET_BITS 64 // NOLINT(bugprone-reserved-identifier)

#include <fcntl.h>

#include "platform/common/sockets.h"
#include "platform/file.h"
#include "platform/posix/sigpipe.h"

#ifdef __linux__
#include <sys/sendfile.h>

/* Call it straight after a sendfile or a splice of `size` bytes. It gives that call's error.

   Both are a loop of sends. If a later one meets a reset, it raises SIGPIPE and takes the socket's
   error, yet the call reports only the bytes of the earlier ones. A reader would then see a clean
   end of stream, so an empty send asks whether the connection is still there. */
static int end_send(io_operation *operation, const sigpipe_guard *guard, ssize_t result,
                    size_t size) {
    os_socket *socket = operation->socket;
    int error = result < 0 ? errno : 0;
    if (result > 0 && (size_t)result < size &&
        send(rouse_socket_handle(socket), "", 0, MSG_NOSIGNAL))
        rouse_socket_note(socket, errno);
    rouse_sigpipe_unblock(guard, error == EPIPE || socket->lost);
    if (result > 0) operation->transferred = (size_t)result;
    return error;
}

int rouse_native_send_file(io_operation *operation, size_t size) {
    os_socket *socket = operation->socket;
    off_t offset = (off_t)operation->place->offset;
    sigpipe_guard guard;
    rouse_sigpipe_block(&guard);
    ssize_t result =
        sendfile(rouse_socket_handle(socket), (int)operation->place->handle, &offset, size);
    int error = end_send(operation, &guard, result, size);
    if (result > 0 || error == EAGAIN || error == EINTR) return error;
    /* The fault may be the file's, or its file system may have no sendfile. Nothing has been sent,
       so a read and a send can take over, and they find out which of the two is at fault. */
    rouse_socket_note(socket, error);
    return socket->lost ? socket->lost : ROUSE_ENOTSUP;
}

static bool take_pipe(os_relay *relay) {
    os_pipe_pool *pool = relay->pool;
    if (pool->spare_count) {
        pool->spare_count--;
        relay->pipe[0] = pool->spares[pool->spare_count][0];
        relay->pipe[1] = pool->spares[pool->spare_count][1];
        return true;
    }
    if (pool->open_count == OS_MOST_RELAY_PIPES || pipe2(relay->pipe, O_CLOEXEC | O_NONBLOCK))
        return false;
    pool->open_count++;
    fcntl(relay->pipe[0], F_SETPIPE_SZ, OS_RELAY_PIPE_BYTES); /* a smaller one works too */
    return true;
}

static void return_empty_pipe(os_relay *relay) {
    os_pipe_pool *pool = relay->pool;
    pool->spares[pool->spare_count][0] = relay->pipe[0];
    pool->spares[pool->spare_count][1] = relay->pipe[1];
    pool->spare_count++;
}

static void close_pipe(os_pipe_pool *pool, const int ends[2]) {
    close(ends[0]);
    close(ends[1]);
    pool->open_count--;
}

void rouse_os_relay_use_pool(os_relay *relay, os_pipe_pool *pool) {
    os_pipe_pool *old = relay->pool;
    if (pool == old) return;
    if (relay->in_pipe) close_pipe(old, relay->pipe);
    relay->in_pipe = 0;
    if (old && --old->users == 0)
        while (old->spare_count)
            close_pipe(old, old->spares[--old->spare_count]);
    if (pool) pool->users++;
    relay->pool = pool;
}

/* A splice stops at urgent data, and then says that the socket is empty, or even that it has ended.
   So only its bytes and the connection's errors are believed. For all else, recv is asked. */
int rouse_native_relay_receive(io_operation *operation) {
    os_relay *relay = operation->relay;
    if (!take_pipe(relay)) return ROUSE_ENOTSUP;
    ssize_t result = splice(rouse_socket_handle(operation->socket), NULL, relay->pipe[1], NULL,
                            OS_RELAY_PIPE_BYTES, SPLICE_F_NONBLOCK);
    if (result > 0) {
        operation->transferred = relay->in_pipe = (size_t)result;
        return 0;
    }
    int error = result ? errno : EAGAIN;
    return_empty_pipe(relay);
    bool is_about_splice =
        error == EAGAIN || error == EINVAL || error == ENOSYS || error == EPERM || error == ENOMEM;
    return is_about_splice ? ROUSE_ENOTSUP : error;
}

int rouse_native_relay_send(io_operation *operation) {
    os_relay *relay = operation->relay;
    sigpipe_guard guard;
    rouse_sigpipe_block(&guard);
    ssize_t result = splice(relay->pipe[0], NULL, rouse_socket_handle(operation->socket), NULL,
                            relay->in_pipe, SPLICE_F_NONBLOCK);
    int error = end_send(operation, &guard, result, relay->in_pipe);
    if (error) return error;
    relay->in_pipe -= operation->transferred;
    if (!relay->in_pipe) return_empty_pipe(relay);
    return 0;
}
#endif
