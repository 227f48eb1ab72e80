/* Sends each client's bytes back to it.
 *
 * Usage: example-echo_server ADDRESS [THREADS]
 */
#include <rouse.h>

#include <stdio.h>
#include <stdlib.h>

static int echo(rouse_stream *client, void *arg) {
    (void)arg;
    return rouse_copy(client, client, NULL);
}

static void complain(int status, void *arg) {
    (void)arg;
    (void)fprintf(stderr, "%s: %s\n", rouse_strerror(status), rouse_error_detail());
}

static int listen_and_serve(void *address) {
    rouse_listener *listener;
    int status = rouse_tcp_listen(&listener, address);
    if (status) return status;
    printf("listening on port %d\n", rouse_listener_port(listener));
    (void)fflush(stdout);

    rouse_serve_options options = {.flags = ROUSE_SERVE_IN_PARALLEL, .on_failure = complain};
    return rouse_serve(listener, echo, NULL, &options);
}

int main(int argc, char **argv) {
    char *rest = "";
    rouse_options options = {.threads = argc == 3 ? strtoul(argv[2], &rest, 10) : 1};
    if (argc < 2 || argc > 3 || *rest) {
        (void)fputs("Usage: example-echo_server ADDRESS [THREADS]\n", stderr);
        return 2;
    }
    int status = rouse_run(listen_and_serve, argv[1], &options);
    if (status) complain(status, NULL);
    return status ? 1 : 0;
}
