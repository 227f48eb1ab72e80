/* Two streams joined by a ring of bytes each way. The ends may be on different threads. */
#include "rouse/pair.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/scope/wait.h"
#include "net/stream/stream.h"

enum { DEFAULT_CAPACITY = 64 * 1024 };

typedef struct {
    char *bytes;
    size_t start, size;
    bool ended;     /* by its writer, in good order */
    bool abandoned; /* by its reader */
    rouse_waiter *reader, *writer;
} ring;

typedef struct pair pair;

typedef struct {
    rouse_stream stream;
    pair *pair;
    ring *in, *out;
} pair_end;

struct pair {
    pair_end ends[2];
    atomic_int end_count;
    size_t capacity;
    os_mutex lock; /* for the rest */
    bool was_reset;
    ring rings[2];
    char storage[];
};

typedef struct {
    rouse_waiter waiter;
    pair *pair;
    rouse_waiter **place;
} pair_wait;

static pair_end *end_of(rouse_stream *stream) {
    return ROUSE_CONTAINER(stream, pair_end, stream);
}

static size_t smaller(size_t one, size_t other) {
    return one < other ? one : other;
}

/* A woken call looks at the pair again, so a wake carries no news of its own. */
static void wake(rouse_waiter **place) {
    rouse_waiter *waiter = *place;
    *place = NULL;
    if (waiter) rouse_wake(waiter, 0);
}

static bool withdraw(rouse_waiter *waiter) {
    pair_wait *wait = ROUSE_CONTAINER(waiter, pair_wait, waiter);
    rouse_os_mutex_lock(&wait->pair->lock);
    bool withdrawn = *wait->place == waiter;
    if (withdrawn) *wait->place = NULL;
    rouse_os_mutex_unlock(&wait->pair->lock);
    return withdrawn;
}

/* Lets the lock go meanwhile. */
static int await_change(pair_end *end, rouse_waiter **place, const char *call) {
    pair_wait wait = {.pair = end->pair, .place = place};
    rouse_waiter_init(&wait.waiter, call, withdraw);
    *place = &wait.waiter;
    rouse_os_mutex_unlock(&end->pair->lock);
    int status = rouse_park(&wait.waiter);
    rouse_os_mutex_lock(&end->pair->lock);
    return !status && rouse_stream_has_ended(&end->stream) ? ROUSE_ECLOSED : status;
}

static int take(pair_end *end, char *buffer, size_t capacity, size_t *count) {
    ring *in = end->in;
    if (!in->size && in->ended) return ROUSE_EOF;
    if (!in->size) return end->pair->was_reset ? ROUSE_ECONNRESET : ROUSE_EAGAIN;
    *count = smaller(capacity, in->size);
    size_t before_wrap = smaller(*count, end->pair->capacity - in->start);
    memcpy(buffer, in->bytes + in->start, before_wrap);
    memcpy(buffer + before_wrap, in->bytes, *count - before_wrap);
    in->start = (in->start + *count) % end->pair->capacity;
    in->size -= *count;
    wake(&in->writer);
    return 0;
}

static int put(pair_end *end, const char *data, size_t size, size_t *count) {
    ring *out = end->out;
    size_t capacity = end->pair->capacity;
    if (out->abandoned) return ROUSE_ECONNRESET;
    if (out->size == capacity) return ROUSE_EAGAIN;
    *count = smaller(size, capacity - out->size);
    size_t place = (out->start + out->size) % capacity;
    size_t before_wrap = smaller(*count, capacity - place);
    memcpy(out->bytes + place, data, before_wrap);
    memcpy(out->bytes, data + before_wrap, *count - before_wrap);
    out->size += *count;
    wake(&out->reader);
    return 0;
}

static int unlock_and_give(pair_end *end, const char *call, int status) {
    rouse_os_mutex_unlock(&end->pair->lock);
    if (!status || status == ROUSE_EAGAIN) return status;
    return rouse_fail(status, "%s: connection in memory: %s", call, rouse_strerror(status));
}

static int pair_read(rouse_stream *stream, void *buffer, size_t capacity, size_t *count) {
    static const char call[] = "rouse_read";
    pair_end *end = end_of(stream);
    int status = 0;
    rouse_os_mutex_lock(&end->pair->lock);
    while (!status && (status = take(end, buffer, capacity, count)) == ROUSE_EAGAIN)
        status = await_change(end, &end->in->reader, call);
    return unlock_and_give(end, call, status);
}

static int pair_write_some(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    static const char call[] = "rouse_write";
    pair_end *end = end_of(stream);
    int status = 0;
    rouse_os_mutex_lock(&end->pair->lock);
    while (!status && (status = put(end, data, size, count)) == ROUSE_EAGAIN)
        status = await_change(end, &end->out->writer, call);
    return unlock_and_give(end, call, status);
}

static int pair_try_write(rouse_stream *stream, const void *data, size_t size, size_t *count) {
    pair_end *end = end_of(stream);
    rouse_os_mutex_lock(&end->pair->lock);
    return unlock_and_give(end, "rouse_write", put(end, data, size, count));
}

static int pair_shutdown(rouse_stream *stream) {
    pair_end *end = end_of(stream);
    rouse_os_mutex_lock(&end->pair->lock);
    end->out->ended = true;
    wake(&end->out->reader);
    return unlock_and_give(end, "rouse_shutdown", end->pair->was_reset ? ROUSE_ECONNRESET : 0);
}

static void pair_interrupt(rouse_stream *stream) {
    pair_end *end = end_of(stream);
    rouse_os_mutex_lock(&end->pair->lock);
    wake(&end->in->reader);
    wake(&end->out->writer);
    rouse_os_mutex_unlock(&end->pair->lock);
}

static void pair_close(rouse_stream *stream, bool reset) {
    pair_end *end = end_of(stream);
    rouse_os_mutex_lock(&end->pair->lock);
    if (reset || end->in->size)
        end->pair->was_reset = true;
    else
        end->out->ended = true;
    end->in->abandoned = true;
    wake(&end->out->reader);
    wake(&end->in->writer);
    rouse_os_mutex_unlock(&end->pair->lock);
}

static void pair_destroy(rouse_stream *stream) {
    pair *shared = end_of(stream)->pair;
    if (atomic_fetch_sub(&shared->end_count, 1) > 1) return;
    rouse_os_mutex_destroy(&shared->lock);
    free(shared);
}

static rouse_stream *init_end(pair *shared, size_t index) {
    static const rouse_stream_kind kind = {
        .read = pair_read,
        .write_some = pair_write_some,
        .try_write = pair_try_write,
        .shutdown = pair_shutdown,
        .interrupt = pair_interrupt,
        .close = pair_close,
        .destroy = pair_destroy,
    };
    pair_end *end = &shared->ends[index];
    end->pair = shared;
    end->in = &shared->rings[index];
    end->out = &shared->rings[1 - index];
    end->in->bytes = shared->storage + index * shared->capacity;
    rouse_stream_init(&end->stream, &kind);
    return &end->stream;
}

int rouse_stream_pair(rouse_stream **left, rouse_stream **right, size_t capacity) {
    static const char call[] = "rouse_stream_pair";
    if (left) *left = NULL;
    if (right) *right = NULL;
    if (!left || !right) return rouse_fail_null(call, left ? "right" : "left");
    if (capacity > SIZE_MAX / 4)
        return rouse_fail(ROUSE_EINVAL, "%s: a capacity of %zu is too large", call, capacity);
    if (!capacity) capacity = DEFAULT_CAPACITY;
    pair *shared = malloc(sizeof *shared + 2 * capacity);
    if (!shared) return rouse_fail(ROUSE_ENOMEM, "%s: no memory for 2 x %zu bytes", call, capacity);
    memset(shared, 0, sizeof *shared);
    shared->capacity = capacity;
    atomic_init(&shared->end_count, 2);
    rouse_os_mutex_init(&shared->lock);
    *left = init_end(shared, 0);
    *right = init_end(shared, 1);
    return 0;
}
