/* A libuv program that is half way to rouse. Its server and its heartbeat are still callbacks. Its
 * client is a task on the same loop, which also waits for one of libuv's own requests. */
#include <rouse.h>

#include <stdio.h>
#include <uv.h>

typedef struct {
    uv_loop_t loop;
    uv_timer_t heartbeat;
    uv_tcp_t server, connection;
    uv_write_t write;
    int port, beats, verdict;
} program;

/* The callbacks: greet one client, at the first heartbeat after it has connected. */

static void on_written(uv_write_t *request, int status) {
    (void)status;
    uv_close((uv_handle_t *)request->handle, NULL);
}

static void on_heartbeat(uv_timer_t *timer) {
    program *self = timer->loop->data;
    self->beats++;
    uv_stream_t *connection = (uv_stream_t *)&self->connection;
    if (uv_is_closing((uv_handle_t *)connection) || self->write.handle) return;
    if (!uv_is_writable(connection)) return;
    uv_buf_t greeting = uv_buf_init("hello", 5);
    uv_write(&self->write, connection, &greeting, 1, on_written);
}

static void on_connection(uv_stream_t *server, int status) {
    program *self = server->loop->data;
    if (!status) uv_accept(server, (uv_stream_t *)&self->connection);
}

static int start_host(program *self) {
    struct sockaddr_in address;
    int size = sizeof address;
    uv_timer_init(&self->loop, &self->heartbeat);
    uv_tcp_init(&self->loop, &self->server);
    uv_tcp_init(&self->loop, &self->connection);
    int error = uv_ip4_addr("127.0.0.1", 0, &address);
    if (!error) error = uv_tcp_bind(&self->server, (struct sockaddr *)&address, 0);
    if (!error) error = uv_listen((uv_stream_t *)&self->server, 1, on_connection);
    if (!error) error = uv_tcp_getsockname(&self->server, (struct sockaddr *)&address, &size);
    if (!error) error = uv_timer_start(&self->heartbeat, on_heartbeat, 5, 5);
    self->port = ntohs(address.sin_port);
    return error ? rouse_fail(error, "starting the server: %s", uv_strerror(error)) : 0;
}

static void stop_host(program *self) {
    uv_close((uv_handle_t *)&self->heartbeat, NULL);
    uv_close((uv_handle_t *)&self->server, NULL);
    if (!uv_is_closing((uv_handle_t *)&self->connection))
        uv_close((uv_handle_t *)&self->connection, NULL);
}

/* A libuv request as a wait. uv_cancel only hurries its callback, so the task stays for that. */

static void on_random(uv_random_t *request, int status, void *data, size_t size) {
    (void)data, (void)size;
    rouse_complete(request->data, status == UV_ECANCELED ? ROUSE_ECANCELED : status);
}

typedef struct {
    uv_loop_t *loop;
    uv_random_t request;
    unsigned value;
} draw;

static int start_draw(rouse_completion *completion, void *arg) {
    draw *self = arg;
    self->request.data = completion;
    return uv_random(self->loop, &self->request, &self->value, sizeof self->value, 0, on_random);
}

static bool withdraw_draw(void *arg) {
    uv_cancel((uv_req_t *)&((draw *)arg)->request);
    return false;
}

/* The task. */

static int client(rouse_scope *scope, void *arg) {
    program *self = arg;
    rouse_scope_set_deadline(scope, rouse_after(ROUSE_SEC(30)));
    draw number = {.loop = &self->loop};
    int status = rouse_await("uv_random", start_draw, withdraw_draw, &number);
    if (status) return status;

    char address[32], text[16];
    size_t count;
    snprintf(address, sizeof address, "127.0.0.1:%d", self->port);
    status = rouse_fetch_head(address, text, sizeof text, &count, ROUSE_SEC(20));
    if (status) return status;
    printf("drew %u, and heard \"%.*s\" at heartbeat %d\n", number.value, (int)count, text,
           self->beats);
    return 0;
}

static void on_verdict(int verdict, void *arg) {
    program *self = arg;
    if (verdict) fprintf(stderr, "guest: %s\n", rouse_error_detail());
    self->verdict = verdict;
    stop_host(self);
}

int main(void) {
    program self = {0};
    if (uv_loop_init(&self.loop)) return 1;
    self.loop.data = &self;
    int status = start_host(&self);
    if (!status) status = rouse_guest_start(&self.loop, client, on_verdict, &self, NULL, NULL);
    if (status) on_verdict(status, &self);
    uv_run(&self.loop, UV_RUN_DEFAULT);
    return uv_loop_close(&self.loop) || self.verdict;
}
