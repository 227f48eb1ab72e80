/* Connecting to a name that has several addresses. */
#include "fake_system.h"

static void expect_peer(rouse_stream *stream, const char *host, int port) {
    rouse_address peer;
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    EXPECT_OK(rouse_stream_peer_address(stream, &peer));
    EXPECT_TEXT(rouse_address_format(&peer, text), at_port(host, port));
}

static int connect_with_delay(rouse_stream **stream, int port, rouse_duration delay) {
    return rouse_tcp_connect_with(stream, at_port("many.test", port),
                                  &(rouse_tcp_options){.attempt_delay = delay});
}

TASK_CASE(a_failure_starts_the_next_attempt_at_once) {
    fake_reset("127.0.0.3 127.0.0.2 127.0.0.1");
    test_server server = test_listen();
    rouse_stream *stream;
    rouse_fail(TEST_FAILURE, "from before");
    REQUIRE_OK(connect_with_delay(&stream, server.port, TEST_LONG));
    EXPECT_TEXT(rouse_error_detail(), "from before");
    expect_peer(stream, "127.0.0.1", server.port);
    rouse_close(stream);
    rouse_listener_close(server.listener);
}

TASK_CASE(a_silent_address_holds_the_next_back_for_250_ms) {
    fake_reset("127.0.0.2 127.0.0.1");
    test_server server = test_listen();
    silent_server silent = silent_listen("127.0.0.2", server.port);
    rouse_stream *stream;
    rouse_duration start = test_real_time();
    REQUIRE_OK(rouse_tcp_connect(&stream, at_port("many.test", server.port)));
    EXPECT_GE(test_real_time() - start, ROUSE_MS(250));
    expect_peer(stream, "127.0.0.1", server.port);
    EXPECT_OK(rouse_checkpoint());
    rouse_close(stream);
    silent_close(&silent);
    rouse_listener_close(server.listener);
}

TASK_CASE(the_two_addresses_of_localhost_race) {
    if (!test_has_ipv6()) test_skip("this machine has no [::1]");
    fake_reset(NULL);
    silent_server silent = silent_listen("127.0.0.1", 0);
    int port = rouse_listener_port(silent.listener);
    rouse_listener *listener;
    rouse_stream *stream;
    REQUIRE_OK(rouse_tcp_listen(&listener, at_port("[::1]", port)));
    REQUIRE_OK(rouse_tcp_connect(&stream, at_port("localhost", port)));
    expect_peer(stream, "[::1]", port);
    rouse_close(stream);
    silent_close(&silent);
    rouse_listener_close(listener);
}

TASK_CASE(a_quick_first_address_is_the_only_one_tried) {
    test_socket spare = test_socket_listen();
    fake_reset("127.0.0.2 127.0.0.1");
    rouse_listener *listener;
    rouse_stream *stream;
    REQUIRE_OK(rouse_tcp_listen(&listener, at_port("127.0.0.2", spare.port)));
    REQUIRE_OK(connect_with_delay(&stream, spare.port, TEST_LONG));
    expect_peer(stream, "127.0.0.2", spare.port);
    EXPECT(!test_socket_is_ready(&spare, 0));
    rouse_close(stream);
    rouse_listener_close(listener);
    test_socket_close(&spare);
}

TASK_CASE(the_detail_has_the_failure_of_each_address) {
    fake_reset("127.0.0.1 127.0.0.2 ::1");
    test_socket refusing = test_socket_refuse();
    rouse_stream *stream;
    EXPECT_STATUS(connect_with_delay(&stream, refusing.port, 0), ROUSE_ECONNREFUSED);
    EXPECT(!stream);
    EXPECT_DETAIL(at_port("many.test", refusing.port));
    EXPECT_DETAIL("127.0.0.1: ");
    EXPECT_DETAIL("127.0.0.2: ");
    EXPECT_DETAIL("[::1]: ");
    EXPECT_DETAIL("refused");
    test_socket_close(&refusing);
}

TASK_CASE(failures_that_do_not_fit_the_detail_are_counted) {
    char hosts[1000] = "";
    for (int i = 1; i <= 50; i++)
        (void)snprintf(hosts + strlen(hosts), 24, "127.0.0.%d ", i);
    fake_reset(hosts);
    test_socket refusing = test_socket_refuse();
    rouse_stream *stream;
    EXPECT_STATUS(connect_with_delay(&stream, refusing.port, 0), ROUSE_ECONNREFUSED);
    EXPECT_DETAIL(" more");
    test_socket_close(&refusing);
}

TASK_CASE(the_deadline_ends_a_race_of_silent_addresses) {
    fake_reset("127.0.0.1 127.0.0.2");
    silent_server first = silent_listen("127.0.0.1", 0);
    int port = rouse_listener_port(first.listener);
    silent_server second = silent_listen("127.0.0.2", port);
    rouse_stream *stream;
    rouse_scope *scope = test_scope_within(ROUSE_MS(100));
    EXPECT_STATUS(connect_with_delay(&stream, port, ROUSE_MS(10)), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    EXPECT(!stream);
    silent_close(&first);
    silent_close(&second);
}

/* Room in the queue lets the repeated SYN in, a second after the first. */
static int make_room_later(void *listener) {
    rouse_stream *stream = NULL;
    int status = rouse_sleep(ROUSE_MS(200));
    if (!status) status = rouse_accept(listener, &stream);
    rouse_close(stream);
    return status;
}

TASK_CASE(a_slow_attempt_can_win_after_later_ones_have_failed) {
    fake_reset("127.0.0.1 127.0.0.2");
    silent_server slow = silent_listen("127.0.0.1", 0);
    int port = rouse_listener_port(slow.listener);
    rouse_stream *stream;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, make_room_later, slow.listener));
    EXPECT_OK(connect_with_delay(&stream, port, ROUSE_MS(10)));
    EXPECT_OK(rouse_scope_close(scope, 0));
    expect_peer(stream, "127.0.0.1", port);
    rouse_close(stream);
    silent_close(&slow);
}

/* The thread is held up while both SYNs are repeated, so both attempts end in one turn. */
static int let_both_in(void *arg) {
    const silent_server *servers = arg;
    EXPECT_OK(rouse_sleep(ROUSE_MS(200)));
    for (size_t i = 0; i < 2; i++) {
        rouse_stream *queued = NULL;
        EXPECT_OK(rouse_accept(servers[i].listener, &queued));
        rouse_close(queued);
    }
    test_block_thread(ROUSE_MS(1100));
    return 0;
}

/* The harness's check for leaks finds a second connection that is kept. */
TASK_CASE(of_two_attempts_that_connect_together_only_one_is_kept) {
    fake_reset("127.0.0.1 127.0.0.2");
    silent_server servers[2] = {silent_listen("127.0.0.1", 0)};
    int port = rouse_listener_port(servers[0].listener);
    servers[1] = silent_listen("127.0.0.2", port);
    rouse_stream *stream;
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, let_both_in, servers));
    EXPECT_OK(connect_with_delay(&stream, port, ROUSE_MS(10)));
    EXPECT_OK(rouse_scope_close(scope, 0));
    rouse_close(stream);
    silent_close(&servers[0]);
    silent_close(&servers[1]);
}

TASK_CASE(a_race_survives_the_failure_of_any_allocation) {
    fake_reset("127.0.0.2 127.0.0.3 127.0.0.1");
    test_server server = test_listen();
    bool failed = true;
    for (size_t nth = 1; failed; nth++) {
        rouse_stream *stream;
        test_fail_allocation(nth);
        int status = connect_with_delay(&stream, server.port, TEST_LONG);
        failed = test_fail_allocation(0);
        if (status) EXPECT_STATUS(status, ROUSE_ENOMEM);
        EXPECT(status ? failed && !stream : stream != NULL);
        rouse_close(stream);
    }
    rouse_listener_close(server.listener);
}

TASK_CASE(a_socket_that_connects_to_itself_is_refused) {
    fake_reset(NULL);
    test_socket vacated = test_socket_refuse();
    int port = vacated.port;
    test_socket_close(&vacated);
    rouse_stream *stream;
    fake.source_port = port;
    EXPECT_STATUS(rouse_tcp_connect(&stream, at_port("127.0.0.1", port)), ROUSE_ECONNREFUSED);
    fake.source_port = 0;
    EXPECT(!stream);
    /* It has left nothing behind that would keep the real server from starting. */
    rouse_listener *listener;
    EXPECT_OK(rouse_tcp_listen(&listener, at_port("127.0.0.1", port)));
    rouse_listener_close(listener);
}
