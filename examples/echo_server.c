/* Sends each client's bytes back to it. After Ctrl-C it takes no new clients and gives the others
 * ten seconds to finish; a second Ctrl-C ends it at once.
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

static int listen_and_serve(const char *address, rouse_token *stop) {
    rouse_listener *listener;
    int status = rouse_tcp_listen(&listener, address);
    if (status) return status;
    printf("listening on port %d\n", rouse_listener_port(listener));
    (void)fflush(stdout);

    rouse_serve_options options = {
        .flags = ROUSE_SERVE_IN_PARALLEL, .on_failure = complain, .stop = stop};
    return rouse_serve(listener, echo, NULL, &options);
}

static int serve_until_interrupted(void *address) {
    rouse_token *stop;
    rouse_signal_watch *watch = NULL;
    int status = rouse_token_create(&stop);
    if (!status) status = rouse_signal_watch_start(&watch, stop);
    if (!status) status = listen_and_serve(address, stop);
    rouse_signal_watch_stop(watch);
    rouse_token_destroy(stop);
    return status;
}

int main(int argc, char **argv) {
    char *rest = "";
    rouse_options options = {.threads = argc == 3 ? strtoul(argv[2], &rest, 10) : 1};
    if (argc < 2 || argc > 3 || *rest) {
        (void)fputs("Usage: example-echo_server ADDRESS [THREADS]\n", stderr);
        return 2;
    }
    int status = rouse_run(serve_until_interrupted, argv[1], &options);
    if (status) complain(status, NULL);
    return status ? 1 : 0;
}
