/* The settings and questions that POSIX spells differently. */
#include <string.h>

#include "platform/common/sockets.h"
#include "platform/simulator.h"

#include <mstcpip.h>
#include <winternl.h>

/* MinGW's headers lack these. */
#ifndef SIO_UDP_NETRESET
#define SIO_UDP_NETRESET _WSAIOW(IOC_VENDOR, 15)
#endif
#ifndef SIO_TCP_INITIAL_RTO
#define SIO_TCP_INITIAL_RTO _WSAIOW(IOC_VENDOR, 17)
#endif
#ifndef TCP_MAXRT
#define TCP_MAXRT 5
#endif
#ifndef TCP_KEEPCNT
#define TCP_KEEPCNT 16
#endif

static int control(native_socket handle, DWORD code, void *value, DWORD size) {
    DWORD returned;
    return native_result(WSAIoctl(handle, code, value, size, NULL, 0, &returned, NULL, NULL));
}

/* Windows writes zones as numbers. */
uint32_t rouse_os_interface_number(const char *name) {
    (void)name;
    return 0;
}

/* Windows answers a refusal by sending its SYN again for two seconds, though on loopback nothing
   can have been lost. Versions that cannot be told otherwise are only slower. */
void rouse_os_socket_prepare_connect(os_socket *socket, const os_address *address) {
    if (socket->simulated) return;
    static const uint8_t ipv6_loopback[16] = {[15] = 1};
    struct {
        USHORT round_trip;
        UCHAR retransmissions;
    } unspecified_and_none = {(USHORT)-1, (UCHAR)-2};
    bool is_loopback = address->family == OS_IPV4
                           ? address->bytes[0] == 127
                           : memcmp(address->bytes, ipv6_loopback, sizeof ipv6_loopback) == 0;
    if (is_loopback)
        control(rouse_socket_handle(socket), SIO_TCP_INITIAL_RTO, &unspecified_and_none,
                sizeof unspecified_and_none);
}

int rouse_native_adopt(native_socket handle) {
    SetHandleInformation((HANDLE)handle, HANDLE_FLAG_INHERIT, 0);
    return rouse_native_set_nonblocking(handle);
}

/* Else even an unconnected socket's receive fails after a closed port or an expired TTL. */
void rouse_native_ignore_icmp(native_socket handle) {
    BOOL report = FALSE;
    control(handle, SIO_UDP_CONNRESET, &report, sizeof report);
    control(handle, SIO_UDP_NETRESET, &report, sizeof report);
}

int rouse_native_time_keep_alive(const os_socket *socket, const os_keep_alive *keep_alive) {
    struct tcp_keepalive times = {.onoff = 1,
                                  .keepalivetime = (ULONG)keep_alive->idle_seconds * 1000,
                                  .keepaliveinterval = (ULONG)keep_alive->interval_seconds * 1000};
    /* Before Windows 10 1703 this fails, and the count is always 10. */
    rouse_socket_set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, keep_alive->probes);
    return control(rouse_socket_handle(socket), SIO_KEEPALIVE_VALS, &times, sizeof times);
}

/* Windows has had this option since Vista. Wine lacks it, and there it has no effect. */
int rouse_native_time_acknowledgements(const os_socket *socket, int seconds) {
    int error = rouse_socket_set_option(socket, IPPROTO_TCP, TCP_MAXRT, seconds);
    return error == WSAENOPROTOOPT ? 0 : error;
}

/* SIO_TCP_INFO counts the bytes in flight, but not those that have yet to be sent. */
size_t rouse_os_socket_unacknowledged(const os_socket *socket) {
    if (socket->simulated) return rouse_simnet_unacknowledged(socket->simulated);
    (void)socket;
    return OS_COUNT_UNKNOWN;
}

/* On a socket without WSA_FLAG_OVERLAPPED, an overlapped call blocks the thread until it is done.
   Winsock cannot be asked for that flag, but the kernel keeps it as the mode of the handle. A
   layered provider's handle may have no mode, and is then taken on trust. */
bool rouse_native_allows_waits(native_socket handle) {
    enum { MODE_INFORMATION = 16, SYNCHRONOUS_MODES = 0x10 | 0x20 };
    typedef LONG(NTAPI * query_call)(HANDLE, IO_STATUS_BLOCK *, void *, ULONG, int);
    FARPROC found = GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "NtQueryInformationFile");
    query_call query = (query_call)(void (*)(void))found;
    IO_STATUS_BLOCK result;
    ULONG mode = 0;
    return query((HANDLE)handle, &result, &mode, sizeof mode, MODE_INFORMATION) != 0 ||
           !(mode & SYNCHRONOUS_MODES);
}
