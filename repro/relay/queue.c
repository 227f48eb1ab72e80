#include "relay/queue.h"

#include "base/clock.h"
#include "base/random.h"

#include <string.h>

enum {
    /* With latency the queue stands for the bytes in flight, so a small one would cap the rate. */
    DELAYED_LIMIT = 1 << 20,
    SENDS_PER_SECOND = 50,
    /* A wait ends a little late each time. The rate makes up for this much of that. */
    CATCH_UP_US = 20000
};

static int64_t now_us(void) {
    return (int64_t)(uv_hrtime() / 1000);
}

bool queue_has_room(const struct queue *queue) {
    return queue_size(queue) < (queue->shape.latency_ms ? DELAYED_LIMIT : QUEUE_CHUNK_SIZE);
}

static int64_t draw_latency_ms(struct queue *queue) {
    const struct shape *shape = &queue->shape;
    return shape->latency_ms - shape->jitter_ms +
           random_below(&queue->random, 2 * shape->jitter_ms + 1);
}

void queue_add(struct queue *queue, const char *data, size_t size) {
    if (queue->first >= queue_size(queue)) {
        text_drop_front(&queue->bytes, queue->first);
        queue->first = 0;
    }
    text_append(&queue->bytes, data, size);
    /* The clock counts whole milliseconds, so one more keeps the bytes from being early. */
    int64_t due_ms = queue->shape.latency_ms ? now_ms() + draw_latency_ms(queue) + 1 : 0;
    const struct mark *last = queue->mark_count ? &queue->marks[queue->mark_count - 1] : NULL;
    /* Bytes never overtake. With no mark left, the last bytes wait for the new ones. */
    if (last && (due_ms <= last->due_ms || queue->mark_count == QUEUE_MARK_LIMIT)) {
        due_ms = larger(due_ms, last->due_ms);
        queue->mark_count--;
    }
    queue->marks[queue->mark_count++] =
        (struct mark){queue->passed + (int64_t)queue_size(queue), due_ms};
}

int64_t queue_wait_ms(const struct queue *queue) {
    int64_t pace_ms = (queue->next_send_us - now_us() + 999) / 1000;
    return larger(larger(queue->marks[0].due_ms - now_ms(), pace_ms), 0);
}

size_t queue_peek(const struct queue *queue, const char **data) {
    const struct shape *shape = &queue->shape;
    if (!queue_size(queue) || queue_wait_ms(queue) > 0) return 0;
    int64_t size = smaller(queue->marks[0].end - queue->passed, QUEUE_CHUNK_SIZE);
    if (shape->slice_size) size = smaller(size, shape->slice_size);
    if (shape->bytes_per_second)
        size = smaller(size, larger(shape->bytes_per_second / SENDS_PER_SECOND, 1));
    *data = queue->bytes.data + queue->first;
    return (size_t)size;
}

void queue_remove(struct queue *queue, size_t count) {
    const struct shape *shape = &queue->shape;
    queue->first += count;
    queue->passed += (int64_t)count;
    if (queue->passed == queue->marks[0].end)
        memmove(queue->marks, queue->marks + 1, --queue->mark_count * sizeof *queue->marks);
    if (shape->bytes_per_second) {
        if (queue->next_send_us < now_us() - CATCH_UP_US) queue->next_send_us = now_us();
        queue->next_send_us += (int64_t)count * 1000000 / shape->bytes_per_second;
    }
    if (shape->slice_size)
        queue->next_send_us = larger(queue->next_send_us, now_us() + 1000 * shape->slice_gap_ms);
}

void queue_clear(struct queue *queue) {
    text_free(&queue->bytes);
    queue->first = 0;
    queue->mark_count = 0;
}
