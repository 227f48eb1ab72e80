/* Which back ends this build has. */
#include "platform/backend.h"
#include "platform/error.h"

const io_backend_type *rouse_io_backend_type(size_t index) {
    static const io_backend_type *const built[] = {
#ifdef ROUSE_HAS_EPOLL
        &rouse_io_epoll,
#endif
#ifdef ROUSE_HAS_IOCP
        &rouse_io_iocp,
#endif
#ifdef ROUSE_HAS_LIBUV
        &rouse_io_libuv,
#endif
    };
    return index < sizeof built / sizeof(const io_backend_type *) ? built[index] : NULL;
}

#ifndef ROUSE_HAS_LIBUV
int rouse_io_guest_create(io_backend **backend, void *loop, io_guest_turn turn, void *arg) {
    (void)loop, (void)turn, (void)arg;
    *backend = NULL;
    return ROUSE_ENOTSUP;
}
#endif
