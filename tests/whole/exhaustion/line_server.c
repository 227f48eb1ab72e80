#include "line_server.h"

static int flood(rouse_stream *stream) {
    static const char block[64 * 1024];
    int status = 0;
    while (!status)
        status = rouse_write(stream, block, sizeof block);
    return status;
}

static int echo_lines(rouse_stream *stream) {
    for (;;) {
        char line[64];
        size_t size;
        int status = rouse_read_until(stream, "\n", 1, line, sizeof line, &size);
        if (status) return status == ROUSE_EOF ? 0 : status;
        bool wants_flood = size == 6 && memcmp(line, "flood\n", size) == 0;
        status = wants_flood ? flood(stream) : rouse_write(stream, line, size);
        if (status) return status;
    }
}

static int handle(rouse_stream *stream, void *arg) {
    line_server *self = arg;
    self->accepted++;
    int status = echo_lines(stream);
    self->ended++;
    return status;
}

static void count_reset(int status, void *arg) {
    line_server *self = arg;
    self->resets += EXPECT_STATUS(status, ROUSE_ECONNRESET);
}

static int serve(void *arg) {
    line_server *self = arg;
    rouse_serve_options options = {.max_connections = 20000, .on_failure = count_reset};
    return rouse_serve(self->place.listener, handle, self, &options);
}

void line_server_start(line_server *server) {
    *server = (line_server){.place = test_listen(), .scope = test_scope()};
    REQUIRE_OK(rouse_spawn(server->scope, serve, server));
}

void line_server_await_ends(const line_server *server, size_t count) {
    while (server->ended < count)
        REQUIRE_OK(rouse_sleep(ROUSE_MS(5)));
}

void line_server_stop(line_server *server) {
    rouse_scope_stop(server->scope, TEST_LONG);
    EXPECT_OK(rouse_scope_close(server->scope, 0));
}

void expect_line(const test_socket *client, const char *line) {
    char reply[64];
    size_t size = strlen(line);
    for (size_t received = 0, count; received < size; received += count)
        REQUIRE_OK(test_socket_receive(client, reply + received, size - received, &count));
    EXPECT_BYTES(reply, size, line);
}

void expect_echo(const test_socket *client) {
    REQUIRE(test_socket_send_text(client, "ping\n"));
    expect_line(client, "ping\n");
}
