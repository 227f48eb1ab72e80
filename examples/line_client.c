/* Sends lines to a server, and prints the lines that come back until the server ends the stream or
 * falls silent. The exit status is 0 at the end, 3 after silence, and 1 after a failure.
 *
 * Usage: example-line_client ADDRESS IDLE_MS [LINE...]
 *    as in example-line_client 127.0.0.1:6379 2000 PING QUIT
 */
#include <rouse.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *address;
    rouse_duration idle_timeout;
    char **lines;
    rouse_stream *server;
} conversation;

static int send_lines(void *arg) {
    conversation *talk = arg;
    int status = 0;
    for (char **line = talk->lines; *line && !status; line++) {
        status = rouse_write(talk->server, *line, strlen(*line));
        if (!status) status = rouse_write(talk->server, "\r\n", 2);
    }
    return status;
}

static int print_line(rouse_stream *server) {
    char line[4096];
    size_t size;
    int status = rouse_read_until(server, "\n", 1, line, sizeof line, &size);
    /* A line that is too long, or that the stream ends in, is still there to be read. */
    if (status == ROUSE_ETOOBIG || status == ROUSE_ETRUNCATED)
        status = rouse_read(server, line, sizeof line, &size);
    if (status) return status;
    if (fwrite(line, 1, size, stdout) == size && fflush(stdout) == 0) return 0;
    return rouse_fail(ROUSE_EIO, "cannot write to stdout");
}

/* One deadline covers the connect, the sender and the reader, and each line moves it on. */
static int converse(rouse_scope *scope, void *arg) {
    conversation *talk = arg;
    int status = rouse_tcp_connect(&talk->server, talk->address);
    if (!status) status = rouse_spawn(scope, send_lines, talk);
    while (!status) {
        rouse_scope_set_deadline(scope, rouse_after(talk->idle_timeout));
        status = print_line(talk->server);
    }
    return status == ROUSE_EOF ? 0 : status;
}

static int run_client(void *arg) {
    conversation *talk = arg;
    int status = rouse_scope_run(converse, talk, rouse_after(talk->idle_timeout), NULL);
    rouse_close(talk->server);
    return status;
}

int main(int argc, char **argv) {
    char *rest = "";
    long long idle_ms = argc >= 3 ? strtoll(argv[2], &rest, 10) : 0;
    if (*rest || idle_ms <= 0 || idle_ms > INT32_MAX) {
        (void)fputs("Usage: example-line_client ADDRESS IDLE_MS [LINE...]\n", stderr);
        return 2;
    }
    conversation talk = {.address = argv[1], .idle_timeout = ROUSE_MS(idle_ms), .lines = argv + 3};
    int status = rouse_run(run_client, &talk, NULL);
    if (status == ROUSE_EDEADLINE) {
        (void)fprintf(stderr, "no line from %s for %s ms\n", talk.address, argv[2]);
        return 3;
    }
    if (status) (void)fprintf(stderr, "%s: %s\n", rouse_strerror(status), rouse_error_detail());
    return status ? 1 : 0;
}
