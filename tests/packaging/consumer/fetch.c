/* A user's program, valid as C and as C++: it serves a greeting and fetches it. */
#include <rouse.h>

#include <stdio.h>

static int greet(void *listener) {
    rouse_stream *stream;
    int status = rouse_accept((rouse_listener *)listener, &stream);
    if (!status) status = rouse_write(stream, "awake", 5);
    rouse_close(stream);
    return status;
}

static int fetch(rouse_scope *scope, void *listener) {
    char address[32];
    char head[32];
    size_t count = 0;
    snprintf(address, sizeof address, "127.0.0.1:%d",
             rouse_listener_port((rouse_listener *)listener));
    int status = rouse_spawn(scope, greet, listener);
    if (!status) status = rouse_fetch_head(address, head, sizeof head, &count, ROUSE_SEC(30));
    printf("%.*s", (int)count, head);
    return status;
}

static int serve_and_fetch(void *unused) {
    (void)unused;
    rouse_listener *listener;
    int status = rouse_tcp_listen(&listener, "127.0.0.1:0");
    if (!status) status = rouse_scope_run(fetch, listener, rouse_after(ROUSE_SEC(30)), NULL);
    rouse_listener_close(listener);
    return status;
}

int main(void) {
    int status = rouse_run(serve_and_fetch, NULL, NULL);
    if (status) fprintf(stderr, "%s\n", rouse_strerror(status));
    return status != 0;
}
