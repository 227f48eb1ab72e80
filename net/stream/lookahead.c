#include "net/stream/lookahead.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 8 * 1024, LARGEST_KEPT_CAPACITY = 64 * 1024 };

static size_t smaller(size_t one, size_t other) {
    return one < other ? one : other;
}

static bool grow(rouse_lookahead **ahead, size_t goal) {
    size_t capacity = *ahead ? 2 * (*ahead)->capacity : FIRST_CAPACITY;
    if (capacity < goal) capacity = goal;
    if (capacity > SIZE_MAX / 2 - sizeof **ahead) return false;
    rouse_lookahead *grown = realloc(*ahead, sizeof *grown + capacity);
    if (!grown) return false;
    if (!*ahead) memset(grown, 0, sizeof *grown);
    grown->capacity = capacity;
    *ahead = grown;
    return true;
}

char *rouse_lookahead_make_room(rouse_lookahead **ahead, size_t goal, size_t *room) {
    rouse_lookahead *self = *ahead;
    /* A move is paid for by the bytes taken since the last, so any mix of calls stays linear. */
    if (self && self->start && self->start >= self->size) {
        memmove(self->bytes, self->bytes + self->start, self->size);
        self->start = 0;
    }
    size_t start = self ? self->start : 0, end = start + rouse_lookahead_size(self);
    bool fits = self && end < self->capacity && goal <= self->capacity - start;
    if (!fits && (goal > SIZE_MAX / 2 || !grow(ahead, start + goal))) return NULL;
    *room = (*ahead)->capacity - end;
    return (*ahead)->bytes + end;
}

size_t rouse_lookahead_find(rouse_lookahead *ahead, const void *delimiter, size_t delimiter_size,
                            size_t limit) {
    size_t size = smaller(rouse_lookahead_size(ahead), limit);
    if (!ahead || size < delimiter_size) return 0;
    if (ahead->delimiter_size != delimiter_size ||
        memcmp(ahead->delimiter, delimiter, delimiter_size) != 0) {
        memcpy(ahead->delimiter, delimiter, delimiter_size);
        ahead->delimiter_size = delimiter_size;
        ahead->searched = 0;
    }
    const char *held = ahead->bytes + ahead->start;
    for (size_t starts = size - delimiter_size + 1; ahead->searched < starts;) {
        const char *candidate =
            memchr(held + ahead->searched, ahead->delimiter[0], starts - ahead->searched);
        if (candidate && memcmp(candidate, delimiter, delimiter_size) == 0)
            return (size_t)(candidate - held) + delimiter_size;
        ahead->searched = candidate ? (size_t)(candidate - held) + 1 : starts;
    }
    return 0;
}

size_t rouse_lookahead_take(rouse_lookahead **ahead, void *buffer, size_t capacity) {
    rouse_lookahead *self = *ahead;
    size_t count = smaller(self->size, capacity);
    memcpy(buffer, self->bytes + self->start, count);
    self->start += count;
    self->size -= count;
    self->searched -= smaller(self->searched, count);
    if (!self->size && self->capacity > LARGEST_KEPT_CAPACITY) {
        free(self);
        *ahead = NULL;
    }
    return count;
}
