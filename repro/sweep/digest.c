#include "sweep/digest.h"

#include "common/text.h"

#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9E3779B97F4A7C15) + 1;
    return hash ^ hash >> 29;
}

static void add_field(struct digester *digester, struct field field) {
    struct digest *digest = &digester->digest;
    digest->fields = make_room(digest->fields, digest->count, sizeof *digest->fields);
    digest->fields[digest->count++] = field;
}

static void end_word(struct digester *digester) {
    if (digester->word.size) add_field(digester, digester->word);
    digester->word = (struct field){0};
}

static void split(struct digester *digester, unsigned char byte) {
    struct field *word = &digester->word;
    bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
    bool is_digit = byte >= '0' && byte <= '9';
    if (is_letter || is_digit || byte >= 0x80 || (byte && strchr(".:-+_/", byte))) {
        word->hash = (uint32_t)mix(word->hash, byte);
        word->is_word = true;
        word->has_digit |= is_digit;
        word->size++;
        if (is_letter && word->letters < UINT8_MAX) word->letters++;
        return;
    }
    end_word(digester);
    if (byte != ' ' && byte != '\t') add_field(digester, (struct field){.hash = byte, .size = 1});
}

/* Returns how many bytes belong to the head. */
static size_t feed_head(struct digester *digester, const unsigned char *bytes, size_t size) {
    /* Splitting is slow, and one endless word must not make the harness hold up the program. */
    enum { HEAD_SIZE_LIMIT = 1 << 20 };
    struct digest *digest = &digester->digest;
    size_t at = 0;
    for (; at < size && digest->count < DIGEST_FIELD_LIMIT &&
           digest->size + (int64_t)at < HEAD_SIZE_LIMIT;
         at++) {
        digest->head_hash = mix(digest->head_hash, bytes[at]);
        digest->is_binary |= bytes[at] == 0;
        split(digester, bytes[at]);
        digester->line_hash = mix(digester->line_hash, bytes[at]);
        if (bytes[at] != '\n') continue;
        digest->lines_hash += digester->line_hash;
        digester->line_hash = 0;
    }
    return at;
}

static void hash_eight(struct digester *digester, const unsigned char *bytes) {
    uint64_t value = 0;
    memcpy(&value, bytes, sizeof value);
    digester->digest.rest_hash = mix(digester->digest.rest_hash, value);
}

static void hash_rest(struct digester *digester, const unsigned char *bytes, size_t size) {
    for (size_t at = 0; at < size;) {
        if (!digester->pending_size && size - at >= sizeof digester->pending) {
            hash_eight(digester, bytes + at);
            at += sizeof digester->pending;
            continue;
        }
        digester->pending[digester->pending_size++] = bytes[at++];
        if (digester->pending_size < sizeof digester->pending) continue;
        hash_eight(digester, digester->pending);
        digester->pending_size = 0;
    }
}

static void keep_tail(struct digester *digester, const unsigned char *bytes, size_t size) {
    size_t added = size < DIGEST_TAIL_SIZE ? size : DIGEST_TAIL_SIZE;
    size_t room = DIGEST_TAIL_SIZE - added;
    size_t kept = digester->tail_size < room ? digester->tail_size : room;
    memmove(digester->tail, digester->tail + digester->tail_size - kept, kept);
    memcpy(digester->tail + kept, bytes + size - added, added);
    digester->tail_size = kept + added;
}

void digester_feed(struct digester *digester, const char *data, size_t size) {
    const unsigned char *bytes = (const unsigned char *)data;
    size_t used = feed_head(digester, bytes, size);
    digester->digest.size += (int64_t)size;
    digester->digest.is_long |= used < size;
    hash_rest(digester, bytes + used, size - used);
    keep_tail(digester, bytes, size);
}

struct digest digester_finish(struct digester *digester) {
    struct digest *digest = &digester->digest;
    digest->lines_hash += digester->line_hash;
    for (size_t at = 0; at < digester->pending_size; at++)
        digest->rest_hash = mix(digest->rest_hash, digester->pending[at]);
    if (!digest->is_long) end_word(digester);
    digest->head_count = digest->count;
    if (!digest->is_long) return *digest;
    /* The tail starts at an arbitrary byte, so only its later half is sure to split the same way
       each time. The comparison, which works backwards, stops in time. */
    digester->word = (struct field){0};
    for (size_t at = 0; at < digester->tail_size; at++)
        split(digester, digester->tail[at]);
    end_word(digester);
    return *digest;
}
