/* Addresses as values, and those of sockets. */
#include "system.h"

static void expect_form(const char *given, const char *wanted) {
    rouse_address address;
    size_t count;
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    EXPECT_OK(rouse_resolve(given, &address, 1, &count));
    EXPECT_TEXT(rouse_address_format(&address, text), wanted);
}

PLAIN_CASE(numeric_addresses_read_and_print_outside_a_task) {
    expect_form("127.0.0.1:0080", "127.0.0.1:80");
    expect_form("[0:0::0001]:65535", "[::1]:65535");
    expect_form("[FE80::1%4294967295]:0", "[fe80::1%4294967295]:0");
    expect_form("[::ffff:127.0.0.1]:1", "127.0.0.1:1");
    expect_form("localhost:1", "127.0.0.1:1");
#ifdef __linux__
    expect_form("[fe80::1%lo]:1", "[fe80::1%1]:1");
#endif
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    EXPECT_TEXT(rouse_address_format(NULL, text), "");
    EXPECT_TEXT(rouse_address_format(&(rouse_address){0}, text), "");
}

PLAIN_CASE(resolve_needs_room_for_its_results) {
    rouse_address address;
    size_t count = 1;
    EXPECT_STATUS(rouse_resolve("127.0.0.1:1", &address, 0, &count), ROUSE_EINVAL);
    EXPECT_EQ(count, 0);
    EXPECT_STATUS(rouse_resolve("127.0.0.1:1", NULL, 1, &count), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_resolve("127.0.0.1:1", &address, 1, NULL), ROUSE_EINVAL);
}

static void expect_mirrored(rouse_stream *one, rouse_stream *other, int version) {
    rouse_address local, peer;
    EXPECT_OK(rouse_stream_local_address(one, &local));
    EXPECT_OK(rouse_stream_peer_address(other, &peer));
    EXPECT(memcmp(&local, &peer, sizeof local) == 0);
    EXPECT_EQ(local.version, version);
    EXPECT(local.port != 0);
}

static void expect_addresses(const char *listen_address, const char *host, int version) {
    rouse_listener *listener;
    REQUIRE_OK(rouse_tcp_listen(&listener, listen_address));
    char address[64], text[ROUSE_ADDRESS_TEXT_SIZE];
    (void)snprintf(address, sizeof address, "%s:%d", host, rouse_listener_port(listener));
    test_pair pair = {0};
    REQUIRE_OK(rouse_tcp_connect(&pair.client, address));
    REQUIRE_OK(rouse_accept(listener, &pair.server));
    expect_mirrored(pair.client, pair.server, version);
    expect_mirrored(pair.server, pair.client, version);
    rouse_address peer;
    EXPECT_OK(rouse_stream_peer_address(pair.client, &peer));
    EXPECT_TEXT(rouse_address_format(&peer, text), address);
    test_pair_close(&pair);
    rouse_listener_close(listener);
}

TASK_CASE(each_end_knows_both_addresses) {
    expect_addresses("127.0.0.1:0", "127.0.0.1", 4);
}

TASK_CASE(each_end_knows_both_ipv6_addresses) {
    if (!test_has_ipv6()) test_skip("this machine has no [::1]");
    expect_addresses("[::1]:0", "[::1]", 6);
}

TASK_CASE(the_peer_is_still_known_after_its_reset) {
    test_server server = test_listen();
    test_socket client = test_socket_connect(server.port);
    rouse_stream *stream;
    REQUIRE_OK(rouse_accept(server.listener, &stream));
    int port = client.port;
    test_socket_reset(&client);
    EXPECT_STATUS(test_read_status(stream), ROUSE_ECONNRESET);
    rouse_address peer;
    EXPECT_OK(rouse_stream_peer_address(stream, &peer));
    EXPECT_EQ(peer.port, port);
    rouse_close(stream);
    rouse_listener_close(server.listener);
}

TASK_CASE(an_aborted_or_missing_stream_has_no_address) {
    test_pair pair = test_tcp_pair();
    rouse_address address = {.version = 4};
    EXPECT_STATUS(rouse_stream_peer_address(NULL, &address), ROUSE_EINVAL);
    EXPECT_EQ(address.version, 0);
    EXPECT_STATUS(rouse_stream_peer_address(pair.client, NULL), ROUSE_EINVAL);
    rouse_abort(pair.client);
    EXPECT_STATUS(rouse_stream_local_address(pair.client, &address), ROUSE_ECLOSED);
    test_pair_close(&pair);
}

static int pass_read(void *transport, void *buffer, size_t capacity, size_t *count) {
    return rouse_read(transport, buffer, capacity, count);
}

static int pass_write(void *transport, const void *data, size_t size, size_t *count) {
    return rouse_write_some(transport, data, size, count);
}

TASK_CASE(addresses_are_found_through_wrapping_streams) {
    static const rouse_stream_driver driver = {.read = pass_read, .write_some = pass_write};
    test_pair pair = test_tcp_pair();
    for (int layer = 0; layer < 2; layer++)
        REQUIRE_OK(rouse_stream_create(&pair.client, &driver, pair.client, pair.client));
    expect_mirrored(pair.client, pair.server, 4);
    expect_mirrored(pair.server, pair.client, 4);
    test_pair_close(&pair);
}

TASK_CASE(a_stream_in_memory_has_no_address) {
    test_pair pair = {0};
    rouse_address address;
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 16));
    EXPECT_STATUS(rouse_stream_peer_address(pair.client, &address), ROUSE_ENOTSUP);
    test_pair_close(&pair);
}
