/* Completions made from readiness, for epoll and libuv. An operation is one non-blocking call,
 * repeated when the socket may be ready, so withdrawing it can never lose a byte. */
#ifndef ROUSE_PLATFORM_COMMON_READINESS_H
#define ROUSE_PLATFORM_COMMON_READINESS_H

#include "platform/backend.h"

typedef struct {
    rouse_link waiting;
    bool worth_trying; /* false only while an event is sure to announce the next chance */
} ready_direction;

/* The directions are separate so that one's event can never disarm the other. */
typedef struct {
    ready_direction in, out;
    /* A short read has emptied the socket, so the next would only say EAGAIN: unless a FIN, an
       error or urgent data shared the last edge. The back end sets this when it sees those. */
    bool short_read_proves_nothing;
    bool peer_has_ended; /* the back end sets this if it sees a FIN */
} ready_socket;

void rouse_ready_init(ready_socket *ready);

/* As io_backend_type.submit. */
bool rouse_ready_submit(ready_socket *ready, io_operation *operation);

/* As io_backend_type.cancel. */
bool rouse_ready_cancel(io_backend *backend, io_operation *operation);

/* Finishes as many of the operations that wait in `direction` as will. */
void rouse_ready_resume(io_backend *backend, ready_socket *ready, ready_direction *direction);

#endif
