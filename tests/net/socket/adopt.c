/* Sockets that someone else made. They are blocking ones, so a read that ends at its deadline
   shows that adoption changed that. */
#include "system.h"

static test_socket bound_udp_socket(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    raw_socket handle = socket(AF_INET, SOCK_DGRAM, 0);
    REQUIRE(bind(handle, (struct sockaddr *)&address, sizeof address) == 0);
    return (test_socket){.handle = (intptr_t)handle};
}

TASK_CASE(an_adopted_connection_is_a_stream_like_any_other) {
    test_socket listener = test_socket_listen();
    test_socket ours = test_socket_connect(listener.port), theirs = test_socket_accept(&listener);
    EXPECT(test_socket_send_text(&theirs, "from before"));
    rouse_stream *stream;
    REQUIRE_OK(rouse_tcp_adopt(&stream, ours.handle));
    EXPECT_READ(stream, "from before");
    EXPECT(test_other_end_has_no_delay(&theirs));
    rouse_scope *scope = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(scope, test_read_status(stream)), ROUSE_EDEADLINE);
    EXPECT_OK(test_write_text(stream, "bye"));
    rouse_close(stream);
    size_t total;
    EXPECT_STATUS(test_socket_drain(&theirs, &total), ROUSE_EOF);
    EXPECT_EQ(total, 3);
    test_socket_close(&theirs);
    test_socket_close(&listener);
}

static void make_every_close_reset(const test_socket *socket) {
    const struct linger abortive = {.l_onoff = 1, .l_linger = 0};
    REQUIRE(setsockopt((raw_socket)socket->handle, SOL_SOCKET, SO_LINGER,
                       (const option_value *)&abortive, sizeof abortive) == 0);
}

/* With a time instead of 0, SO_LINGER would have a close block the whole thread. */
TASK_CASE(adoption_switches_lingering_off) {
    test_socket listening = test_socket_listen();
    make_every_close_reset(&listening);
    rouse_listener *listener;
    REQUIRE_OK(rouse_listener_adopt(&listener, listening.handle));
    for (int client_closes = 0; client_closes < 2; client_closes++) {
        test_socket connected = test_socket_connect(listening.port);
        make_every_close_reset(&connected);
        test_pair pair;
        REQUIRE_OK(rouse_tcp_adopt(&pair.client, connected.handle));
        REQUIRE_OK(rouse_accept(listener, &pair.server));
        test_close(client_closes ? &pair.client : &pair.server);
        EXPECT_STATUS(test_read_status(client_closes ? pair.server : pair.client), ROUSE_EOF);
        test_pair_close(&pair);
    }
    rouse_listener_close(listener);
}

TASK_CASE(an_adopted_listener_accepts) {
    test_socket listening = test_socket_listen();
    rouse_listener *listener;
    test_pair pair = {0};
    REQUIRE_OK(rouse_listener_adopt(&listener, listening.handle));
    EXPECT_EQ(rouse_listener_port(listener), listening.port);
    rouse_scope *scope = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(scope, rouse_accept(listener, &pair.server)), ROUSE_EDEADLINE);
    REQUIRE_OK(rouse_tcp_connect(&pair.client, listening.address));
    REQUIRE_OK(rouse_accept(listener, &pair.server));
    EXPECT_OK(test_write_text(pair.client, "hello"));
    EXPECT_READ(pair.server, "hello");
    test_pair_close(&pair);
    rouse_listener_close(listener);
}

TASK_CASE(an_adopted_udp_socket_sends_and_receives) {
    rouse_udp *udp;
    rouse_address self;
    char data[8];
    size_t count;
    REQUIRE_OK(rouse_udp_adopt(&udp, bound_udp_socket().handle));
    rouse_scope *scope = test_scope_within(TEST_SOON);
    int status = rouse_udp_recv(udp, data, sizeof data, &count, NULL);
    EXPECT_STATUS(rouse_scope_close(scope, status), ROUSE_EDEADLINE);
    EXPECT_OK(rouse_udp_local_address(udp, &self));
    EXPECT_OK(rouse_udp_send(udp, "me", 2, &self));
    EXPECT_OK(rouse_udp_recv(udp, data, sizeof data, &count, NULL));
    EXPECT_BYTES(data, count, "me");
    rouse_udp_close(udp);
}

TASK_CASE(the_wrong_kind_of_socket_is_refused_and_stays_open) {
    test_socket listening = test_socket_listen(), unconnected = test_socket_bind();
    test_socket datagram = bound_udp_socket();
    rouse_stream *stream;
    rouse_listener *listener;
    rouse_udp *udp;
    size_t handles = test_open_handles();
    EXPECT_STATUS(rouse_tcp_adopt(&stream, -1), ROUSE_EINVAL);
    EXPECT_DETAIL("not a socket");
    EXPECT_STATUS(rouse_tcp_adopt(&stream, listening.handle), ROUSE_EINVAL);
    EXPECT_DETAIL("not connected");
    EXPECT_STATUS(rouse_tcp_adopt(&stream, unconnected.handle), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_tcp_adopt(&stream, datagram.handle), ROUSE_EINVAL);
    EXPECT_DETAIL("not a TCP socket");
    EXPECT_STATUS(rouse_listener_adopt(&listener, datagram.handle), ROUSE_EINVAL);
#ifndef __APPLE__ /* which cannot tell */
    EXPECT_STATUS(rouse_listener_adopt(&listener, unconnected.handle), ROUSE_EINVAL);
    EXPECT_DETAIL("not listening");
#endif
    EXPECT_STATUS(rouse_udp_adopt(&udp, listening.handle), ROUSE_EINVAL);
    EXPECT_DETAIL("not a UDP socket");
    EXPECT(!stream && !listener && !udp);
    EXPECT_EQ(test_open_handles(), handles);
    test_socket_close(&listening);
    test_socket_close(&unconnected);
    test_socket_close(&datagram);
}

TASK_CASE(a_socket_stays_open_when_there_is_no_memory_to_adopt_it) {
    test_socket listener = test_socket_listen();
    test_socket ours = test_socket_connect(listener.port), theirs = test_socket_accept(&listener);
    rouse_stream *stream = NULL;
    for (size_t nth = 1; !stream && !test_failures(); nth++) {
        test_fail_allocation(nth);
        int status = rouse_tcp_adopt(&stream, ours.handle);
        EXPECT(test_fail_allocation(0) || stream);
        EXPECT_STATUS(status, stream ? 0 : ROUSE_ENOMEM);
    }
    EXPECT(test_socket_send_text(&theirs, "still here"));
    EXPECT_READ(stream, "still here");
    rouse_close(stream);
    test_socket_close(&theirs);
    test_socket_close(&listener);
}

#ifdef _WIN32
static test_socket socket_that_blocks(int type) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    SOCKET handle = WSASocketW(AF_INET, type, 0, NULL, 0, 0);
    REQUIRE(bind(handle, (struct sockaddr *)&address, sizeof address) == 0);
    return (test_socket){.handle = (intptr_t)handle};
}

TASK_CASE(a_socket_without_the_overlapped_flag_is_refused_with_the_reason) {
    test_socket server = test_socket_listen(), datagram = socket_that_blocks(SOCK_DGRAM);
    test_socket connected = socket_that_blocks(SOCK_STREAM);
    test_socket listening = socket_that_blocks(SOCK_STREAM);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)server.port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    REQUIRE(connect((SOCKET)connected.handle, (struct sockaddr *)&address, sizeof address) == 0);
    REQUIRE(listen((SOCKET)listening.handle, 1) == 0);
    rouse_stream *stream;
    rouse_listener *listener;
    rouse_udp *udp;
    EXPECT_STATUS(rouse_tcp_adopt(&stream, connected.handle), ROUSE_EINVAL);
    EXPECT_DETAIL("WSA_FLAG_OVERLAPPED");
    EXPECT_STATUS(rouse_listener_adopt(&listener, listening.handle), ROUSE_EINVAL);
    EXPECT_DETAIL("WSA_FLAG_OVERLAPPED");
    EXPECT_STATUS(rouse_udp_adopt(&udp, datagram.handle), ROUSE_EINVAL);
    EXPECT_DETAIL("WSA_FLAG_OVERLAPPED");
    EXPECT(test_socket_send_text(&connected, "still the caller's"));
    test_socket_close(&connected);
    test_socket_close(&listening);
    test_socket_close(&datagram);
    test_socket_close(&server);
}
#else
TASK_CASE(a_unix_socket_is_refused) {
    int ends[2];
    rouse_stream *stream;
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    EXPECT_STATUS(rouse_tcp_adopt(&stream, ends[0]), ROUSE_EINVAL);
    EXPECT_DETAIL("IPv4 or IPv6");
    EXPECT(close(ends[0]) == 0 && close(ends[1]) == 0);
}
#endif
