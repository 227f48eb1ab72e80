/* Resumable writes, on any kind of stream. */
#include "harness.h"

typedef struct {
    rouse_stream *stream;
    size_t sent;
    int status;
} sender;

static int send_pattern(void *arg) {
    sender *self = arg;
    char data[30011];
    size_t count;
    do {
        test_fill_pattern(data, sizeof data, self->sent);
        count = SIZE_MAX;
        self->status = rouse_write_some(self->stream, data, sizeof data, &count);
        EXPECT(self->status ? count == 0 : count > 0 && count <= sizeof data);
        self->sent += count;
    } while (!self->status);
    return 0;
}

static rouse_scope *send_until_stalled(sender *writer) {
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, send_pattern, writer));
    for (size_t before = SIZE_MAX; before != writer->sent;) {
        before = writer->sent;
        REQUIRE_OK(rouse_sleep(ROUSE_MS(10)));
        test_settle(); /* on a busy machine the sleep can end while the writer awaits its turn */
    }
    if (writer->status == ROUSE_ENOTSUP) test_skip("this kind of stream has no resumable write");
    return scope;
}

static void interrupt(sender *writer) {
    rouse_scope *scope = send_until_stalled(writer);
    EXPECT_STATUS(test_write_text(writer->stream, "x"), ROUSE_EBUSY);
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(writer->status, ROUSE_ECANCELED);
}

typedef struct {
    rouse_stream *stream;
    size_t received, wanted;
} receiver;

static int receive_pattern(void *arg) {
    receiver *self = arg;
    char data[16384];
    for (size_t count; self->received < self->wanted; self->received += count) {
        REQUIRE_OK(rouse_read(self->stream, data, sizeof data, &count));
        REQUIRE(test_is_pattern(data, count, self->received));
    }
    return 0;
}

STREAM_CASE(an_interrupted_write_some_resumes_with_no_byte_lost_or_doubled) {
    test_needs_half_close();
    sender writer = {.stream = pair->client};
    receiver reader = {.stream = pair->server};
    for (int round = 0; round < 2; round++) {
        interrupt(&writer);
        reader.wanted = writer.sent / 2;
        EXPECT_OK(receive_pattern(&reader));
    }
    char last[5];
    test_fill_pattern(last, sizeof last, writer.sent);
    reader.wanted = writer.sent + sizeof last;
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, receive_pattern, &reader));
    EXPECT_OK(rouse_write(pair->client, last, sizeof last));
    EXPECT_OK(rouse_scope_close(scope, rouse_shutdown(pair->client)));
    EXPECT_EQ(reader.received, reader.wanted);
    EXPECT_STATUS(test_read_status(pair->server), ROUSE_EOF);
}

STREAM_CASE(giving_up_after_an_interrupted_write_some_resets) {
    sender writer = {.stream = pair->client};
    interrupt(&writer);
    EXPECT_STATUS(rouse_shutdown(pair->client), ROUSE_EBROKEN);
    test_close(&pair->client);
    EXPECT_CUT_OFF(pair, test_drain(pair->server, NULL));
}

STREAM_CASE(a_reset_wakes_a_parked_write_some) {
    sender writer = {.stream = pair->client};
    rouse_scope *scope = send_until_stalled(&writer);
    rouse_abort(pair->server);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_CUT_OFF(pair, writer.status);
}

STREAM_CASE(a_close_wakes_a_parked_write_some_and_resets) {
    sender writer = {.stream = pair->client};
    rouse_scope *scope = send_until_stalled(&writer);
    test_close(&pair->client);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(writer.status, ROUSE_ECLOSED);
    EXPECT_CUT_OFF(pair, test_drain(pair->server, NULL));
}
