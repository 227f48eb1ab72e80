/* The bytes that a relay has read from one side and not yet passed to the other, and the times at
   which a slow network would let them go on. */
#ifndef REPRO_QUEUE_H
#define REPRO_QUEUE_H

#include "common/text.h"

#include <stdbool.h>
#include <stdint.h>

enum { QUEUE_CHUNK_SIZE = 65536, QUEUE_MARK_LIMIT = 256 };

/* All zero is a network that is as fast as it can be. */
struct shape {
    int64_t latency_ms;
    int64_t jitter_ms; /* is added to the latency or taken from it, at most */
    int64_t bytes_per_second;
    int64_t slice_size;
    int64_t slice_gap_ms;
};

/* Zeroed is empty. */
struct queue {
    struct shape shape;
    uint64_t random;
    struct text bytes;
    size_t first;   /* the bytes in front of it have been passed */
    int64_t passed; /* since the start of the stream */
    struct mark {
        int64_t end; /* the bytes of the stream up to here may leave at `due_ms` */
        int64_t due_ms;
    } marks[QUEUE_MARK_LIMIT];
    size_t mark_count;
    int64_t next_send_us; /* as the rate and the slices have it */
};

static inline size_t queue_size(const struct queue *queue) {
    return queue->bytes.size - queue->first;
}

bool queue_has_room(const struct queue *queue);
void queue_add(struct queue *queue, const char *data, size_t size);
/* How many bytes may leave now, and where they are. */
size_t queue_peek(const struct queue *queue, const char **data);
void queue_remove(struct queue *queue, size_t count);
/* How long it is until the first byte may leave. The queue must not be empty. */
int64_t queue_wait_ms(const struct queue *queue);
void queue_clear(struct queue *queue);

#endif
