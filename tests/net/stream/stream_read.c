/* Reading, on any kind of stream. */
#include "harness.h"

STREAM_KIND(tcp) {
    *pair = test_tcp_pair();
}

STREAM_CASE(bytes_pass_both_ways) {
    EXPECT_OK(test_write_text(pair->client, "ping"));
    EXPECT_OK(test_write_text(pair->server, "pong"));
    EXPECT_READ(pair->server, "ping");
    EXPECT_READ(pair->client, "pong");
}

STREAM_CASE(a_small_read_leaves_the_rest_for_the_next) {
    EXPECT_OK(test_write_text(pair->server, "abcdef"));
    EXPECT_READ(pair->client, "a");
    EXPECT_READ(pair->client, "bc");
    EXPECT_READ(pair->client, "def");
}

STREAM_CASE(a_read_of_no_bytes_is_invalid) {
    char data[1];
    size_t count = 1;
    EXPECT_OK(test_write_text(pair->server, "kept"));
    EXPECT_STATUS(rouse_read(pair->client, data, 0, &count), ROUSE_EINVAL);
    EXPECT_EQ(count, 0);
    EXPECT_READ(pair->client, "kept");
}

STREAM_CASE(a_second_read_sees_the_end_that_came_with_the_data) {
    test_call first;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &first, pair->client);
    EXPECT_OK(test_write_text(pair->server, "part"));
    EXPECT_OK(rouse_shutdown(pair->server));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_BYTES(first.data, first.count, "part");
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

STREAM_CASE(a_half_close_wakes_a_second_read) {
    EXPECT_OK(test_write_text(pair->server, "part"));
    EXPECT_READ(pair->client, "part");
    test_call second;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &second, pair->client);
    EXPECT(!second.done);
    EXPECT_OK(rouse_scope_close(scope, rouse_shutdown(pair->server)));
    EXPECT_STATUS(second.status, ROUSE_EOF);
    EXPECT_EQ(second.count, 0);
}

STREAM_CASE(a_deadline_wakes_a_second_read_and_the_stream_works_afterwards) {
    for (int round = 0; round < 3; round++) {
        EXPECT_OK(test_write_text(pair->server, "part"));
        EXPECT_READ(pair->client, "part");
        rouse_scope *scope = test_scope_within(ROUSE_MS(5));
        EXPECT_STATUS(test_read_status(pair->client), ROUSE_ECANCELED);
        EXPECT_STATUS(rouse_scope_close(scope, ROUSE_ECANCELED), ROUSE_EDEADLINE);
    }
    EXPECT_OK(test_write_text(pair->client, "still writable"));
    EXPECT_READ(pair->server, "still writable");
    EXPECT_OK(rouse_shutdown(pair->server));
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

STREAM_CASE(a_cancelled_read_takes_nothing_even_if_data_is_ready) {
    EXPECT_OK(test_write_text(pair->server, "ready"));
    EXPECT_READ(pair->client, "r");
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_READ(pair->client, "eady");
}

STREAM_CASE(an_interrupted_read_lets_go_of_its_buffer) {
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, pair->client);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECANCELED);
    memcpy(reader.data, "mine", 4);
    EXPECT_OK(test_write_text(pair->server, "late"));
    EXPECT_OK(rouse_sleep(ROUSE_MS(5)));
    EXPECT_READ(pair->client, "late");
    EXPECT_BYTES(reader.data, 4, "mine");
}

STREAM_CASE(a_read_that_races_a_cancel_gives_its_byte_or_leaves_it) {
    for (int round = 0; round < 40 && !test_failures(); round++) {
        const char text[] = {(char)('A' + round), '\0'};
        test_call reader;
        rouse_scope *scope = test_scope();
        test_start_read(scope, &reader, pair->client);
        EXPECT_OK(test_write_text(pair->server, text));
        for (int turn = 0; turn < round % 4; turn++)
            EXPECT_OK(rouse_yield());
        rouse_scope_cancel(scope);
        EXPECT_OK(rouse_scope_close(scope, 0));
        if (reader.status == 0) {
            EXPECT_BYTES(reader.data, reader.count, text);
        } else {
            EXPECT_STATUS(reader.status, ROUSE_ECANCELED);
            EXPECT_READ(pair->client, text);
        }
    }
    EXPECT_OK(rouse_shutdown(pair->server));
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

STREAM_CASE(the_end_of_the_stream_repeats) {
    EXPECT_OK(rouse_shutdown(pair->server));
    for (int round = 0; round < 3; round++)
        EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

static int write_until_refused(rouse_stream *stream) {
    int status = 0;
    while (!status && (status = test_write_text(stream, "x")) == 0)
        status = rouse_sleep(ROUSE_MS(1));
    return status;
}

STREAM_CASE(a_reset_met_by_a_read_repeats_in_both_directions) {
    rouse_abort(pair->server);
    for (int round = 0; round < 3; round++)
        EXPECT_CUT_OFF(pair, test_read_status(pair->client));
    EXPECT_CUT_OFF(pair, test_write_text(pair->client, "x"));
}

STREAM_CASE(a_reset_met_by_a_write_repeats_in_both_directions) {
    rouse_abort(pair->server);
    EXPECT_CUT_OFF(pair, write_until_refused(pair->client));
    for (int round = 0; round < 3; round++) {
        EXPECT_CUT_OFF(pair, test_read_status(pair->client));
        EXPECT_CUT_OFF(pair, test_write_text(pair->client, "x"));
    }
}

STREAM_CASE(a_reset_after_data_is_never_taken_for_the_end) {
    EXPECT_OK(test_write_text(pair->server, "part"));
    rouse_abort(pair->server);
    EXPECT_OK(rouse_sleep(ROUSE_MS(5)));
    size_t total;
    EXPECT_CUT_OFF(pair, test_drain(pair->client, &total));
    EXPECT_LE(total, strlen("part"));
    EXPECT_CUT_OFF(pair, test_read_status(pair->client));
}

STREAM_CASE(an_end_once_read_never_turns_into_a_reset) {
    EXPECT_OK(rouse_shutdown(pair->server));
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
    rouse_abort(pair->server);
    EXPECT_CUT_OFF(pair, write_until_refused(pair->client));
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

STREAM_CASE(a_reset_wakes_a_parked_reader_and_a_parked_writer) {
    test_call reader, writer;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, pair->client);
    test_start_stalled_write(scope, &writer, pair->client);
    rouse_abort(pair->server);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_CUT_OFF(pair, reader.status);
    EXPECT_CUT_OFF(pair, writer.status);
}

STREAM_CASE(a_second_reader_is_busy_and_the_first_goes_on) {
    test_call first;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &first, pair->client);
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EBUSY);
    EXPECT_OK(rouse_scope_close(scope, test_write_text(pair->server, "x")));
    EXPECT_BYTES(first.data, first.count, "x");
}
