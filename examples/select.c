/* One task owns a connection: it writes what other tasks put in its outbox, and prints what the
 * peer says, whichever comes first. The peer is an echo server in the same program. */
#include <rouse.h>

#include <stdio.h>
#include <string.h>

typedef struct {
    rouse_listener *listener;
    rouse_channel *outbox; /* of strings */
    size_t bytes_heard;
} session;

static int print_some(session *self, rouse_stream *stream) {
    char text[256];
    size_t count;
    int status = rouse_read(stream, text, sizeof text, &count);
    self->bytes_heard += fwrite(text, 1, count, stdout);
    return status;
}

static int converse(session *self, rouse_stream *stream) {
    const char *line;
    enum { OUTBOX, PEER };
    rouse_arm arms[] = {rouse_arm_recv(self->outbox, &line), rouse_arm_readable(stream)};
    int status = 0;
    while (!status) {
        size_t chosen;
        status = rouse_select(arms, 2, &chosen);
        if (chosen == OUTBOX && status == ROUSE_ECLOSED) {
            arms[OUTBOX] = rouse_arm_off();
            status = rouse_shutdown(stream);
        } else if (!status) {
            status =
                chosen == PEER ? print_some(self, stream) : rouse_write(stream, line, strlen(line));
        }
    }
    return status == ROUSE_EOF ? 0 : status;
}

static int speak(void *outbox) {
    static const char *const lines[] = {"one\n", "two\n", "three\n"};
    int status = 0;
    for (size_t i = 0; i < 3 && !status; i++)
        status = rouse_channel_send(outbox, &lines[i]);
    if (!status) rouse_channel_close(outbox);
    return status;
}

static int echo(void *listener) {
    rouse_stream *stream;
    int status = rouse_accept(listener, &stream);
    while (!status) {
        char data[256];
        size_t count;
        status = rouse_read(stream, data, sizeof data, &count);
        if (!status) status = rouse_write(stream, data, count);
    }
    rouse_close(stream);
    return status == ROUSE_EOF ? 0 : status;
}

static int connect_and_converse(rouse_scope *scope, void *arg) {
    session *self = arg;
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", rouse_listener_port(self->listener));
    rouse_stream *stream;
    int status = rouse_tcp_connect(&stream, address);
    if (!status) status = rouse_spawn(scope, echo, self->listener);
    if (!status) status = rouse_spawn(scope, speak, self->outbox);
    if (!status) status = converse(self, stream);
    rouse_close(stream);
    return status;
}

static int run(void *arg) {
    session *self = arg;
    int status = rouse_tcp_listen(&self->listener, "127.0.0.1:0");
    if (!status) status = rouse_channel_create(&self->outbox, sizeof(const char *), 0);
    if (!status)
        status = rouse_scope_run(connect_and_converse, self, rouse_after(ROUSE_SEC(30)), NULL);
    rouse_channel_destroy(self->outbox);
    rouse_listener_close(self->listener);
    return status;
}

int main(void) {
    session self = {0};
    int status = rouse_run(run, &self, NULL);
    if (status) fprintf(stderr, "select: %s\n", rouse_error_detail());
    return status || self.bytes_heard != strlen("one\ntwo\nthree\n");
}
