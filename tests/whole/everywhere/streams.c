/* The calls that every kind of stream has. */
#include "trial.h"

#include "pattern_file.h"
#include "system.h"

enum { PIECE_SIZE = 16 * 1024, STILL_READING = 1 };

static void connect_pair(trial *self) {
    self->pair = ((const stream_kind *)self->setting)->connect();
}

static void connect_two_pairs(trial *self) {
    connect_pair(self);
    REQUIRE_OK(rouse_stream_pair(&self->other_pair.client, &self->other_pair.server, 0));
}

/* An aborted stream refuses even a shutdown that it has had. */
static bool is_usable(const trial *self) {
    return self->pair.client && rouse_write(self->pair.client, "", 0) != ROUSE_ECLOSED;
}

static void send_start(trial *self) {
    connect_pair(self);
    REQUIRE_OK(test_write_text(self->pair.server, "he"));
    self->item = 2;
}

static void send_rest(trial *self) {
    trial_expect_of_peer(self, test_write_text(self->pair.server, &"hello\n"[self->item]));
}

static void no_byte_was_lost(trial *self) {
    if (self->status) EXPECT_EQ(self->count, 0);
    EXPECT(memcmp(self->text, "hello\n", self->count) == 0);
    if (!is_usable(self)) return;
    if (!self->completed) send_rest(self);
    EXPECT_OK(test_write_text(self->pair.server, "!"));
    EXPECT_READ(self->pair.client, &"hello\n!"[self->count]);
}

static int call_read(trial *self) {
    return rouse_read(self->pair.client, self->text, sizeof self->text, &self->count);
}

static int call_read_exactly(trial *self) {
    int status = rouse_read_exactly(self->pair.client, self->text, 6);
    self->count = status ? 0 : 6;
    return status;
}

static int call_read_until(trial *self) {
    return rouse_read_until(self->pair.client, "\n", 1, self->text, sizeof self->text,
                            &self->count);
}

static int call_wait_readable(trial *self) {
    return rouse_wait_readable(self->pair.client);
}

static int select_readable(trial *self) {
    size_t chosen;
    return rouse_select((rouse_arm[]){rouse_arm_readable(self->pair.client)}, 1, &chosen);
}

static int drain(void *arg) {
    trial *self = arg;
    char data[PIECE_SIZE];
    size_t count;
    int status;
    while (!(status = rouse_read(self->pair.server, data, sizeof data, &count))) {
        EXPECT(test_is_pattern(data, count, self->received));
        self->received += count;
    }
    self->peer_status = status;
    return 0;
}

static void start_draining(trial *self) {
    self->peer_status = STILL_READING;
    trial_help(self, drain);
}

static void await_drain(trial *self) {
    for (int turns = 0; self->peer_status == STILL_READING; turns++)
        REQUIRE_OK(rouse_sleep(turns < 64 ? 0 : ROUSE_MS(1)));
}

static int write_piece(trial *self, bool whole) {
    char piece[PIECE_SIZE];
    size_t count = sizeof piece;
    test_fill_pattern(piece, sizeof piece, self->progress);
    int status = whole ? rouse_write(self->pair.client, piece, sizeof piece)
                       : rouse_write_some(self->pair.client, piece, sizeof piece, &count);
    if (!status) self->progress += count;
    return status;
}

/* No one size is sure to fill a connection, so it writes until the peer starts to read. */
static int write_until_drained(trial *self, bool whole) {
    int status;
    do
        status = write_piece(self, whole);
    while (!status && !self->completed && self->pair.client);
    return status;
}

static int call_write(trial *self) {
    return write_until_drained(self, true);
}

static int call_write_some(trial *self) {
    return write_until_drained(self, false);
}

static int call_write_parts(trial *self) {
    int status;
    do {
        char piece[PIECE_SIZE];
        test_fill_pattern(piece, sizeof piece, self->progress);
        const rouse_part parts[] = {{piece, 100}, {piece + 100, sizeof piece - 100}};
        status = rouse_write_parts(self->pair.client, parts, COUNT_OF(parts));
        if (!status) self->progress += sizeof piece;
    } while (!status && !self->completed && self->pair.client);
    return status;
}

static int call_write_file(trial *self) {
    int file = test_pattern_file(0), status;
    do {
        char piece[PIECE_SIZE];
        test_fill_pattern(piece, sizeof piece, self->progress);
        test_file_write_at(file, self->progress, piece, sizeof piece);
        status = rouse_write_file(self->pair.client, file, self->progress, sizeof piece);
        if (!status) self->progress += sizeof piece;
    } while (!status && !self->completed && self->pair.client);
    test_file_close(file);
    return status;
}

/* A named pipe has no other way to end its output than to close. */
static int end_output(rouse_stream **stream) {
    if (rouse_stream_can_half_close(*stream)) return rouse_shutdown(*stream);
    int status = rouse_finish(*stream);
    *stream = NULL;
    return status;
}

static void peer_gets_all_or_a_cut(trial *self, bool may_break) {
    if (!self->completed) start_draining(self);
    int resumed = is_usable(self) ? write_piece(self, true) : ROUSE_ECLOSED;
    if (resumed != ROUSE_ECLOSED && !(may_break && self->status && resumed == ROUSE_EBROKEN))
        EXPECT_OK(resumed);
    if (!resumed) EXPECT_OK(end_output(&self->pair.client));
    if (resumed) trial_close_stream(self);
    await_drain(self);
    if (!resumed) EXPECT_STATUS(self->peer_status, ROUSE_EOF);
    if (resumed && self->status) EXPECT_CUT_OFF(&self->pair, self->peer_status);
    bool end_means_whole = !resumed || self->pair.reset_status != ROUSE_EOF;
    if (self->peer_status == ROUSE_EOF && end_means_whole)
        EXPECT_EQ(self->received, self->progress);
}

static void whole_or_broken(trial *self) {
    peer_gets_all_or_a_cut(self, true);
}

static void never_broken(trial *self) {
    peer_gets_all_or_a_cut(self, false);
}

static void end_from_peer(trial *self) {
    send_rest(self);
    trial_expect_of_peer(self, end_output(&self->pair.server));
}

static int call_finish(trial *self) {
    int status = rouse_finish(self->pair.client);
    self->pair.client = NULL;
    return status;
}

static void peer_sees_an_end(trial *self) {
    int status = test_drain(self->pair.server, NULL);
    if (!self->status) EXPECT_STATUS(status, ROUSE_EOF);
}

static int call_copy(trial *self) {
    return rouse_copy(self->pair.client, self->other_pair.client, NULL);
}

static void copied_if_succeeded(trial *self) {
    if (!self->status) EXPECT_READ(self->other_pair.server, "hello\n");
}

static void end_from_both_peers(trial *self) {
    end_from_peer(self);
    trial_expect_of_peer(self, rouse_shutdown(self->other_pair.server));
}

static int call_copy_both_ways(trial *self) {
    return rouse_copy_both_ways(self->pair.client, self->other_pair.client, TEST_LONG, NULL, NULL);
}

static const rouse_copy_options patient = {.idle_timeout = TEST_LONG,
                                           .stopping_idle_timeout = TEST_LONG};

static int call_copy_with(trial *self) {
    return rouse_copy_with(self->pair.client, self->other_pair.client, &patient, NULL);
}

static int call_copy_both_ways_with(trial *self) {
    return rouse_copy_both_ways_with(self->pair.client, self->other_pair.client, &patient, NULL,
                                     NULL);
}

static void only_the_whole_has_an_end(trial *self) {
    size_t total;
    int status = test_drain(self->other_pair.server, &total);
    if (!self->status) EXPECT_STATUS(status, ROUSE_EOF);
    if (status == ROUSE_EOF && self->pair.reset_status != ROUSE_EOF) EXPECT_EQ(total, 6);
}

#define ON_STREAM .abort = trial_abort_stream, .close = trial_close_stream
#define READS .complete = send_rest, .verify = no_byte_was_lost, ON_STREAM
/* A write that finds room has no need to wait, and the room may come late. */
#define WRITES .prepare = connect_pair, .complete = start_draining, ON_STREAM, .may_not_wait = true

static const row rows[] = {
    ROW(rouse_read, "", call_read, connect_pair, READS),
    ROW(rouse_read_exactly, "", call_read_exactly, send_start, READS),
    ROW(rouse_read_until, "", call_read_until, send_start, READS),
    ROW(rouse_wait_readable, "", call_wait_readable, connect_pair, READS),
    ROW(rouse_select, "of a stream", select_readable, connect_pair, READS),
    ROW(rouse_write, "", call_write, WRITES, .verify = whole_or_broken),
    ROW(rouse_write_some, "", call_write_some, WRITES, .verify = never_broken),
    ROW(rouse_copy, "", call_copy, connect_two_pairs, end_from_peer, copied_if_succeeded,
        ON_STREAM),
    ROW(rouse_copy_both_ways, "", call_copy_both_ways, connect_two_pairs, end_from_both_peers,
        only_the_whole_has_an_end, ON_STREAM, .fails_on_the_way = true),
};

static const row rows_of_other_writes[] = {
    ROW(rouse_write_parts, "", call_write_parts, WRITES, .verify = whole_or_broken),
    ROW(rouse_write_file, "", call_write_file, WRITES, .verify = whole_or_broken),
};

static const row finish_with_half_close = ROW(rouse_finish, "", call_finish, connect_pair,
                                              end_from_peer, peer_sees_an_end, trial_abort_stream);
static const row finish_without_half_close =
    ROW(rouse_finish, "with no half-close", call_finish, connect_pair, .verify = peer_sees_an_end,
        .abort = trial_abort_stream, .may_not_wait = true);

void try_stream_rows(const stream_kind *kind) {
    try_rows(rows, COUNT_OF(rows), kind);
    try_rows(kind->lacks_half_close ? &finish_without_half_close : &finish_with_half_close, 1,
             kind);
    bool is_spared = kind->is_slow_to_fill && !test_is_soak() && !test_replay_seed();
    if (!is_spared) try_rows(rows_of_other_writes, COUNT_OF(rows_of_other_writes), kind);
}

test_pair narrow_tcp_pair(void) {
    test_pair pair = {.reset_status = ROUSE_ECONNRESET};
    test_server server = test_listen();
    test_socket client = test_socket_connect(server.port);
    int size = 64 * 1024;
    REQUIRE(!setsockopt((raw_socket)client.handle, SOL_SOCKET, SO_SNDBUF,
                        (const option_value *)&size, sizeof size));
    REQUIRE_OK(rouse_tcp_adopt(&pair.client, client.handle));
    REQUIRE_OK(rouse_accept(server.listener, &pair.server));
    rouse_listener_close(server.listener);
    return pair;
}

PLAIN_CASE(tcp_streams) {
    try_stream_rows(&(stream_kind){.connect = narrow_tcp_pair});
}

/* The options add timers and do not depend on the kind of stream, so one kind is enough. */
PLAIN_CASE(copies_with_options) {
    static const row copies[] = {
        ROW(rouse_copy_with, "", call_copy_with, connect_two_pairs, end_from_peer,
            copied_if_succeeded, ON_STREAM),
        ROW(rouse_copy_both_ways_with, "", call_copy_both_ways_with, connect_two_pairs,
            end_from_both_peers, only_the_whole_has_an_end, ON_STREAM, .fails_on_the_way = true),
    };
    try_rows(copies, COUNT_OF(copies), &(stream_kind){.connect = narrow_tcp_pair});
}

static test_pair memory_pair(void) {
    test_pair pair = {.reset_status = ROUSE_ECONNRESET};
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 4096));
    return pair;
}

PLAIN_CASE(streams_in_memory) {
    try_stream_rows(&(stream_kind){.connect = memory_pair});
}

static int pass_read_on(void *transport, void *buffer, size_t capacity, size_t *count) {
    return rouse_read(transport, buffer, capacity, count);
}

static int pass_write_on(void *transport, const void *data, size_t size, size_t *count) {
    return rouse_write_some(transport, data, size, count);
}

static int pass_shutdown_on(void *transport) {
    return rouse_shutdown(transport);
}

static test_pair driven_pair(void) {
    static const rouse_stream_driver driver = {
        .read = pass_read_on, .write_some = pass_write_on, .shutdown = pass_shutdown_on};
    test_pair pair = memory_pair();
    REQUIRE_OK(rouse_stream_create(&pair.client, &driver, pair.client, pair.client));
    return pair;
}

PLAIN_CASE(streams_with_a_driver) {
    try_stream_rows(&(stream_kind){.connect = driven_pair});
}
