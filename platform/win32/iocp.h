/* What the parts of the IOCP back end share: iocp.c, receive.c and overlapped.c. */
#ifndef ROUSE_PLATFORM_WIN32_IOCP_H
#define ROUSE_PLATFORM_WIN32_IOCP_H

#include "platform/win32/port.h"

/* A socket's attachment. It outlives the socket until a pending probe's packet has come. */
typedef struct {
    os_socket *socket; /* NULL once it is detached */
    iocp_route route;
    iocp_request probe;
    bool probing;
    bool worth_trying; /* a recv is not sure to say WSAEWOULDBLOCK */
    io_operation *reader;
    native_socket close_after_probe;
} iocp_socket;

/* These are as io_backend_type's submit, cancel, detach and close. */
bool rouse_iocp_receive(iocp_backend *backend, io_operation *operation);
void rouse_iocp_withdraw_receive(io_operation *operation);
void rouse_iocp_detach(io_backend *backend, os_socket *socket);
void rouse_iocp_close(io_backend *backend, os_socket *socket, bool reset);

/* Submit and cancel for everything but receives. */
bool rouse_iocp_start(iocp_backend *backend, io_operation *operation);
void rouse_iocp_ask_to_cancel(io_operation *operation);

#endif
