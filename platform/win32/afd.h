/* The request with which select, WSAPoll and libuv ask the socket driver about readiness. */
#ifndef ROUSE_PLATFORM_WIN32_AFD_H
#define ROUSE_PLATFORM_WIN32_AFD_H

#include "native.h"

enum {
    AFD_POLL_RECEIVE = 0x01,
    AFD_POLL_SEND = 0x04,
    AFD_POLL_DISCONNECT = 0x08,
    AFD_POLL_ABORT = 0x10,
    AFD_POLL_LOCAL_CLOSE = 0x20,
    AFD_POLL_ACCEPT = 0x80,
    AFD_POLL_CONNECT_FAIL = 0x100
};

/* The driver overwrites the question with its answer. */
typedef struct {
    LARGE_INTEGER timeout;
    ULONG handle_count, exclusive;
    HANDLE handle;
    ULONG events;
    LONG status;
} afd_poll;

/* The driver's own handle of a socket. A layered provider hands out others, which it does not know.
 */
native_socket rouse_afd_base_handle(native_socket handle);

/* Starts an overlapped wait for `events` of the socket `polled`. The request is made on `through`,
   which may be any socket, and its packet goes to that one's port. */
int rouse_afd_poll(native_socket through, native_socket polled, ULONG events, afd_poll *poll,
                   OVERLAPPED *overlapped);

#endif
