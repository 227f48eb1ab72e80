/* Bytes that a stream has received and no read has taken yet. */
#ifndef ROUSE_NET_STREAM_LOOKAHEAD_H
#define ROUSE_NET_STREAM_LOOKAHEAD_H

#include "rouse/buffered.h"

typedef struct {
    size_t start, size, capacity; /* it holds `size` bytes from `bytes[start]` on */
    /* The latest search: its delimiter starts in none of the first `searched` of those. */
    size_t searched, delimiter_size;
    char delimiter[ROUSE_DELIMITER_LIMIT];
    char bytes[];
} rouse_lookahead;

/* NULL is an empty lookahead, and free ends one. The calls that may move it take its address. */
static inline size_t rouse_lookahead_size(const rouse_lookahead *ahead) {
    return ahead ? ahead->size : 0;
}

/* Gives the room after the bytes held, at least one byte, or NULL if there is no memory for it.
   `goal` is how many are known to be needed in all. Add to `size` what was put there. */
char *rouse_lookahead_make_room(rouse_lookahead **ahead, size_t goal, size_t *room);

/* The size of the first message that ends with `delimiter`, or 0 if there is none within `limit`.
 */
size_t rouse_lookahead_find(rouse_lookahead *ahead, const void *delimiter, size_t delimiter_size,
                            size_t limit);

/* Moves up to `capacity` bytes out of a lookahead that holds some, and gives their number. */
size_t rouse_lookahead_take(rouse_lookahead **ahead, void *buffer, size_t capacity);

#endif
