#include "peer/request.h"

#include "base/clock.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* What follows `start` in `line`, or NULL. */
static const char *after(const char *line, const char *start) {
    return strncmp(line, start, strlen(start)) == 0 ? line + strlen(start) : NULL;
}

static int64_t read_size(const char *digits, int base) {
    return smaller(larger(strtoll(digits, NULL, base), 0), INT64_MAX / 2);
}

static void take_header(struct request *request, const char *line) {
    const char *length = after(line, "content-length:");
    if (length) request->bytes_left = read_size(length, 10);
    if (after(line, "transfer-encoding:") && strstr(line, "chunked")) request->is_chunked = true;
    if (after(line, "expect:") && strstr(line, "100-continue")) request->asks_continue = true;
    if (after(line, "connection:") && strstr(line, "close")) request->asks_close = true;
    if (after(line, "connection:") && strstr(line, "keep-alive")) request->asks_close = false;
}

/* `line` is in lower case, and has lost its line end. */
static void take_line(struct request *request, const char *line) {
    if (request->stage == REQUEST_LINE && *line) {
        request->is_head = after(line, "head ") != NULL;
        request->is_old = request->asks_close = strstr(line, " http/1.0") != NULL;
        request->stage = REQUEST_HEADERS;
    } else if (request->stage == REQUEST_HEADERS && *line) {
        take_header(request, line);
    } else if (request->stage == REQUEST_HEADERS) {
        if (request->is_chunked) request->bytes_left = 0;
        request->stage = request->is_chunked ? REQUEST_CHUNK_SIZE : REQUEST_LAST_BYTES;
    } else if (request->stage == REQUEST_CHUNK_SIZE && *line) {
        request->bytes_left = read_size(line, 16);
        if (!request->bytes_left) request->stage = REQUEST_TRAILERS;
    } else if (request->stage == REQUEST_TRAILERS && !*line) {
        request->stage = REQUEST_LAST_BYTES;
    }
}

bool request_consume(struct request *request, struct text *input) {
    size_t used = 0;
    for (;;) {
        if (request->stage != REQUEST_HEADERS) {
            int64_t count = smaller(request->bytes_left, (int64_t)(input->size - used));
            request->bytes_left -= count;
            used += (size_t)count;
        }
        if (request->stage == REQUEST_LAST_BYTES || used == input->size) break;
        char *line = input->data + used;
        char *end = memchr(line, '\n', input->size - used);
        if (!end) break;
        used += (size_t)(end - line) + 1;
        *(end > line && end[-1] == '\r' ? end - 1 : end) = '\0';
        for (char *at = line; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        take_line(request, line);
    }
    text_drop_front(input, used);
    return request->stage == REQUEST_LAST_BYTES && !request->bytes_left;
}
