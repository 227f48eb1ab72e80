/* The system's handles beneath streams, listeners and UDP sockets. */
#include "pipes.h"
#include "system.h"

static int port_of(intptr_t handle) {
    struct sockaddr_in address = {0};
    socklen_t size = sizeof address;
    EXPECT(!getsockname((raw_socket)handle, (struct sockaddr *)&address, &size));
    return ntohs(address.sin_port);
}

TASK_CASE(listeners_and_udp_sockets_give_their_own_handles) {
    intptr_t handle;
    test_server server = test_listen();
    EXPECT_OK(rouse_listener_native_handle(server.listener, &handle));
    EXPECT_EQ(port_of(handle), server.port);
    rouse_listener_close(server.listener);

    REQUIRE_OK(rouse_tcp_listen(&server.listener, "localhost:0"));
    EXPECT_STATUS(rouse_listener_native_handle(server.listener, &handle),
                  test_has_ipv6() ? ROUSE_ENOTSUP : 0);
    rouse_listener_close(server.listener);

    rouse_udp *udp;
    rouse_address address;
    REQUIRE_OK(rouse_udp_bind(&udp, "127.0.0.1:0"));
    EXPECT_OK(rouse_udp_local_address(udp, &address));
    EXPECT_OK(rouse_udp_native_handle(udp, &handle));
    EXPECT_EQ(port_of(handle), address.port);
    EXPECT_STATUS(rouse_udp_native_handle(udp, NULL), ROUSE_EINVAL);
    rouse_udp_close(udp);
    EXPECT_STATUS(rouse_listener_native_handle(NULL, &handle), ROUSE_EINVAL);
    EXPECT_EQ(handle, -1);
}

STREAM_CASE(a_stream_gives_the_socket_that_has_its_address_until_it_ends) {
    intptr_t input, output;
    rouse_address address;
    if (rouse_stream_local_address(pair->client, &address) == 0) {
        EXPECT_OK(rouse_stream_native_handle(pair->client, ROUSE_READABLE, &input));
        EXPECT_OK(rouse_stream_native_handle(pair->client, ROUSE_WRITABLE, &output));
        EXPECT_EQ(input, output);
        EXPECT_EQ(port_of(input), address.port);
    }
    EXPECT_STATUS(rouse_stream_native_handle(pair->client, ROUSE_READABLE | ROUSE_WRITABLE, &input),
                  ROUSE_EINVAL);
    rouse_abort(pair->client);
    EXPECT_STATUS(rouse_stream_native_handle(pair->client, ROUSE_READABLE, &input), ROUSE_ECLOSED);
    EXPECT_EQ(input, -1);
}

TASK_CASE(a_stream_in_memory_has_no_handle) {
    test_pair pair = {0};
    intptr_t handle;
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 0));
    EXPECT_STATUS(rouse_stream_native_handle(pair.client, ROUSE_WRITABLE, &handle), ROUSE_ENOTSUP);
    EXPECT_DETAIL("writes to no handle");
    test_pair_close(&pair);
}

TASK_CASE(a_stream_of_pipes_has_a_handle_for_each_direction_that_is_open) {
    test_pipe ends = test_pipe_open();
    intptr_t handle;
    rouse_stream *stream;
    REQUIRE_OK(rouse_pipe_adopt(&stream, ends.read_end, ends.write_end));
    EXPECT_OK(rouse_stream_native_handle(stream, ROUSE_WRITABLE, &handle));
    EXPECT_EQ(handle, ends.write_end);
    EXPECT_OK(rouse_shutdown(stream));
    EXPECT_STATUS(rouse_stream_native_handle(stream, ROUSE_WRITABLE, &handle), ROUSE_ENOTSUP);
    EXPECT_OK(rouse_stream_native_handle(stream, ROUSE_READABLE, &handle));
    EXPECT_EQ(handle, ends.read_end);
    rouse_close(stream);
}

#ifndef _WIN32
TASK_CASE(polling_the_handle_of_a_stream_leaves_the_stream_working) {
    test_pair pair = test_tcp_pair();
    rouse_poll_item item = {.wanted = ROUSE_READABLE};
    REQUIRE_OK(rouse_stream_native_handle(pair.client, ROUSE_READABLE, &item.socket));
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, pair.client);
    rouse_scope *brief = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(brief, rouse_poll(&item, 1)), ROUSE_EDEADLINE);
    EXPECT_OK(rouse_scope_close(scope, test_write_text(pair.server, "hello")));
    EXPECT_BYTES(reader.data, reader.count, "hello");
    test_pair_close(&pair);
}
#endif
