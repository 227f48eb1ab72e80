#include "system.h"

typedef struct {
    rouse_udp *server, *client; /* the client is connected to the server */
    rouse_address server_address, client_address;
} udp_pair;

static udp_pair make_pair(const char *address) {
    udp_pair pair;
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    REQUIRE_OK(rouse_udp_bind(&pair.server, address));
    REQUIRE_OK(rouse_udp_local_address(pair.server, &pair.server_address));
    REQUIRE_OK(rouse_udp_connect(&pair.client, rouse_address_format(&pair.server_address, text)));
    REQUIRE_OK(rouse_udp_local_address(pair.client, &pair.client_address));
    return pair;
}

static void close_pair(udp_pair *pair) {
    rouse_udp_close(pair->server);
    rouse_udp_close(pair->client);
}

/* Receives into eight bytes. */
static void expect_datagram(rouse_udp *udp, int status, const char *text,
                            const rouse_address *from) {
    char data[8];
    size_t count = 99;
    rouse_address sender;
    EXPECT_STATUS(rouse_udp_recv(udp, data, sizeof data, &count, &sender), status);
    EXPECT_BYTES(data, count, text);
    EXPECT(memcmp(&sender, from, sizeof sender) == 0);
}

static int receive_task(void *udp) {
    char data[8];
    size_t count;
    return rouse_udp_recv(udp, data, sizeof data, &count, NULL);
}

static void expect_silence(rouse_udp *udp) {
    rouse_scope *scope = test_scope_within(ROUSE_MS(50));
    EXPECT_STATUS(rouse_scope_close(scope, receive_task(udp)), ROUSE_EDEADLINE);
}

static void expect_exchange(const char *address) {
    udp_pair pair = make_pair(address);
    EXPECT_OK(rouse_udp_send(pair.client, "ping", 4, NULL));
    expect_datagram(pair.server, 0, "ping", &pair.client_address);
    EXPECT_OK(rouse_udp_send(pair.server, "pong", 4, &pair.client_address));
    expect_datagram(pair.client, 0, "pong", &pair.server_address);
    close_pair(&pair);
}

TASK_CASE(datagrams_go_both_ways) {
    expect_exchange("127.0.0.1:0");
}

TASK_CASE(datagrams_go_both_ways_over_ipv6) {
    if (!test_has_ipv6()) test_skip("this machine has no [::1]");
    expect_exchange("[::1]:0");
}

TASK_CASE(an_ipv6_socket_deals_with_ipv4_peers_as_ipv4) {
    if (!test_has_ipv6()) test_skip("this machine has no [::1]");
    /* Like "[::]", but on loopback alone. */
    struct sockaddr_in6 mapped = {.sin6_family = AF_INET6};
    REQUIRE(inet_pton(AF_INET6, "::ffff:127.0.0.1", &mapped.sin6_addr) == 1);
    raw_socket handle = socket(AF_INET6, SOCK_DGRAM, 0);
    int off = 0;
    REQUIRE(setsockopt(handle, IPPROTO_IPV6, IPV6_V6ONLY, (char *)&off, sizeof off) == 0);
    REQUIRE(bind(handle, (struct sockaddr *)&mapped, sizeof mapped) == 0);
    udp_pair pair = make_pair("127.0.0.1:0");
    rouse_udp *dual;
    rouse_address address;
    REQUIRE_OK(rouse_udp_adopt(&dual, (intptr_t)handle));
    EXPECT_OK(rouse_udp_local_address(dual, &address));
    EXPECT_EQ(address.version, 4);
    EXPECT_OK(rouse_udp_send(dual, "out", 3, &pair.server_address));
    expect_datagram(pair.server, 0, "out", &address);
    EXPECT_OK(rouse_udp_send(pair.server, "back", 4, &address));
    expect_datagram(dual, 0, "back", &pair.server_address);
    rouse_udp_close(dual);
    close_pair(&pair);
}

static int send_each_size(void *client) {
    static const size_t sizes[] = {0, 9, 8, 0, 1};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        EXPECT_OK(rouse_udp_send(client, sizes[i] ? "123456789" : NULL, sizes[i], NULL));
        EXPECT_OK(rouse_sleep(ROUSE_MS(2)));
    }
    return 0;
}

TASK_CASE(empty_and_truncated_datagrams_are_reported_whether_queued_or_awaited) {
    udp_pair pair = make_pair("127.0.0.1:0");
    for (int awaited = 0; awaited < 2; awaited++) {
        rouse_scope *scope = test_scope();
        EXPECT_OK(awaited ? rouse_spawn(scope, send_each_size, pair.client)
                          : send_each_size(pair.client));
        expect_datagram(pair.server, 0, "", &pair.client_address);
        expect_datagram(pair.server, ROUSE_ETRUNCATED, "12345678", &pair.client_address);
        EXPECT_DETAIL("8 bytes");
        expect_datagram(pair.server, 0, "12345678", &pair.client_address);
        expect_datagram(pair.server, 0, "", &pair.client_address);
        expect_datagram(pair.server, 0, "1", &pair.client_address);
        EXPECT_OK(rouse_scope_close(scope, 0));
    }
    close_pair(&pair);
}

TASK_CASE(the_largest_datagram_arrives_and_a_larger_one_is_too_big) {
    static char sent[65508], received[65536];
    udp_pair pair = make_pair("127.0.0.1:0");
    size_t count;
    test_fill_pattern(sent, sizeof sent, 0);
    EXPECT_STATUS(rouse_udp_send(pair.client, sent, 65508, NULL), ROUSE_ETOOBIG);
    EXPECT_OK(rouse_udp_send(pair.client, sent, 65507, NULL));
    EXPECT_OK(rouse_udp_recv(pair.server, received, sizeof received, &count, NULL));
    EXPECT_EQ(count, 65507);
    EXPECT(test_is_pattern(received, count, 0));
    close_pair(&pair);
}

TASK_CASE(an_interrupted_receive_loses_nothing) {
    udp_pair pair = make_pair("127.0.0.1:0");
    expect_silence(pair.server);
    EXPECT_OK(rouse_udp_send(pair.client, "kept", 4, NULL));
    rouse_scope *scope = test_scope_cancelled();
    expect_datagram(pair.server, ROUSE_ECANCELED, "", &(rouse_address){0});
    EXPECT_STATUS(rouse_udp_send(pair.client, "never", 5, NULL), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
    expect_datagram(pair.server, 0, "kept", &pair.client_address);
    expect_silence(pair.server);
    close_pair(&pair);
}

TASK_CASE(a_closed_port_is_silent_and_costs_no_later_datagram) {
    udp_pair pair = make_pair("127.0.0.1:0");
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    rouse_udp_close(pair.server);
    EXPECT_OK(rouse_udp_send(pair.client, "lost", 4, NULL));
    expect_silence(pair.client);
    EXPECT_OK(rouse_udp_send(pair.client, "lost", 4, NULL));
    EXPECT_OK(rouse_udp_send(pair.client, "lost", 4, NULL));
    EXPECT_OK(rouse_sleep(TEST_SOON));
    REQUIRE_OK(rouse_udp_bind(&pair.server, rouse_address_format(&pair.server_address, text)));
    EXPECT_OK(rouse_udp_send(pair.client, "found", 5, NULL));
    expect_datagram(pair.server, 0, "found", &pair.client_address);
    rouse_udp_close(pair.client);
    EXPECT_OK(rouse_udp_send(pair.server, "lost", 4, &pair.client_address));
    expect_silence(pair.server);
    rouse_udp_close(pair.server);
}

TASK_CASE(a_second_receiver_is_busy_and_a_close_wakes_the_first) {
    udp_pair pair = make_pair("127.0.0.1:0");
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, receive_task, pair.server));
    test_settle();
    EXPECT_STATUS(receive_task(pair.server), ROUSE_EBUSY);
    EXPECT_OK(rouse_udp_send(pair.server, "meanwhile", 9, &pair.client_address));
    close_pair(&pair);
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_ECLOSED);
}

TASK_CASE(wrong_uses_of_udp_are_named) {
    udp_pair pair = make_pair("127.0.0.1:0");
    rouse_udp *udp;
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    size_t count;
    EXPECT_STATUS(rouse_udp_bind(&udp, rouse_address_format(&pair.server_address, text)),
                  ROUSE_EADDRINUSE);
    EXPECT_DETAIL(text);
    EXPECT_STATUS(rouse_udp_connect(&udp, "127.0.0.1:0"), ROUSE_EINVAL);
    EXPECT_DETAIL("port");
    EXPECT(!udp);
    EXPECT_STATUS(rouse_udp_send(pair.server, "a", 1, NULL), ROUSE_EINVAL);
    EXPECT_DETAIL("not connected");
    EXPECT_STATUS(rouse_udp_send(pair.client, "a", 1, &pair.server_address), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_udp_send(pair.server, "a", 1, &(rouse_address){0}), ROUSE_EINVAL);
    rouse_address ipv6 = {.version = 6, .bytes[15] = 1, .port = pair.client_address.port};
    EXPECT_STATUS(rouse_udp_send(pair.server, "a", 1, &ipv6), ROUSE_EINVAL);
    EXPECT_DETAIL("IPv6");
    EXPECT_STATUS(rouse_udp_send(pair.client, NULL, 1, NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_udp_recv(pair.server, text, 0, &count, NULL), ROUSE_EINVAL);
    EXPECT_STATUS(receive_task(NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_call_blocking(receive_task, pair.server), ROUSE_EMISUSE);
    rouse_udp_close(NULL);
    close_pair(&pair);
}
