/* Writes of several buffers, on any kind of stream. */
#include "system.h"

static const rouse_part message[] = {{"head", 4}, {NULL, 0}, {"er ", 3}, {"body", 4}, {"", 0}};

STREAM_CASE(short_parts_arrive_together) {
    EXPECT_OK(rouse_write_parts(pair->client, message, COUNT_OF(message)));
    char data[64];
    size_t count;
    EXPECT_OK(rouse_read(pair->server, data, sizeof data, &count));
    EXPECT_BYTES(data, count, "header body");
}

enum { PART_COUNT = 300 };

typedef struct {
    rouse_stream *stream;
    rouse_part parts[PART_COUNT];
} many_parts;

static int write_many_and_shut_down(void *arg) {
    many_parts *many = arg;
    int status = rouse_write_parts(many->stream, many->parts, PART_COUNT);
    return status ? status : rouse_shutdown(many->stream);
}

/* More parts than one system call takes, a run of empty ones that is longer still, and parts on
   either side of the size of the buffer that joins them and of the most that one call moves. */
static size_t size_of_part(size_t index) {
    if (index < 2 || (index > 100 && index < 200)) return 0;
    if (index == 250) return (size_t)1100 * 1024;
    return index % 50 < 3 ? 65535 + index % 50 : index * 37 % 900;
}

STREAM_CASE(hundreds_of_parts_of_every_size_arrive_in_order) {
    test_needs_half_close();
    many_parts many = {.stream = pair->client};
    size_t total = 0;
    for (size_t index = 0; index < PART_COUNT; total += many.parts[index++].size) {
        size_t size = size_of_part(index);
        void *data = size ? malloc(size) : NULL;
        test_fill_pattern(data, size, total);
        many.parts[index] = (rouse_part){data, size};
    }
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, write_many_and_shut_down, &many));
    char data[10007];
    size_t received = 0, count;
    while (received < total && EXPECT_OK(rouse_read(pair->server, data, sizeof data, &count))) {
        REQUIRE(test_is_pattern(data, count, received));
        received += count;
    }
    EXPECT_STATUS(test_read_status(pair->server), ROUSE_EOF);
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (size_t index = 0; index < PART_COUNT; index++)
        free((void *)many.parts[index].data);
}

STREAM_CASE(refused_parts_cut_the_stream_off_unless_they_are_empty_or_invalid) {
    rouse_scope *scope = test_scope_cancelled();
    EXPECT_STATUS(rouse_write_parts(pair->client, message, 1), ROUSE_ECANCELED);
    EXPECT_STATUS(rouse_write_parts(pair->server, message + 1, 1), ROUSE_ECANCELED);
    EXPECT_OK(rouse_scope_close(scope, 0));
    EXPECT_OK(rouse_write_parts(pair->client, NULL, 0));
    EXPECT_STATUS(rouse_shutdown(pair->client), ROUSE_EBROKEN);

    EXPECT_STATUS(rouse_write_parts(pair->server, (rouse_part[]){{"a", 1}, {NULL, 1}}, 2),
                  ROUSE_EINVAL);
    EXPECT_DETAIL("part 1 is NULL");
    EXPECT_STATUS(rouse_write_parts(pair->server, NULL, 1), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_write_parts(NULL, message, 1), ROUSE_EINVAL);
    EXPECT_OK(rouse_shutdown(pair->server));
    EXPECT_STATUS(test_read_status(pair->client), ROUSE_EOF);
}

#ifdef __linux__
/* The C library's struct ends before this field of the kernel's. */
static uint32_t data_segments_sent(rouse_stream *stream) {
    enum { OFFSET_OF_DATA_SEGS_OUT = 156 };
    uint32_t facts[64] = {0};
    socklen_t size = sizeof facts;
    intptr_t socket;
    REQUIRE_OK(rouse_stream_native_handle(stream, ROUSE_WRITABLE, &socket));
    REQUIRE(!getsockopt((int)socket, IPPROTO_TCP, TCP_INFO, facts, &size));
    if (size <= OFFSET_OF_DATA_SEGS_OUT) test_skip("this system does not count TCP segments");
    return facts[OFFSET_OF_DATA_SEGS_OUT / sizeof *facts];
}

TASK_CASE(a_header_and_a_body_take_one_tcp_segment) {
    test_pair pair = test_tcp_pair();
    EXPECT_OK(rouse_write_parts(pair.client, message, COUNT_OF(message)));
    EXPECT_EQ(data_segments_sent(pair.client), 1);
    test_pair_close(&pair);
}
#endif
