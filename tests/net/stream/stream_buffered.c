/* The lookahead and the graceful end, on any kind of stream. */
#include "harness.h"

static int read_line(rouse_stream *stream, const char *delimiter, size_t limit,
                     const char *wanted) {
    char line[64];
    size_t count = SIZE_MAX;
    int status = rouse_read_until(stream, delimiter, strlen(delimiter), line, limit, &count);
    EXPECT_BYTES(line, count, wanted);
    return status;
}

static int wait_until_readable(void *arg) {
    test_call *call = arg;
    call->status = rouse_wait_readable(call->stream);
    call->done = true;
    return 0;
}

static int read_a_line(void *arg) {
    test_call *call = arg;
    call->status =
        rouse_read_until(call->stream, "\r\n", 2, call->data, sizeof call->data, &call->count);
    call->done = true;
    return 0;
}

static int read_eight_bytes(void *arg) {
    test_call *call = arg;
    call->status = rouse_read_exactly(call->stream, call->data, 8);
    call->done = true;
    return 0;
}

static rouse_scope *start(rouse_task_fn task, test_call *call, rouse_stream *stream) {
    *call = (test_call){.stream = stream};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, task, call));
    test_settle();
    return scope;
}

STREAM_CASE(waiting_until_readable_wakes_for_data_and_takes_none) {
    test_call waiter;
    rouse_scope *scope = start(wait_until_readable, &waiter, pair->client);
    EXPECT(!waiter.done);
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EBUSY);
    EXPECT_OK(rouse_scope_close(scope, test_write_text(pair->server, "kept")));
    EXPECT_OK(waiter.status);
    EXPECT_OK(rouse_wait_readable(pair->client));
    EXPECT_READ(pair->client, "kept");

    scope = test_scope_within(ROUSE_MS(5));
    EXPECT_STATUS(rouse_scope_close(scope, rouse_wait_readable(pair->client)), ROUSE_EDEADLINE);
}

STREAM_CASE(the_end_counts_as_readable_and_is_still_there) {
    EXPECT_OK(rouse_shutdown(pair->server));
    EXPECT_OK(rouse_wait_readable(pair->client));
    EXPECT_OK(rouse_wait_readable(pair->client));
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

STREAM_CASE(a_reset_counts_as_readable_and_is_still_there) {
    rouse_abort(pair->server);
    EXPECT_OK(rouse_wait_readable(pair->client));
    EXPECT_OK(rouse_wait_readable(pair->client));
    EXPECT_CUT_OFF(pair, test_read_status(pair->client));
}

STREAM_CASE(a_close_wakes_buffered_reads) {
    test_call reader, waiter;
    rouse_scope *outer = start(read_a_line, &reader, pair->client);
    rouse_scope *inner = start(wait_until_readable, &waiter, pair->server);
    test_pair_close(pair);
    EXPECT_OK(rouse_scope_close(inner, 0));
    EXPECT_OK(rouse_scope_close(outer, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECLOSED);
    if (waiter.status != 0) EXPECT_STATUS(waiter.status, ROUSE_ECLOSED); /* or it saw the end */
}

STREAM_CASE(all_kinds_of_read_take_turns_on_the_same_bytes) {
    char data[4];
    EXPECT_OK(test_write_text(pair->server, "one\r\n1234plain\r\r\n\nlast"));
    EXPECT_OK(rouse_shutdown(pair->server));
    EXPECT_OK(read_line(pair->client, "\r\n", 64, "one\r\n"));
    EXPECT_OK(rouse_read_exactly(pair->client, data, sizeof data));
    EXPECT_BYTES(data, sizeof data, "1234");
    EXPECT_OK(rouse_read_exactly(pair->client, NULL, 0));
    EXPECT_READ(pair->client, "pl");
    EXPECT_OK(read_line(pair->client, "\r\n", 64, "ain\r\r\n"));
    EXPECT_OK(read_line(pair->client, "\n", 1, "\n"));
    EXPECT_OK(rouse_read_exactly(pair->client, data, sizeof data));
    EXPECT_STATUS(rouse_read_exactly(pair->client, data, sizeof data), ROUSE_EOF);
    EXPECT_STATUS(read_line(pair->client, "\n", 64, ""), ROUSE_EOF);
}

STREAM_CASE(interrupted_buffered_reads_keep_what_came) {
    const char *const pieces[] = {"ab", "c\r"};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        test_call reader;
        rouse_scope *scope = start(i ? read_a_line : read_eight_bytes, &reader, pair->client);
        EXPECT_OK(test_write_text(pair->server, pieces[i]));
        EXPECT_OK(rouse_sleep(ROUSE_MS(5)));
        EXPECT_STATUS(test_read_status(pair->client), ROUSE_EBUSY);
        rouse_scope_cancel(scope);
        EXPECT_OK(rouse_scope_close(scope, 0));
        EXPECT_STATUS(reader.status, ROUSE_ECANCELED);
        EXPECT_EQ(reader.count, 0);
    }
    EXPECT_OK(test_write_text(pair->server, "\nrest"));
    EXPECT_OK(read_line(pair->client, "\r\n", 64, "abc\r\n"));
    EXPECT_READ(pair->client, "rest");
}

STREAM_CASE(a_cancel_or_an_abort_outranks_the_lookahead) {
    char data[1];
    EXPECT_OK(test_write_text(pair->server, "a\n"));
    EXPECT_OK(rouse_wait_readable(pair->client));
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(rouse_wait_readable(pair->client), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_read_exactly(pair->client, data, 1), ROUSE_ECANCELED);
    EXPECT_STATUS(read_line(pair->client, "\n", 64, ""), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_READ(pair->client, "a");
    rouse_abort(pair->client);
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_ECLOSED);
    EXPECT_STATUS(rouse_wait_readable(pair->client), ROUSE_ECLOSED);
    EXPECT_STATUS(read_line(pair->client, "\n", 64, ""), ROUSE_ECLOSED);
}

STREAM_CASE(an_end_inside_a_message_is_truncated_and_the_part_can_be_read) {
    char data[8];
    EXPECT_OK(test_write_text(pair->server, "part"));
    EXPECT_OK(rouse_shutdown(pair->server));
    EXPECT_STATUS(rouse_read_exactly(pair->client, data, sizeof data), ROUSE_ETRUNCATED);
    EXPECT_DETAIL("after 4 bytes");
    EXPECT_STATUS(read_line(pair->client, "\n", 64, ""), ROUSE_ETRUNCATED);
    EXPECT_READ(pair->client, "part");
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

STREAM_CASE(the_lookahead_is_read_before_a_reset) {
    EXPECT_OK(test_write_text(pair->server, "a\nb"));
    EXPECT_STATUS(read_line(pair->client, "-", 3, ""), ROUSE_ETOOBIG);
    rouse_abort(pair->server);
    int status = read_line(pair->client, "-", 64, "");
    if (rouse_stream_can_reset(pair->client))
        EXPECT_CUT_OFF(pair, status);
    else
        EXPECT_STATUS(status, ROUSE_ETRUNCATED);
    EXPECT_OK(read_line(pair->client, "\n", 64, "a\n"));
    EXPECT_READ(pair->client, "b");
    EXPECT_CUT_OFF(pair, test_read_status(pair->client));
}

STREAM_CASE(a_message_past_the_limit_is_refused_at_once_and_kept) {
    EXPECT_OK(test_write_text(pair->server, "abcd\r"));
    EXPECT_STATUS(read_line(pair->client, "\r\n", 5, ""), ROUSE_ETOOBIG);
    EXPECT_DETAIL("5 bytes");
    EXPECT_OK(test_write_text(pair->server, "\n"));
    EXPECT_STATUS(read_line(pair->client, "-", 6, ""), ROUSE_ETOOBIG);
    EXPECT_STATUS(read_line(pair->client, "\r\n", 5, ""), ROUSE_ETOOBIG);
    EXPECT_OK(read_line(pair->client, "\r\n", 6, "abcd\r\n"));
}

static int answer_and_finish(void *arg) {
    test_pair *pair = arg;
    EXPECT_READ(pair->server, "request");
    EXPECT_STATUS(test_read_status(pair->server), ROUSE_EOF);
    EXPECT_OK(test_write_text(pair->server, "a reply that nobody reads"));
    rouse_stream *server = pair->server;
    pair->server = NULL;
    return rouse_finish(server);
}

STREAM_CASE(finish_delivers_all_despite_unread_input_and_waits_for_the_peer) {
    test_needs_half_close();
    EXPECT_OK(test_write_text(pair->server, "unread"));
    EXPECT_OK(test_write_text(pair->client, "request"));
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, answer_and_finish, pair));
    EXPECT_OK(rouse_finish(pair->client));
    pair->client = NULL;
    EXPECT(pair->server == NULL);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

STREAM_CASE(finish_obeys_the_deadline_and_the_peer_still_sees_the_end) {
    /* A deadline that came before the TLS tickets were read would make the close a reset. */
    EXPECT_OK(test_write_text(pair->server, "hello"));
    EXPECT_READ(pair->client, "hello");
    EXPECT_OK(test_write_text(pair->client, "whole"));
    EXPECT_OK(rouse_shutdown(pair->client));
    rouse_scope *scope = test_scope_within(TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(scope, rouse_finish(pair->client)), ROUSE_EDEADLINE);
    pair->client = NULL;
    EXPECT_READ(pair->server, "whole");
    EXPECT_STATUS(test_read_status(pair->server), ROUSE_EOF);
}

STREAM_CASE(finish_in_a_cancelled_scope_resets) {
    EXPECT_OK(test_write_text(pair->client, "perhaps not all"));
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(rouse_finish(pair->client), ROUSE_ECANCELED);
    pair->client = NULL;
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_CUT_OFF(pair, test_drain(pair->server, NULL));
}

STREAM_CASE(finish_resets_a_cut_off_stream_and_reports_a_reset) {
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(test_write_text(pair->client, "lost"), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(rouse_finish(pair->client), ROUSE_EBROKEN);
    if (rouse_stream_can_reset(pair->server))
        EXPECT_CUT_OFF(pair, rouse_finish(pair->server));
    else
        EXPECT_OK(rouse_finish(pair->server));
    pair->client = pair->server = NULL;
    EXPECT_OK(rouse_finish(NULL));
}
