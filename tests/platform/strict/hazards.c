/* Cases aimed at what Windows may do and Wine does not. Where a fault would make one hang, it has a
 * deadline of its own and stops there. */
#include "harness.h"

#include "strict.h"

enum { ROUNDS = 30 };

static rouse_scope *patient_scope(void) {
    return test_scope_within(strict_fault(NULL) ? ROUSE_SEC(2) : ROUSE_SEC(40));
}

static void require_in_time(rouse_scope *scope) {
    if (rouse_scope_close(scope, 0) == 0) return;
    FAIL("a wait did not wake");
    test_stop();
}

TASK_CASE(an_accept_that_beats_its_cancel_keeps_its_client) {
    test_server server = test_listen();
    for (int round = 0; round < ROUNDS; round++) {
        test_call acceptor;
        rouse_scope *scope = test_scope();
        test_start_accept(scope, &acceptor, server.listener);
        test_socket client = test_socket_connect(server.port);
        rouse_scope_cancel(scope);
        EXPECT_OK(rouse_scope_close(scope, 0));
        scope = patient_scope();
        if (acceptor.status) test_start_accept(scope, &acceptor, server.listener);
        require_in_time(scope);
        REQUIRE_OK(acceptor.status);
        rouse_close(acceptor.stream);
        test_socket_close(&client);
    }
    rouse_listener_close(server.listener);
}

/* After a short read the next begins with a probe, which here finds the byte already there. */
TASK_CASE(a_probe_that_finishes_at_once_wakes_its_read) {
    test_pair pair = test_tcp_pair();
    for (int round = 0; round < ROUNDS; round++) {
        test_call reader;
        rouse_scope *scope = patient_scope();
        EXPECT_OK(test_write_text(pair.client, "x"));
        test_start_read(scope, &reader, pair.server);
        require_in_time(scope);
        EXPECT_BYTES(reader.data, reader.count, "x");
    }
    test_pair_close(&pair);
}

TASK_CASE(what_was_written_before_a_close_can_be_read_after_it) {
    test_pair pair = test_tcp_pair();
    EXPECT_OK(test_write_text(pair.client, "whole"));
    test_close(&pair.client);
    EXPECT_READ(pair.server, "whole");
    test_pair_close(&pair);
}

TASK_CASE(a_close_may_find_its_probe_finished) {
    test_pair pair = test_tcp_pair();
    rouse_scope *scope = test_scope_within(ROUSE_MS(1));
    EXPECT_STATUS(rouse_scope_close(scope, test_read_status(pair.server)), ROUSE_EDEADLINE);
    EXPECT_OK(rouse_shutdown(pair.client));
    test_block_thread(ROUSE_MS(5));
    test_close(&pair.server);
    EXPECT_STATUS(test_read_status(pair.client), ROUSE_EOF);
    test_pair_close(&pair);
}

/* Its probe is still pending, so the back end has to outlive the last task. */
TASK_CASE(a_run_may_end_straight_after_a_close) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    rouse_scope *scope = test_scope_within(ROUSE_MS(1));
    EXPECT_STATUS(rouse_scope_close(scope, test_read_status(stream)), ROUSE_EDEADLINE);
    rouse_close(stream);
    EXPECT_STATUS(test_socket_drain(&peer, NULL), ROUSE_EOF);
    test_socket_close(&peer);
}

static int write_some_until_cancelled(void *stream) {
    static const char piece[256 * 1024] = {0};
    size_t count;
    int status = 0;
    while (!status)
        status = rouse_write_some(stream, piece, sizeof piece, &count);
    return status;
}

TASK_CASE(the_connection_survives_an_interrupted_write_some) {
    test_pair pair = test_tcp_pair();
    rouse_scope *scope = test_scope_within(ROUSE_MS(50));
    EXPECT_STATUS(rouse_scope_close(scope, write_some_until_cancelled(pair.client)),
                  ROUSE_EDEADLINE);
    EXPECT_OK(test_write_text(pair.server, "alive"));
    char data[8];
    size_t count;
    REQUIRE_OK(rouse_read(pair.client, data, sizeof data, &count));
    test_pair_close(&pair);
}

static int overwrite_after_cancel(void *stream) {
    static char piece[256 * 1024];
    int status = 0;
    while (!status)
        status = rouse_write(stream, piece, sizeof piece);
    memset(piece, piece[0] + 1, sizeof piece);
    return status;
}

TASK_CASE(an_interrupted_write_has_let_go_of_its_buffer) {
    test_pair pair = test_tcp_pair();
    rouse_scope *scope = test_scope_within(ROUSE_MS(50));
    EXPECT_STATUS(rouse_scope_close(scope, overwrite_after_cancel(pair.client)), ROUSE_EDEADLINE);
    test_pair_close(&pair);
}

TASK_CASE(a_reset_wakes_a_lone_writer_that_has_unread_input) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    EXPECT(test_socket_send_text(&peer, "unread"));
    test_call writer;
    rouse_scope *scope = patient_scope();
    test_start_stalled_write(scope, &writer, stream);
    test_socket_reset(&peer);
    require_in_time(scope);
    EXPECT_STATUS(writer.status, ROUSE_ECONNRESET);
    rouse_close(stream);
}

TASK_CASE(a_sleep_is_never_early_though_a_wait_is) {
    for (int round = 1; round <= ROUNDS; round++) {
        rouse_duration start = test_real_time(), duration = ROUSE_US(400) * round;
        EXPECT_OK(rouse_sleep(duration));
        if (test_real_time() - start >= duration - ROUSE_US(1)) continue;
        FAIL("a sleep ended early");
        test_stop();
    }
}

/* Each sleep follows a wait for a later instant, so the alarm has to be moved. */
static int sleep_briefly(void *tick_ms) {
    test_pair pair = test_tcp_pair();
    for (int round = 0; round < ROUNDS; round++) {
        test_call reader;
        rouse_scope *scope = test_scope_within(TEST_LONG);
        test_start_read(scope, &reader, pair.server);
        EXPECT_OK(test_write_text(pair.client, "x"));
        EXPECT_OK(rouse_scope_close(scope, 0));
        rouse_duration start = test_real_time();
        EXPECT_OK(rouse_sleep(ROUSE_US(100) * (round + 1)));
        if (test_real_time() - start < ROUSE_MS(*(uint32_t *)tick_ms)) continue;
        FAIL("a sleep waited for the tick");
        test_stop();
    }
    test_pair_close(&pair);
    return 0;
}

/* The tick is made so long that no load on the machine can be taken for it. */
PLAIN_CASE(a_short_sleep_on_iocp_does_not_wait_for_the_tick) {
    uint32_t tick_ms = strict_fault(NULL) ? 2000 : 40000;
    rouse_options options = {.backend = "iocp"};
    strict_fix_tick(tick_ms);
    EXPECT_OK(rouse_run(sleep_briefly, &tick_ms, &options));
    strict_fix_tick(0);
}
