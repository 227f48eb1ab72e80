#include "platform/win32/afd.h"

#include <stdint.h>

#define IOCTL_AFD_POLL 0x00012024

native_socket rouse_afd_base_handle(native_socket handle) {
    native_socket base;
    DWORD size;
    if (WSAIoctl(handle, SIO_BASE_HANDLE, NULL, 0, &base, sizeof base, &size, NULL, NULL))
        return handle;
    return base;
}

int rouse_afd_poll(native_socket through, native_socket polled, ULONG events, afd_poll *poll,
                   OVERLAPPED *overlapped) {
    *poll = (afd_poll){.timeout.QuadPart = INT64_MAX,
                       .handle_count = 1,
                       .handle = (HANDLE)rouse_afd_base_handle(polled),
                       .events = events};
    return native_result(!DeviceIoControl((HANDLE)through, IOCTL_AFD_POLL, poll, sizeof *poll, poll,
                                          sizeof *poll, NULL, overlapped));
}
