/* Clients that idle, drip or reset, in their thousands, beside one that behaves. */
#include "caps.h"
#include "line_server.h"
#include "sync.h"

#include <uv.h>

/* Wine's server goes through all of its sockets for each call. */
#ifdef _WIN32
enum { CROWD = 300, STORM = 100 };
#else
enum { CROWD = TEST_CROWD, STORM = 2000 };
#endif
enum { BATCH = 100, ROUND_TRIPS = 300 };

static test_socket connect_to(const char *port_variable) {
    const char *port = getenv(port_variable);
    REQUIRE(port);
    return test_socket_connect((int)strtol(port, NULL, 10));
}

/* Connections are accepted in order, so once a new one is served the backlog is empty. */
static void expect_newcomer_served(void) {
    test_socket newcomer = connect_to("SERVER_PORT");
    expect_echo(&newcomer);
    test_socket_reset(&newcomer);
}

/* A process of its own, since the two ends together would need twice the descriptors. It leaves by
   resets, so that no port lingers. */
CHILD_PROCESS(crowds_a_server) {
    static test_socket crowd[CROWD];
    allow_descriptors(CROWD + BATCH);
    REQUIRE(uv_default_loop()); /* which starts Winsock */
    test_socket control = connect_to("SERVER_PORT");
    for (size_t i = 0; i < CROWD; i++) {
        crowd[i] = connect_to("SERVER_PORT");
        if (i % BATCH == 0) expect_newcomer_served();
    }
    /* Every other one drips a line, and the good client is answered before any line is whole. */
    for (const char *byte = "ab\n"; *byte; byte++) {
        for (size_t i = 0; i < CROWD; i += 2) {
            REQUIRE(test_socket_send(&crowd[i], byte, 1));
            if (i % BATCH == 0) expect_echo(&control);
        }
        if (*byte != 'b') continue;
        expect_newcomer_served();
        test_socket pause = connect_to("PAUSE_PORT");
        (void)test_socket_drain(&pause, NULL);
        test_socket_close(&pause);
    }
    for (size_t i = 0; i < CROWD; i++) {
        if (i % 2 == 0) expect_line(&crowd[i], "ab\n");
        test_socket_reset(&crowd[i]);
    }
    test_socket_reset(&control);
}

static int run_crowd(void *arg) {
    (void)arg;
    test_child child;
    test_run_child("crowds_a_server", &child);
    EXPECT_TEXT(child.output, "");
    REQUIRE(!child.timed_out && !child.signal && !child.exit_status);
    return 0;
}

static int run_crowd_on_a_thread(void *arg) {
    return rouse_call_blocking(run_crowd, arg);
}

static void publish_port(const char *name, int port) {
    char text[16];
    (void)snprintf(text, sizeof text, "%d", port);
    test_set_environment(name, text);
}

/* CPU time and not real time, which a busy machine stretches. */
static rouse_duration cost_of_a_good_client(const line_server *server) {
    rouse_duration start = test_cpu_time();
    rouse_stream *stream;
    REQUIRE_OK(rouse_tcp_connect(&stream, server->place.address));
    for (int i = 0; i < ROUND_TRIPS; i++) {
        rouse_scope *scope = test_scope_within(TEST_LONG);
        EXPECT_OK(test_write_text(stream, "ping\n"));
        EXPECT_READ(stream, "ping\n");
        REQUIRE_OK(rouse_scope_close(scope, 0));
    }
    EXPECT_OK(rouse_finish(stream));
    return test_cpu_time() - start;
}

TASK_CASE(ten_thousand_idle_or_dripping_clients_do_not_delay_a_good_one) {
    allow_descriptors(CROWD + 2 * BATCH);
    line_server server;
    line_server_start(&server);
    rouse_duration alone = cost_of_a_good_client(&server);

    /* The crowd holds still, with its lines half sent, while its connection to `pauses` is open. */
    test_server pauses = test_listen();
    publish_port("SERVER_PORT", server.place.port);
    publish_port("PAUSE_PORT", pauses.port);
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, run_crowd_on_a_thread, NULL));
    rouse_stream *pause;
    REQUIRE_OK(rouse_accept(pauses.listener, &pause));
    EXPECT_GE(server.accepted - server.ended, CROWD);
    EXPECT_LE(cost_of_a_good_client(&server), 4 * alone + ROUSE_MS(40));
    rouse_close(pause);
    EXPECT_OK(rouse_scope_close(scope, 0));

    line_server_await_ends(&server, server.accepted);
    line_server_stop(&server);
    EXPECT_GE(server.resets, CROWD);
    rouse_listener_close(pauses.listener);
    lift_caps();
}

enum { AT_ONCE, MID_LINE, BEFORE_THE_REPLY, AFTER_THE_REPLY, DURING_A_FLOOD };

static void reset_at(size_t moment, int port) {
    test_socket client = test_socket_connect(port);
    switch (moment) {
    case MID_LINE: EXPECT(test_socket_send_text(&client, "pi")); break;
    case BEFORE_THE_REPLY: EXPECT(test_socket_send_text(&client, "ping\n")); break;
    case AFTER_THE_REPLY: expect_echo(&client); break;
    case DURING_A_FLOOD:
        EXPECT(test_socket_send_text(&client, "flood\n"));
        EXPECT(test_socket_is_ready(&client, -1));
        break;
    default: break;
    }
    test_socket_reset(&client);
}

static int storm(void *arg) {
    int port = *(const int *)arg;
    test_socket good = test_socket_connect(port);
    for (size_t i = 0; i < STORM; i++) {
        reset_at(i % 50 ? i % DURING_A_FLOOD : DURING_A_FLOOD, port);
        if (i % 10 == 0) expect_echo(&good);
    }
    test_socket latecomer = test_socket_connect(port);
    expect_echo(&latecomer);
    test_socket_close(&latecomer);
    test_socket_close(&good);
    return 0;
}

TASK_CASE(a_storm_of_resets_harms_no_other_client_and_none_passes_for_an_end) {
    line_server server;
    line_server_start(&server);
    EXPECT_OK(rouse_call_blocking(storm, &server.place.port));
    line_server_await_ends(&server, server.accepted);
    line_server_stop(&server);
    /* The system may drop those that were reset before their accept. */
    EXPECT_GE(server.accepted, STORM / 5);
    EXPECT_EQ(server.resets, server.accepted - 2);
}
