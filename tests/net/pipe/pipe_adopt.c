/* Adopted pipes, and reads of them whose deadline races data from another thread. */
#include "harness.h"

#include <stdatomic.h>
#include <uv.h>

TASK_CASE(a_pipe_with_one_direction_refuses_the_other) {
    test_pipe ends = test_pipe_open();
    rouse_stream *reader, *writer;
    REQUIRE_OK(rouse_pipe_adopt(&reader, ends.read_end, ROUSE_NO_HANDLE));
    REQUIRE_OK(rouse_pipe_adopt(&writer, ROUSE_NO_HANDLE, ends.write_end));
    EXPECT_STATUS(test_write_text(reader, "x"), ROUSE_ENOTSUP);
    EXPECT_STATUS(test_read_status(writer), ROUSE_ENOTSUP);
    EXPECT_STATUS(rouse_wait_readable(writer), ROUSE_ENOTSUP);
    rouse_address address;
    EXPECT_STATUS(rouse_stream_peer_address(reader, &address), ROUSE_ENOTSUP);
    EXPECT_OK(test_write_text(writer, "all"));
    EXPECT_OK(rouse_finish(writer));
    EXPECT_READ(reader, "all");
    EXPECT_OK(rouse_finish(reader));
}

TASK_CASE(a_refused_pipe_is_still_the_callers) {
    test_pipe ends = test_pipe_open();
    rouse_stream *stream;
    EXPECT_STATUS(rouse_pipe_adopt(&stream, ROUSE_NO_HANDLE, ROUSE_NO_HANDLE), ROUSE_EINVAL);
    EXPECT_STATUS(rouse_pipe_adopt(&stream, ends.read_end, 99996), ROUSE_EINVAL);
    EXPECT_DETAIL("99996 is not open");
#ifndef __FreeBSD__ /* whose pipes go both ways */
    EXPECT_STATUS(rouse_pipe_adopt(&stream, ends.write_end, ends.read_end), ROUSE_EINVAL);
    EXPECT_DETAIL("is not open for reading");
#endif
    EXPECT(stream == NULL);
    char data[4];
    test_handle_write(ends.write_end, "x", 1);
    EXPECT_BYTES(data, test_handle_read(ends.read_end, data, sizeof data), "x");
    test_handle_close(ends.read_end);
    test_handle_close(ends.write_end);
}

static int read_handed_over(void *stream) {
    EXPECT_READ(stream, "moved");
    rouse_close(stream);
    return 0;
}

STREAM_CASE(a_stream_changes_threads_after_an_interrupted_read) {
    rouse_scope *scope = test_scope_within(ROUSE_MS(5));
    EXPECT_STATUS(rouse_scope_close(scope, test_read_status(pair->client)), ROUSE_EDEADLINE);
    int status = rouse_stream_hand_over(pair->client);
    if (!EXPECT_OK(status)) return;
    scope = test_scope();
    REQUIRE_OK(rouse_spawn_on(scope, 0, read_handed_over, pair->client));
    pair->client = NULL;
    test_settle();
    EXPECT_OK(rouse_scope_close(scope, test_write_text(pair->server, "moved")));
}

enum { PIPES = 8, READS = 10000 };

typedef struct race race;

typedef struct {
    race *shared;
    rouse_stream *stream;
    intptr_t feed;
    size_t sent, received;
} lane;

struct race {
    lane lanes[PIPES];
    size_t won, timed_out;
    atomic_bool over;
};

static void drip(void *arg) {
    race *shared = arg;
    for (size_t round = 0; !atomic_load(&shared->over); round++) {
        for (lane *next = shared->lanes; next < shared->lanes + PIPES; next++) {
            char data[3];
            size_t size = 1 + round % sizeof data;
            test_fill_pattern(data, size, next->sent);
            test_handle_write(next->feed, data, size);
            next->sent += size;
        }
        uv_sleep(1 + (unsigned)(round % 2));
    }
    for (size_t i = 0; i < PIPES; i++)
        test_handle_close(shared->lanes[i].feed);
}

static int read_pattern(lane *self) {
    char data[256];
    size_t count;
    int status = rouse_read(self->stream, data, sizeof data, &count);
    REQUIRE(test_is_pattern(data, count, self->received));
    self->received += count;
    return status;
}

static int race_pipe_reads(void *arg) {
    lane *self = arg;
    race *shared = self->shared;
    const size_t wanted = test_scaled(READS);
    int status = 0;
    for (size_t reads; (reads = shared->won + shared->timed_out) < wanted ||
                       shared->won < wanted / 100 || shared->timed_out < wanted / 100;) {
        if (reads % 1000 == 0 && reads <= READS) test_progress("read %zu", reads);
        rouse_scope *scope =
            test_scope_within(ROUSE_US(100) * (rouse_duration)(1 + reads * 7 % 20));
        status = read_pattern(self);
        int verdict = rouse_scope_close(scope, 0);
        if (status == ROUSE_EOF) break;
        EXPECT_STATUS(verdict, status ? ROUSE_EDEADLINE : 0);
        ++*(status ? &shared->timed_out : &shared->won);
    }
    atomic_store(&shared->over, true);
    while (!(status = read_pattern(self))) {
    }
    return status == ROUSE_EOF ? 0 : status;
}

static void run_race(race *shared) {
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < PIPES; i++) {
        shared->lanes[i].shared = shared;
        EXPECT_OK(rouse_spawn(scope, race_pipe_reads, &shared->lanes[i]));
    }
    uv_thread_t sender;
    REQUIRE(uv_thread_create(&sender, drip, shared) == 0);
    REQUIRE_OK(rouse_scope_close(scope, 0));
    uv_thread_join(&sender);
    printf("%zu reads won and %zu timed out\n", shared->won, shared->timed_out);
    for (size_t i = 0; i < PIPES; i++) {
        EXPECT_EQ(shared->lanes[i].received, shared->lanes[i].sent);
        rouse_close(shared->lanes[i].stream);
    }
}

/* On Windows half of the pipes block, as a standard stream does, and half are overlapped. */
TASK_CASE(ten_thousand_reads_of_pipes_race_their_deadline_and_lose_or_repeat_no_byte) {
    race shared = {0};
    for (size_t i = 0; i < PIPES; i++) {
        test_pipe ends = i % 2 ? test_pipe_open() : test_overlapped_pipe_open(false);
        shared.lanes[i].feed = ends.write_end;
        REQUIRE_OK(rouse_pipe_adopt(&shared.lanes[i].stream, ends.read_end, ROUSE_NO_HANDLE));
    }
    run_race(&shared);
}
