/* Forwards each TCP connection to another address, with its half-closes and resets.
 *
 * Usage: example-proxy ADDRESS UPSTREAM_ADDRESS
 */
#include <rouse.h>

#include <stdio.h>

static int connect_within(rouse_stream **stream, const char *address, rouse_duration timeout) {
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, rouse_after(timeout), NULL);
    if (status) return status;
    return rouse_scope_close(scope, rouse_tcp_connect(stream, address));
}

static int forward(rouse_stream *client, void *upstream_address) {
    rouse_stream *upstream = NULL;
    int status = connect_within(&upstream, upstream_address, ROUSE_SEC(10));
    if (!status) status = rouse_copy_both_ways(client, upstream, ROUSE_SEC(600), NULL, NULL);
    rouse_close(upstream);
    return status;
}

static void complain(int status, void *arg) {
    (void)arg;
    (void)fprintf(stderr, "%s: %s\n", rouse_strerror(status), rouse_error_detail());
}

static int listen_and_serve(void *arg) {
    char **addresses = arg;
    rouse_listener *listener;
    int status = rouse_tcp_listen(&listener, addresses[0]);
    if (status) return status;
    printf("listening on port %d\n", rouse_listener_port(listener));
    (void)fflush(stdout);

    rouse_serve_options options = {.max_connections = 1000, .on_failure = complain};
    return rouse_serve(listener, forward, addresses[1], &options);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        (void)fputs("Usage: example-proxy ADDRESS UPSTREAM_ADDRESS\n", stderr);
        return 2;
    }
    int status = rouse_run(listen_and_serve, argv + 1, NULL);
    if (status) complain(status, NULL);
    return status ? 1 : 0;
}
