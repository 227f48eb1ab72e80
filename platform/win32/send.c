/* The sends whose bytes are not in one buffer. */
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

/* TransmitFile has no form that does not wait, so only the IOCP back end can use it. */
int rouse_native_send_file(io_operation *operation, size_t size) {
    (void)operation, (void)size;
    return ROUSE_ENOTSUP;
}
