/* What a TCP stream does on the wire, as a plain socket sees it. */
#include "harness.h"

TASK_CASE(close_reaches_the_system_with_no_further_wait) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    rouse_scope *scope = test_scope_within(ROUSE_MS(2));
    EXPECT_STATUS(rouse_scope_close(scope, test_read_status(stream)), ROUSE_EDEADLINE);
    EXPECT_OK(test_write_text(stream, "whole"));
    rouse_close(stream);
    size_t total;
    EXPECT_STATUS(test_socket_drain(&peer, &total), ROUSE_EOF);
    EXPECT_EQ(total, strlen("whole"));
    test_socket_close(&peer);
}

TASK_CASE(the_socket_is_closed_once_its_parked_read_has_returned) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, stream);
    rouse_close(stream);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(test_socket_drain(&peer, NULL), ROUSE_EOF);
    test_socket_close(&peer);
}

TASK_CASE(shutdown_sends_the_end_with_no_further_wait) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    EXPECT_OK(rouse_shutdown(stream));
    EXPECT_STATUS(test_socket_drain(&peer, NULL), ROUSE_EOF);
    EXPECT(test_socket_send_text(&peer, "reply"));
    EXPECT_READ(stream, "reply");
    rouse_close(stream);
    test_socket_close(&peer);
}

TASK_CASE(abort_sends_a_reset_with_no_further_wait) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    rouse_abort(stream);
    EXPECT_STATUS(test_socket_drain(&peer, NULL), ROUSE_ECONNRESET);
    rouse_close(stream);
    test_socket_close(&peer);
}

TASK_CASE(a_reset_from_a_plain_socket_wakes_a_reader_and_a_writer) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    test_call reader, writer;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, stream);
    test_start_stalled_write(scope, &writer, stream);
    test_socket_reset(&peer);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECONNRESET);
    EXPECT_STATUS(writer.status, ROUSE_ECONNRESET);
    rouse_close(stream);
}

TASK_CASE(a_reset_that_came_with_data_to_a_parked_read_is_still_a_reset) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, stream);
    EXPECT(test_socket_send_text(&peer, "part"));
    test_socket_reset(&peer);
    test_block_thread(ROUSE_MS(5));
    EXPECT_OK(rouse_scope_close(scope, 0));
#ifdef __linux__
    EXPECT_BYTES(reader.data, reader.count, "part");
#endif
    EXPECT_STATUS(test_read_status(stream), ROUSE_ECONNRESET);
    EXPECT_DETAIL("read");
    rouse_close(stream);
}

TASK_CASE(a_reset_that_races_a_cancel_is_not_lost) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, stream);
    test_socket_reset(&peer);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT(reader.status == ROUSE_ECANCELED || reader.status == ROUSE_ECONNRESET);
    EXPECT_STATUS(test_read_status(stream), ROUSE_ECONNRESET);
    rouse_close(stream);
}

TASK_CASE(a_reset_met_by_a_shutdown_never_turns_into_the_end) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    test_socket_reset(&peer);
    test_block_thread(ROUSE_MS(5));
    int status = rouse_shutdown(stream);
    EXPECT(status == 0 || status == ROUSE_ECONNRESET);
    EXPECT_STATUS(test_read_status(stream), ROUSE_ECONNRESET);
    rouse_close(stream);
}

TASK_CASE(no_delay_is_on_for_connected_and_accepted_streams) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    EXPECT(test_other_end_has_no_delay(&peer));
    rouse_close(stream);
    test_socket_close(&peer);

    test_server server = test_listen();
    peer = test_socket_connect(server.port);
    REQUIRE_OK(rouse_accept(server.listener, &stream));
    EXPECT(test_other_end_has_no_delay(&peer));
    rouse_close(stream);
    test_socket_close(&peer);
    rouse_listener_close(server.listener);
}

TASK_CASE(a_refused_connect_names_the_address) {
    test_socket closed = test_socket_refuse();
    rouse_stream *stream = (rouse_stream *)&closed;
    EXPECT_STATUS(rouse_tcp_connect(&stream, closed.address), ROUSE_ECONNREFUSED);
    EXPECT_DETAIL(closed.address);
    EXPECT(stream == NULL);
    test_socket_close(&closed);
}

TASK_CASE(a_deadline_wakes_a_connect_that_gets_no_answer) {
    /* Once its queue is full, a listener leaves further handshakes unanswered. */
    test_socket listener = test_socket_listen_narrowly();
    rouse_stream *streams[16] = {0};
    int status = 0;
    for (size_t i = 0; i < COUNT_OF(streams) && !status; i++) {
        rouse_scope *scope = test_scope_within(2 * TEST_SOON);
        status = rouse_scope_close(scope, rouse_tcp_connect(&streams[i], listener.address));
        EXPECT_EQ(streams[i] == NULL, status != 0);
    }
    if (status == ROUSE_ECONNREFUSED) test_skip("a full listener refuses at once on this system");
    EXPECT_STATUS(status, ROUSE_EDEADLINE);
    for (size_t i = 0; i < COUNT_OF(streams); i++)
        rouse_close(streams[i]);
    test_socket_close(&listener);
}
