/* The echo server as a user would write it: a task for each connection, a scope for each read. */
#include <rouse.h>

#include "bench.h"

static int echo(void *stream) {
    char buffer[ECHO_BUFFER_SIZE];
    int status;
    do {
        rouse_scope *scope;
        size_t count = 0;
        status = rouse_scope_open(&scope, rouse_after(ROUSE_MS(ECHO_TIMEOUT_MS)), NULL);
        if (!status) status = rouse_read(stream, buffer, sizeof buffer, &count);
        status = rouse_scope_close(scope, status);
        if (!status) status = rouse_write(stream, buffer, count);
    } while (!status);
    rouse_close(stream);
    return status == ROUSE_EOF || status == ROUSE_ECONNRESET ? 0 : status;
}

static int serve(void *connection_count) {
    rouse_listener *listener;
    rouse_scope *scope;
    MUST(!rouse_tcp_listen(&listener, "127.0.0.1:0"));
    bench_announce(rouse_listener_port(listener));
    MUST(!rouse_scope_open(&scope, rouse_never(), NULL));
    for (int left = *(int *)connection_count; left > 0; left--) {
        rouse_stream *stream;
        MUST(!rouse_accept(listener, &stream) && !rouse_spawn(scope, echo, stream));
    }
    rouse_listener_close(listener);
    return rouse_scope_close(scope, 0);
}

int main(int argc, char **argv) {
    int connection_count = bench_connection_count(argc, argv);
    MUST(!rouse_run(serve, &connection_count, NULL));
    return 0;
}
