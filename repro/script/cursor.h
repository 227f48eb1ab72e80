/* Walks a script with its repeats unrolled, and works out the bytes that it sends. */
#ifndef REPRO_CURSOR_H
#define REPRO_CURSOR_H

#include "script/script.h"

enum { NUMBERED_LINE_SIZE = 32 };

/* Starts as {.script = script}. */
struct cursor {
    const struct script *script;
    size_t next;
    struct {
        size_t first;
        int64_t passes_left; /* 0 is forever */
    } loops[SCRIPT_DEPTH_LIMIT];
    size_t depth;
};

/* Never a repeat or an end; NULL after the last step. */
const struct step *cursor_next(struct cursor *cursor);
bool cursor_is_endless(const struct cursor *cursor);

/* `size` bytes of a send, from `done` bytes into it and `offset` bytes into the stream. Numbered
   lines depend on the offset alone, so a lost or repeated stretch can never match by chance. */
void step_bytes(const struct step *send, int64_t done, int64_t offset, char *bytes, size_t size);

#endif
