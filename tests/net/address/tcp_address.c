/* The forms of an address. */
#include "harness.h"

static void expect_connects(const char *listen_address, const char *host) {
    rouse_listener *listener;
    REQUIRE_OK(rouse_tcp_listen(&listener, listen_address));
    char address[64];
    (void)snprintf(address, sizeof address, "%s:%d", host, rouse_listener_port(listener));
    test_pair pair = {0};
    REQUIRE_OK(rouse_tcp_connect(&pair.client, address));
    REQUIRE_OK(rouse_accept(listener, &pair.server));
    EXPECT_OK(test_write_text(pair.client, address));
    EXPECT_READ(pair.server, address);
    test_pair_close(&pair);
    rouse_listener_close(listener);
}

TASK_CASE(ipv6_addresses_work_in_brackets) {
    if (!test_has_ipv6()) test_skip("this machine has no [::1]");
    expect_connects("[::1]:0", "[::1]");
    expect_connects("[0:0:0:0:0:0:0:1]:0", "[0::0001]");
}

TASK_CASE(localhost_works_for_listening_and_connecting) {
    expect_connects("localhost:0", "localhost");
    expect_connects("127.0.0.1:0", "localhost");
    expect_connects("127.0.0.1:0", "LocalHost");
}

TASK_CASE(localhost_reaches_a_listener_on_ipv6) {
    if (!test_has_ipv6()) test_skip("this machine has no [::1]");
    /* The connect tries 127.0.0.1 first, where another test could be listening on the same port. */
    test_socket refusing = test_socket_refuse();
    char address[32];
    (void)snprintf(address, sizeof address, "[::1]:%d", refusing.port);
    expect_connects(address, "localhost");
    test_socket_close(&refusing);
}

static void expect_malformed(const char *address, const char *fault) {
    rouse_stream *stream = (rouse_stream *)&stream;
    rouse_listener *listener = (rouse_listener *)&listener;
    char head[8];
    size_t count = 1;
    size_t failures = test_failures();
    EXPECT_STATUS(rouse_tcp_connect(&stream, address), ROUSE_EINVAL);
    EXPECT_DETAIL(address);
    EXPECT_DETAIL(fault);
    EXPECT_STATUS(rouse_tcp_listen(&listener, address), ROUSE_EINVAL);
    EXPECT_DETAIL(fault);
    EXPECT_STATUS(rouse_fetch_head(address, head, sizeof head, &count, ROUSE_SEC(5)), ROUSE_EINVAL);
    EXPECT_DETAIL(fault);
    EXPECT(stream == NULL && listener == NULL && count == 0);
    if (test_failures() != failures) FAIL("the address was \"%s\"", address);
}

TASK_CASE(a_malformed_address_is_invalid_and_the_detail_says_why) {
    /* Each holds the port of our own listener, which a lax parser would then reach. */
    static const struct {
        const char *before, *after, *fault;
    } forms[] = {{"127.0.0.1:", "x", "port"}, {"127.0.0.1:-", "", "port"},
                 {"127.0.0.1:+", "", "port"}, {"127.0.0.1:", ".0", "port"},
                 {"127.0.0.1:", "/", "port"}, {"[::1:", "", "]"},
                 {"[::1]", "", "port"},       {"::1:", "", "IPv6"},
                 {"[::1::1]:", "", "IPv6"},   {"[]:", "", ""},
                 {"tcp://127.0.0.1:", "", ""}};
    test_socket listener = test_socket_listen();
    char address[64];
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        (void)snprintf(address, sizeof address, "%s%d%s", forms[i].before, listener.port,
                       forms[i].after);
        expect_malformed(address, forms[i].fault);
    }
    for (int bits = 16; bits <= 32; bits += 16) {
        (void)snprintf(address, sizeof address, "127.0.0.1:%lld", (1LL << bits) + listener.port);
        expect_malformed(address, "port");
    }
    expect_malformed("127.0.0.1", "port");
    expect_malformed("127.0.0.1:", "port");
    expect_malformed("[::1]", "port");
    expect_malformed("", "");
    EXPECT(!test_socket_is_ready(&listener, 0));
    test_socket_close(&listener);
}

TASK_CASE(a_missing_or_overlong_address_is_invalid) {
    rouse_stream *stream;
    rouse_listener *listener;
    EXPECT_STATUS(rouse_tcp_connect(&stream, NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_tcp_listen(&listener, NULL), ROUSE_EINVAL);
    char address[5000];
    memset(address, '0', sizeof address);
    address[0] = '[';
    memcpy(address + sizeof address - sizeof "::1]:0", "::1]:0", sizeof "::1]:0");
    EXPECT_STATUS(rouse_tcp_listen(&listener, address), ROUSE_EINVAL);
}

TASK_CASE(a_malformed_address_outranks_a_cancel) {
    rouse_stream *stream;
    char head[8];
    size_t count;
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(rouse_tcp_connect(&stream, "127.0.0.1:"), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_fetch_head("127.0.0.1:", head, sizeof head, &count, 0), ROUSE_EINVAL);
    EXPECT_OK(rouse_scope_close(scope, 0));
}
