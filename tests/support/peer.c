#include "internal.h"

#ifdef _WIN32
typedef SOCKET native_socket;
typedef int transfer_size;
#define MSG_NOSIGNAL 0
#define SHUT_WR SD_SEND
#define poll WSAPoll
#define close_native closesocket
#define was_interrupted() false
#else
#include <errno.h>
#include <poll.h>
#include <unistd.h>
typedef int native_socket;
typedef size_t transfer_size;
#define close_native close
#define was_interrupted() (errno == EINTR)
#endif

static native_socket native(const test_socket *wrapped) {
    return (native_socket)wrapped->handle;
}

static test_socket wrap(native_socket handle) {
    test_socket wrapped = {.handle = (intptr_t)handle};
    REQUIRE(wrapped.handle != -1);
    return wrapped;
}

static test_socket note_address(test_socket bound) {
    struct sockaddr_in address = {0};
    socklen_t size = sizeof address;
    REQUIRE(getsockname(native(&bound), (struct sockaddr *)&address, &size) == 0);
    bound.port = ntohs(address.sin_port);
    (void)snprintf(bound.address, sizeof bound.address, "127.0.0.1:%d", bound.port);
    return bound;
}

static test_socket finish_connection(test_socket connection) {
    int on = 1;
    (void)setsockopt(native(&connection), IPPROTO_TCP, TCP_NODELAY, (const char *)&on, sizeof on);
    return note_address(connection);
}

static struct sockaddr_in loopback(int port) {
    struct sockaddr_in address;
    REQUIRE(uv_ip4_addr("127.0.0.1", port, &address) == 0);
    return address;
}

test_socket test_socket_bind(void) {
    test_socket bound = wrap(socket(AF_INET, SOCK_STREAM, 0));
    struct sockaddr_in address = loopback(0);
    REQUIRE(bind(native(&bound), (struct sockaddr *)&address, sizeof address) == 0);
    return note_address(bound);
}

test_socket test_socket_refuse(void) {
    test_socket bound = test_socket_bind();
#ifdef __APPLE__ /* which leaves a connect to a bound port unanswered */
    test_socket_close(&bound);
#endif
    return bound;
}

test_socket test_socket_listen(void) {
    test_needs_the_system();
    test_socket listener = test_socket_bind();
    REQUIRE(listen(native(&listener), SOMAXCONN) == 0);
    return listener;
}

test_socket test_socket_listen_narrowly(void) {
    test_socket listener = test_socket_bind();
    REQUIRE(listen(native(&listener), 1) == 0);
    return listener;
}

test_socket test_socket_accept(const test_socket *listener) {
    return finish_connection(wrap(accept(native(listener), NULL, NULL)));
}

test_socket test_socket_connect(int port) {
    test_needs_the_system();
    test_socket connection = wrap(socket(AF_INET, SOCK_STREAM, 0));
    struct sockaddr_in address = loopback(port);
    REQUIRE(connect(native(&connection), (struct sockaddr *)&address, sizeof address) == 0);
    return finish_connection(connection);
}

bool test_has_ipv6(void) {
    test_socket probe = {.handle = (intptr_t)socket(AF_INET6, SOCK_STREAM, 0)};
    if (probe.handle == -1) return false;
    struct sockaddr_in6 address;
    REQUIRE(uv_ip6_addr("::1", 0, &address) == 0);
    bool bound = bind(native(&probe), (struct sockaddr *)&address, sizeof address) == 0;
    test_socket_close(&probe);
    return bound;
}

bool test_socket_send(const test_socket *connection, const void *data, size_t size) {
    for (const char *next = data; size > 0;) {
        ssize_t sent = send(native(connection), next, (transfer_size)size, MSG_NOSIGNAL);
        if (sent < 0 && was_interrupted()) continue;
        if (sent < 0) return false;
        next += sent;
        size -= (size_t)sent;
    }
    return true;
}

bool test_socket_send_text(const test_socket *connection, const char *text) {
    return test_socket_send(connection, text, strlen(text));
}

static int wait_for_input(const test_socket *connection, int timeout_ms) {
    struct pollfd watched = {.fd = native(connection), .events = POLLIN};
    while (poll(&watched, 1, timeout_ms) < 0)
        REQUIRE(was_interrupted());
    return watched.revents;
}

bool test_socket_is_ready(const test_socket *connection, int timeout_ms) {
    return wait_for_input(connection, timeout_ms) != 0;
}

int test_socket_receive(const test_socket *connection, void *buffer, size_t capacity,
                        size_t *count) {
    /* Wine's recv can give 0 for a reset; only the poll tells it from a half-close. */
    bool failed = wait_for_input(connection, -1) & POLLERR;
    ssize_t received = recv(native(connection), buffer, (transfer_size)capacity, 0);
    *count = received > 0 ? (size_t)received : 0;
    if (received > 0) return 0;
    return received < 0 || failed ? ROUSE_ECONNRESET : ROUSE_EOF;
}

int test_socket_drain(const test_socket *connection, size_t *total) {
    char buffer[16384];
    size_t sum = 0;
    int status = 0;
    for (size_t count = 0; !status; sum += count)
        status = test_socket_receive(connection, buffer, sizeof buffer, &count);
    if (total) *total = sum;
    return status;
}

bool test_other_end_has_no_delay(const test_socket *connection) {
    /* Descriptors and handles alike are small numbers. */
    for (native_socket candidate = 0; candidate < 2048; candidate++) {
        struct sockaddr_in address = {0};
        socklen_t size = sizeof address;
        if (getpeername(candidate, (struct sockaddr *)&address, &size) != 0) continue;
        if (address.sin_family != AF_INET || ntohs(address.sin_port) != connection->port) continue;
        int on = 0;
        size = sizeof on;
        return getsockopt(candidate, IPPROTO_TCP, TCP_NODELAY, (char *)&on, &size) == 0 && on;
    }
    FAIL("no socket of this process is connected to %s", connection->address);
    return false;
}

void test_socket_half_close(const test_socket *connection) {
    EXPECT(shutdown(native(connection), SHUT_WR) == 0);
}

void test_socket_reset(test_socket *connection) {
    struct linger at_once = {.l_onoff = 1, .l_linger = 0};
    EXPECT(setsockopt(native(connection), SOL_SOCKET, SO_LINGER, (const char *)&at_once,
                      sizeof at_once) == 0);
    test_socket_close(connection);
}

void test_socket_close(test_socket *connection) {
    if (connection->handle != -1) close_native(native(connection));
    connection->handle = -1;
}

struct test_peer {
    test_socket listener;
    test_peer_script script;
    void *arg;
    uv_thread_t thread;
};

static void serve_one_connection(void *arg) {
    test_peer *peer = arg;
    test_socket connection = test_socket_accept(&peer->listener);
    peer->script(&connection, peer->arg);
    test_socket_close(&connection);
}

test_peer *test_peer_start(test_peer_script script, void *arg) {
    test_peer *peer = malloc(sizeof *peer);
    REQUIRE(peer);
    *peer = (test_peer){.listener = test_socket_listen(), .script = script, .arg = arg};
    REQUIRE(uv_thread_create(&peer->thread, serve_one_connection, peer) == 0);
    return peer;
}

const char *test_peer_address(const test_peer *peer) {
    return peer->listener.address;
}

void test_peer_join(test_peer *peer) {
    REQUIRE(uv_thread_join(&peer->thread) == 0);
    test_socket_close(&peer->listener);
    free(peer);
}
