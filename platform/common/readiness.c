#include "platform/common/readiness.h"

#include "platform/common/sockets.h"

void rouse_ready_init(ready_socket *ready) {
    *ready = (ready_socket){.in.worth_trying = true, .out.worth_trying = true};
    rouse_list_init(&ready->in.waiting);
    rouse_list_init(&ready->out.waiting);
}

/* Only on TCP does a short read show that. A terminal, for one, gives a line at a time. */
static bool emptied_socket(const ready_socket *ready, const io_operation *operation) {
    return operation->kind == IO_RECEIVE && operation->socket->kind == OS_STREAM &&
           !operation->error && operation->transferred < operation->size &&
           operation->transferred < SOCKET_CHUNK_SIZE && !ready->short_read_proves_nothing &&
           !(operation->relay && operation->relay->in_pipe);
}

static bool attempt(ready_socket *ready, ready_direction *direction, io_operation *operation) {
    bool finished = rouse_socket_attempt(operation);
    direction->worth_trying = finished && !emptied_socket(ready, operation);
    if (ready->peer_has_ended && operation->kind == IO_RECEIVE && operation->relay)
        operation->relay->end_has_arrived = true;
    return finished;
}

bool rouse_ready_submit(ready_socket *ready, io_operation *operation) {
    io_kind kind = operation->kind;
    bool inward = kind == IO_RECEIVE || kind == IO_RECEIVE_FROM || kind == IO_ACCEPT ||
                  kind == IO_COLLECT || kind == IO_AWAIT_INPUT;
    ready_direction *direction = inward ? &ready->in : &ready->out;
    if (kind == IO_CONNECT) {
        if (rouse_socket_start_connect(operation)) return true;
        ready->in.worth_trying = false; /* whatever the peer sends will bring an event */
    } else if (direction->worth_trying || operation->socket->lost) {
        if (attempt(ready, direction, operation)) return true;
    }
    rouse_list_append(&direction->waiting, &operation->link);
    return false;
}

bool rouse_ready_cancel(io_backend *backend, io_operation *operation) {
    (void)backend;
    rouse_list_remove(&operation->link);
    return true;
}

void rouse_ready_resume(io_backend *backend, ready_socket *ready, ready_direction *direction) {
    direction->worth_trying = true;
    while (direction->worth_trying && !rouse_list_is_empty(&direction->waiting)) {
        io_operation *operation = ROUSE_CONTAINER(direction->waiting.next, io_operation, link);
        if (!attempt(ready, direction, operation)) return;
        rouse_list_remove(&operation->link);
        rouse_io_finish(backend, operation);
    }
}
