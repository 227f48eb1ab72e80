/* Clients of a plain stream, each with a fault that whole lines from a prompt peer would hide. */
#include "base/clock.h"
#include "common/text.h"
#include "subjects/pairs.h"
#include "system/sockets.h"

#include <stdio.h>
#include <string.h>

enum { NO_TIMEOUT = -1 };

bool pair_connect(struct wire *wire, int port, int timeout_ms) {
    return wire_begin_connect(wire, port) && socket_wait(wire->socket, false, true, timeout_ms);
}

int pair_receive(struct wire *wire, char *buffer, size_t capacity, int timeout_ms) {
    if (!socket_wait(wire->socket, true, false, timeout_ms)) return UV_ETIMEDOUT;
    return socket_receive(wire->socket, buffer, capacity);
}

static int copy_once(struct wire *wire, int timeout_ms) {
    return socket_wait(wire->socket, true, false, timeout_ms) ? subject_copy_once(wire->socket)
                                                              : UV_ETIMEDOUT;
}

static int copy_all(struct wire *wire, int timeout_ms) {
    int count = 1;
    while (count > 0)
        count = copy_once(wire, timeout_ms);
    return subject_status_after(count);
}

static int connect_and_copy(struct wire *wire, int port, int connect_ms, int read_ms) {
    return pair_connect(wire, port, connect_ms) ? copy_all(wire, read_ms) : SUBJECT_CUT_OFF;
}

static int copy_lines(const struct assignment *assignment, bool times_whole_line,
                      bool keeps_last_line) {
    struct wire wire;
    struct text line = {0};
    char byte = 0;
    int count = pair_connect(&wire, assignment->port, assignment->timeout_ms) ? 1 : UV_ETIMEDOUT;
    while (count > 0) {
        count = pair_receive(&wire, &byte, 1,
                             line.size && !times_whole_line ? NO_TIMEOUT : assignment->timeout_ms);
        if (count > 0) text_append(&line, &byte, 1);
        if (count > 0 ? byte != '\n' : !keeps_last_line) continue;
        subject_emit(text_string(&line), line.size);
        line.size = 0;
    }
    text_free(&line);
    return subject_status_after(count);
}

/* Waits with a timeout until the socket is readable, and then reads a line with none. */
static int untimed_line(const struct assignment *assignment, bool fixed) {
    return copy_lines(assignment, fixed, true);
}

/* Writes a line when its newline comes, and forgets the one that has none. */
static int last_line_dropped(const struct assignment *assignment, bool fixed) {
    return copy_lines(assignment, true, fixed);
}

/* How many bytes at the end of `text` begin a UTF-8 character that is not yet whole. */
static size_t unfinished_bytes(const char *text, size_t size) {
    for (size_t back = 1; back <= 3 && back <= size; back++) {
        unsigned char byte = (unsigned char)text[size - back];
        if (byte < 0x80) return 0;
        if (byte >= 0xC0) return back < 2U + (byte >= 0xE0) + (byte >= 0xF0) ? back : 0;
    }
    return 0;
}

/* Decodes each read by itself, so that half a character becomes a question mark. */
static int split_character(const struct assignment *assignment, bool fixed) {
    struct wire wire;
    char buffer[4096];
    size_t held = 0;
    int count = pair_connect(&wire, assignment->port, assignment->timeout_ms) ? 1 : UV_ETIMEDOUT;
    while (count > 0 && (count = pair_receive(&wire, buffer + held, sizeof buffer - held,
                                              assignment->timeout_ms)) > 0) {
        size_t size = held + (size_t)count;
        size_t unfinished = unfinished_bytes(buffer, size);
        subject_emit(buffer, size - unfinished);
        if (unfinished && !fixed) subject_emit("?", 1);
        held = fixed ? unfinished : 0;
        memmove(buffer, buffer + size - held, held);
    }
    return subject_status_after(count);
}

/* Reads only when bytes are available, and the end of a stream makes none available. */
static int polls_for_bytes(const struct assignment *assignment, bool fixed) {
    struct wire wire;
    int count = pair_connect(&wire, assignment->port, assignment->timeout_ms) ? 1 : UV_ETIMEDOUT;
    while (count > 0) {
        if (fixed ? socket_wait(wire.socket, true, false, 0) : socket_unread(wire.socket) > 0)
            count = subject_copy_once(wire.socket);
        else
            uv_sleep(50);
    }
    return subject_status_after(count);
}

/* Has a timeout for reads alone. */
static int untimed_write(const struct assignment *assignment, bool fixed) {
    static const char piece[65536];
    struct wire wire;
    if (!pair_connect(&wire, assignment->port, assignment->timeout_ms)) return SUBJECT_CUT_OFF;
    for (int left = 32 << 20; left > 0;) {
        int count = socket_send(wire.socket, piece, sizeof piece, false);
        if (count > 0)
            left -= count;
        else if (count != UV_EAGAIN || !socket_wait(wire.socket, false, true,
                                                    fixed ? assignment->timeout_ms : NO_TIMEOUT))
            return SUBJECT_CUT_OFF;
    }
    return copy_all(&wire, assignment->timeout_ms);
}

/* Takes each piece of its upload for sent, whatever the write gave. */
static int short_write(const struct assignment *assignment, bool fixed) {
    enum { PIECE_SIZE = 65536 };
    static char upload[16 << 20];
    size_t size = fread(upload, 1, sizeof upload, stdin);
    struct wire wire;
    int room = PIECE_SIZE; /* so that a write is cut short even if the peer reads by then */
    if (!pair_connect(&wire, assignment->port, assignment->timeout_ms)) return SUBJECT_CUT_OFF;
    (void)setsockopt(wire.socket, SOL_SOCKET, SO_SNDBUF, (const char *)&room, sizeof room);
    for (size_t done = 0; done < size;) {
        int piece = (int)smaller(PIECE_SIZE, (int64_t)(size - done));
        int count = socket_send(wire.socket, upload + done, (size_t)piece, false);
        if (!fixed) count = piece;
        if (count > 0)
            done += (size_t)count;
        else if (count != UV_EAGAIN ||
                 !socket_wait(wire.socket, false, true, assignment->timeout_ms))
            return SUBJECT_CUT_OFF;
    }
    return copy_all(&wire, assignment->timeout_ms);
}

enum { REPLY_SIZE = 192, REPLY_ROOM = 256 };

/* Fills `reply` from `size` on, and gives its new size. The size is what tells a whole reply, since
   Wine can show a reset as a clean end. */
static size_t fetch(int port, int timeout_ms, char reply[REPLY_ROOM], size_t size,
                    int *last_count) {
    struct wire wire;
    *last_count = pair_connect(&wire, port, timeout_ms) ? 1 : UV_ETIMEDOUT;
    while (*last_count > 0) {
        char byte = 0;
        *last_count = pair_receive(&wire, &byte, 1, timeout_ms);
        if (*last_count > 0 && size < REPLY_ROOM) reply[size++] = byte;
    }
    plain_wire_operations.close(&wire);
    return size;
}

static int fetch_twice(const struct assignment *assignment, bool times_retry, bool starts_anew) {
    char reply[REPLY_ROOM];
    int count = 0;
    size_t size = fetch(assignment->port, assignment->timeout_ms, reply, 0, &count);
    if (size < REPLY_SIZE)
        size = fetch(assignment->port, times_retry ? assignment->timeout_ms : NO_TIMEOUT, reply,
                     starts_anew ? 0 : size, &count);
    subject_emit(reply, size);
    return subject_status_after(count);
}

/* Forgets to give its second connection the timeout that the first had. */
static int untimed_retry(const struct assignment *assignment, bool fixed) {
    return fetch_twice(assignment, fixed, true);
}

/* Starts the reply again on a second connection, but goes on filling its buffer where it was. */
static int stale_offset(const struct assignment *assignment, bool fixed) {
    return fetch_twice(assignment, true, fixed);
}

/* Sets its timeout on a socket that is already connected. */
static int untimed_connect(const struct assignment *assignment, bool fixed) {
    struct wire wire;
    return connect_and_copy(&wire, assignment->port, fixed ? assignment->timeout_ms : NO_TIMEOUT,
                            assignment->timeout_ms);
}

/* Its timeout does fire, but far too late. */
static int late_timeout(const struct assignment *assignment, bool fixed) {
    struct wire wire;
    return connect_and_copy(&wire, assignment->port, assignment->timeout_ms,
                            assignment->timeout_ms * (fixed ? 1 : 20));
}

/* Goes on with other work after its timeout, and never closes the socket. */
static int socket_left_open(const struct assignment *assignment, bool fixed) {
    struct wire wire;
    int status =
        connect_and_copy(&wire, assignment->port, assignment->timeout_ms, assignment->timeout_ms);
    if (fixed) plain_wire_operations.close(&wire);
    uv_sleep(fixed ? 2000 : 10000); /* the twin only has to outlast the check */
    return status;
}

/* Tries again after a timeout, and forgets the first socket. */
static int leaky_retry(const struct assignment *assignment, bool fixed) {
    int status = SUBJECT_CUT_OFF;
    for (int attempt = 0; attempt < 5 && status != SUBJECT_CLEAN_END; attempt++) {
        struct wire wire;
        status = connect_and_copy(&wire, assignment->port, assignment->timeout_ms,
                                  assignment->timeout_ms);
        if (fixed) plain_wire_operations.close(&wire);
    }
    return status;
}

/* Gives each read the whole timeout, though that is meant for the whole request. */
static int renewed_deadline(const struct assignment *assignment, bool fixed) {
    struct wire wire;
    int64_t deadline_ms = now_ms() + assignment->timeout_ms;
    int count = pair_connect(&wire, assignment->port, assignment->timeout_ms) ? 1 : UV_ETIMEDOUT;
    while (count > 0) {
        int64_t left_ms = fixed ? deadline_ms - now_ms() : assignment->timeout_ms;
        count = left_ms > 0 ? copy_once(&wire, (int)left_ms) : UV_ETIMEDOUT;
    }
    return subject_status_after(count);
}

const struct control_pair stream_pairs[] = {
    {"untimed-line", untimed_line},         {"last-line-dropped", last_line_dropped},
    {"split-character", split_character},   {"polls-for-bytes", polls_for_bytes},
    {"untimed-write", untimed_write},       {"short-write", short_write},
    {"untimed-retry", untimed_retry},       {"stale-offset", stale_offset},
    {"untimed-connect", untimed_connect},   {"late-timeout", late_timeout},
    {"socket-left-open", socket_left_open}, {"leaky-retry", leaky_retry},
    {"renewed-deadline", renewed_deadline}, {NULL, NULL}};
