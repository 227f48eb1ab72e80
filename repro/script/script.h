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
    SCRIPT_EXPECT_LIMIT = 4096
};

enum step_kind {
    STEP_SEND,   /* `text`, or if that is empty `amount` bytes of numbered lines */
    STEP_EXPECT, /* `text`, or if that is empty `amount` bytes of anything */
    STEP_EXPECT_EOF,
    STEP_ECHO,
    STEP_PAUSE, /* `amount` milliseconds */
    STEP_SETTLE,
    STEP_STOP_READING,
    STEP_START_READING,
    STEP_HALF_CLOSE,
    STEP_CLOSE,
    STEP_RESET,
    STEP_STALL,
    STEP_REPEAT, /* `amount` times; 0 is forever */
    STEP_END
};

struct step {
    enum step_kind kind;
    int line;
    int64_t amount;
    struct text text;
};

enum want { WANT_SUCCESS, WANT_FAILURE, WANT_TIMEOUT };
enum wanted_output { OUTPUT_STREAM, OUTPUT_TEXT, OUTPUT_ANY };

struct script {
    struct step *steps; /* the parser adds a close if no step ends the stream */
    size_t step_count;
    enum want want;
    enum wanted_output wanted_output;
    struct text output; /* for OUTPUT_TEXT */
    int64_t byte_count; /* sent in all; an endless repeat counts once */
    int64_t pause_ms;   /* paused in all, likewise */
    size_t input_steps; /* past this many steps, none will look at what the other side sent */
};

struct script_error {
    int line; /* 0 if the cause concerns the whole file */
    char cause[200];
};

/* Reads `size` bytes, which need no terminator. After a failure `script` is empty. */
bool script_parse(struct script *script, const char *source, size_t size,
                  struct script_error *error);
void script_free(struct script *script);

#endif
