/* Reads whose deadline races data from another thread. Many connections share the reads, so that
   their waits overlap. */
#include "harness.h"

#include <stdatomic.h>
#include <uv.h>

enum { CONNECTIONS = 40, READS = 10000 };

typedef struct race race;

typedef struct {
    race *shared;
    rouse_stream *stream;
    test_socket peer;
    size_t sent;
    size_t received;
} lane;

struct race {
    lane lanes[CONNECTIONS];
    size_t won, timed_out;
    atomic_bool over;
};

static void drip_into_every_lane(void *arg) {
    race *shared = arg;
    for (size_t round = 0; !atomic_load(&shared->over); round++) {
        for (size_t i = 0; i < CONNECTIONS; i++) {
            lane *next = &shared->lanes[i];
            char data[3];
            size_t size = 1 + (round + i) % sizeof data;
            test_fill_pattern(data, size, next->sent);
            EXPECT(test_socket_send(&next->peer, data, size));
            next->sent += size;
        }
        uv_sleep(1 + (unsigned)(round % 2));
    }
    for (size_t i = 0; i < CONNECTIONS; i++)
        test_socket_half_close(&shared->lanes[i].peer);
}

static int read_and_verify(lane *self) {
    char data[256];
    size_t count;
    int status = rouse_read(self->stream, data, sizeof data, &count);
    REQUIRE(test_is_pattern(data, count, self->received));
    self->received += count;
    return status;
}

static bool has_seen_enough(const race *shared) {
    size_t reads = test_scaled(READS);
    return shared->won + shared->timed_out >= reads && shared->won >= reads / 100 &&
           shared->timed_out >= reads / 100;
}

static int race_reads(void *arg) {
    lane *self = arg;
    race *shared = self->shared;
    while (!has_seen_enough(shared)) {
        size_t step = (shared->won + shared->timed_out) * 7 % 20;
        rouse_scope *scope = test_scope_within(ROUSE_US(100) * (rouse_duration)(1 + step));
        int status = read_and_verify(self);
        /* Another lane may have ended the race while this read was parked. */
        if (status == ROUSE_EOF && atomic_load(&shared->over)) status = 0;
        if (status && !EXPECT_STATUS(status, ROUSE_ECANCELED)) test_stop();
        EXPECT_STATUS(rouse_scope_close(scope, status), status ? ROUSE_EDEADLINE : 0);
        ++*(status ? &shared->timed_out : &shared->won);
        /* Only so far, so that a race which never sees both outcomes still counts as hung. */
        size_t reads = shared->won + shared->timed_out;
        if (reads % 1000 == 0 && reads <= READS) test_progress("read %zu", reads);
    }
    atomic_store(&shared->over, true);
    int status = 0;
    while (!status)
        status = read_and_verify(self);
    return status == ROUSE_EOF ? 0 : status;
}

TASK_CASE(ten_thousand_reads_race_their_deadline_and_lose_or_repeat_no_byte) {
    race shared = {0};
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < CONNECTIONS; i++) {
        shared.lanes[i].shared = &shared;
        shared.lanes[i].stream = test_stream_to_socket(&shared.lanes[i].peer);
    }
    for (size_t i = 0; i < CONNECTIONS; i++)
        EXPECT_OK(rouse_spawn(scope, race_reads, &shared.lanes[i]));
    uv_thread_t sender;
    REQUIRE(uv_thread_create(&sender, drip_into_every_lane, &shared) == 0);
    REQUIRE_OK(rouse_scope_close(scope, 0));
    uv_thread_join(&sender);

    printf("%zu reads won and %zu timed out\n", shared.won, shared.timed_out);
    for (size_t i = 0; i < CONNECTIONS; i++) {
        EXPECT_EQ(shared.lanes[i].received, shared.lanes[i].sent);
        rouse_close(shared.lanes[i].stream);
        test_socket_close(&shared.lanes[i].peer);
    }
}

static int read_then_look_again(void *arg) {
    test_call *call = arg;
    call->status = rouse_read(call->stream, call->data, sizeof call->data, &call->count);
    EXPECT_STATUS(rouse_checkpoint(), ROUSE_ECANCELED);
    return 0;
}

TASK_CASE(when_data_and_a_deadline_are_due_together_the_byte_is_kept_and_the_cancel_seen) {
    test_socket peer;
    test_call reader = {.stream = test_stream_to_socket(&peer)};
    rouse_scope *scope = test_scope();
    EXPECT_OK(rouse_spawn(scope, read_then_look_again, &reader));
    test_settle();
    EXPECT(test_socket_send_text(&peer, "x"));
    rouse_scope_set_deadline(scope, rouse_after(TEST_SOON));
    test_block_thread(2 * TEST_SOON);
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    if (reader.status == 0)
        EXPECT_BYTES(reader.data, reader.count, "x");
    else
        EXPECT_READ(reader.stream, "x");
    rouse_close(reader.stream);
    test_socket_close(&peer);
}

static int cancel_scope(void *scope) {
    rouse_scope_cancel(scope);
    return 0;
}

/* The loop gets its turns during the checkpoints, so it never finds a read that is parked. */
TASK_CASE(reads_that_are_all_cancelled_at_once_still_get_the_data) {
    test_socket peer;
    rouse_stream *stream = test_stream_to_socket(&peer);
    int status = ROUSE_ECANCELED;
    for (size_t round = 0; status == ROUSE_ECANCELED; round++) {
        if (round == 1) EXPECT(test_socket_send_text(&peer, "x"));
#ifdef __linux__
        /* Without this bound, a turn that a busy machine cuts short would hide the fault. */
        REQUIRE(round < 10);
#endif
        rouse_scope *scope = test_scope();
        REQUIRE_OK(rouse_spawn(scope, cancel_scope, scope));
        status = test_read_status(stream);
        EXPECT_OK(rouse_scope_close(scope, 0));
        for (int step = 0; step < 200; step++)
            EXPECT_OK(rouse_checkpoint());
    }
    EXPECT_OK(status);
    rouse_close(stream);
    test_socket_close(&peer);
}
