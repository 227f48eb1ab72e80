/* HTTP clients that are wrong about where a reply ends. They know only replies with a length. */
#include "common/text.h"
#include "subjects/pairs.h"
#include "system/sockets.h"

#include <stdlib.h>
#include <string.h>

enum reply { REPLY_WHOLE, REPLY_NONE, REPLY_SHORT, REPLY_FAILED };

static bool is_whole(const char *reply) {
    static const char field[] = "Content-Length:";
    const char *length = strstr(reply, field);
    const char *blank_line = strstr(reply, "\r\n\r\n");
    return length && blank_line &&
           strlen(blank_line + 4) >= strtoul(length + strlen(field), NULL, 10);
}

static enum reply fetch(struct wire *wire, int timeout_ms, bool waits_for_close) {
    static const char request[] = "GET / HTTP/1.1\r\nHost: " WIRE_HOST "\r\n\r\n";
    struct text reply = {0};
    int count = socket_send(wire->socket, request, strlen(request), false);
    while (count > 0 && (waits_for_close || !is_whole(text_string(&reply)))) {
        char buffer[4096];
        count = pair_receive(wire, buffer, sizeof buffer, timeout_ms);
        if (count > 0) text_append(&reply, buffer, (size_t)count);
    }
    enum reply outcome = is_whole(text_string(&reply)) ? REPLY_WHOLE
                         : reply.size                  ? REPLY_SHORT
                                                       : REPLY_NONE;
    subject_emit(text_string(&reply), reply.size);
    text_free(&reply);
    return count < 0 ? REPLY_FAILED : outcome;
}

static enum reply connect_and_fetch(struct wire *wire, const struct assignment *assignment,
                                    bool waits_for_close) {
    return pair_connect(wire, assignment->port, assignment->timeout_ms)
               ? fetch(wire, assignment->timeout_ms, waits_for_close)
               : REPLY_FAILED;
}

/* Takes a clean end of stream for the end of the body, whatever length was announced. */
static int length_unchecked(const struct assignment *assignment, bool fixed) {
    struct wire wire;
    enum reply reply = connect_and_fetch(&wire, assignment, false);
    return reply == REPLY_WHOLE || (reply == REPLY_SHORT && !fixed) ? SUBJECT_CLEAN_END
                                                                    : SUBJECT_CUT_OFF;
}

/* Reads to the end of the stream, though it has not asked the server to close. */
static int waits_for_close(const struct assignment *assignment, bool fixed) {
    struct wire wire;
    return connect_and_fetch(&wire, assignment, !fixed) == REPLY_WHOLE ? SUBJECT_CLEAN_END
                                                                       : SUBJECT_CUT_OFF;
}

/* Takes the end of a reused connection for an empty reply, where it should ask again. */
static int stale_connection(const struct assignment *assignment, bool fixed) {
    struct wire wire;
    if (connect_and_fetch(&wire, assignment, false) != REPLY_WHOLE) return SUBJECT_CUT_OFF;
    enum reply reply = fetch(&wire, assignment->timeout_ms, false);
    if (reply == REPLY_NONE && !fixed) return SUBJECT_CLEAN_END;
    plain_wire_operations.close(&wire);
    if (reply == REPLY_NONE) reply = connect_and_fetch(&wire, assignment, false);
    return reply == REPLY_WHOLE ? SUBJECT_CLEAN_END : SUBJECT_CUT_OFF;
}

const struct control_pair http_pairs[] = {{"length-unchecked", length_unchecked},
                                          {"waits-for-close", waits_for_close},
                                          {"stale-connection", stale_connection},
                                          {NULL, NULL}};
