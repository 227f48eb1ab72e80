/* Writes of several buffers, and from a file. A kind may have its own way for each. For the others
 * the bytes are brought together in a buffer, which goes through the kind's ordinary write. */
#include "rouse/write.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/detail.h"
#include "core/scope/wait.h"
#include "net/stream/stream.h"
#include "platform/file.h"

/* As much as TLS seals in one go. */
enum { BUFFER_SIZE = 64 * 1024 };

static size_t at_most(uint64_t size, size_t most) {
    return size < most ? (size_t)size : most;
}

/* Several buffers. */

static const char parts_call[] = "rouse_write_parts";

typedef struct {
    rouse_stream *stream;
    rouse_part current;     /* what is left of the part that is being written */
    const rouse_part *next; /* the parts after it */
    size_t next_count;
    uint64_t size_left; /* of them all */
} parts_write;

/* Afterwards `current` is empty only if nothing at all is left. */
static void skip(parts_write *write, size_t size) {
    write->size_left -= size;
    while (size >= write->current.size && write->next_count) {
        size -= write->current.size;
        write->current = *write->next++;
        write->next_count--;
    }
    if (size) write->current.data = (const char *)write->current.data + size;
    write->current.size -= size;
}

static int send_parts_in_place(parts_write *write) {
    rouse_part batch[IO_MOST_PARTS] = {write->current};
    size_t count = 1, sent;
    for (; count < IO_MOST_PARTS && count <= write->next_count; count++)
        batch[count] = write->next[count - 1];
    int status = write->stream->kind->write_parts(write->stream, batch, count, &sent);
    if (!status) skip(write, sent);
    return status;
}

/* A part that would fill the buffer alone, or is the last, gains nothing from a copy. */
static int send_parts_joined(parts_write *write, char **buffer) {
    rouse_part joined = write->current;
    if (joined.size >= BUFFER_SIZE || joined.size == write->size_left) {
        skip(write, joined.size);
    } else {
        /* What is left only shrinks, so the first buffer is large enough for all that follow. */
        if (!*buffer) *buffer = malloc(at_most(write->size_left, BUFFER_SIZE));
        if (!*buffer) return rouse_fail_os(ROUSE_ENOMEM, "%s", parts_call);
        joined = (rouse_part){*buffer, 0};
        while (write->size_left && joined.size < BUFFER_SIZE) {
            size_t size = at_most(write->current.size, BUFFER_SIZE - joined.size);
            memcpy(*buffer + joined.size, write->current.data, size);
            joined.size += size;
            skip(write, size);
        }
    }
    return rouse_stream_send(write->stream, parts_call, joined.data, joined.size);
}

static int send_parts(void *arg) {
    parts_write *write = arg;
    char *buffer = NULL;
    int status;
    skip(write, 0);
    do {
        status = write->stream->kind->write_parts ? send_parts_in_place(write)
                                                  : send_parts_joined(write, &buffer);
        if (!status && write->size_left)
            status = rouse_stream_begin_next_part(write->stream, parts_call);
    } while (!status && write->size_left);
    free(buffer);
    return status;
}

int rouse_write_parts(rouse_stream *stream, const rouse_part *parts, size_t count) {
    if (!parts && count) return rouse_fail_null(parts_call, "parts");
    parts_write write = {.stream = stream, .next = parts, .next_count = count};
    for (size_t index = 0; index < count; index++) {
        if (!parts[index].data && parts[index].size)
            return rouse_fail(ROUSE_EINVAL, "%s: the data of part %zu is NULL", parts_call, index);
        if (parts[index].size > UINT64_MAX - write.size_left)
            return rouse_fail(ROUSE_EINVAL, "%s: the sizes add up to more than 64 bits hold",
                              parts_call);
        write.size_left += parts[index].size;
    }
    return rouse_stream_write_by(stream, parts_call, !write.size_left, send_parts, &write);
}

/* A file. */

static const char file_call[] = "rouse_write_file";

typedef struct {
    rouse_stream *stream;
    os_file_place place;
    uint64_t size_left, file_size;
    char *buffer; /* NULL for as long as the kind sends from the file itself */
} file_write;

static int fail_at_end_of_file(const file_write *write, uint64_t end) {
    return rouse_fail(ROUSE_ETRUNCATED,
                      "%s: %llu bytes were to be sent from offset %llu, but the file ends by %llu",
                      file_call, (unsigned long long)write->size_left,
                      (unsigned long long)write->place.offset, (unsigned long long)end);
}

static int send_through_buffer(file_write *write, size_t *count) {
    size_t size = at_most(write->size_left, BUFFER_SIZE);
    if (!write->buffer) write->buffer = malloc(size);
    int error = write->buffer ? rouse_os_file_read(&write->place, write->buffer, size, count)
                              : ROUSE_ENOMEM;
    if (error) return rouse_fail_os(error, "%s: reading the file", file_call);
    if (!*count) return fail_at_end_of_file(write, write->place.offset);
    return rouse_stream_send(write->stream, file_call, write->buffer, *count);
}

static int send_next_piece(file_write *write) {
    rouse_stream *stream = write->stream;
    size_t count = 0;
    int status = ROUSE_ENOTSUP;
    if (stream->kind->write_file && !write->buffer)
        status = stream->kind->write_file(stream, &write->place,
                                          at_most(write->size_left, SIZE_MAX), &count);
    if (status == ROUSE_ENOTSUP) status = send_through_buffer(write, &count);
    write->place.offset += count;
    write->size_left -= count;
    /* A disk can be far slower than a socket. So each 16 KiB counts as a call, which gives other
       tasks and timers their turn after every mebibyte. */
    for (size_t calls = count / ((size_t)16 * 1024); calls; calls--)
        rouse_call_end(0);
    return status;
}

static int send_file(void *arg) {
    file_write *write = arg;
    if (write->size_left > write->file_size ||
        write->place.offset > write->file_size - write->size_left)
        return fail_at_end_of_file(write, write->file_size);
    int status;
    do {
        status = send_next_piece(write);
        if (!status && write->size_left)
            status = rouse_stream_begin_next_part(write->stream, file_call);
    } while (!status && write->size_left);
    free(write->buffer);
    return status;
}

int rouse_write_file(rouse_stream *stream, int file, uint64_t offset, uint64_t size) {
    file_write write = {.stream = stream, .place.offset = offset, .size_left = size};
    if (!rouse_os_file_inspect(file, &write.place.handle, &write.file_size))
        return rouse_fail(ROUSE_EINVAL,
                          "%s: descriptor %d is not a regular file that is open for reading",
                          file_call, file);
    return rouse_stream_write_by(stream, file_call, !size, send_file, &write);
}
