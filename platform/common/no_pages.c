/* Stands in for posix/pages.c on systems other than Linux, where the bytes go through a buffer. */
#include "platform/common/sockets.h"

#ifndef __linux__
/* Windows has TransmitFile, but it cannot be tried without waiting, so only IOCP can use it. */
int rouse_native_send_file(io_operation *operation, size_t size) {
    (void)operation, (void)size;
    return ROUSE_ENOTSUP;
}

void rouse_os_relay_use_pool(os_relay *relay, os_pipe_pool *pool) {
    (void)relay, (void)pool;
}

int rouse_native_relay_receive(io_operation *operation) {
    (void)operation;
    return ROUSE_ENOTSUP;
}

int rouse_native_relay_send(io_operation *operation) {
    (void)operation;
    return ROUSE_ENOTSUP;
}
#endif
