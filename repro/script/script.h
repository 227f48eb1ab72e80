/* A parsed .peer script. docs/peer-scripts.md defines the language. */
#ifndef REPRO_SCRIPT_H
#define REPRO_SCRIPT_H

#include "common/text.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    SCRIPT_SIZE_LIMIT = 1 << 20,
    SCRIPT_DEPTH_LIMIT = 8,
    SCRIPT_STEP_LIMIT = 1000000, /* with repeats unrolled */
    SCRIPT_BYTE_LIMIT = 1 << 30,
    SCRIPT_PAUSE_LIMIT_MS = 10 * 60 * 1000,
    SCRIPT_EXPECT_LIMIT = 4096,
    SCRIPT_FILE_LIMIT = 64 << 20, /* of all that `send file` reads */
    SCRIPT_PART_LIMIT = 32,
    SCRIPT_PHRASE_LIMIT = 16
};

enum step_kind {
    STEP_SEND,   /* `text`, or if that is empty `amount` bytes of numbered lines */
    STEP_EXPECT, /* `text`, or if that is empty `amount` bytes of anything */
    STEP_EXPECT_EOF,
    STEP_EXPECT_REQUEST, /* a whole HTTP/1 request */
    STEP_ECHO,
    STEP_TLS,   /* `amount` is the highest version: 12 or 13 */
    STEP_PAUSE, /* `amount` milliseconds */
    STEP_SETTLE,
    STEP_STOP_READING,
    STEP_START_READING,
    STEP_HALF_CLOSE,
    STEP_CLOSE,
    STEP_RESET,
    STEP_STALL,
    STEP_RELAY, /* until the upstream's stream ends */
    STEP_RELAY_BYTES,
    STEP_RELAY_TURN,
    STEP_RELAY_REQUEST,
    STEP_LATENCY, /* `amount` milliseconds, with `second_ms` of jitter */
    STEP_RATE,    /* `amount` bytes a second */
    STEP_SLICE,   /* `amount` bytes every `second_ms` */
    STEP_REPEAT,  /* `amount` times; 0 is forever */
    STEP_END
};

struct step {
    enum step_kind kind;
    int line;
    int64_t amount;
    struct text text;
    int64_t within_ms; /* for an expect; 0: no limit */
    bool allows_eof;   /* for an expect: the end of the program's stream meets it too */
    bool skips_notify; /* for a half-close or close under TLS */
    int64_t second_ms;
    bool is_upstream; /* it counts or slows the program's bytes, not the upstream's */
    bool is_last;     /* a `relay` that passes on the upstream's ending */
};

enum want { WANT_SUCCESS, WANT_FAILURE, WANT_TIMEOUT };
enum wanted_output { OUTPUT_STREAM, OUTPUT_TEXT, OUTPUT_ANY };

/* Text that must appear somewhere in what the program writes. */
struct phrase {
    struct text text;
    bool on_stderr;
};

/* The steps for one connection. The first part of a script owns the others, which share its wants.
 */
struct script {
    struct step *steps; /* the parser adds a close if no step ends the stream */
    size_t step_count;
    int64_t byte_count;     /* sent in all; an endless repeat counts once */
    int64_t pause_ms;       /* paused in all, likewise */
    size_t input_steps;     /* past this many steps, none will look at what the other side sent */
    enum want implied_want; /* by the ending of this part */
    bool uses_tls;          /* set in the first part, if any part has a `tls` step */
    bool relays;            /* likewise for a `relay` step */
    struct script *next;    /* the part after `next-connection`, or NULL */

    enum want want;
    int64_t timeout_ms;  /* from `want timeout 2s`, or 0 */
    int64_t exit_status; /* from `want exit N`, or 0 */
    enum wanted_output wanted_output;
    struct text output;  /* for OUTPUT_TEXT */
    bool allows_success; /* with that output, in place of the failure or timeout that is wanted */
    struct phrase *phrases;
    size_t phrase_count;
};

struct script_error {
    int line; /* 0 if the cause concerns the whole file */
    char cause[256];
};

/* Reads `size` bytes, which need no terminator. After a failure `script` is empty. */
bool script_parse(struct script *script, const char *source, size_t size,
                  struct script_error *error);
/* Likewise for a script that was read from `path`. Only such a script can `send file`. */
bool script_parse_file(struct script *script, const char *path, const char *source, size_t size,
                       struct script_error *error);
/* The part for the connection at `index`, from 0. The last part serves all that remain. */
const struct script *script_part(const struct script *script, int64_t index);
void script_free(struct script *script);

static inline bool step_is_expect(const struct step *step) {
    return step->kind == STEP_EXPECT || step->kind == STEP_EXPECT_EOF ||
           step->kind == STEP_EXPECT_REQUEST;
}

static inline bool step_relays(const struct step *step) {
    return step->kind >= STEP_RELAY && step->kind <= STEP_RELAY_REQUEST;
}

static inline bool step_is_for_relay(const struct step *step) {
    return step->kind >= STEP_RELAY && step->kind <= STEP_SLICE;
}

#endif
