/* Usage: bench-io-rouse lateness | bulk [PEM] | handshakes PEM | keep PEM SIZE | park PEM SIZE
 * The client runs on one thread and the server on another, over TLS if a PEM file with the
 * server's key and certificate is given. io_plain.c does the same without rouse. */
#include <openssl/ssl.h>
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

/* Connections that trade `traded_size` bytes each way and then stay open. With `parks`, each end
   has a task of its own, which does the handshake and then waits in a read. */
static size_t traded_size;
static bool parks;

typedef struct {
    bool is_client;
    rouse_semaphore *traded;
} kept_side;

static rouse_stream *trade(const kept_side *side) {
    rouse_stream *stream = side->is_client ? connect_client() : accept_client();
    bench_trade(read_some, write_all, stream, traded_size, side->is_client);
    rouse_semaphore_release(side->traded);
    return stream;
}

static int trade_and_park(void *side) {
    char byte;
    return (int)read_some(trade(side), &byte, 1);
}

static void open_one_more(rouse_scope *scope, kept_side *side) {
    if (parks)
        MUST(!rouse_spawn(scope, trade_and_park, side));
    else
        trade(side);
    MUST(!rouse_semaphore_acquire(side->traded));
}

static int keep_clients(void *arg) {
    (void)arg;
    kept_side side = {.is_client = true};
    rouse_scope *scope;
    MUST(!rouse_semaphore_create(&side.traded, 1) && !rouse_semaphore_acquire(side.traded));
    MUST(!rouse_scope_open(&scope, rouse_never(), NULL));
    for (int index = 0; index < KEPT_FOR_WARMTH + KEPT_COUNT; index++)
        open_one_more(scope, &side);
    return rouse_scope_close(scope, rouse_sleep(INT64_MAX));
}

_Noreturn static void keep_servers(rouse_scope *scope) {
    kept_side side = {.is_client = false};
    MUST(!rouse_semaphore_create(&side.traded, 1) && !rouse_semaphore_acquire(side.traded));
    int64_t before = 0;
    for (int index = 0; index < KEPT_FOR_WARMTH + KEPT_COUNT; index++) {
        if (index == KEPT_FOR_WARMTH) before = bench_resident_bytes();
        open_one_more(scope, &side);
    }
    bench_report_kept(before);
}

static int run_work(rouse_scope *scope, void *work) {
    if (strcmp(work, "lateness") == 0) {
        rouse_stream *stream = connect_client();
        bench_lateness(read_until, stream);
        rouse_close(stream);
    } else if (strcmp(work, "bulk") == 0) {
        MUST(!rouse_spawn_on(scope, 1, send_bulk, NULL));
        receive_bulk();
    } else if (traded_size) {
        parks = strcmp(work, "park") == 0;
        MUST(!rouse_spawn_on(scope, 1, keep_clients, NULL));
        keep_servers(scope);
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
    MUST(argc >= 2 && argc <= 4);
    if (argc == 4) traded_size = strtoul(argv[3], NULL, 10);
    if (argc >= 3) {
        rouse_tls_options client = {.ca_file = argv[2]}, server = {.certificate_file = argv[2]};
        MUST(!rouse_tls_context_create(&client_tls, ROUSE_TLS_CLIENT, &client));
        MUST(!rouse_tls_context_create(&server_tls, ROUSE_TLS_SERVER, &server));
        MUST(SSL_CTX_set1_groups_list(rouse_tls_context_native(client_tls), BENCH_TLS_GROUP));
        MUST(SSL_CTX_set1_groups_list(rouse_tls_context_native(server_tls), BENCH_TLS_GROUP));
    }
    MUST(!rouse_run(listen_and_work, argv[1], &(rouse_options){.threads = 2}));
    return 0;
}
