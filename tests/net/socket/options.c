/* Socket options and buffers, as the system sees them. */
#include "fake_system.h"

TASK_CASE(keep_alive_is_off_unless_asked_for) {
    fake_reset(NULL);
    test_pair pair = test_tcp_pair();
    EXPECT_EQ(fake.kept_alive, 0);
    test_pair_close(&pair);
}

TASK_CASE(keep_alive_reaches_connected_and_accepted_sockets) {
    rouse_tcp_options serving = {.keep_alive = ROUSE_MS(1500)};
    rouse_tcp_options calling = {
        .keep_alive = ROUSE_SEC(40), .keep_alive_interval = ROUSE_SEC(7), .keep_alive_probes = 3};
    rouse_listener *listener;
    test_pair pair = {0};
    REQUIRE_OK(rouse_tcp_listen_with(&listener, "127.0.0.1:0", &serving));
    fake_reset(NULL);
    const char *address = at_port("127.0.0.1", rouse_listener_port(listener));
    REQUIRE_OK(rouse_tcp_connect_with(&pair.client, address, &calling));
    EXPECT_EQ(fake.kept_alive, 1);
    EXPECT_EQ(fake.idle_seconds, 40);
    EXPECT_EQ(fake.interval_seconds, 7);
    EXPECT_EQ(fake.probes, 3);
    REQUIRE_OK(rouse_accept(listener, &pair.server));
    EXPECT_EQ(fake.kept_alive, 2);
    EXPECT_EQ(fake.idle_seconds, 2);
    EXPECT_EQ(fake.interval_seconds, 15);
    EXPECT_EQ(fake.probes, 9);
    test_pair_close(&pair);
    rouse_listener_close(listener);
}

TASK_CASE(the_acknowledge_timeout_reaches_connected_and_accepted_sockets) {
    rouse_tcp_options serving = {.acknowledge_timeout = ROUSE_MS(1500)};
    rouse_tcp_options calling = {.acknowledge_timeout = ROUSE_SEC(1)};
    rouse_listener *listener;
    test_pair pair = {0};
    REQUIRE_OK(rouse_tcp_listen_with(&listener, "127.0.0.1:0", &serving));
    fake_reset(NULL);
    const char *address = at_port("127.0.0.1", rouse_listener_port(listener));
    REQUIRE_OK(rouse_tcp_connect_with(&pair.client, address, &calling));
    EXPECT_EQ(fake.acknowledge_seconds, 1);
    REQUIRE_OK(rouse_accept(listener, &pair.server));
    EXPECT_EQ(fake.acknowledge_seconds, 2);
    EXPECT_EQ(fake.kept_alive, 0);
#ifdef __linux__
    /* No peer can vanish from loopback, but Linux counts one that takes nothing in the same way. */
    static const char block[65536];
    rouse_duration start = test_real_time();
    int status;
    do
        status = rouse_write(pair.client, block, sizeof block);
    while (!status);
    EXPECT_STATUS(status, ROUSE_ETIMEDOUT);
    EXPECT_GE(test_real_time() - start, ROUSE_MS(990));
#endif
    test_pair_close(&pair);
    rouse_listener_close(listener);
}

TASK_CASE(the_backlog_bounds_the_queue) {
    fake_reset(NULL);
    silent_server full = silent_listen("127.0.0.1", 0);
    rouse_stream *stream;
    rouse_scope *scope = test_scope_within(ROUSE_MS(100));
    int status =
        rouse_tcp_connect(&stream, at_port("127.0.0.1", rouse_listener_port(full.listener)));
    EXPECT_STATUS(rouse_scope_close(scope, status), ROUSE_EDEADLINE);
    silent_close(&full);
}

TASK_CASE(options_out_of_range_are_invalid) {
    static const struct {
        rouse_tcp_options options;
        const char *field;
    } bad[] = {{{.keep_alive = -1}, "keep_alive"},
               {{.keep_alive = ROUSE_SEC(32768)}, "keep_alive"},
               {{.keep_alive = 1, .keep_alive_interval = INT64_MAX}, "keep_alive_interval"},
               {{.keep_alive = 1, .keep_alive_probes = 128}, "keep_alive_probes"},
               {{.keep_alive_probes = 1}, "without keep_alive"},
               {{.acknowledge_timeout = -1}, "acknowledge_timeout"},
               {{.acknowledge_timeout = ROUSE_SEC(32768)}, "acknowledge_timeout"},
               {{.attempt_delay = -1}, "attempt_delay"}};
    test_server server = test_listen();
    rouse_listener *listener;
    rouse_stream *stream;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        EXPECT_STATUS(rouse_tcp_listen_with(&listener, "127.0.0.1:0", &bad[i].options),
                      ROUSE_EINVAL);
        EXPECT_STATUS(rouse_tcp_connect_with(&stream, server.address, &bad[i].options),
                      ROUSE_EINVAL);
        EXPECT_DETAIL(bad[i].field);
    }
    rouse_listener_close(server.listener);
}

TASK_CASE(the_options_can_grow) {
    struct {
        rouse_tcp_options known;
        int64_t newer;
    } grown = {.known.attempt_delay = -1};
    rouse_listener *listener;
    size_t older_size = offsetof(rouse_tcp_options, attempt_delay);
    EXPECT_OK(rouse_tcp_listen_sized(&listener, "127.0.0.1:0", &grown.known, older_size));
    rouse_listener_close(listener);
    grown.known.attempt_delay = 0;
    EXPECT_OK(rouse_tcp_listen_sized(&listener, "127.0.0.1:0", &grown.known, sizeof grown));
    rouse_listener_close(listener);
    grown.newer = 1;
    EXPECT(rouse_tcp_listen_sized(&listener, "127.0.0.1:0", &grown.known, sizeof grown) != 0);
    EXPECT(!listener);
}

#ifdef _WIN32
TASK_CASE(icmp_reports_are_switched_off) {
    fake_reset(NULL);
    rouse_udp *udp;
    EXPECT_OK(rouse_udp_bind(&udp, "127.0.0.1:0"));
    EXPECT_EQ(fake.icmp_reports_off, 2);
    rouse_udp_close(udp);
}
#else
static int send_to_self(void *udp) {
    rouse_address self;
    int status = rouse_udp_local_address(udp, &self);
    return status ? status : rouse_udp_send(udp, "x", 1, &self);
}

TASK_CASE(senders_wait_together_for_room_until_it_comes_or_a_close) {
    rouse_udp *udp, *other;
    rouse_address address;
    REQUIRE_OK(rouse_udp_bind(&udp, "127.0.0.1:0"));
    REQUIRE_OK(rouse_udp_bind(&other, "127.0.0.1:0"));
    EXPECT_OK(rouse_udp_local_address(udp, &address));
    for (int closes = 0; closes < 2; closes++) {
        fake.send_buffer_full = true;
        rouse_scope *scope = test_scope();
        for (int i = 0; i < 3; i++)
            REQUIRE_OK(rouse_spawn(scope, send_to_self, udp));
        EXPECT_OK(rouse_sleep(ROUSE_MS(5)));
        fake.send_buffer_full = false;
        /* The buffer was never full, so it takes an arrival to give epoll a new edge. */
        if (closes)
            rouse_udp_close(udp);
        else
            EXPECT_OK(rouse_udp_send(other, "x", 1, &address));
        EXPECT_STATUS(rouse_scope_close(scope, 0), closes ? ROUSE_ECLOSED : 0);
        char data[4];
        size_t count;
        for (int i = 0; i < 4 && !closes; i++)
            EXPECT_OK(rouse_udp_recv(udp, data, sizeof data, &count, NULL));
    }
    rouse_udp_close(other);
}
#endif
