/* Usage: bench-io-rouse lateness | bulk [PEM] | handshakes PEM
 * The client runs on one thread and the server on another, over TLS if a PEM file with the
 * server's key and certificate is given. io_plain.c does the same without rouse. */
#include <rouse.h>
#include <string.h>

#include "bench.h"

static rouse_tls_context *client_tls, *server_tls;
static char address[32];
static rouse_listener *listener;

static rouse_stream *connect_client(void) {
    rouse_stream *stream;
    MUST(!rouse_tcp_connect(&stream, address));
    if (client_tls) MUST(!rouse_tls_client(&stream, stream, "localhost", client_tls));
    return stream;
}

static rouse_stream *accept_client(void) {
    rouse_stream *stream;
    MUST(!rouse_accept(listener, &stream));
    if (server_tls) MUST(!rouse_tls_server(&stream, stream, server_tls));
    return stream;
}

static void write_all(void *stream, const void *data, size_t size) {
    MUST(!rouse_write(stream, data, size));
}

static size_t read_some(void *stream, void *buffer, size_t capacity) {
    size_t count;
    int status = rouse_read(stream, buffer, capacity, &count);
    MUST(!status || status == ROUSE_EOF);
    return count;
}

static void read_until(int64_t until_ns, void *stream) {
    rouse_scope *scope;
    char byte;
    size_t count;
    MUST(!rouse_scope_open(&scope, (rouse_instant){until_ns}, NULL));
    MUST(rouse_scope_close(scope, rouse_read(stream, &byte, 1, &count)) == ROUSE_EDEADLINE);
}

static int send_bulk(void *arg) {
    (void)arg;
    rouse_stream *stream = connect_client();
    bench_send_stream(write_all, stream);
    return rouse_finish(stream);
}

static void receive_bulk(void) {
    rouse_stream *stream = accept_client();
    bench_receive_stream(read_some, stream);
    rouse_close(stream);
}

static int fetch_greetings(void *arg) {
    (void)arg;
    for (int index = 0; index < HANDSHAKE_COUNT; index++) {
        rouse_stream *stream = connect_client();
        char byte;
        MUST(read_some(stream, &byte, 1) == 1 && byte == 'x' && !read_some(stream, &byte, 1));
        rouse_close(stream);
    }
    return 0;
}

static void greet(void) {
    int64_t start_ns = bench_now_ns();
    for (int index = 0; index < HANDSHAKE_COUNT; index++) {
        rouse_stream *stream = accept_client();
        write_all(stream, "x", 1);
        rouse_close(stream);
    }
    printf("{\"value\": %f}\n", HANDSHAKE_COUNT * 1e9 / (double)(bench_now_ns() - start_ns));
}

static int run_work(rouse_scope *scope, void *work) {
    if (strcmp(work, "lateness") == 0) {
        rouse_stream *stream = connect_client();
        bench_lateness(read_until, stream);
        rouse_close(stream);
    } else if (strcmp(work, "bulk") == 0) {
        MUST(!rouse_spawn_on(scope, 1, send_bulk, NULL));
        receive_bulk();
    } else {
        MUST(!rouse_spawn_on(scope, 1, fetch_greetings, NULL));
        greet();
    }
    return 0;
}

static int listen_and_work(void *work) {
    MUST(!rouse_tcp_listen(&listener, "127.0.0.1:0"));
    snprintf(address, sizeof address, "127.0.0.1:%d", rouse_listener_port(listener));
    int status = rouse_scope_run(run_work, work, rouse_never(), NULL);
    rouse_listener_close(listener);
    return status;
}

int main(int argc, char **argv) {
    MUST(argc == 2 || argc == 3);
    if (argc == 3) {
        rouse_tls_options client = {.ca_file = argv[2]}, server = {.certificate_file = argv[2]};
        MUST(!rouse_tls_context_create(&client_tls, ROUSE_TLS_CLIENT, &client));
        MUST(!rouse_tls_context_create(&server_tls, ROUSE_TLS_SERVER, &server));
    }
    MUST(!rouse_run(listen_and_work, argv[1], &(rouse_options){.threads = 2}));
    return 0;
}
