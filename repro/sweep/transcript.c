#include "sweep/transcript.h"

#include "base/clock.h"
#include "base/plural.h"

#include <inttypes.h>
#include <string.h>

enum { LINE_SIZE = 72, LEAST_EXPECT_SIZE = 4 };

static const char past_the_limit[] = "it needs more than the 200 KB that are kept";

struct writer {
    const struct sweep *sweep;
    struct text *script;
    int part_count;
    bool is_past_fault;   /* a mended program may leave at any time, and owes no more requests */
    const char *obstacle; /* why the script cannot be had */
};

static void write_string(struct text *script, const char *step, const char *data, size_t size) {
    static const char plain[] = "\n\r\t\\\"";
    text_format(script, "%s \"", step);
    for (size_t at = 0; at < size; at++) {
        unsigned char byte = (unsigned char)data[at];
        const char *special = byte ? strchr(plain, byte) : NULL;
        if (special)
            text_format(script, "\\%c", "nrt\\\""[special - plain]);
        else
            text_format(script, byte < ' ' || byte > '~' ? "\\x%02x" : "%c", byte);
    }
    text_add(script, "\"");
}

/* One step sends it all, so that the program gets it in one piece, as it did from the relay. */
static void write_send(struct writer *writer, const struct turn *turn, int64_t from, int64_t to) {
    if (to > (int64_t)turn->reply.size) writer->obstacle = past_the_limit;
    if (writer->obstacle || from >= to) return;
    const char *data = turn->reply.data;
    for (int64_t at = from; at < to;) {
        /* Very short lines would make the script several times as long as its text. */
        int64_t size = smaller(to - at, LINE_SIZE);
        int64_t skipped = to > 4096 ? size - 1 : 0;
        const char *line_end = memchr(data + at + skipped, '\n', (size_t)(size - skipped));
        if (line_end) size = line_end + 1 - (data + at);
        write_string(writer->script, at == from ? "send" : "    ", data + at, (size_t)size);
        text_add(writer->script, "\n");
        at += size;
    }
}

/* The size of the shortest end of the request that does not occur earlier in it. */
static size_t telling_size(const struct text *request) {
    size_t size = (size_t)smaller(LEAST_EXPECT_SIZE, (int64_t)request->size);
    for (size_t at = 0; at + size < request->size;) {
        bool occurs = memcmp(request->data + at, request->data + request->size - size, size) == 0;
        size += occurs;
        at = occurs ? 0 : at + 1;
    }
    return size;
}

static bool request_ends_in(const struct turn *turn, const char *end, size_t size) {
    return turn && turn->request_end.size >= size &&
           memcmp(turn->request_end.data + turn->request_end.size - size, end, size) == 0;
}

static void end_expect(const struct writer *writer) {
    text_add(writer->script, writer->is_past_fault ? " or eof\n" : "\n");
}

static void write_expect_count(const struct writer *writer, int64_t count) {
    if (count <= 0) return;
    text_format(writer->script, "expect %" PRId64 " byte%s", count, plural(count));
    end_expect(writer);
}

/* The same turn in another healthy run. A retry moves the turns, so past the fault it is any whose
   request has the same end. */
static const struct turn *twin_of(const struct writer *writer, const struct turn *turn,
                                  const char *end, size_t size) {
    const struct recording *other = &writer->sweep->other_recording;
    if (!writer->is_past_fault) return recording_find(other, turn->connection, turn->number);
    for (size_t index = 0; index < other->count; index++)
        if (request_ends_in(&other->turns[index], end, size)) return &other->turns[index];
    return NULL;
}

/* A request holds the port, and perhaps a password or a random number. So the script waits only for
   its end, or, if that changed between two runs, for as many bytes as both had. */
static void write_expect(struct writer *writer, const struct turn *turn) {
    const struct text *request = &turn->request_end;
    if (!turn->request_size) return;
    if (!request->size) writer->obstacle = past_the_limit;
    if (writer->obstacle) return;
    size_t size = telling_size(request);
    const char *end = request->data + request->size - size;
    const struct turn *twin = twin_of(writer, turn, end, size);
    if (!request_ends_in(twin, end, size)) {
        write_expect_count(writer,
                           smaller(turn->request_size, twin ? twin->request_size : INT64_MAX));
        return;
    }
    /* What is no longer kept of a long request may hold the same text. */
    write_expect_count(writer, turn->request_size - (int64_t)request->size);
    write_string(writer->script, "expect", end, size);
    end_expect(writer);
}

static void begin_part(struct writer *writer) {
    if (writer->part_count++) text_add(writer->script, "\nnext-connection\n");
    if (writer->part_count > SCRIPT_PART_LIMIT) writer->obstacle = "it has too many connections";
}

/* Writes the turns from `first` up to, but without, `end`. Returns the last of them, or NULL. */
static const struct turn *write_turns(struct writer *writer, const struct recording *recording,
                                      int64_t connection, int64_t first, int64_t end) {
    const struct turn *last = NULL;
    for (int64_t number = first; number < end && !writer->obstacle; number++) {
        const struct turn *turn = recording_find(recording, connection, number);
        if (!turn) break;
        write_expect(writer, turn);
        write_send(writer, turn, 0, turn->reply_size);
        last = turn;
    }
    return last;
}

static void write_whole(struct writer *writer, const struct recording *recording,
                        int64_t connection) {
    /* The harness ignores a connection that is never used. */
    if (!recording_find(recording, connection, 1)) return;
    begin_part(writer);
    const struct turn *last = write_turns(writer, recording, connection, 1, INT64_MAX);
    if (!last || !last->ends_with_fin)
        text_add(writer->script, writer->is_past_fault ? "expect 1 byte or eof\n" : "expect eof\n");
    text_add(writer->script, "close\n");
}

/* The rest of a late reply waits for the program's next request, if one came first, and not for a
   clock. Before the reply's first byte, that request is recorded as a part of the one before. */
static void write_late_replies(struct writer *writer, const struct attempt *attempt,
                               const struct turn *healthy) {
    const struct strike *strike = &attempt->strike;
    const struct turn *turn = recording_find(&attempt->talk, healthy->connection, healthy->number);
    if (!turn) {
        writer->obstacle = past_the_limit;
        return;
    }
    int64_t sent_since = strike->point.offset ? 0 : turn->request_size - healthy->request_size;
    write_expect_count(writer, sent_since);
    if (sent_since <= 0 && turn->reply_size > strike->point.offset)
        text_format(writer->script, "pause %" PRId64 "ms\n", strike->hold_ms);
    write_send(writer, turn, strike->point.offset, turn->reply_size);
    (void)write_turns(writer, &attempt->talk, turn->connection, turn->number + 1, INT64_MAX);
}

static void write_struck(struct writer *writer, const struct attempt *attempt) {
    static const char *const endings[FAULT_COUNT] = {[FAULT_FIN] = "half-close\n",
                                                     [FAULT_RESET] = "settle\nreset\n",
                                                     [FAULT_STALL] = "stall\n",
                                                     [FAULT_LATE] = "stall\n",
                                                     [FAULT_DEAF] = "stop-reading\nstall\n"};
    const struct recording *healthy = &writer->sweep->recording;
    const struct strike *strike = &attempt->strike;
    const struct turn *turn = recording_find(healthy, strike->point.connection, strike->point.turn);
    if (!turn) {
        writer->obstacle = "a healthy run has no such turn";
        return;
    }
    begin_part(writer);
    (void)write_turns(writer, healthy, turn->connection, 1, turn->number);
    if (strike->fault == FAULT_DEAF) {
        write_expect_count(writer, strike->point.offset);
    } else {
        write_expect(writer, turn);
        write_send(writer, turn, 0, smaller(strike->point.offset, turn->reply_size));
    }
    writer->is_past_fault = true;
    if (strike->fault == FAULT_LATE) write_late_replies(writer, attempt, turn);
    text_add(writer->script, endings[strike->fault]);
}

static bool can_check_output(const struct sweep *sweep) {
    const struct capture *output = &sweep->healthy_output;
    return !sweep->settings->results.count && output->size &&
           output->size == (int64_t)output->head.size &&
           baseline_has_fixed_output(&sweep->baseline);
}

/* A script cannot choose its reply by the request. So it can serve a retry only if there is just
   one request that the retry could be. */
static bool can_serve_retry(const struct sweep *sweep, int64_t connection) {
    int64_t requests = 0;
    for (size_t index = 0; index < sweep->recording.count; index++) {
        const struct turn *turn = &sweep->recording.turns[index];
        requests += turn->connection >= connection && turn->request_size;
    }
    return requests <= 1 && connection == sweep->healthy_connections && can_check_output(sweep) &&
           !sweep->recording.lacks_bytes;
}

static void write_recorded_sequel(struct writer *writer, const struct attempt *attempt) {
    if (!attempt->talk.count) writer->obstacle = past_the_limit;
    if (attempt->connections > writer->sweep->healthy_connections &&
        is_wrong_result(attempt->harm) && !can_check_output(writer->sweep))
        writer->obstacle = "a script can check a retry only by a short stdout that never varies";
    for (int64_t connection = attempt->strike.point.connection + 1;
         connection <= attempt->connections && writer->part_count < SCRIPT_PART_LIMIT - 1;
         connection++)
        write_whole(writer, &attempt->talk, connection);
}

static void write_wanted_output(const struct writer *writer, const char *words) {
    const struct text *output = &writer->sweep->healthy_output.head;
    if (can_check_output(writer->sweep))
        write_string(writer->script, words, text_string(output), output->size);
    else
        text_add(writer->script, "\nwant output any");
    text_add(writer->script, "\n");
}

static const char *finish(const struct writer *writer) {
    return writer->script->size > SCRIPT_SIZE_LIMIT ? "it would be too long" : writer->obstacle;
}

const char *transcribe_failure(const struct sweep *sweep, const struct attempt *attempt,
                               enum sequel sequel, struct text *script) {
    struct writer writer = {.sweep = sweep, .script = script};
    int64_t struck = attempt->strike.point.connection;
    bool is_silent = fault_is_silent(attempt->strike.fault);
    for (int64_t connection = 1; connection < struck; connection++)
        write_whole(&writer, &sweep->recording, connection);
    write_struck(&writer, attempt);
    if (sequel == SEQUEL_RECORDED) write_recorded_sequel(&writer, attempt);
    if (sequel == SEQUEL_NEUTRAL && can_serve_retry(sweep, struck)) {
        write_whole(&writer, &sweep->recording, struck);
    } else {
        begin_part(&writer);
        text_format(script, "# From here on the server is down.\n%s\n",
                    is_silent ? "stall" : "reset");
    }
    if (is_silent)
        text_format(script, "\nwant timeout %" PRId64 "ms", sweep->timeout_ms);
    else
        text_add(script, "\nwant failure");
    write_wanted_output(&writer, " or output");
    return finish(&writer);
}

bool has_transcript(const struct sweep *sweep, const struct attempt *attempt) {
    struct text script = {0};
    const char *obstacle = transcribe_failure(sweep, attempt, SEQUEL_NEUTRAL, &script);
    text_free(&script);
    return !obstacle;
}

const char *transcribe_health(const struct sweep *sweep, struct text *script) {
    struct writer writer = {.sweep = sweep, .script = script};
    for (int64_t connection = 1; connection <= sweep->healthy_connections; connection++)
        write_whole(&writer, &sweep->recording, connection);
    text_add(script, "\nwant success");
    write_wanted_output(&writer, "\nwant output");
    return finish(&writer);
}
