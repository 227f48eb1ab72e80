/* Listeners and UDP sockets on a name with several addresses. */
#include "fake_system.h"

static const char *const loopbacks[] = {"127.0.0.1", "[::1]"};

static rouse_listener *listen_on_localhost(void) {
    if (!test_has_ipv6()) test_skip("this machine has no [::1]");
    fake_reset(NULL);
    rouse_listener *listener;
    REQUIRE_OK(rouse_tcp_listen(&listener, "localhost:0"));
    return listener;
}

static rouse_stream *connect_to(const char *host, const rouse_listener *listener) {
    rouse_stream *stream;
    REQUIRE_OK(rouse_tcp_connect(&stream, at_port(host, rouse_listener_port(listener))));
    return stream;
}

static void expect_served(const char *host, rouse_listener *listener) {
    rouse_scope *scope = test_scope();
    test_call accept;
    test_start_accept(scope, &accept, listener);
    test_pair pair = {.client = connect_to(host, listener)};
    EXPECT_OK(rouse_scope_close(scope, 0));
    REQUIRE_OK(accept.status);
    pair.server = accept.stream;
    rouse_address local;
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    EXPECT_OK(rouse_stream_local_address(pair.server, &local));
    EXPECT_TEXT(rouse_address_format(&local, text), at_port(host, rouse_listener_port(listener)));
    EXPECT_OK(test_write_text(pair.client, "hello"));
    EXPECT_READ(pair.server, "hello");
    test_pair_close(&pair);
}

TASK_CASE(a_listener_on_localhost_serves_both_families_and_frees_both_ports) {
    rouse_listener *listener = listen_on_localhost();
    int port = rouse_listener_port(listener);
    for (size_t i = 0; i < 4; i++)
        expect_served(loopbacks[i / 2], listener);
    rouse_listener_close(listener);
    REQUIRE_OK(rouse_tcp_listen(&listener, at_port("localhost", port)));
    rouse_listener_close(listener);
}

TASK_CASE(a_listener_takes_every_address_of_a_name_that_this_machine_has) {
    fake_reset("203.0.113.77 127.0.0.2 2001:db8::1 fe80::1 127.0.0.3 0.0.0.0 127.0.0.1");
    rouse_listener *listener;
    REQUIRE_OK(rouse_tcp_listen(&listener, "many.test:0"));
    expect_served("127.0.0.1", listener);
    expect_served("127.0.0.2", listener);
    expect_served("127.0.0.3", listener);
    rouse_listener_close(listener);
}

TASK_CASE(a_port_that_is_in_use_on_one_address_fails_the_listen) {
    rouse_listener_close(listen_on_localhost());
    rouse_listener *other, *listener;
    REQUIRE_OK(rouse_tcp_listen(&other, "[::1]:0"));
    int port = rouse_listener_port(other);
    EXPECT_STATUS(rouse_tcp_listen(&listener, at_port("localhost", port)), ROUSE_EADDRINUSE);
    EXPECT(!listener);
    rouse_listener_close(other);

    fake.taken_ipv6_ports = 3; /* but a free port is looked for until it is free on all */
    REQUIRE_OK(rouse_tcp_listen(&listener, "localhost:0"));
    EXPECT_EQ(fake.taken_ipv6_ports, 0);
    expect_served("[::1]", listener);
    rouse_listener_close(listener);
}

/* Both clients come while the thread is held up, so both sockets are ready in one turn. */
static void connect_both_at_once(const rouse_listener *listener, test_socket clients[2]) {
    int port = rouse_listener_port(listener);
    struct sockaddr_in6 address = {
        .sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port), .sin6_addr.s6_addr[15] = 1};
    raw_socket handle = socket(AF_INET6, SOCK_STREAM, 0);
    REQUIRE(connect(handle, (struct sockaddr *)&address, sizeof address) == 0);
    clients[0] = (test_socket){.handle = (intptr_t)handle};
    clients[1] = test_socket_connect(port);
    test_block_thread(ROUSE_MS(5));
}

TASK_CASE(two_clients_at_once_reach_two_waiting_accepts) {
    rouse_listener *listener = listen_on_localhost();
    rouse_scope *scope = test_scope();
    test_call accepts[2];
    test_socket clients[2];
    test_start_accept(scope, &accepts[0], listener);
    test_start_accept(scope, &accepts[1], listener);
    test_settle();
    connect_both_at_once(listener, clients);
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (size_t i = 0; i < 2; i++) {
        EXPECT_OK(accepts[i].status);
        rouse_close(accepts[i].stream);
        test_socket_close(&clients[i]);
    }
    rouse_listener_close(listener);
}

TASK_CASE(a_client_that_nobody_accepted_is_reset_by_the_close) {
    rouse_listener *listener = listen_on_localhost();
    rouse_scope *scope = test_scope();
    test_call accept;
    test_socket clients[2];
    test_start_accept(scope, &accept, listener);
    test_settle();
    connect_both_at_once(listener, clients);
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_address peer;
    REQUIRE_OK(rouse_stream_peer_address(accept.stream, &peer));
    rouse_listener_close(listener);
    EXPECT_STATUS(test_socket_drain(&clients[peer.version == 6], NULL), ROUSE_ECONNRESET);
    rouse_close(accept.stream);
    test_socket_close(&clients[0]);
    test_socket_close(&clients[1]);
}

TASK_CASE(a_cancel_or_a_close_wakes_the_accepts_on_all_addresses) {
    rouse_listener *listener = listen_on_localhost();
    for (int closes = 0; closes < 2; closes++) {
        expect_served("[::1]", listener);
        rouse_scope *scope = test_scope();
        test_call accepts[3];
        for (size_t i = 0; i < COUNT_OF(accepts); i++)
            test_start_accept(scope, &accepts[i], listener);
        if (closes)
            rouse_listener_close(listener);
        else
            rouse_scope_cancel(scope);
        EXPECT_OK(rouse_scope_close(scope, 0));
        for (size_t i = 0; i < COUNT_OF(accepts); i++)
            EXPECT_STATUS(accepts[i].status, closes ? ROUSE_ECLOSED : ROUSE_ECANCELED);
    }
}

TASK_CASE(a_busy_address_does_not_starve_another) {
    rouse_listener *listener = listen_on_localhost();
    rouse_stream *clients[4];
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        clients[i] = connect_to(loopbacks[i == 3], listener);
    EXPECT_OK(rouse_sleep(TEST_SOON));
    int versions = 0;
    for (size_t i = 0; i < 2; i++) {
        rouse_stream *stream;
        rouse_address peer;
        REQUIRE_OK(rouse_accept(listener, &stream));
        EXPECT_OK(rouse_stream_peer_address(stream, &peer));
        versions += peer.version;
        rouse_close(stream);
    }
    EXPECT_EQ(versions, 4 + 6);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        rouse_close(clients[i]);
    rouse_listener_close(listener);
}

static int echo_two_datagrams(void *udp) {
    for (int i = 0; i < 2; i++) {
        char data[4];
        size_t size;
        rouse_address sender;
        int status = rouse_udp_recv(udp, data, sizeof data, &size, &sender);
        EXPECT_STATUS(status, sender.version == 6 ? ROUSE_ETRUNCATED : 0);
        EXPECT_OK(rouse_udp_send(udp, data, size, &sender));
    }
    return 0;
}

TASK_CASE(a_udp_socket_on_localhost_answers_both_families) {
    rouse_listener_close(listen_on_localhost());
    rouse_udp *server, *clients[2];
    rouse_address local;
    REQUIRE_OK(rouse_udp_bind(&server, "localhost:0"));
    EXPECT_OK(rouse_udp_local_address(server, &local));
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, echo_two_datagrams, server));
    EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
    for (size_t i = 0; i < 2; i++) {
        REQUIRE_OK(rouse_udp_connect(&clients[i], at_port(loopbacks[i], local.port)));
        EXPECT_OK(rouse_udp_send(clients[i], "ping and more", i ? 13 : 4, NULL));
    }
    for (size_t i = 0; i < 2; i++) {
        char data[16];
        size_t size;
        EXPECT_OK(rouse_udp_recv(clients[i], data, sizeof data, &size, NULL));
        EXPECT_BYTES(data, size, "ping");
        rouse_udp_close(clients[i]);
    }
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_udp_close(server);
}

TASK_CASE(a_bind_to_several_addresses_survives_the_failure_of_any_allocation) {
    rouse_listener_close(listen_on_localhost());
    bool failed = true;
    for (size_t nth = 1; failed; nth++) {
        rouse_udp *udp;
        test_fail_allocation(nth);
        int status = rouse_udp_bind(&udp, "localhost:0");
        failed = test_fail_allocation(0);
        EXPECT_STATUS(status, udp ? 0 : ROUSE_ENOMEM);
        rouse_udp_close(udp);
    }
}
