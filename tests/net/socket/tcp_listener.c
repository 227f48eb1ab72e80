/* Listening and accepting. */
#include "harness.h"

static void expect_port_is_free(const test_server *server) {
    rouse_listener *again;
    if (EXPECT_OK(rouse_tcp_listen(&again, server->address)))
        EXPECT_EQ(rouse_listener_port(again), server->port);
    rouse_listener_close(again);
}

TASK_CASE(a_port_in_use_cannot_be_listened_on) {
    test_server server = test_listen();
    rouse_listener *second = server.listener;
    EXPECT_STATUS(rouse_tcp_listen(&second, server.address), ROUSE_EADDRINUSE);
    EXPECT_DETAIL(server.address);
    EXPECT(second == NULL);
    rouse_listener_close(server.listener);
}

TASK_CASE(a_port_is_free_at_once_even_while_old_connections_linger) {
    test_server server = test_listen();
    test_socket clients[2];
    rouse_stream *streams[2];
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        clients[i] = test_socket_connect(server.port);
        REQUIRE_OK(rouse_accept(server.listener, &streams[i]));
    }
    /* The side that closes first keeps the port in TIME_WAIT. The other connection stays open. */
    rouse_close(streams[0]);
    EXPECT_STATUS(test_socket_drain(&clients[0], NULL), ROUSE_EOF);
    test_socket_close(&clients[0]);

    rouse_listener_close(server.listener);
    expect_port_is_free(&server);
    EXPECT(test_socket_send_text(&clients[1], "alive"));
    EXPECT_READ(streams[1], "alive");
    rouse_close(streams[1]);
    test_socket_close(&clients[1]);
}

TASK_CASE(a_port_is_free_at_once_after_an_interrupted_accept) {
    test_server server = test_listen();
    rouse_stream *stream = (rouse_stream *)&server;
    rouse_scope *scope = test_scope_within(ROUSE_MS(5));
    EXPECT_STATUS(rouse_scope_close(scope, rouse_accept(server.listener, &stream)),
                  ROUSE_EDEADLINE);
    EXPECT(stream == NULL);
    rouse_listener_close(server.listener);
    expect_port_is_free(&server);
}

TASK_CASE(closing_a_listener_wakes_its_accepts_and_then_the_port_is_free) {
    test_server server = test_listen();
    test_call acceptors[3];
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < COUNT_OF(acceptors); i++)
        test_start_accept(scope, &acceptors[i], server.listener);
    rouse_listener_close(server.listener);
    EXPECT(!acceptors[0].done);
    EXPECT_OK(rouse_scope_close(scope, 0));
    expect_port_is_free(&server);
    for (size_t i = 0; i < COUNT_OF(acceptors); i++) {
        EXPECT_STATUS(acceptors[i].status, ROUSE_ECLOSED);
        EXPECT(acceptors[i].stream == NULL);
    }
}

TASK_CASE(an_accept_that_races_a_close_gives_its_stream_or_closed) {
    test_server server = test_listen();
    test_call acceptor;
    rouse_scope *scope = test_scope();
    test_start_accept(scope, &acceptor, server.listener);
    test_socket client = test_socket_connect(server.port);
    EXPECT(test_socket_send_text(&client, "hello"));
    rouse_listener_close(server.listener);
    EXPECT_OK(rouse_scope_close(scope, 0));
    if (acceptor.status == 0)
        EXPECT_READ(acceptor.stream, "hello");
    else
        EXPECT_STATUS(acceptor.status, ROUSE_ECLOSED);
    rouse_close(acceptor.stream);
    test_socket_close(&client);
}

TASK_CASE(any_number_of_tasks_may_accept_on_one_listener) {
    enum { CLIENTS = 20 };
    test_server server = test_listen();
    test_call acceptors[CLIENTS];
    test_socket clients[CLIENTS];
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < CLIENTS; i++)
        test_start_accept(scope, &acceptors[i], server.listener);
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = test_socket_connect(server.port);
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (size_t i = 0; i < CLIENTS; i++) {
        REQUIRE_OK(acceptors[i].status);
        EXPECT_OK(test_write_text(acceptors[i].stream, "x"));
        rouse_close(acceptors[i].stream);
    }
    for (size_t i = 0; i < CLIENTS; i++) {
        size_t total;
        EXPECT_STATUS(test_socket_drain(&clients[i], &total), ROUSE_EOF);
        EXPECT_EQ(total, 1);
        test_socket_close(&clients[i]);
    }
    rouse_listener_close(server.listener);
}

TASK_CASE(cancelling_one_accept_leaves_the_others_waiting) {
    test_server server = test_listen();
    test_call cancelled, kept;
    rouse_scope *outer = test_scope();
    rouse_scope *inner = test_scope();
    test_start_accept(inner, &cancelled, server.listener);
    test_start_accept(outer, &kept, server.listener);
    rouse_scope_cancel(inner);
    EXPECT_OK(rouse_scope_close(inner, 0));
    test_socket client = test_socket_connect(server.port);
    EXPECT_OK(rouse_scope_close(outer, 0));
    EXPECT_STATUS(cancelled.status, ROUSE_ECANCELED);
    EXPECT_OK(kept.status);
    rouse_close(kept.stream);
    test_socket_close(&client);
    rouse_listener_close(server.listener);
}

TASK_CASE(a_cancelled_accept_leaves_a_waiting_client_for_the_next) {
    test_server server = test_listen();
    test_socket client = test_socket_connect(server.port);
    rouse_stream *stream;
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(rouse_accept(server.listener, &stream), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_OK(rouse_accept(server.listener, &stream));
    rouse_close(stream);
    test_socket_close(&client);
    rouse_listener_close(server.listener);
}

TASK_CASE(an_accept_that_races_a_cancel_loses_no_client) {
    test_server server = test_listen();
    for (int round = 0; round < 20 && !test_failures(); round++) {
        test_call acceptor;
        rouse_scope *scope = test_scope();
        test_start_accept(scope, &acceptor, server.listener);
        test_socket client = test_socket_connect(server.port);
        EXPECT(test_socket_send_text(&client, client.address));
        for (int turn = 0; turn < round % 3; turn++)
            EXPECT_OK(rouse_yield());
        rouse_scope_cancel(scope);
        EXPECT_OK(rouse_scope_close(scope, 0));
        if (acceptor.status != 0) {
            EXPECT_STATUS(acceptor.status, ROUSE_ECANCELED);
            REQUIRE_OK(rouse_accept(server.listener, &acceptor.stream));
        }
        EXPECT_READ(acceptor.stream, client.address);
        rouse_close(acceptor.stream);
        test_socket_close(&client);
    }
    rouse_listener_close(server.listener);
}

TASK_CASE(accept_does_not_fail_for_a_client_that_has_gone) {
    test_server server = test_listen();
    for (int i = 0; i < 3; i++) {
        test_socket gone = test_socket_connect(server.port);
        test_socket_reset(&gone);
    }
    test_socket client = test_socket_connect(server.port);
    EXPECT(test_socket_send_text(&client, "x"));
    /* The system may still hand over those that have gone, as streams that were reset. */
    for (int status = ROUSE_ECONNRESET; status != 0;) {
        rouse_stream *stream;
        REQUIRE_OK(rouse_accept(server.listener, &stream));
        status = test_read_status(stream);
        if (status) EXPECT_STATUS(status, ROUSE_ECONNRESET);
        rouse_close(stream);
    }
    test_socket_close(&client);
    rouse_listener_close(server.listener);
}

TASK_CASE(accept_backs_off_without_spinning_while_descriptors_run_out) {
    test_server server = test_listen();
    test_socket client = test_socket_connect(server.port);
    test_call patient, impatient;
    test_exhaust_descriptors(true);
    rouse_scope *scope = test_scope();
    test_start_accept(scope, &patient, server.listener);

    rouse_duration cpu_time = test_cpu_time();
    rouse_scope *brief = test_scope_within(ROUSE_MS(200));
    test_start_accept(brief, &impatient, server.listener);
    EXPECT_STATUS(rouse_scope_close(brief, 0), ROUSE_EDEADLINE);
    EXPECT_LE(test_cpu_time() - cpu_time, ROUSE_MS(30));
    EXPECT(!patient.done);

    test_exhaust_descriptors(false);
    EXPECT_OK(rouse_scope_close(scope, 0));
    REQUIRE_OK(patient.status);
    EXPECT(test_socket_send_text(&client, "kept"));
    EXPECT_READ(patient.stream, "kept");
    rouse_close(patient.stream);
    test_socket_close(&client);
    rouse_listener_close(server.listener);
}
