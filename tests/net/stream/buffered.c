/* Buffered reads against a model, at scale, and with bad arguments. */
#include "harness.h"

typedef struct {
    rouse_stream *stream;
    const char *data;
    size_t size;
} feed;

static int drip(void *arg) {
    feed *source = arg;
    int status = 0;
    for (size_t sent = 0, count = 0; sent < source->size && !status; sent += count) {
        status = rouse_sleep(ROUSE_MS(1));
        if (!status)
            status =
                rouse_write_some(source->stream, source->data + sent, source->size - sent, &count);
    }
    return status ? status : rouse_shutdown(source->stream);
}

static size_t draw(uint32_t *seed, size_t bound) {
    *seed = *seed * 1664525 + 1013904223;
    return (*seed >> 8) % bound;
}

/* The size of the message that the plainest search finds, or 0. */
static size_t model_message(const char *rest, const char *delimiter, size_t limit) {
    size_t size = strlen(delimiter);
    for (size_t end = size; end <= limit; end++)
        if (memcmp(rest + end - size, delimiter, size) == 0) return end;
    return 0;
}

/* Makes one call of a random kind, which may time out. Gives how many bytes it took. */
static size_t check_random_read(rouse_stream *stream, const char *rest, size_t left,
                                uint32_t *seed) {
    static const char *const delimiters[] = {"a", "ab", "aab", "abab", "bbbbbb", "aabaabaa"};
    const char *delimiter = delimiters[draw(seed, COUNT_OF(delimiters))];
    char data[100];
    size_t size = 8 + draw(seed, sizeof data - 8), count = 0, kind = draw(seed, 4);
    size_t message = model_message(rest, delimiter, size < left ? size : left);
    int status, wanted = 0;
    rouse_scope *scope = test_scope_within(ROUSE_US(1 + draw(seed, 4000)));
    if (kind == 0) {
        status = rouse_read(stream, data, 1 + size % 8, &count);
    } else if (kind == 1) {
        status = rouse_read_exactly(stream, data, size);
        count = status ? 0 : size;
        if (size > left) wanted = ROUSE_ETRUNCATED;
    } else {
        status = rouse_read_until(stream, delimiter, strlen(delimiter), data, size, &count);
        if (!message) wanted = size > left ? ROUSE_ETRUNCATED : ROUSE_ETOOBIG;
        if (!status) EXPECT_EQ(count, message);
    }
    if (rouse_scope_close(scope, status) != ROUSE_EDEADLINE) EXPECT_STATUS(status, wanted);
    EXPECT(memcmp(data, rest, count) == 0);
    return count;
}

VIRTUAL_CASE(any_mix_of_reads_and_timeouts_matches_a_plain_search) {
    static char text[40000];
    const size_t capacities[] = {1, 3, 50, 30000};
    for (uint32_t round = 0; round < COUNT_OF(capacities); round++) {
        uint32_t seed = round;
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = "ab"[draw(&seed, 2)];
        rouse_stream *stream;
        feed source = {.data = text, .size = sizeof text};
        REQUIRE_OK(rouse_stream_pair(&stream, &source.stream, capacities[round]));
        rouse_scope *scope = test_scope();
        EXPECT_OK(rouse_spawn(scope, drip, &source));
        for (size_t at = 0; at < sizeof text; REQUIRE(!test_failures()))
            at += check_random_read(stream, text + at, sizeof text - at, &seed);
        EXPECT_STATUS(test_read_status(stream), ROUSE_EOF);
        EXPECT_OK(rouse_scope_close(scope, 0));
        rouse_close(stream);
        rouse_close(source.stream);
    }
}

/* Gives four bytes, then is interrupted, and so on. */
static int read_in_drips(void *state, void *buffer, size_t capacity, size_t *count) {
    size_t *calls = state;
    if (++*calls % 2 == 0) return ROUSE_ECANCELED;
    *count = capacity < 4 ? capacity : 4;
    memset(buffer, '\r', *count);
    return 0;
}

/* Searching from the start each time would take 10^11 steps, and pass for a hang. */
TASK_CASE(a_long_message_that_drips_between_interruptions_takes_linear_time) {
    const size_t limit = test_scaled((size_t)1024 * 1024);
    size_t calls = 0, count;
    rouse_stream *stream;
    char *data = malloc(limit);
    REQUIRE(data);
    REQUIRE_OK(
        rouse_stream_create(&stream, &(rouse_stream_driver){.read = read_in_drips}, &calls, NULL));
    int status;
    do
        status = rouse_read_until(stream, "\r\n", 2, data, limit, &count);
    while (status == ROUSE_ECANCELED);
    EXPECT_STATUS(status, ROUSE_ETOOBIG);
    EXPECT_LE(calls, limit / 2 + 1);
    rouse_close(stream);
    free(data);
}

TASK_CASE(a_large_exact_read_follows_a_line) {
    enum { SIZE = 300000 };
    test_pair pair;
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, SIZE + 100));
    char *data = malloc(SIZE);
    REQUIRE(data);
    for (size_t round = 0, count; round < 3; round++) {
        test_fill_pattern(data, SIZE, round);
        EXPECT_OK(test_write_text(pair.server, "head\n"));
        EXPECT_OK(rouse_write(pair.server, data, SIZE));
        EXPECT_OK(test_write_text(pair.server, "tail"));
        memset(data, 0, SIZE);
        EXPECT_OK(rouse_read_until(pair.client, "\n", 1, data, SIZE, &count));
        EXPECT_BYTES(data, count, "head\n");
        EXPECT_OK(rouse_read_exactly(pair.client, data, SIZE));
        EXPECT(test_is_pattern(data, SIZE, round));
        EXPECT_READ(pair.client, "tail");
    }
    free(data);
    test_pair_close(&pair);
}

TASK_CASE(a_lookahead_that_cannot_grow_loses_nothing) {
    char data[20000];
    test_pair pair;
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 0));
    test_fill_pattern(data, sizeof data, 0);
    EXPECT_OK(rouse_write(pair.server, data, sizeof data));
    test_fail_allocation(1);
    EXPECT_STATUS(rouse_wait_readable(pair.client), ROUSE_ENOMEM);
    EXPECT_OK(rouse_wait_readable(pair.client));
    test_fail_allocation(1);
    EXPECT_STATUS(rouse_read_exactly(pair.client, data, sizeof data), ROUSE_ENOMEM);
    memset(data, 0, sizeof data);
    EXPECT_OK(rouse_read_exactly(pair.client, data, sizeof data));
    EXPECT(test_is_pattern(data, sizeof data, 0));
    test_pair_close(&pair);
}

TASK_CASE(buffered_reads_refuse_bad_arguments) {
    char data[ROUSE_DELIMITER_LIMIT + 1] = {0};
    size_t count = 1;
    test_pair pair = test_tcp_pair();
    EXPECT_STATUS(rouse_wait_readable(NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_read_exactly(NULL, data, 1), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_read_exactly(pair.client, NULL, 1), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_read_until(pair.client, "", 0, data, 8, &count), ROUSE_EINVAL);
    EXPECT_EQ(count, 0);
    EXPECT_STATUS(rouse_read_until(pair.client, NULL, 1, data, 8, &count), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_read_until(pair.client, "\n", 1, NULL, 8, &count), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_read_until(pair.client, "\n", 1, data, 8, NULL), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_read_until(pair.client, "\r\n", 2, data, 1, &count), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_read_until(pair.client, data, sizeof data, data, sizeof data, &count),
                  ROUSE_EINVAL);
    EXPECT_DETAIL("delimiter");
    test_pair_close(&pair);
}
