/* What a copy from one TCP socket to another can tell the back end, to make it cheaper. A receive
 * or a send that has a relay may use it or ignore it. Only Linux uses it.
 *
 * - A heavy flow goes through a pipe, where the kernel passes pages on and copies no byte.
 * - The last bytes share a packet with the end of the stream. */
#ifndef ROUSE_PLATFORM_RELAY_H
#define ROUSE_PLATFORM_RELAY_H

#include <stdbool.h>
#include <stddef.h>

enum { OS_MOST_RELAY_PIPES = 16, OS_RELAY_PIPE_BYTES = 256 * 1024 };

/* One thread's pipes. A relay has one only while bytes are in it, so a few serve any number of
   copies. If none is to be had, the bytes go through the buffer. */
typedef struct {
    int spares[OS_MOST_RELAY_PIPES][2];
    size_t spare_count, open_count;
    size_t users; /* the last to leave closes the pipes */
} os_pipe_pool;

typedef struct {
    os_pipe_pool *pool; /* NULL while the flow is light, since a pipe costs more for few bytes */
    int pipe[2];
    /* How many bytes the last receive has left in the pipe and not in its buffer, whose size they
       may exceed. Sends take them from there. */
    size_t in_pipe;
    bool end_has_arrived;  /* a receive sets it if no later one will have to wait */
    bool shutdown_follows; /* the copy sets it before its last sends */
} os_relay;

/* Lets receives use the pipes of `pool`, or with NULL no longer. It drops bytes that are in one. */
void rouse_os_relay_use_pool(os_relay *relay, os_pipe_pool *pool);

#endif
