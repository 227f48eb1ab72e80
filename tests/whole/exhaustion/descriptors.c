/* The process runs out of descriptors. Windows has no such limit. */
#include "caps.h"
#include "line_server.h"

#ifndef _WIN32

enum { CLIENTS = 60, SPARE_DESCRIPTORS = 5 };

TASK_CASE(a_server_out_of_descriptors_idles_and_then_serves_everyone_who_waited) {
    line_server server;
    line_server_start(&server);
    test_socket clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++) {
        clients[i] = test_socket_connect(server.place.port);
        REQUIRE(test_socket_send_text(&clients[i], "first\n"));
    }
    allow_descriptors(SPARE_DESCRIPTORS);
    while (!server.accepted)
        REQUIRE_OK(rouse_sleep(ROUSE_MS(1)));

    rouse_duration cpu_time = test_cpu_time();
    EXPECT_OK(rouse_sleep(ROUSE_MS(300)));
    EXPECT_LE(test_cpu_time() - cpu_time, ROUSE_MS(60));
    EXPECT_LE(server.accepted, SPARE_DESCRIPTORS);

    /* Half-closes free none of the clients' descriptors, so the server has only its own to reuse.
     */
    for (size_t i = 0; i < CLIENTS; i++) {
        REQUIRE(test_socket_send_text(&clients[i], "second\n"));
        test_socket_half_close(&clients[i]);
    }
    line_server_await_ends(&server, CLIENTS);
    lift_caps();
    line_server_stop(&server);
    for (size_t i = 0; i < CLIENTS; i++) {
        expect_line(&clients[i], "first\nsecond\n");
        EXPECT_STATUS(test_socket_drain(&clients[i], NULL), ROUSE_EOF);
        test_socket_close(&clients[i]);
    }
    EXPECT_EQ(server.resets, 0);
}

TASK_CASE(without_descriptors_new_sockets_are_refused_and_old_ones_work) {
    test_server server = test_listen();
    test_pair pair = test_tcp_pair();
    char by_name[32];
    (void)snprintf(by_name, sizeof by_name, "localhost:%d", server.port);
    rouse_stream *stream;
    rouse_listener *listener;
    rouse_udp *udp;

    test_exhaust_descriptors(true);
    EXPECT_STATUS(rouse_tcp_connect(&stream, server.address), ROUSE_EMFILE);
    EXPECT_DETAIL(server.address);
    EXPECT_STATUS(rouse_tcp_connect(&stream, by_name), ROUSE_EMFILE);
    EXPECT_STATUS(rouse_tcp_listen(&listener, "127.0.0.1:0"), ROUSE_EMFILE);
    EXPECT_STATUS(rouse_udp_bind(&udp, "127.0.0.1:0"), ROUSE_EMFILE);
    EXPECT(!stream && !listener && !udp);

    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, pair.server);
    EXPECT_OK(rouse_sleep(ROUSE_MS(1)));
    EXPECT_OK(rouse_scope_close(scope, test_write_text(pair.client, "x")));
    EXPECT_BYTES(reader.data, reader.count, "x");
    test_exhaust_descriptors(false);

    EXPECT_OK(rouse_tcp_connect(&stream, server.address));
    rouse_close(stream);
    test_pair_close(&pair);
    rouse_listener_close(server.listener);
}

/* A process of its own, in which libuv has yet to set up what it keeps for the process. */
CHILD_PROCESS(runs_with_ever_more_descriptors) {
    rouse_options options = {.threads = 3};
    size_t before = test_open_handles(), spare = 0;
    for (int status = ROUSE_EMFILE; status == ROUSE_EMFILE; spare++) {
        test_sleeper task = {.duration = 1};
        allow_descriptors(spare);
        status = rouse_run(test_sleeper_task, &task, &options);
        lift_caps();
        if (status) EXPECT_STATUS(status, ROUSE_EMFILE);
        EXPECT_EQ(task.started, status == 0);
        EXPECT_LE(test_open_handles(), before + 2); /* libuv's one pipe */
    }
    EXPECT_GE(spare, options.threads + 1);
}

PLAIN_CASE(a_run_that_is_short_of_descriptors_says_so_and_keeps_none) {
    test_child child;
    test_run_child("runs_with_ever_more_descriptors", &child);
    EXPECT_TEXT(child.output, "");
    EXPECT_EQ(child.exit_status, 0);
    EXPECT(!child.timed_out && !child.signal);
}

#endif
