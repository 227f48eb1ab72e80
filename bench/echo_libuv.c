/* The echo server on libuv's streams: one shared buffer, uv_try_write, and a timer for each read.
 */
#include <uv.h>

#include "bench.h"

typedef struct {
    uv_tcp_t tcp;
    uv_timer_t deadline;
} connection;

static connection *clients;
static int connection_count, accepted_count;

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char shared[ECHO_BUFFER_SIZE];
    (void)handle, (void)suggested;
    *buffer = uv_buf_init(shared, sizeof shared);
}

static void on_deadline(uv_timer_t *timer) {
    (void)timer;
    bench_die(__FILE__, __LINE__, "a request came in time");
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer) {
    connection *client = stream->data;
    if (count == 0) return;
    uv_buf_t reply = uv_buf_init(buffer->base, count < 0 ? 0 : (unsigned)count);
    if (count > 0 && uv_try_write(stream, &reply, 1) == count) {
        uv_timer_again(&client->deadline);
    } else {
        uv_close((uv_handle_t *)&client->tcp, NULL);
        uv_close((uv_handle_t *)&client->deadline, NULL);
    }
}

static void on_connection(uv_stream_t *listener, int status) {
    connection *client = &clients[accepted_count++];
    MUST(!status && !uv_tcp_init(listener->loop, &client->tcp));
    client->tcp.data = client;
    MUST(!uv_accept(listener, (uv_stream_t *)&client->tcp) && !uv_tcp_nodelay(&client->tcp, 1));
    uv_timer_init(listener->loop, &client->deadline);
    uv_timer_start(&client->deadline, on_deadline, ECHO_TIMEOUT_MS, ECHO_TIMEOUT_MS);
    MUST(!uv_read_start((uv_stream_t *)&client->tcp, lend_buffer, on_read));
    if (accepted_count == connection_count) uv_close((uv_handle_t *)listener, NULL);
}

int main(int argc, char **argv) {
    connection_count = bench_connection_count(argc, argv);
    clients = calloc((size_t)connection_count, sizeof *clients);
    uv_tcp_t listener;
    struct sockaddr_in address;
    int size = sizeof address;
    MUST(clients && !uv_tcp_init(uv_default_loop(), &listener));
    MUST(!uv_ip4_addr("127.0.0.1", 0, &address));
    MUST(!uv_tcp_bind(&listener, (struct sockaddr *)&address, 0));
    MUST(!uv_listen((uv_stream_t *)&listener, SOMAXCONN, on_connection));
    MUST(!uv_tcp_getsockname(&listener, (struct sockaddr *)&address, &size));
    bench_announce(ntohs(address.sin_port));
    return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
