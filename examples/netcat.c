/* Joins stdin and stdout to a server. The end of either side's data is passed on to the other, and
 * the program ends when both have ended. The exit status is then 0. It is 3 if nothing has moved
 * for the timeout, in the connect too, and 1 after a reset or any other failure.
 *
 * Usage: example-netcat ADDRESS TIMEOUT_MS
 *    as in example-netcat 127.0.0.1:6379 5000
 *
 * An ADDRESS with a slash or a backslash is the path of a local socket.
 */
#include <rouse.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *address;
    rouse_duration timeout;
    rouse_stream *server;
} session;

static int connect_to_server(rouse_scope *scope, void *arg) {
    (void)scope;
    session *self = arg;
    return strpbrk(self->address, "/\\") ? rouse_local_connect(&self->server, self->address)
                                         : rouse_tcp_connect(&self->server, self->address);
}

static int relay(void *arg) {
    session *self = arg;
    rouse_stream *stdio = NULL;
    int status = rouse_scope_run(connect_to_server, self, rouse_after(self->timeout), NULL);
    if (!status) status = rouse_stdio_open(&stdio);
    if (!status) status = rouse_copy_both_ways(stdio, self->server, self->timeout, NULL, NULL);
    rouse_close(stdio);
    rouse_close(self->server);
    return status;
}

int main(int argc, char **argv) {
    char *rest = "";
    long long timeout_ms = argc == 3 ? strtoll(argv[2], &rest, 10) : 0;
    if (*rest || timeout_ms <= 0 || timeout_ms > INT32_MAX) {
        (void)fputs("Usage: example-netcat ADDRESS TIMEOUT_MS\n", stderr);
        return 2;
    }
    int status = rouse_run(relay, &(session){argv[1], ROUSE_MS(timeout_ms), NULL}, NULL);
    if (status) (void)fprintf(stderr, "%s: %s\n", rouse_strerror(status), rouse_error_detail());
    return status == ROUSE_EDEADLINE ? 3 : status != 0;
}
