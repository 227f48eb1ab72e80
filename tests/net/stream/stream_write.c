/* Writing and half-closing, on any kind of stream. */
#include "harness.h"

/* More than the library gives one system call, so that even TCP takes it in parts. */
enum { LARGE_BYTES = 1100 * 1024 };

static int write_much_and_shut_down(void *stream) {
    char *data = malloc(LARGE_BYTES);
    REQUIRE(data);
    test_fill_pattern(data, LARGE_BYTES, 0);
    int status = rouse_write(stream, data, LARGE_BYTES);
    /* The buffer is the caller's again. */
    memset(data, 0, LARGE_BYTES);
    if (!status) status = rouse_shutdown(stream);
    free(data);
    return status;
}

static int read_much(void *stream) {
    char data[10007];
    size_t total = 0;
    size_t count;
    int status;
    for (; (status = rouse_read(stream, data, sizeof data, &count)) == 0; total += count)
        REQUIRE(test_is_pattern(data, count, total));
    EXPECT_STATUS(status, ROUSE_EOF);
    EXPECT_EQ(total, LARGE_BYTES);
    return 0;
}

STREAM_CASE(large_writes_arrive_whole_in_both_directions_at_once) {
    test_needs_half_close();
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, write_much_and_shut_down, pair->client));
    EXPECT_OK(rouse_spawn(scope, write_much_and_shut_down, pair->server));
    EXPECT_OK(rouse_spawn(scope, read_much, pair->client));
    EXPECT_OK(rouse_scope_close(scope, read_much(pair->server)));
}

/* On a busy machine a writer can seem stalled while it is between two writes. The cancel then only
   refuses the next one, and this has to try again. */
static void interrupt_a_write(rouse_stream *stream) {
    do {
        test_call writer;
        rouse_scope *scope = test_scope();
        test_start_stalled_write(scope, &writer, stream);
        rouse_scope_cancel(scope);
        EXPECT_OK(rouse_scope_close(scope, 0));
        REQUIRE(writer.status == ROUSE_ECANCELED);
    } while (rouse_write(stream, NULL, 0) == 0);
}

static void have_a_write_refused(rouse_stream *stream, const char *text) {
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(test_write_text(stream, text), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

STREAM_CASE(an_interrupted_write_breaks_the_stream_and_close_resets) {
    interrupt_a_write(pair->client);
    EXPECT_STATUS(test_write_text(pair->client, "more"), ROUSE_EBROKEN);
    EXPECT_STATUS(test_write_text(pair->client, "more"), ROUSE_EBROKEN);
    EXPECT_STATUS(rouse_shutdown(pair->client), ROUSE_EBROKEN);
    test_close(&pair->client);
    EXPECT_CUT_OFF(pair, test_drain(pair->server, NULL));
}

STREAM_CASE(a_refused_write_sends_nothing_and_later_writes_work) {
    have_a_write_refused(pair->client, "never sent");
    EXPECT_OK(test_write_text(pair->client, "sent"));
    EXPECT_OK(rouse_shutdown(pair->client));
    EXPECT_READ(pair->server, "sent");
    EXPECT_STATUS(test_read_status(pair->server), ROUSE_EOF);
}

STREAM_CASE(a_refused_write_cuts_the_stream_off) {
    EXPECT_OK(test_write_text(pair->client, "first half"));
    have_a_write_refused(pair->client, "second half");
    EXPECT_STATUS(rouse_shutdown(pair->client), ROUSE_EBROKEN);
    test_close(&pair->client);
    EXPECT_CUT_OFF(pair, test_drain(pair->server, NULL));
}

STREAM_CASE(an_empty_or_invalid_write_does_not_mend_a_cut_off_stream) {
    have_a_write_refused(pair->client, "lost");
    EXPECT_OK(test_write_text(pair->client, ""));
    EXPECT_STATUS(rouse_write(pair->client, NULL, 1), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_shutdown(pair->client), ROUSE_EBROKEN);
}

STREAM_CASE(an_empty_or_invalid_write_does_not_cut_the_stream_off) {
    have_a_write_refused(pair->client, "");
    EXPECT_STATUS(rouse_write(pair->client, NULL, 1), ROUSE_EINVAL);
    EXPECT_OK(rouse_shutdown(pair->client));
    EXPECT_STATUS(test_read_status(pair->server), ROUSE_EOF);
}

STREAM_CASE(a_failed_write_cuts_the_stream_off) {
    test_call writer;
    rouse_scope *scope = test_scope();
    test_start_stalled_write(scope, &writer, pair->client);
    rouse_abort(pair->server);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_CUT_OFF(pair, writer.status);
    EXPECT_STATUS(rouse_shutdown(pair->client), ROUSE_EBROKEN);
}

static int drain_into_count(void *arg) {
    test_call *call = arg;
    call->status = test_drain(call->stream, &call->count);
    return 0;
}

/* Lets a stalled writer finish, and checks that the other end got just its bytes and a clean end.
 */
static void finish_stalled_write(test_pair *pair, rouse_scope *scope, test_call *writer) {
    test_call drainer = {.stream = pair->server};
    writer->stop = true;
    rouse_scope *draining = test_scope();
    EXPECT_OK(rouse_spawn(draining, drain_into_count, &drainer));
    while (!writer->done)
        REQUIRE_OK(rouse_sleep(ROUSE_MS(1)));
    EXPECT_OK(rouse_scope_close(draining, rouse_shutdown(pair->client)));
    EXPECT_OK(rouse_scope_close(scope, writer->status));
    EXPECT_STATUS(drainer.status, ROUSE_EOF);
    EXPECT_EQ(drainer.count, writer->count);
}

STREAM_CASE(a_second_writer_or_a_shutdown_is_busy_and_harms_nothing) {
    test_call writer;
    rouse_scope *scope = test_scope();
    test_start_stalled_write(scope, &writer, pair->client);
    EXPECT_STATUS(test_write_text(pair->client, "x"), ROUSE_EBUSY);
    EXPECT_STATUS(rouse_shutdown(pair->client), ROUSE_EBUSY);
    finish_stalled_write(pair, scope, &writer);
}

STREAM_CASE(reads_wake_and_time_out_beside_a_parked_writer) {
    test_call writer;
    rouse_scope *scope = test_scope();
    test_start_stalled_write(scope, &writer, pair->client);

    rouse_scope *brief = test_scope_within(ROUSE_MS(5));
    EXPECT_STATUS(rouse_scope_close(brief, test_read_status(pair->client)), ROUSE_EDEADLINE);

    test_call reader;
    rouse_scope *reading = test_scope();
    test_start_read(reading, &reader, pair->client);
    EXPECT_OK(rouse_scope_close(reading, test_write_text(pair->server, "x")));
    EXPECT_BYTES(reader.data, reader.count, "x");

    finish_stalled_write(pair, scope, &writer);
}

STREAM_CASE(a_parked_reader_still_wakes_after_the_writer_beside_it_has) {
    test_call reader, writer;
    rouse_scope *reading = test_scope();
    test_start_read(reading, &reader, pair->client);
    rouse_scope *writing = test_scope();
    test_start_stalled_write(writing, &writer, pair->client);
    finish_stalled_write(pair, writing, &writer);
    EXPECT(!reader.done);
    EXPECT_OK(rouse_scope_close(reading, rouse_shutdown(pair->server)));
    EXPECT_STATUS(reader.status, ROUSE_EOF);
}

STREAM_CASE(reading_goes_on_after_a_shutdown) {
    EXPECT_OK(test_write_text(pair->client, "request"));
    EXPECT_OK(rouse_shutdown(pair->client));
    EXPECT_READ(pair->server, "request");
    EXPECT_STATUS(test_read_status(pair->server), ROUSE_EOF);
    EXPECT_OK(test_write_text(pair->server, "reply"));
    EXPECT_OK(rouse_shutdown(pair->server));
    EXPECT_READ(pair->client, "reply");
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

STREAM_CASE(after_a_shutdown_another_succeeds_and_a_write_is_closed) {
    /* With TLS tickets unread the close would reset, and Windows would discard "whole". */
    EXPECT_OK(test_write_text(pair->server, "hello"));
    EXPECT_READ(pair->client, "hello");
    EXPECT_OK(test_write_text(pair->client, "whole"));
    EXPECT_OK(rouse_shutdown(pair->client));
    EXPECT_OK(rouse_shutdown(pair->client));
    EXPECT_STATUS(test_write_text(pair->client, "x"), ROUSE_ECLOSED);
    have_a_write_refused(pair->client, "x");
    EXPECT_OK(rouse_shutdown(pair->client));
    test_close(&pair->client);
    EXPECT_READ(pair->server, "whole");
    EXPECT_STATUS(test_read_status(pair->server), ROUSE_EOF);
}

STREAM_CASE(broken_outranks_a_reset_and_closed_outranks_broken) {
    interrupt_a_write(pair->client);
    rouse_abort(pair->server);
    EXPECT(test_drain(pair->client, NULL) != ROUSE_EOF || !rouse_stream_can_reset(pair->client));
    EXPECT_STATUS(test_write_text(pair->client, "x"), ROUSE_EBROKEN);
    rouse_abort(pair->client);
    EXPECT_STATUS(test_write_text(pair->client, "x"), ROUSE_ECLOSED);
    EXPECT_STATUS(rouse_shutdown(pair->client), ROUSE_ECLOSED);
}
