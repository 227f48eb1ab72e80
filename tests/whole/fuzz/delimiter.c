/* Buffered reads, against memmem. The first bytes of the input steer the calls and the transport.
   The rest, repeated so that it outgrows the lookahead, is the stream. */
#include "fuzz.h"

#include <rouse.h>

enum { STEERING_SIZE = 24, STREAM_LIMIT = 40000, CALL_LIMIT = 48 };

typedef struct {
    const unsigned char *steering;
    size_t steered;
    char bytes[STREAM_LIMIT];
    size_t size, delivered, taken;
    rouse_scope *scope;
    bool interrupted;
} trial;

static size_t steer(trial *self) {
    return self->steering[self->steered++ % STEERING_SIZE];
}

/* From 1 to 32,768, with small ones as likely as large. */
static size_t steer_size(trial *self) {
    size_t mantissa = steer(self);
    return 1 + (mantissa << 7 >> steer(self) % 16);
}

static size_t smaller(size_t one, size_t other) {
    return one < other ? one : other;
}

static int deliver(void *arg, void *buffer, size_t capacity, size_t *count) {
    trial *self = arg;
    if (steer(self) % 8 == 7) {
        self->interrupted = true;
        rouse_scope_cancel(self->scope);
        return rouse_checkpoint();
    }
    /* Drips grow with the stream, or a long one would take too long. */
    size_t piece = steer_size(self) + self->delivered / 32;
    *count = smaller(smaller(piece, capacity), self->size - self->delivered);
    memcpy(buffer, self->bytes + self->delivered, *count);
    self->delivered += *count;
    return *count ? 0 : ROUSE_EOF;
}

static void check_call(trial *self, rouse_stream *stream, char *buffer, size_t capacity) {
    const char *rest = self->bytes + self->taken;
    size_t left = self->size - self->taken, kind = steer(self) % 4, count = 0, wanted = 0;
    int status, failure = left ? ROUSE_ETRUNCATED : ROUSE_EOF;
    if (kind == 0) {
        status = rouse_read(stream, buffer, capacity, &count);
        wanted = left ? smaller(count ? count : 1, smaller(left, capacity)) : 0;
    } else if (kind == 1) {
        status = rouse_read_exactly(stream, buffer, capacity);
        count = status ? 0 : capacity;
        wanted = capacity <= left ? capacity : 0;
    } else {
        /* A piece of the stream, so that it is often found. */
        size_t start = steer_size(self) % self->size, most = smaller(self->size - start, capacity);
        size_t size = smaller(smaller(steer_size(self), ROUSE_DELIMITER_LIMIT), most);
        const char *delimiter = self->bytes + start;
        status = rouse_read_until(stream, delimiter, size, buffer, capacity, &count);
        const char *found = memmem(rest, smaller(left, capacity), delimiter, size);
        wanted = found ? (size_t)(found - rest) + size : 0;
        if (capacity <= left) failure = ROUSE_ETOOBIG;
    }
    if (self->interrupted)
        CHECK(status == ROUSE_ECANCELED && count == 0);
    else
        CHECK(status == (wanted ? 0 : failure) && count == wanted);
    CHECK(memcmp(buffer, rest, count) == 0);
    self->taken += count;
}

static int make_calls(void *arg) {
    trial *self = arg;
    rouse_stream *stream;
    CHECK(rouse_stream_create(&stream, &(rouse_stream_driver){.read = deliver}, self, NULL) == 0);
    for (int call = 0; call < CALL_LIMIT; call++) {
        size_t capacity = steer_size(self);
        char *buffer = malloc(capacity);
        CHECK(buffer && rouse_scope_open(&self->scope, rouse_never(), NULL) == 0);
        self->interrupted = false;
        check_call(self, stream, buffer, capacity);
        CHECK(rouse_scope_close(self->scope, 0) == 0);
        free(buffer);
    }
    rouse_close(stream);
    return 0;
}

void fuzz_delimiter(const char *data, size_t size) {
    static trial self;
    if (size <= STEERING_SIZE) return;
    self.steering = (const unsigned char *)data;
    self.steered = self.size = self.delivered = self.taken = 0;
    size_t unit = smaller(size - STEERING_SIZE, STREAM_LIMIT);
    for (size_t copies = steer_size(&self); copies && self.size + unit <= STREAM_LIMIT; copies--) {
        memcpy(self.bytes + self.size, data + STEERING_SIZE, unit);
        self.size += unit;
    }
    CHECK(rouse_run(make_calls, &self, NULL) == 0);
}
