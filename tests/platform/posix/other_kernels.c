/* What macOS does and Linux does not, imitated on Linux. */
#include "harness.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>
#include <unistd.h>

static int spare_descriptor = -1;
static int accepts_without_address, last_backlog, send_error;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
int __real_accept4(int listener, struct sockaddr *peer, socklen_t *size, int flags);
int __wrap_accept4(int listener, struct sockaddr *peer, socklen_t *size, int flags);
int __real_listen(int listener, int backlog);
int __wrap_listen(int listener, int backlog);
ssize_t __real_send(int handle, const void *data, size_t size, int flags);
ssize_t __wrap_send(int handle, const void *data, size_t size, int flags);

int __wrap_accept4(int listener, struct sockaddr *peer, socklen_t *size, int flags) {
    if (accepts_without_address) {
        accepts_without_address--;
        *size = 0;
        return __real_accept4(listener, NULL, NULL, flags);
    }
    int accepted = __real_accept4(listener, peer, size, flags);
    if (accepted >= 0 || errno != EMFILE) return accepted;
    close(spare_descriptor);
    int dropped = __real_accept4(listener, NULL, NULL, flags);
    if (dropped >= 0) close(dropped);
    spare_descriptor = dup(listener);
    errno = EMFILE;
    return -1;
}

int __wrap_listen(int listener, int backlog) {
    last_backlog = backlog;
    return __real_listen(listener, backlog);
}

ssize_t __wrap_send(int handle, const void *data, size_t size, int flags) {
    if (!send_error) return __real_send(handle, data, size, flags);
    errno = send_error;
    send_error = 0;
    return -1;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static int accept_within(rouse_duration timeout, const test_server *server, rouse_stream **stream) {
    rouse_scope *scope = test_scope_within(timeout);
    return rouse_scope_close(scope, rouse_accept(server->listener, stream));
}

static void expect_client(const test_server *server, const char *greeting) {
    rouse_stream *stream;
    REQUIRE_OK(accept_within(ROUSE_SEC(20), server, &stream));
    EXPECT_READ(stream, greeting);
    rouse_close(stream);
}

TASK_CASE(no_client_is_dropped_while_descriptors_are_short) {
    test_server server = test_listen();
    test_socket client = test_socket_connect(server.port);
    REQUIRE(test_socket_send_text(&client, "kept"));
    spare_descriptor = dup((int)client.handle);
    test_exhaust_descriptors(true);
    rouse_stream *stream;
    EXPECT_STATUS(accept_within(ROUSE_MS(50), &server, &stream), ROUSE_EDEADLINE);
    test_exhaust_descriptors(false);
    close(spare_descriptor);
    expect_client(&server, "kept");
    test_socket_close(&client);
    rouse_listener_close(server.listener);
}

TASK_CASE(a_client_that_comes_without_an_address_has_gone_and_is_passed_over) {
    test_server server = test_listen();
    test_socket gone = test_socket_connect(server.port), next = test_socket_connect(server.port);
    REQUIRE(test_socket_send_text(&gone, "gone") && test_socket_send_text(&next, "next"));
    accepts_without_address = 1;
    expect_client(&server, "next");
    test_socket_close(&gone);
    test_socket_close(&next);
    rouse_listener_close(server.listener);
}

TASK_CASE(eprototype_from_a_send_is_a_reset) {
    test_pair pair = test_tcp_pair();
    send_error = EPROTOTYPE;
    EXPECT_STATUS(test_write_text(pair.client, "x"), ROUSE_ECONNRESET);
    test_pair_close(&pair);
}

TASK_CASE(the_default_backlog_is_left_for_the_kernel_to_limit) {
    test_server server = test_listen();
    EXPECT_EQ(last_backlog, INT_MAX);
    rouse_listener_close(server.listener);
}
