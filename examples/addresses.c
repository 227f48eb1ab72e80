/* Connects by name, with keep-alive, and says who is at each end. */
#include <rouse.h>
#include <stdio.h>

static int call(const char *address) {
    rouse_tcp_options options = {.keep_alive = ROUSE_SEC(60)};
    rouse_stream *stream;
    int status = rouse_tcp_connect_with(&stream, address, &options);
    if (status) return status;

    rouse_address peer;
    char text[ROUSE_ADDRESS_TEXT_SIZE];
    status = rouse_stream_peer_address(stream, &peer);
    if (!status) printf("%s is %s\n", address, rouse_address_format(&peer, text));
    rouse_close(stream);
    return status;
}

static int listen_and_call(void *arg) {
    (void)arg;
    rouse_listener *listener;
    int status = rouse_tcp_listen(&listener, "localhost:0");
    if (status) return status;
    char address[32];
    snprintf(address, sizeof address, "localhost:%d", rouse_listener_port(listener));
    status = call(address);
    rouse_listener_close(listener);
    return status;
}

int main(void) {
    int status = rouse_run(listen_and_call, NULL, NULL);
    if (status) fprintf(stderr, "%s\n", rouse_error_detail());
    return status != 0;
}
