#include "sweep/save.h"

#include "base/clock.h"
#include "common/files.h"
#include "sweep/account.h"
#include "sweep/folder.h"

#include <inttypes.h>
#include <string.h>
#ifndef _WIN32
#include <unistd.h> /* for W_OK, which on Windows uv.h has */
#endif

enum { LINE_SIZE = 72, LEAST_EXPECT_SIZE = 4 };

struct writer {
    const struct sweep *sweep;
    const struct attempt *attempt;
    struct text script;
    bool has_part;
    const char *obstacle; /* why the script cannot be had */
};

int prepare_save_folder(const char *path) {
    uv_fs_t request;
    int status = uv_fs_mkdir(NULL, &request, path, 0700, NULL);
    uv_fs_req_cleanup(&request);
    if (status != UV_EEXIST) return status;
    if (entry_kind_of(path, true) != ENTRY_FOLDER) return UV_ENOTDIR;
    status = uv_fs_access(NULL, &request, path, W_OK, NULL);
    uv_fs_req_cleanup(&request);
    return status;
}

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
    text_add(script, "\"\n");
}

/* One step sends it all, so that the program gets it in one piece, as it did from the relay. */
static void write_send(struct writer *writer, const struct turn *turn, int64_t from, int64_t to) {
    if (to > (int64_t)turn->reply.size) writer->obstacle = "it lies past the 200 KB that are kept";
    if (writer->obstacle || from >= to) return;
    const char *data = turn->reply.data;
    if (!is_plain_text(data, (size_t)larger(to, smaller((int64_t)turn->reply.size, LINE_SIZE))))
        writer->obstacle = "its protocol is not plain text";
    for (int64_t at = from; at < to;) {
        /* Very short lines would make the script several times as long as its text. */
        int64_t size = smaller(to - at, LINE_SIZE);
        int64_t skipped = to > 4096 ? size - 1 : 0;
        const char *line_end = memchr(data + at + skipped, '\n', (size_t)(size - skipped));
        if (line_end) size = line_end + 1 - (data + at);
        write_string(&writer->script, at == from ? "send" : "    ", data + at, (size_t)size);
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

/* A request holds the port, and perhaps a password or a random number. So the script waits only for
   its end, or, if that changed between two healthy runs, for as many bytes as both had. */
static void write_expect(struct writer *writer, const struct turn *turn) {
    const struct text *request = &turn->request_end;
    const struct turn *twin =
        recording_find(&writer->sweep->other_recording, turn->connection, turn->number);
    if (!turn->request_size) return;
    if (!request->size) writer->obstacle = "it lies past the 200 KB that are kept";
    if (writer->obstacle) return;
    if (turn->request_size <= TURN_REQUEST_END_SIZE && !is_plain_text(request->data, request->size))
        writer->obstacle = "its protocol is not plain text";
    size_t size = telling_size(request);
    const char *end = request->data + request->size - size;
    bool is_fixed = twin && twin->request_end.size >= size &&
                    memcmp(twin->request_end.data + twin->request_end.size - size, end, size) == 0;
    /* What is no longer kept of a long request may hold the same text. */
    int64_t unseen = turn->request_size - (int64_t)request->size;
    if (!is_fixed) unseen = smaller(turn->request_size, twin ? twin->request_size : INT64_MAX);
    if (unseen > 0) text_format(&writer->script, "expect %" PRId64 " bytes\n", unseen);
    if (is_fixed) write_string(&writer->script, "expect", end, size);
}

static const struct turn *turn_of(const struct writer *writer, int64_t connection, int64_t number) {
    return recording_find(&writer->sweep->recording, connection, number);
}

static void begin_part(struct writer *writer) {
    if (writer->has_part) text_add(&writer->script, "\nnext-connection\n");
    writer->has_part = true;
}

/* Returns the last of them, or NULL. */
static const struct turn *write_turns(struct writer *writer, int64_t connection, int64_t end) {
    const struct turn *last = NULL;
    for (int64_t number = 1; number < end && turn_of(writer, connection, number); number++) {
        last = turn_of(writer, connection, number);
        write_expect(writer, last);
        write_send(writer, last, 0, last->reply_size);
    }
    return last;
}

static void write_whole(struct writer *writer, int64_t connection) {
    if (!turn_of(writer, connection, 1)) return; /* the harness ignores one that is never used */
    begin_part(writer);
    const struct turn *last = write_turns(writer, connection, INT64_MAX);
    text_add(&writer->script, last && last->ends_with_fin ? "close\n" : "expect eof\nclose\n");
}

/* A program that has been mended sends no more, so from here on nothing is expected of it. */
static void write_late_replies(struct writer *writer, const struct turn *turn) {
    const struct strike *strike = &writer->attempt->strike;
    text_format(&writer->script, "pause %" PRId64 "ms\n", strike->hold_ms);
    write_send(writer, turn, strike->point.offset, turn->reply_size);
    while ((turn = turn_of(writer, turn->connection, turn->number + 1)) != NULL) {
        text_add(&writer->script, "pause 50ms\n");
        write_send(writer, turn, 0, turn->reply_size);
    }
}

static void write_struck(struct writer *writer) {
    static const char *const endings[FAULT_COUNT] = {[FAULT_FIN] = "half-close\n",
                                                     [FAULT_RESET] = "settle\nreset\n",
                                                     [FAULT_STALL] = "stall\n",
                                                     [FAULT_LATE] = "stall\n",
                                                     [FAULT_DEAF] = "stop-reading\nstall\n"};
    const struct strike *strike = &writer->attempt->strike;
    const struct turn *turn = turn_of(writer, strike->point.connection, strike->point.turn);
    if (!turn) {
        writer->obstacle = "a healthy run has no such turn";
        return;
    }
    begin_part(writer);
    (void)write_turns(writer, turn->connection, turn->number);
    if (strike->fault != FAULT_DEAF) {
        write_expect(writer, turn);
        write_send(writer, turn, 0, smaller(strike->point.offset, turn->reply_size));
    } else if (strike->point.offset) {
        text_format(&writer->script, "expect %" PRId64 " bytes\n", strike->point.offset);
    }
    if (strike->fault == FAULT_LATE) write_late_replies(writer, turn);
    text_add(&writer->script, endings[strike->fault]);
}

/* If the failure came of a retry, the retry has to succeed, and then it is the output that counts.
   Otherwise a retry meets the same fault again, and the program has to fail. */
static void write_steps(struct writer *writer) {
    const struct sweep *sweep = writer->sweep;
    const struct attempt *attempt = writer->attempt;
    const struct capture *output = &sweep->healthy_output;
    int64_t struck = attempt->strike.point.connection;
    bool retries = attempt->connections > sweep->healthy_connections && attempt->harm != HARM_HANG;
    for (int64_t connection = 1; connection < struck; connection++)
        write_whole(writer, connection);
    write_struck(writer);
    for (int64_t connection = retries ? struck : struck + 1;
         connection <= smaller(attempt->connections, sweep->healthy_connections); connection++)
        write_whole(writer, connection);
    if (!retries && fault_is_silent(attempt->strike.fault)) {
        text_format(&writer->script, "\nwant timeout %" PRId64 "ms\nwant output any\n",
                    sweep->timeout_ms);
    } else if (!retries) {
        text_add(&writer->script, "\nwant failure\nwant output any\n");
    } else if (fault_is_silent(attempt->strike.fault)) {
        writer->obstacle = "a script cannot ask for both a timeout and a retry that succeeds";
    } else if (sweep->settings->results.count || output->size > (int64_t)output->head.size ||
               !baseline_has_fixed_output(&sweep->baseline)) {
        writer->obstacle = "a script can check a retry only by a short stdout that never varies";
    } else {
        write_string(&writer->script, "\nwant success\nwant output", text_string(&output->head),
                     output->head.size);
    }
    if (writer->script.size > SCRIPT_SIZE_LIMIT - 65536) writer->obstacle = "it would be too long";
}

bool can_be_saved(const struct sweep *sweep, const struct attempt *attempt) {
    struct writer writer = {.sweep = sweep, .attempt = attempt};
    write_steps(&writer);
    text_free(&writer.script);
    return !writer.obstacle;
}

static void write_heading(struct writer *writer, const char *path) {

    const struct strike *strike = &writer->attempt->strike;
    struct text command = {0};
    text_format(&writer->script, "# With %s ", fault_phrase(strike->fault));
    describe_place(writer->sweep, strike->fault, strike->point, 0, &writer->script);
    text_format(&writer->script, ", %s.\n# ", writer->attempt->details->finding.summary);
    text_add(&command, "rouse-repro client --script ");
    system_quote(&command, path);

    write_program(writer->sweep, ".", &command);
    text_add_escaped(&writer->script, ESCAPE_TERMINAL, command.data);
    text_add(&writer->script, "\n\n");
    text_free(&command);
}

void save_script(struct sweep *sweep, const struct attempt *attempt, const char *name, int number) {
    struct writer writer = {.sweep = sweep, .attempt = attempt};
    struct text path = {0};
    text_format(&path, "%s/%s", sweep->settings->save, name);
    if (number > 1) text_format(&path, ".%d", number);
    text_add(&path, ".peer");
    write_heading(&writer, path.data);
    write_steps(&writer);
    int status = writer.obstacle ? 0 : file_write_private(path.data, &writer.script);
    if (status)
        (void)sweep_abandon(sweep, "cannot write to %s: %s", path.data, uv_strerror(status));
    else if (!writer.obstacle)
        text_format(&sweep->notes, "Saved %s\n", path.data);
    else if (number == 1)
        text_format(&sweep->notes, "%s was not saved: %s.\n", name, writer.obstacle);
    text_free(&writer.script);
    text_free(&path);
}
