/* The sends whose bytes are not in one buffer. */
/* Without this, a 32-bit system cannot name a place beyond 2 GiB. */
#define _FILE_OFFSET_BITS 64 // NOLINT(bugprone-reserved-identifier)

#ifdef __linux__
#include <sys/sendfile.h>
#endif

#include "platform/common/sockets.h"
#include "platform/file.h"
#include "platform/posix/sigpipe.h"

ptrdiff_t rouse_native_send_parts(const io_operation *operation) {
    struct iovec parts[IO_MOST_PARTS];
    struct msghdr message = {.msg_iov = parts};
    for (size_t room = SOCKET_CHUNK_SIZE, index = 0; room && index < operation->size; index++) {
        const rouse_part *part = &operation->parts[index];
        size_t size = part->size < room ? part->size : room;
        parts[message.msg_iovlen++] = (struct iovec){(void *)part->data, size};
        room -= size;
    }
    return sendmsg(rouse_socket_handle(operation->socket), &message, MSG_NOSIGNAL);
}

#ifdef __linux__
int rouse_native_send_file(io_operation *operation, size_t size) {
    os_socket *socket = operation->socket;
    off_t offset = (off_t)operation->place->offset;
    sigpipe_guard guard;
    rouse_sigpipe_block(&guard);
    ssize_t result =
        sendfile(rouse_socket_handle(socket), (int)operation->place->handle, &offset, size);
    int error = result < 0 ? errno : 0;
    /* sendfile is a loop of sends. If a later one meets a reset, it raises SIGPIPE and takes the
       socket's error, yet the call reports only the bytes of the earlier ones. A reader would then
       see a clean end of stream, so an empty send asks whether the connection is still there. */
    if (result > 0 && (size_t)result < size &&
        send(rouse_socket_handle(socket), "", 0, MSG_NOSIGNAL))
        rouse_socket_note(socket, errno);
    rouse_sigpipe_unblock(&guard, error == EPIPE || socket->lost);
    if (result > 0) operation->transferred = (size_t)result;
    if (result > 0 || error == EAGAIN || error == EINTR) return error;
    /* The fault may be the file's, or its file system may have no sendfile. Nothing has been sent,
       so a read and a send can take over, and they find out which of the two is at fault. */
    rouse_socket_note(socket, error);
    return socket->lost ? socket->lost : ROUSE_ENOTSUP;
}
#else
int rouse_native_send_file(io_operation *operation, size_t size) {
    (void)operation, (void)size;
    return ROUSE_ENOTSUP;
}
#endif
