/* The turns of one run: who sent how much, and in which order. */
#ifndef REPRO_RECORDING_H
#define REPRO_RECORDING_H

#include "relay/link.h"

enum {
    RECORDING_TURN_LIMIT = 10000,
    RECORDING_BYTE_LIMIT = 200 * 1024, /* a script of 1 MB holds this much, however it is escaped */
    TURN_LINE_LIMIT = 8,
    TURN_LINE_START_SIZE = 32,
    TURN_REQUEST_END_SIZE = 256
};

/* What the client sent, and then the server's bytes until the client's next send. A greeting has
   no request, and the last request may have no reply. */
struct turn {
    int64_t connection; /* these two count from 1 */
    int64_t number;
    int64_t request_size;
    int64_t reply_size;
    /* Where the first lines of the reply end. A cut there is the hardest for a client to notice. */
    int32_t line_ends[TURN_LINE_LIMIT];
    size_t line_count;
    bool ends_with_fin; /* the server closed after it, before the client did */
    bool is_framed;     /* a header of HTTP, or of its kin, tells where the reply ends */
    char line_start[TURN_LINE_START_SIZE]; /* of the line that is under way, in lower case */
    size_t line_size;
    /* Only in a recording that keeps bytes. */
    struct text request_end;
    struct text reply;
};

struct recording {
    bool keeps_bytes;
    struct turn *turns; /* in the order in which they began */
    size_t count;
    size_t byte_count;
    bool lacks_turns; /* a limit was reached */
    bool lacks_bytes;
};

/* Adds bytes that were passed on. NULL if their turn is past the limit. */
struct turn *recording_add(struct recording *recording, int64_t connection, int64_t number,
                           enum direction direction, const char *data, size_t size);
/* NULL if there is no such turn. */
struct turn *recording_find(const struct recording *recording, int64_t connection, int64_t number);
void recording_free(struct recording *recording);

/* Whether the bytes look like a protocol for people to read, not like TLS or packed numbers. */
bool is_plain_text(const char *data, size_t size);

#endif
