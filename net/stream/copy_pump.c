/* Moving the bytes of one direction of a copy. */
#include <stdlib.h>

#include "core/sched/scheduler.h"
#include "net/stream/copy.h"
#include "rouse/status.h"

/* Most connections never fill the small buffer, and so never pay for the large one. */
enum { SMALL_BUFFER_SIZE = 4 * 1024, LARGE_BUFFER_SIZE = 64 * 1024 };

typedef struct {
    copy_direction *way;
    os_relay relay;
    char *buffer;
    size_t capacity;
    size_t size; /* of what has been read and has yet to be written */
} pump;

static int read_more(pump *self) {
    size_t count;
    int status = rouse_stream_relay_read(self->way->from, &self->relay, self->buffer + self->size,
                                         self->capacity - self->size, &count);
    self->size += count;
    if (count) rouse_copy_note_progress(self->way->job);
    return status;
}

/* A failure of the read comes after the bytes before it, which still have to be written. */
static int read_chunk(pump *self) {
    int status = read_more(self);
    bool may_share_packet = self->relay.end_has_arrived && !self->relay.pool &&
                            self->way->job->direction_count == 2 && self->size < self->capacity;
    if (status || !may_share_packet) return status;
    status = read_more(self);
    self->relay.shutdown_follows = status == ROUSE_EOF;
    return status;
}

/* By rouse_write_some where the stream has it, so that each part is counted, and is progress. */
static int write_part(pump *self, const char *data, size_t *count) {
    rouse_stream *to = self->way->to;
    int status = ROUSE_ENOTSUP;
    if (to->kind->write_some)
        status = rouse_stream_relay_write(to, &self->relay, data, self->size, count);
    if (status != ROUSE_ENOTSUP || self->relay.in_pipe) return status;
    *count = self->size;
    return rouse_write(to, data, self->size);
}

static int write_chunk(pump *self) {
    for (const char *data = self->buffer; self->size;) {
        size_t count;
        int status = write_part(self, data, &count);
        if (status) return status;
        self->size -= count;
        if (self->relay.in_pipe == 0 && self->size) data += count;
        self->way->copied += count;
        rouse_copy_note_progress(self->way->job);
    }
    return 0;
}

static void adapt_to_flow(pump *self, size_t last_size) {
    bool is_heavy = last_size >= SMALL_BUFFER_SIZE;
    if (self->way->from->kind->relay_read && self->way->to->kind->relay_write)
        rouse_os_relay_use_pool(&self->relay, is_heavy ? &rouse_here->backend->relay_pipes : NULL);
    if (!is_heavy || self->capacity == LARGE_BUFFER_SIZE) return;
    char *larger = malloc(LARGE_BUFFER_SIZE);
    if (!larger) return; /* the small one works too */
    free(self->buffer);
    self->buffer = larger;
    self->capacity = LARGE_BUFFER_SIZE;
}

int rouse_copy_pump(copy_direction *way, rouse_stream **failed) {
    pump self = {.way = way, .buffer = malloc(SMALL_BUFFER_SIZE), .capacity = SMALL_BUFFER_SIZE};
    if (!self.buffer) return rouse_fail(ROUSE_ENOMEM, "no memory for the buffer of a copy");
    int read_status, write_status;
    do {
        read_status = read_chunk(&self);
        size_t size = self.size;
        write_status = write_chunk(&self);
        if (!read_status && !write_status) adapt_to_flow(&self, size);
    } while (!read_status && !write_status);
    rouse_os_relay_use_pool(&self.relay, NULL);
    free(self.buffer);
    *failed = write_status ? way->to : way->from;
    return write_status ? write_status : read_status == ROUSE_EOF ? 0 : read_status;
}
