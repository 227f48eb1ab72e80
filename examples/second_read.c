/* A server sends a little and falls silent. The client's second read is woken by its deadline,
 * and the stream then still works: a third read sees the server's half-close. */
#include <rouse.h>
#include <stdio.h>

static int read_within(rouse_stream *stream, rouse_duration timeout) {
    char buffer[64];
    size_t count;
    rouse_scope *scope;
    int status = rouse_scope_open(&scope, rouse_after(timeout), NULL);
    if (status) return status;
    status = rouse_read(stream, buffer, sizeof buffer, &count); /* ROUSE_ECANCELED if it is late */
    status = rouse_scope_close(scope, status); /* the one place where ROUSE_EDEADLINE shows */
    printf("%u bytes: %s\n", (unsigned)count, rouse_strerror(status));
    return status;
}

static int talk(rouse_stream *client, rouse_stream *server) {
    if (rouse_write(server, "partial", 7) || read_within(client, ROUSE_SEC(30))) return 1;
    if (read_within(client, ROUSE_MS(50)) != ROUSE_EDEADLINE) return 1;
    return rouse_shutdown(server) || read_within(client, ROUSE_SEC(30)) != ROUSE_EOF;
}

static int connect_and_talk(void *arg) {
    (void)arg;
    rouse_listener *listener;
    int status = rouse_tcp_listen(&listener, "127.0.0.1:0");
    if (status) return status;
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", rouse_listener_port(listener));
    rouse_stream *client, *server = NULL;
    status = rouse_tcp_connect(&client, address);
    if (!status) status = rouse_accept(listener, &server);
    if (!status) status = talk(client, server);
    rouse_close(server);
    rouse_close(client);
    rouse_listener_close(listener);
    return status;
}

int main(void) {
    int status = rouse_run(connect_and_talk, NULL, NULL);
    if (status) fprintf(stderr, "%s\n", rouse_error_detail());
    return status ? 1 : 0;
}
