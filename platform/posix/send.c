/* The send whose bytes are in several buffers. */
#include "platform/common/sockets.h"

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
