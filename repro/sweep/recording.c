#include "sweep/recording.h"

#include "base/clock.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct turn *recording_find(const struct recording *recording, int64_t connection, int64_t number) {
    for (size_t index = recording->count; index-- > 0;) {
        struct turn *turn = &recording->turns[index];
        if (turn->connection != connection || turn->number > number) continue;
        return turn->number == number ? turn : NULL;
    }
    return NULL;
}

static bool line_starts_with(const struct turn *turn, const char *start) {
    return turn->line_size >= strlen(start) && memcmp(turn->line_start, start, strlen(start)) == 0;
}

static void note_lines(struct turn *turn, const char *data, size_t size) {
    enum { SEARCH_LIMIT = 4096 };
    for (int64_t at = 0; at < smaller((int64_t)size, SEARCH_LIMIT - turn->reply_size); at++) {
        if (turn->line_size < TURN_LINE_START_SIZE)
            turn->line_start[turn->line_size++] = (char)tolower((unsigned char)data[at]);
        if (data[at] != '\n') continue;
        if (turn->line_count < TURN_LINE_LIMIT)
            turn->line_ends[turn->line_count++] = (int32_t)(turn->reply_size + at + 1);
        turn->is_framed |= line_starts_with(turn, "content-length:") ||
                           line_starts_with(turn, "transfer-encoding: chunked");
        turn->line_size = 0;
    }
}

static void keep_bytes(struct recording *recording, struct turn *turn, enum direction direction,
                       const char *data, size_t size) {
    struct text *text = direction == REPLIES ? &turn->reply : &turn->request_end;
    recording->byte_count -= text->size;
    text_append(text, data, size);
    if (direction == REQUESTS && text->size > TURN_REQUEST_END_SIZE)
        text_drop_front(text, text->size - TURN_REQUEST_END_SIZE);
    recording->byte_count += text->size;
    recording->lacks_bytes = recording->byte_count > RECORDING_BYTE_LIMIT;
}

struct turn *recording_add(struct recording *recording, int64_t connection, int64_t number,
                           enum direction direction, const char *data, size_t size) {
    if (recording->lacks_turns) return NULL;
    struct turn *turn = recording_find(recording, connection, number);
    if (!turn && recording->count == RECORDING_TURN_LIMIT) {
        recording->lacks_turns = recording->lacks_bytes = true;
        return NULL;
    }
    if (!turn) {
        recording->turns = make_room(recording->turns, recording->count, sizeof *turn);
        turn = &recording->turns[recording->count++];
        *turn = (struct turn){.connection = connection, .number = number};
    }
    if (direction == REPLIES) note_lines(turn, data, size);
    *(direction == REPLIES ? &turn->reply_size : &turn->request_size) += (int64_t)size;
    if (recording->keeps_bytes && !recording->lacks_bytes)
        keep_bytes(recording, turn, direction, data, size);
    return turn;
}

void recording_free(struct recording *recording) {
    for (size_t index = 0; index < recording->count; index++) {
        text_free(&recording->turns[index].request_end);
        text_free(&recording->turns[index].reply);
    }
    free(recording->turns);
    *recording = (struct recording){0};
}

bool is_plain_text(const char *data, size_t size) {
    size_t odd = 0;
    for (size_t at = 0; at < size; at++) {
        unsigned char byte = (unsigned char)data[at];
        bool starts_character = byte >= 0xC0;
        bool next_continues = at + 1 == size || ((unsigned char)data[at + 1] & 0xC0) == 0x80;
        odd += (byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t') ||
               (starts_character && !next_continues);
    }
    return odd * 50 <= size; /* of random bytes, three in ten are odd */
}
