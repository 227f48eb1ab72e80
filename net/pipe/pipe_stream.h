/* The kind of stream that has no reset: pipes, standard streams, local sockets, and the streams of
 * a child process. It has a handle for each direction, or one for both, or only one direction. */
#ifndef ROUSE_NET_PIPE_PIPE_STREAM_H
#define ROUSE_NET_PIPE_PIPE_STREAM_H

#include "net/socket/endpoint.h"
#include "net/stream/stream.h"
#include "platform/pipe.h"

typedef struct rouse_pipe_stream rouse_pipe_stream;

enum { PIPE_NAME_SIZE = 128 };

struct rouse_pipe_stream {
    rouse_stream stream;
    rouse_endpoint *input, *output; /* each is one of `ends`, or NULL */
    rouse_endpoint ends[2];

    /* Whoever makes the stream may set the rest. */
    char name[PIPE_NAME_SIZE]; /* for the details of failures */
    os_standard ends_standard; /* which a shutdown ends; OS_STANDARD_INPUT, which is 0, for none */
    /* In place of the kind's close. It ends by calling rouse_pipe_stream_close. */
    void (*on_close)(rouse_pipe_stream *pipe, bool reset);
    void *owner;
};

/* Makes a stream of zeroed memory from calloc. It takes the handles over. Either may be NULL, and
   if both point at the same handle, that serves both directions. */
rouse_stream *rouse_pipe_stream_init(rouse_pipe_stream *pipe, const os_socket *input,
                                     const os_socket *output);

/* For `on_close`: takes the handle of a direction away, open and detached. False if it has none. */
bool rouse_pipe_stream_give_away(rouse_endpoint **direction, os_socket *handle);

/* Closes the handles that it still has. */
void rouse_pipe_stream_close(rouse_pipe_stream *pipe, bool reset);

#endif
