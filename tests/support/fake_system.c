#include "fake_system.h"

#include <errno.h>

/* A Windows program calls a DLL through a pointer, and it is that which the linker replaces. */
#ifdef _WIN32
#include <mstcpip.h>
#include <mswsock.h>
#ifndef TCP_KEEPCNT
#define TCP_KEEPCNT 16
#endif
#ifndef TCP_MAXRT
#define TCP_MAXRT 5
#endif
#define CALL WSAAPI
// NOLINTBEGIN(bugprone-macro-parentheses): `parameters` is a list in its own parentheses
#define WRAP(result, name, parameters)                                                             \
    extern result(CALL *__real___imp_##name) parameters;                                           \
    static result CALL fake_##name parameters;                                                     \
    result(CALL *__wrap___imp_##name) parameters = fake_##name;                                    \
    static result CALL fake_##name parameters
// NOLINTEND(bugprone-macro-parentheses)
#define REAL(name) __real___imp_##name
#else
#define WRAP(result, name, parameters)                                                             \
    result __real_##name parameters;                                                               \
    result __wrap_##name parameters;                                                               \
    result __wrap_##name parameters
#define REAL(name) __real_##name
#endif

fake_system fake;

typedef struct {
    struct addrinfo entry;
    union {
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } address;
} fake_entry;

static struct addrinfo *make_entry(const char *host) {
    fake_entry *made = calloc(1, sizeof *made);
    if (!made) return NULL;
    made->entry.ai_addr = (struct sockaddr *)&made->address;
    if (inet_pton(AF_INET, host, &made->address.ipv4.sin_addr) == 1) {
        made->entry.ai_family = made->address.ipv4.sin_family = AF_INET;
    } else {
        REQUIRE(inet_pton(AF_INET6, host, &made->address.ipv6.sin6_addr) == 1);
        made->entry.ai_family = made->address.ipv6.sin6_family = AF_INET6;
    }
    return &made->entry;
}

WRAP(void, freeaddrinfo, (struct addrinfo * list)) {
    for (struct addrinfo *next; list; list = next) {
        next = list->ai_next;
        free(list);
    }
}

static int answer(const char *hosts, struct addrinfo **list) {
    *list = NULL;
    char host[64];
    int used;
    for (struct addrinfo **end = list; sscanf(hosts, "%63s%n", host, &used) == 1; hosts += used) {
        if (!(*end = make_entry(host))) {
            freeaddrinfo(*list);
            return EAI_MEMORY;
        }
        end = &(*end)->ai_next;
    }
    return 0;
}

WRAP(int, getaddrinfo,
     (const char *name, const char *service, const struct addrinfo *hints,
      struct addrinfo **list)) {
    (void)service, (void)hints;
    fake.running++;
    int number = ++fake.lookups;
    bool stuck = !strncmp(name, "stuck", 5) && (!fake.healed_after || number <= fake.healed_after);
    for (int naps = 0; stuck && fake.stalling; naps++)
        test_block_thread(ROUSE_MS(naps < 5 ? 1 : 20));
    int result = fake.lookup_error;
    if (!result) result = fake.answer ? answer(fake.answer, list) : EAI_NONAME;
    fake.running--;
    return result;
}

/* IOCP binds before it connects, and the other back ends do not. */
WRAP(int, bind, (raw_socket handle, const struct sockaddr *address, socklen_t size)) {
    if (address->sa_family == AF_INET6 && fake.taken_ipv6_ports) {
        fake.taken_ipv6_ports--;
#ifdef _WIN32
        WSASetLastError(WSAEADDRINUSE);
#else
        errno = EADDRINUSE;
#endif
        return -1;
    }
    if (!fake.source_port) return REAL(bind)(handle, address, size);
    struct sockaddr_in source = {.sin_family = AF_INET,
                                 .sin_port = htons((uint16_t)fake.source_port),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    return REAL(bind)(handle, (struct sockaddr *)&source, sizeof source);
}

WRAP(int, connect, (raw_socket handle, const struct sockaddr *address, socklen_t size)) {
    if (fake.source_port) EXPECT_EQ(bind(handle, address, size), 0);
    return REAL(connect)(handle, address, size);
}

WRAP(int, setsockopt,
     (raw_socket handle, int level, int name, const option_value *value, socklen_t size)) {
    int number = 0;
    if (size == sizeof number) memcpy(&number, value, sizeof number);
    if (level == SOL_SOCKET && name == SO_KEEPALIVE) fake.kept_alive += number;
#ifndef _WIN32
    if (level == IPPROTO_TCP && name == TCP_KEEPIDLE) fake.idle_seconds = number;
    if (level == IPPROTO_TCP && name == TCP_KEEPINTVL) fake.interval_seconds = number;
    if (level == IPPROTO_TCP && name == TCP_USER_TIMEOUT) fake.acknowledge_seconds = number / 1000;
#else
    if (level == IPPROTO_TCP && name == TCP_MAXRT) fake.acknowledge_seconds = number;
#endif
    if (level == IPPROTO_TCP && name == TCP_KEEPCNT) fake.probes = number;
    return REAL(setsockopt)(handle, level, name, value, size);
}

#ifdef _WIN32
WRAP(int, WSAIoctl,
     (SOCKET handle, DWORD code, void *in, DWORD in_size, void *out, DWORD out_size,
      DWORD *returned, OVERLAPPED *overlapped, LPWSAOVERLAPPED_COMPLETION_ROUTINE routine)) {
    int result =
        REAL(WSAIoctl)(handle, code, in, in_size, out, out_size, returned, overlapped, routine);
    if (code == SIO_UDP_CONNRESET || code == _WSAIOW(IOC_VENDOR, 15))
        fake.icmp_reports_off += !*(BOOL *)in;
    if (code == SIO_KEEPALIVE_VALS && result == 0) {
        const struct tcp_keepalive *times = in;
        fake.idle_seconds = (int)times->keepalivetime / 1000;
        fake.interval_seconds = (int)times->keepaliveinterval / 1000;
    }
    return result;
}
#else
WRAP(ssize_t, sendto,
     (int handle, const void *data, size_t size, int flags, const struct sockaddr *peer,
      socklen_t peer_size)) {
    if (!fake.send_buffer_full) return REAL(sendto)(handle, data, size, flags, peer, peer_size);
    errno = EAGAIN;
    return -1;
}

WRAP(int, accept4, (int handle, struct sockaddr *peer, socklen_t *peer_size, int flags)) {
    if (!fake.failing_accepts) return REAL(accept4)(handle, peer, peer_size, flags);
    fake.failing_accepts--;
    errno = fake.accept_error;
    return -1;
}

static bool fails_once(void) {
    int error = atomic_exchange(&fake.next_error, 0);
    if (error) errno = error;
    return error != 0;
}

WRAP(ssize_t, recv, (int handle, void *buffer, size_t capacity, int flags)) {
    return fails_once() ? -1 : REAL(recv)(handle, buffer, capacity, flags);
}

WRAP(ssize_t, send, (int handle, const void *data, size_t size, int flags)) {
    return fails_once() ? -1 : REAL(send)(handle, data, size, flags);
}
#endif

void fake_reset(const char *hosts) {
    fake.answer = hosts;
    fake.healed_after = fake.lookups = fake.source_port = fake.icmp_reports_off = 0;
    fake.kept_alive = fake.idle_seconds = fake.interval_seconds = fake.probes = 0;
    fake.lookup_error = fake.acknowledge_seconds = fake.failing_accepts = fake.taken_ipv6_ports = 0;
    fake.stalling = true;
}

void fake_release(void) {
    fake.stalling = false;
    while (fake.running)
        test_block_thread(ROUSE_MS(1));
}

const char *at_port(const char *host, int port) {
    static char address[300];
    (void)snprintf(address, sizeof address, "%s:%d", host, port);
    return address;
}

silent_server silent_listen(const char *host, int port) {
    silent_server server = {0};
    REQUIRE_OK(rouse_tcp_listen_with(&server.listener, at_port(host, port),
                                     &(rouse_tcp_options){.backlog = 1}));
    const char *address = at_port(host, rouse_listener_port(server.listener));
    for (size_t i = 0; i < COUNT_OF(server.queued); i++) {
        int status = rouse_tcp_connect(&server.queued[i], address);
        if (status == ROUSE_ECONNREFUSED) test_skip("this system refuses when the queue is full");
        REQUIRE_OK(status);
    }
    return server;
}

void silent_close(silent_server *server) {
    for (size_t i = 0; i < COUNT_OF(server->queued); i++)
        rouse_close(server->queued[i]);
    rouse_listener_close(server->listener);
}
