/* Writes of several buffers and from a file are disturbed like any other. */
#include "exchange.h"
#include "pattern_file.h"

enum { HEAD_SIZE = 10, REPLY_SIZE = 110 };

typedef struct {
    int file;
    bool was_cut_at[REPLY_SIZE + 1];
} download;

static int send_head_and_file(rouse_stream *stream, void *arg) {
    const download *self = arg;
    char head[HEAD_SIZE];
    test_fill_pattern(head, sizeof head, 0);
    const rouse_part parts[] = {{head, 3}, {NULL, 0}, {head + 3, HEAD_SIZE - 3}};
    int status = rouse_write_parts(stream, parts, COUNT_OF(parts));
    return status ? status
                  : rouse_write_file(stream, self->file, HEAD_SIZE, REPLY_SIZE - HEAD_SIZE);
}

static int read_reply(void *arg) {
    download *self = arg;
    rouse_stream *stream;
    REQUIRE_OK(rouse_tcp_connect(&stream, SERVER_ADDRESS));
    char reply[REPLY_SIZE + 1];
    size_t size = 0, count;
    while (size <= REPLY_SIZE && !rouse_read(stream, reply + size, sizeof reply - size, &count))
        size += count;
    rouse_close(stream);
    if (size > REPLY_SIZE || !test_is_pattern(reply, size, 0)) return TEST_FAILURE;
    self->was_cut_at[size] = true;
    return 0;
}

static int download_once(void *arg) {
    return with_server(send_head_and_file, read_reply, arg);
}

PLAIN_CASE(parts_and_a_file_are_each_cut_at_the_four_places) {
    download self = {.file = test_pattern_file(REPLY_SIZE)};
    const rouse_explore_options options = {.disturbances = ROUSE_DISTURB_DELAY | ROUSE_DISTURB_END};
    EXPECT_OK(rouse_explore(download_once, &self, &options));
    const bool expected[REPLY_SIZE + 1] = {
        [0] = true,  [1] = true,  [5] = true,   [9] = true,         [10] = true,
        [11] = true, [60] = true, [109] = true, [REPLY_SIZE] = true};
    for (size_t size = 0; size <= REPLY_SIZE; size++)
        EXPECT_EQ(self.was_cut_at[size], expected[size]);
    test_file_close(self.file);
}
