/* The settings and questions that Winsock spells differently. */
#include <fcntl.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "platform/common/sockets.h"
#include "platform/simulator.h"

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

int rouse_native_time_acknowledgements(const os_socket *socket, int seconds) {
#if defined(TCP_USER_TIMEOUT)
    return rouse_socket_set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, seconds * 1000);
#elif defined(TCP_RXT_CONNDROPTIME) /* macOS */
    return rouse_socket_set_option(socket, IPPROTO_TCP, TCP_RXT_CONNDROPTIME, seconds);
#elif defined(TCP_MAXUNACKTIME)     /* FreeBSD 14 */
    return rouse_socket_set_option(socket, IPPROTO_TCP, TCP_MAXUNACKTIME, seconds);
#else
    (void)socket, (void)seconds;
    return ROUSE_ENOTSUP;
#endif
}

size_t rouse_os_socket_unacknowledged(const os_socket *socket) {
    if (socket->simulated) return rouse_simnet_unacknowledged(socket->simulated);
    int count = 0;
#if defined(SO_NWRITE) /* macOS */
    socklen_t size = sizeof count;
    int failed = getsockopt(rouse_socket_handle(socket), SOL_SOCKET, SO_NWRITE, &count, &size);
#elif defined(FIONWRITE) /* the BSDs */
    int failed = ioctl(rouse_socket_handle(socket), FIONWRITE, &count);
#else
    int failed = ioctl(rouse_socket_handle(socket), TIOCOUTQ, &count);
#endif
    return failed ? OS_COUNT_UNKNOWN : (size_t)count;
}

bool rouse_native_allows_waits(native_socket handle) {
    (void)handle;
    return true;
}
