/* The floor for the work of child_rouse.c over pipes: one thread, poll, read and write. libuv gives
 * a child a pair of sockets instead, which the child cannot open again as /dev/stdin. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "bench.h"

enum { PIPE_SIZE = 256 * 1024 }; /* as rouse's are under a heavy flow */

static void start_cat(int *input, int *output) {
    int in[2], out[2];
    MUST(!pipe2(in, O_CLOEXEC) && !pipe2(out, O_CLOEXEC));
    if (!fork()) _exit(dup2(in[0], 0) < 0 || dup2(out[1], 1) < 0 || execlp("cat", "cat", NULL));
    MUST(!close(in[0]) && !close(out[1]));
    *input = in[1];
    *output = out[0];
    MUST(fcntl(*input, F_SETPIPE_SZ, PIPE_SIZE) > 0 && !fcntl(*input, F_SETFL, O_NONBLOCK));
    MUST(fcntl(*output, F_SETPIPE_SZ, PIPE_SIZE) > 0 && !fcntl(*output, F_SETFL, O_NONBLOCK));
}

int main(void) {
    static char buffer[STREAM_CHUNK_SIZE];
    struct pollfd ends[2] = {{.events = POLLOUT}, {.events = POLLIN}};
    start_cat(&ends[0].fd, &ends[1].fd);
    bench_arrival arrival = bench_await_arrival();
    for (size_t sent = 0;;) {
        MUST(poll(ends, 2, -1) > 0);
        if (ends[0].revents) {
            size_t offset = sent % STREAM_CHUNK_SIZE;
            ssize_t count =
                write(ends[0].fd, bench_stream_chunk() + offset, sizeof buffer - offset);
            MUST(count > 0 || errno == EAGAIN);
            if (count > 0) sent += (size_t)count;
            if (sent == sizeof buffer * STREAM_CHUNK_COUNT && !close(ends[0].fd)) ends[0].fd = -1;
        }
        if (!ends[1].revents) continue;
        ssize_t count = read(ends[1].fd, buffer, sizeof buffer);
        MUST(count >= 0);
        if (!count) break;
        bench_check_arrival(&arrival, buffer, (size_t)count);
    }
    bench_report_arrival(&arrival);
    return 0;
}
