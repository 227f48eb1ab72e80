/* Records that come in pieces or damaged, key updates, and writes that stop half-way. */
#include "plain_peer.h"

/* Two TLS streams, and the two TCP ends between them through which the case passes bytes. */
typedef struct {
    test_pair ends;
    test_pair middle; /* .client faces the client */
} relay;

static int pass_on(void *arg) {
    const test_pair *way = arg;
    char data[4096];
    size_t count;
    int status;
    while ((status = rouse_read(way->client, data, sizeof data, &count)) == 0)
        REQUIRE_OK(rouse_write(way->server, data, count));
    return status;
}

static relay relay_make(int version) {
    test_tls tls = test_tls_make(version);
    test_pair near = test_tcp_pair(), far = test_tcp_pair();
    relay made = {.middle = {near.server, far.client, 0}};
    test_pair back = {far.client, near.server, 0};
    rouse_scope *scope = test_scope();
    REQUIRE_OK(rouse_spawn(scope, pass_on, &made.middle));
    REQUIRE_OK(rouse_spawn(scope, pass_on, &back));
    made.ends = test_tls_over(&tls, (test_pair){near.client, far.server, 0});
    EXPECT_OK(test_write_text(made.ends.server, "after the tickets"));
    EXPECT_READ(made.ends.client, "after the tickets");
    rouse_scope_cancel(scope);
    EXPECT_OK(rouse_scope_close(scope, 0));
    test_tls_free(&tls);
    return made;
}

static void relay_close(relay *self) {
    test_pair_close(&self->ends);
    test_pair_close(&self->middle);
}

enum { RECORD_CAPACITY = 256 };

static size_t capture(relay *self, const char *text, char record[RECORD_CAPACITY]) {
    size_t size;
    EXPECT_OK(test_write_text(self->ends.server, text));
    REQUIRE_OK(rouse_read(self->middle.server, record, RECORD_CAPACITY, &size));
    return size;
}

static void interrupt_a_read(rouse_stream *stream) {
    test_call reader;
    rouse_scope *scope = test_scope();
    test_start_read(scope, &reader, stream);
    rouse_scope_set_deadline(scope, rouse_after(ROUSE_MS(1)));
    EXPECT_STATUS(rouse_scope_close(scope, 0), ROUSE_EDEADLINE);
    EXPECT_STATUS(reader.status, ROUSE_ECANCELED);
}

TASK_CASE(a_read_interrupted_after_each_byte_of_a_record_loses_nothing) {
    for (int version = TLS1_2_VERSION; version <= TLS1_3_VERSION; version++) {
        relay self = relay_make(version);
        char record[RECORD_CAPACITY];
        size_t size = capture(&self, "whole", record);
        for (size_t i = 0; i < size; i++) {
            interrupt_a_read(self.ends.client);
            EXPECT_OK(test_write_text(self.ends.client, "."));
            EXPECT_OK(rouse_write(self.middle.client, record + i, 1));
        }
        EXPECT_READ(self.ends.client, "whole");
        relay_close(&self);
    }
}

TASK_CASE(an_end_between_or_inside_records_is_truncated_and_repeats) {
    for (size_t kept = 0; kept <= 10; kept += 5) {
        relay self = relay_make(TLS1_3_VERSION);
        char record[RECORD_CAPACITY];
        EXPECT_OK(rouse_write(self.middle.client, record, capture(&self, "first", record)));
        (void)capture(&self, "second", record);
        EXPECT_OK(rouse_write(self.middle.client, record, kept));
        EXPECT_OK(rouse_shutdown(self.middle.client));
        EXPECT_READ(self.ends.client, "first");
        EXPECT_STATUS(test_read_status(self.ends.client), ROUSE_ETRUNCATED);
        EXPECT_DETAIL("close_notify");
        EXPECT_STATUS(test_read_status(self.ends.client), ROUSE_ETRUNCATED);
        relay_close(&self);
    }
}

TASK_CASE(a_damaged_record_fails_the_stream_after_the_good_bytes) {
    relay self = relay_make(TLS1_3_VERSION);
    char records[2 * RECORD_CAPACITY];
    size_t size = capture(&self, "good", records);
    size += capture(&self, "damaged", records + size);
    records[size - 1] ^= 1;
    EXPECT_OK(rouse_write(self.middle.client, records, size));
    char data[64];
    EXPECT_OK(rouse_read(self.ends.client, data, sizeof data, &size));
    EXPECT_BYTES(data, size, "good");
    for (int round = 0; round < 2; round++) {
        EXPECT_STATUS(test_read_status(self.ends.client), ROUSE_ETLS);
        EXPECT_DETAIL("bad record mac");
    }
    EXPECT_STATUS(test_write_text(self.ends.client, "x"), ROUSE_ETLS);
    relay_close(&self);
}

enum { PIECE_BYTES = 100000, PIECES = 80 };

static int write_with_key_updates(void *stream) {
    char *piece = malloc(PIECE_BYTES);
    REQUIRE(piece);
    for (size_t i = 0; i < PIECES; i++) {
        test_fill_pattern(piece, PIECE_BYTES, i * PIECE_BYTES);
        EXPECT(SSL_key_update(rouse_tls_native(stream), SSL_KEY_UPDATE_REQUESTED));
        REQUIRE_OK(rouse_write(stream, piece, PIECE_BYTES));
    }
    free(piece);
    return rouse_shutdown(stream);
}

static int read_pattern(void *arg) {
    test_call *call = arg;
    char data[30011];
    for (size_t count; !(call->status = rouse_read(call->stream, data, sizeof data, &count));) {
        REQUIRE(test_is_pattern(data, count, call->count));
        call->count += count;
    }
    return 0;
}

TASK_CASE(readers_and_writers_work_at_once_through_key_updates) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_pair pair = test_tls_over(&tls, test_tcp_pair());
    test_call readers[] = {{.stream = pair.client}, {.stream = pair.server}};
    rouse_scope *scope = test_scope();
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        EXPECT_OK(rouse_spawn(scope, write_with_key_updates, readers[i].stream));
        EXPECT_OK(rouse_spawn(scope, read_pattern, &readers[i]));
    }
    EXPECT_OK(rouse_scope_close(scope, 0));
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        EXPECT_STATUS(readers[i].status, ROUSE_EOF);
        EXPECT_EQ(readers[i].count, PIECES * PIECE_BYTES);
    }
    test_pair_close(&pair);
    test_tls_free(&tls);
}

/* Calls rouse_write_some until a deadline interrupts it, and gives the sum of what it reported. */
static size_t write_until_full(rouse_stream *stream) {
    char data[50000];
    size_t total = 0;
    for (int status = 0; !status;) {
        size_t count;
        test_fill_pattern(data, sizeof data, total);
        rouse_scope *scope = test_scope_within(ROUSE_MS(100));
        status = rouse_scope_close(scope, rouse_write_some(stream, data, sizeof data, &count));
        total += count;
        if (status) EXPECT_STATUS(status, ROUSE_EDEADLINE);
    }
    return total;
}

static void expect_pattern(rouse_stream *stream, size_t size) {
    char data[16384];
    for (size_t total = 0, count; total < size; total += count) {
        REQUIRE_OK(rouse_read(stream, data, sizeof data, &count));
        REQUIRE(total + count <= size && test_is_pattern(data, count, total));
    }
}

/* The peer replies only once it has every byte that was reported as written. */
TASK_CASE(a_reader_sends_the_record_that_an_interrupted_write_some_left) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    for (int reader_is_first = 0; reader_is_first < 2; reader_is_first++) {
        test_pair pair = test_tls_over(&tls, test_tcp_pair());
        test_call reader;
        rouse_scope *scope = test_scope();
        if (reader_is_first) test_start_read(scope, &reader, pair.client);
        size_t total = write_until_full(pair.client);
        if (!reader_is_first) test_start_read(scope, &reader, pair.client);
        expect_pattern(pair.server, total);
        EXPECT_OK(rouse_scope_close(scope, test_write_text(pair.server, "reply")));
        EXPECT_BYTES(reader.data, reader.count, "reply");
        EXPECT_OK(test_write_text(pair.client, "more"));
        EXPECT_READ(pair.server, "more");
        test_pair_close(&pair);
    }
    test_tls_free(&tls);
}

static int write_more(void *stream) {
    return test_write_text(stream, "more");
}

TASK_CASE(a_write_waits_its_turn_behind_the_record_that_a_reader_is_sending) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    test_pair pair;
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 4096));
    pair = test_tls_over(&tls, pair);
    size_t total = 0;
    while (!total) /* on a busy machine the deadline may come before the write */
        total = write_until_full(pair.client);
    test_call reader;
    rouse_scope *reading = test_scope();
    test_start_read(reading, &reader, pair.client);
    rouse_scope *impatient = test_scope_within(TEST_SOON);
    size_t count;
    int status = rouse_write_some(pair.client, "lost", 4, &count);
    EXPECT_STATUS(rouse_scope_close(impatient, status), ROUSE_EDEADLINE);
    rouse_scope *writing = test_scope();
    EXPECT_OK(rouse_spawn(writing, write_more, pair.client));
    test_settle();
    char *data = malloc(total);
    REQUIRE(data);
    EXPECT_OK(rouse_read_exactly(pair.server, data, total));
    EXPECT(test_is_pattern(data, total, 0));
    free(data);
    EXPECT_READ(pair.server, "more");
    EXPECT_OK(rouse_scope_close(writing, 0));
    EXPECT_OK(rouse_scope_close(reading, test_write_text(pair.server, "reply")));
    EXPECT_BYTES(reader.data, reader.count, "reply");
    test_pair_close(&pair);
    test_tls_free(&tls);
}

/* Without this mode OpenSSL asks for input after each ticket, though it has some left. */
TASK_CASE(input_survives_a_context_that_lacks_auto_retry) {
    test_tls tls = test_tls_make(TLS1_3_VERSION);
    SSL_CTX_clear_mode(rouse_tls_context_native(tls.client), SSL_MODE_AUTO_RETRY);
    test_pair pair;
    REQUIRE_OK(rouse_stream_pair(&pair.client, &pair.server, 0));
    pair = test_tls_over(&tls, pair);
    EXPECT_OK(test_write_text(pair.server, "after the tickets"));
    test_close(&pair.server);
    EXPECT_READ(pair.client, "after the tickets");
    test_pair_close(&pair);
    test_tls_free(&tls);
}

static void ask_to_renegotiate(plain_peer *peer) {
    EXPECT(SSL_renegotiate(peer->ssl) && SSL_do_handshake(peer->ssl) == 1);
    EXPECT(!plain_peer_drain(peer));
}

/* The peer hangs up only once the reader, with no writer beside it, has sent the refusal. */
TASK_CASE(renegotiation_is_refused) {
    plain_peer peer = {.script = ask_to_renegotiate, .version = TLS1_2_VERSION};
    rouse_stream *stream = plain_peer_connect(&peer, 0);
    EXPECT_STATUS(test_read_status(stream), ROUSE_ETLS);
    rouse_close(stream);
    plain_peer_join(&peer);
}
