/* The settings and questions that Winsock spells differently. */
#include <fcntl.h>
#include <net/if.h>

#include "platform/common/sockets.h"

#ifndef TCP_KEEPIDLE
#define TCP_KEEPIDLE TCP_KEEPALIVE /* macOS */
#endif

uint32_t rouse_os_interface_number(const char *name) {
    return if_nametoindex(name);
}

void rouse_os_socket_prepare_connect(os_socket *socket, const os_address *address) {
    (void)socket, (void)address;
}

int rouse_native_adopt(native_socket handle) {
    int flags = fcntl(handle, F_GETFL);
    return native_result(flags < 0 || fcntl(handle, F_SETFD, FD_CLOEXEC) < 0 ||
                         fcntl(handle, F_SETFL, flags | O_NONBLOCK) < 0);
}

/* Only a connected socket gets them here, and that cannot be switched off. */
void rouse_native_ignore_icmp(native_socket handle) {
    (void)handle;
}

int rouse_native_time_keep_alive(const os_socket *socket, const os_keep_alive *keep_alive) {
    return native_result(
        rouse_socket_set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, keep_alive->idle_seconds) ||
        rouse_socket_set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, keep_alive->interval_seconds) ||
        rouse_socket_set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, keep_alive->probes));
}
