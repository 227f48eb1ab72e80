/* The send whose bytes are in several buffers. */
#include "platform/common/sockets.h"

ptrdiff_t rouse_native_send_parts(const io_operation *operation) {
    WSABUF parts[IO_MOST_PARTS];
    DWORD count = 0, sent;
    for (size_t room = SOCKET_CHUNK_SIZE; room && count < operation->size; count++) {
        const rouse_part *part = &operation->parts[count];
        size_t size = part->size < room ? part->size : room;
        parts[count] = (WSABUF){.len = (ULONG)size, .buf = (char *)part->data};
        room -= size;
    }
    if (WSASend(rouse_socket_handle(operation->socket), parts, count, &sent, 0, NULL, NULL))
        return -1;
    return (ptrdiff_t)sent;
}
