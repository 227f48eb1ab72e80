/* User-defined streams. */
#include "harness.h"

/* A driver that passes everything to the stream that is its state. */

static int pass_read(void *inner, void *buffer, size_t capacity, size_t *count) {
    return rouse_read(inner, buffer, capacity, count);
}

static int pass_write_some(void *inner, const void *data, size_t size, size_t *count) {
    return rouse_write_some(inner, data, size, count);
}

static int pass_shutdown(void *inner) {
    return rouse_shutdown(inner);
}

static test_pair wrapped_pair(void) {
    const rouse_stream_driver driver = {
        .read = pass_read, .write_some = pass_write_some, .shutdown = pass_shutdown};
    test_pair inner = test_tcp_pair(), outer = inner;
    REQUIRE_OK(rouse_stream_create(&outer.client, &driver, inner.client, inner.client));
    REQUIRE_OK(rouse_stream_create(&outer.server, &driver, inner.server, inner.server));
    return outer;
}

STREAM_KIND(user_defined) {
    *pair = wrapped_pair();
}

TASK_CASE(a_driver_without_a_shutdown_has_its_transport_shut_down) {
    const rouse_stream_driver driver = {.read = pass_read, .write_some = pass_write_some};
    test_pair pair = test_tcp_pair();
    REQUIRE_OK(rouse_stream_create(&pair.client, &driver, pair.client, pair.client));
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_OK(rouse_shutdown(pair.client));
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_EOF);
    EXPECT_OK(test_write_text(pair.server, "reply"));
    EXPECT_READ(pair.client, "reply");
    test_pair_close(&pair);
}

static int greet_and_close(void *stream) {
    int status = test_write_text(stream, "moved");
    rouse_close(stream);
    return status;
}

TASK_CASE(a_hand_over_takes_the_transport_along) {
    test_pair pair = wrapped_pair();
    EXPECT_OK(test_write_text(pair.server, "here, "));
    EXPECT_OK(rouse_stream_hand_over(pair.server));
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_scope_close(scope, rouse_spawn_on(scope, 0, greet_and_close, pair.server)));
    EXPECT_READ(pair.client, "here, moved");
    rouse_close(pair.client);
}

/* A driver that answers as it is told. */
typedef struct {
    rouse_duration delay;
    int status;
    size_t count;
    int calls, calls_in_progress, closes;
    bool was_reset;
} puppet;

static int puppet_write(void *state, const void *data, size_t size) {
    (void)data;
    (void)size;
    puppet *self = state;
    self->calls++;
    self->calls_in_progress++;
    int status = rouse_sleep(self->delay);
    self->calls_in_progress--;
    if (status || !self->status) return status;
    return rouse_fail(self->status, "the puppet said so");
}

static int puppet_read(void *state, void *buffer, size_t capacity, size_t *count) {
    memset(buffer, 'p', capacity);
    *count = ((puppet *)state)->count;
    return puppet_write(state, NULL, 0);
}

static int puppet_shutdown(void *state) {
    return puppet_write(state, NULL, 0);
}

static void puppet_close(void *state, bool reset) {
    puppet *self = state;
    EXPECT_EQ(self->calls_in_progress, 0);
    self->closes++;
    self->was_reset = reset;
}

static const rouse_stream_driver puppet_driver = {
    .read = puppet_read, .write = puppet_write, .shutdown = puppet_shutdown, .close = puppet_close};

static rouse_stream *puppet_stream(puppet *state) {
    rouse_stream *stream;
    REQUIRE_OK(rouse_stream_create(&stream, &puppet_driver, state, NULL));
    return stream;
}

static int shut_down(void *stream) {
    EXPECT_STATUS(rouse_shutdown(stream), ROUSE_ECLOSED);
    EXPECT(!rouse_is_cancelled());
    return 0;
}

TASK_CASE(an_abort_wakes_any_wait_of_a_driver_and_closes_it_once) {
    puppet state = {.delay = TEST_LONG};
    rouse_stream *stream = puppet_stream(&state);
    test_call reader;
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, shut_down, stream));
    test_start_read(scope, &reader, stream);
    rouse_abort(stream);
    EXPECT_EQ(state.closes, 0);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_STATUS(reader.status, ROUSE_ECLOSED);
    EXPECT(state.closes == 1 && state.was_reset);
    rouse_close(stream);
    EXPECT_EQ(state.closes, 1);
}

TASK_CASE(a_failure_of_a_driver_keeps_its_code_and_detail) {
    puppet state = {.status = TEST_FAILURE, .count = 1};
    rouse_stream *stream = puppet_stream(&state);
    EXPECT_STATUS(rouse_wait_readable(stream), TEST_FAILURE);
    EXPECT_STATUS(test_read_status(stream), TEST_FAILURE);
    EXPECT_STATUS(test_write_text(stream, "x"), TEST_FAILURE);
    EXPECT_DETAIL("the puppet said so");
    state.status = 0;
    EXPECT_READ(stream, "p");
    EXPECT_STATUS(test_write_text(stream, "x"), ROUSE_EBROKEN);
    rouse_close(stream);
    EXPECT(state.was_reset);
}

TASK_CASE(a_driver_cannot_turn_a_reset_into_the_end) {
    puppet state = {.status = ROUSE_ECONNRESET};
    rouse_stream *stream = puppet_stream(&state);
    EXPECT_STATUS(test_write_text(stream, "x"), ROUSE_ECONNRESET);
    state.status = ROUSE_EOF;
    EXPECT_STATUS(test_read_status(stream), ROUSE_ECONNRESET);
    rouse_close(stream);
}

TASK_CASE(a_driver_that_gives_an_impossible_count_is_misuse) {
    const size_t counts[] = {0, 1000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        puppet state = {.count = counts[i]};
        rouse_stream *stream = puppet_stream(&state);
        EXPECT_STATUS(test_read_status(stream), ROUSE_EMISUSE);
        EXPECT_DETAIL("driver");
        rouse_close(stream);
    }
}

TASK_CASE(what_a_driver_lacks_is_not_supported_and_harms_nothing) {
    size_t count;
    puppet state = {0};
    rouse_stream *stream = puppet_stream(&state);
    EXPECT_STATUS(rouse_write_some(stream, "x", 1, &count), ROUSE_ENOTSUP);
    rouse_close(stream);
    EXPECT(state.closes == 1 && !state.was_reset);

    REQUIRE_OK(rouse_stream_create(&stream, &(rouse_stream_driver){0}, NULL, NULL));
    EXPECT_STATUS(test_read_status(stream), ROUSE_ENOTSUP);
    EXPECT_OK(rouse_stream_hand_over(stream));
    EXPECT_OK(rouse_shutdown(stream));
    rouse_close(stream);
    REQUIRE_OK(rouse_stream_create(&stream, &(rouse_stream_driver){0}, NULL, NULL));
    EXPECT_STATUS(test_write_text(stream, "x"), ROUSE_ENOTSUP);
    rouse_close(stream);
}

TASK_CASE(a_driver_from_a_later_version_works_unless_it_uses_what_is_new) {
    puppet state = {0};
    struct {
        rouse_stream_driver known;
        void *unknown;
    } later = {puppet_driver, &state};
    rouse_stream *stream;
    test_pair pair = test_tcp_pair();
    EXPECT_STATUS(rouse_stream_create_sized(&stream, &later.known, sizeof later, &state, NULL),
                  ROUSE_EINVAL);
    EXPECT_STATUS(rouse_stream_create(&stream, NULL, &state, pair.client), ROUSE_EINVAL);
    EXPECT_STATUS(test_read_status(pair.server), ROUSE_ECONNRESET);
    rouse_close(pair.server);
    EXPECT(!stream && !state.closes);
    later.unknown = NULL;
    REQUIRE_OK(rouse_stream_create_sized(&stream, &later.known, sizeof later, &state, NULL));
    EXPECT_OK(test_write_text(stream, "x"));
    rouse_close(stream);
    EXPECT(state.calls == 1 && state.closes == 1);
}
