/* The IOCP back end. Receives are in receive.c, the other operations in overlapped.c. */
#include "platform/win32/iocp.h"

#include <stdlib.h>

#include "platform/clock.h"
#include "platform/watch.h"

enum { MOST_BATCHES = 512 };

static iocp_backend *self_of(io_backend *backend) {
    return ROUSE_CONTAINER(backend, iocp_backend, base);
}

static int backend_create(io_backend **backend) {
    iocp_backend *self = calloc(1, sizeof *self);
    if (!self) return ROUSE_ENOMEM;
    self->port = CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, 1);
    if (!self->port) {
        int error = (int)GetLastError();
        free(self);
        return error;
    }
    rouse_iocp_alarm_open(&self->alarm);
    rouse_io_backend_init(&self->base, &rouse_io_iocp);
    *backend = &self->base;
    return 0;
}

/* Only cancelled probes are left, and their memory is the kernel's until their packets come. */
static void backend_destroy(io_backend *backend) {
    iocp_backend *self = self_of(backend);
    rouse_io_watcher_destroy(backend);
    while (self->outstanding)
        rouse_iocp_dequeue(self, INFINITE);
    rouse_iocp_alarm_close(&self->alarm);
    CloseHandle(self->port);
    free(self);
}

static int backend_attach(io_backend *backend, os_socket *socket) {
    (void)backend;
    iocp_socket *attached = malloc(sizeof *attached);
    if (!attached) return ROUSE_ENOMEM;
    *attached =
        (iocp_socket){.socket = socket, .worth_trying = true, .close_after_probe = INVALID_SOCKET};
    socket->attachment = attached;
    return 0;
}

static bool is_receive(const io_operation *operation) {
    return operation->kind == IO_RECEIVE || operation->kind == IO_RECEIVE_FROM;
}

static bool backend_submit(io_backend *backend, io_operation *operation) {
    return is_receive(operation) ? rouse_iocp_receive(self_of(backend), operation)
                                 : rouse_iocp_start(self_of(backend), operation);
}

static bool backend_cancel(io_backend *backend, io_operation *operation) {
    (void)backend;
    if (is_receive(operation))
        rouse_iocp_withdraw_receive(operation);
    else
        rouse_iocp_ask_to_cancel(operation);
    return is_receive(operation);
}

/* The port's own timeout stays, for where there is no alarm. */
static DWORD plan_timeout_ms(iocp_backend *self, int64_t until_ns) {
    if (until_ns == ROUSE_NEVER_NS) return INFINITE;
    DWORD timeout_ms = until_ns ? rouse_os_timeout_ms(until_ns) : 0;
    return timeout_ms && rouse_iocp_alarm_set(&self->alarm, self->port, until_ns) ? timeout_ms : 0;
}

static void backend_wait(io_backend *backend, int64_t until_ns) {
    DWORD timeout_ms = plan_timeout_ms(self_of(backend), until_ns);
    for (int batch = 0; batch < MOST_BATCHES; batch++, timeout_ms = 0)
        if (!rouse_iocp_dequeue(self_of(backend), timeout_ms)) return;
}

static void backend_wake(io_backend *backend) {
    rouse_iocp_post(self_of(backend)->port, NULL);
}

const io_backend_type rouse_io_iocp = {
    .name = "iocp",
    .create = backend_create,
    .destroy = backend_destroy,
    .attach = backend_attach,
    .detach = rouse_iocp_detach,
    .close = rouse_iocp_close,
    .submit = backend_submit,
    .cancel = backend_cancel,
    .wait = backend_wait,
    .wake = backend_wake,
};
