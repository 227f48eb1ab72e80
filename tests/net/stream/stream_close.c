/* Closing and aborting, and which error wins, on any kind of stream. */
#include "harness.h"

STREAM_CASE(close_ends_a_whole_stream_in_good_order) {
    EXPECT_OK(test_write_text(pair->server, "whole"));
    test_close(&pair->server);
    EXPECT_READ(pair->client, "whole");
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

STREAM_CASE(close_after_an_interrupted_read_is_in_good_order) {
    rouse_scope *scope = test_scope_within(ROUSE_MS(5));
    EXPECT_STATUS(rouse_scope_close(scope, test_read_status(pair->server)), ROUSE_EDEADLINE);
    test_close(&pair->server);
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

STREAM_CASE(close_in_a_cancelled_scope_resets) {
    EXPECT_OK(test_write_text(pair->server, "perhaps not all"));
    rouse_scope *outer = test_scope_cancelled();
    rouse_scope *inner = test_scope();
    test_close(&pair->server);
    EXPECT_OK(rouse_scope_close(inner, 0));
    EXPECT_OK(rouse_scope_close(outer, 0));
    EXPECT_CUT_OFF(pair, test_drain(pair->client, NULL));
}

STREAM_CASE(close_in_a_cancelled_scope_does_not_reset_after_a_shutdown) {
    EXPECT_OK(test_write_text(pair->server, "whole"));
    EXPECT_OK(rouse_shutdown(pair->server));
    rouse_scope *scope = test_scope_cancelled();
    test_close(&pair->server);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_READ(pair->client, "whole");
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

STREAM_CASE(close_wakes_a_parked_reader_without_switching_tasks) {
    test_call reader;
    test_sleeper bystander = {0};
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, pair->server);
    test_spawn_sleeper(scope, &bystander);
    test_close(&pair->server);
    EXPECT(!reader.done && !bystander.started);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECLOSED);
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

STREAM_CASE(close_during_a_write_wakes_both_directions_and_resets) {
    test_call reader, writer;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, pair->client);
    test_start_stalled_write(scope, &writer, pair->client);
    test_close(&pair->client);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECLOSED);
    EXPECT_STATUS(writer.status, ROUSE_ECLOSED);
    EXPECT_CUT_OFF(pair, test_drain(pair->server, NULL));
}

STREAM_CASE(a_read_that_races_a_close_gives_its_bytes_or_closed) {
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, pair->client);
    EXPECT_OK(test_write_text(pair->server, "x"));
    test_close(&pair->client);
    EXPECT_OK(rouse_scope_close(scope, 0));
    if (reader.status != 0) EXPECT_STATUS(reader.status, ROUSE_ECLOSED);
    EXPECT_BYTES(reader.data, reader.count, reader.status ? "" : "x");
}

STREAM_CASE(abort_wakes_parked_calls_and_resets_before_close) {
    test_call reader, writer;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, pair->client);
    test_start_stalled_write(scope, &writer, pair->client);
    rouse_abort(pair->client);
    EXPECT(!reader.done && !writer.done);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECLOSED);
    EXPECT_STATUS(writer.status, ROUSE_ECLOSED);
    EXPECT_CUT_OFF(pair, test_drain(pair->server, NULL));
}

STREAM_CASE(after_an_abort_every_call_gives_closed) {
    EXPECT_OK(test_write_text(pair->server, "unread"));
    rouse_abort(pair->client);
    rouse_abort(pair->client);
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_ECLOSED);
    EXPECT_STATUS(test_write_text(pair->client, "x"), ROUSE_ECLOSED);
    EXPECT_STATUS(rouse_shutdown(pair->client), ROUSE_ECLOSED);
}

STREAM_CASE(invalid_outranks_cancelled_and_cancelled_outranks_closed) {
    char data[1];
    size_t count;
    rouse_abort(pair->client);
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(rouse_read(pair->client, data, 0, &count), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_write(pair->client, NULL, 1), ROUSE_EINVAL);
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_ECANCELED);
    EXPECT_STATUS(test_write_text(pair->client, "x"), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

STREAM_CASE(cancelled_and_closed_outrank_busy) {
    test_call reader, writer;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, pair->client);
    test_start_stalled_write(scope, &writer, pair->client);

    rouse_scope *cancelled = test_scope_cancelled();
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_ECANCELED);
    EXPECT_STATUS(test_write_text(pair->client, "x"), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(cancelled, 0));

    rouse_abort(pair->client);
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_ECLOSED);
    EXPECT_STATUS(test_write_text(pair->client, "x"), ROUSE_ECLOSED);
    EXPECT_STATUS(rouse_shutdown(pair->client), ROUSE_ECLOSED);
    EXPECT_OK(rouse_scope_close(scope, 0));
}

STREAM_CASE(cancelled_outranks_a_remembered_end_or_reset) {
    EXPECT_OK(rouse_shutdown(pair->client));
    EXPECT_STATUS(test_read_status(pair->server), ROUSE_EOF);
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(test_read_status(pair->server), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));

    rouse_abort(pair->server);
    EXPECT_CUT_OFF(pair, test_read_status(pair->client));
    scope = test_scope_cancelled();
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
}
