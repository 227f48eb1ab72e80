/* What is remembered of an output or a file of any size, so that it can be compared with others
   that hold a different time or a different random name. */
#ifndef REPRO_DIGEST_H
#define REPRO_DIGEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DIGEST_FIELD_LIMIT = 8192, DIGEST_TAIL_SIZE = 2048 };

/* A word, or one byte of punctuation or a line's end. Spaces only part them. A word goes on over
   the signs inside a time, a date or a path, so "12:59:59.9" is one, and changes as one. */
struct field {
    uint32_t hash;
    uint32_t size;
    uint8_t letters; /* the count stops at 255 */
    bool has_digit;
    bool is_word;
};

struct digest {
    int64_t size;
    uint64_t head_hash; /* of the bytes that make up the first DIGEST_FIELD_LIMIT fields */
    uint64_t rest_hash;
    uint64_t lines_hash; /* is the same for any order of the lines in the head */
    bool is_long;        /* there is a rest */
    bool is_binary;
    struct field *fields; /* those of the head, and then those at the very end of the rest */
    size_t head_count;
    size_t count;
};

/* Zeroed at the start. */
struct digester {
    struct digest digest;
    struct field word;
    uint64_t line_hash;
    unsigned char pending[sizeof(uint64_t)]; /* the rest is hashed eight bytes at a time */
    size_t pending_size;
    unsigned char tail[DIGEST_TAIL_SIZE];
    size_t tail_size;
};

void digester_feed(struct digester *digester, const char *data, size_t size);
/* The caller frees `fields`. */
struct digest digester_finish(struct digester *digester);

#endif
