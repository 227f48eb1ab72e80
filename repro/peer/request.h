/* Finds the end of an HTTP/1 request, so that the peer answers no sooner than a server would. */
#ifndef REPRO_REQUEST_H
#define REPRO_REQUEST_H

#include "common/text.h"

#include <stdbool.h>
#include <stdint.h>

/* Starts zeroed. */
struct request {
    enum {
        REQUEST_LINE,
        REQUEST_HEADERS,
        REQUEST_CHUNK_SIZE,
        REQUEST_TRAILERS,
        REQUEST_LAST_BYTES
    } stage;
    int64_t bytes_left; /* of the body or of a chunk */
    bool is_chunked;
    bool is_head;
    bool is_old; /* HTTP/1.0, which knows no chunks */
    bool asks_close;
    bool asks_continue; /* it waits for a "100 Continue" before it sends its body */
};

/* Takes the request's bytes off the front of `input`. True once it has had them all. */
bool request_consume(struct request *request, struct text *input);

#endif
