/* The work of io_rouse.c on blocking sockets and OpenSSL alone, and for lateness on raw epoll. */
#include <openssl/ssl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"

enum { BUFFER_SIZE = 66 * 1024 }; /* a chunk of the stream, encrypted */

static SSL_CTX *client_tls, *server_tls;
static int listener, port;

typedef struct {
    int socket;
    SSL *tls;
} connection;

static void shake_hands(const connection *link, const SSL_CTX *context) {
    if (context == server_tls)
        MUST(SSL_accept(link->tls) == 1);
    else
        MUST(SSL_set1_host(link->tls, "localhost") && SSL_connect(link->tls) == 1);
}

static connection secure(int socket, SSL_CTX *context) {
    connection link = {socket, context ? SSL_new(context) : NULL};
    if (!context) return link;
    /* Unbuffered, each record of a write would take a system call. */
    BIO *in = BIO_new_socket(socket, BIO_NOCLOSE), *out = BIO_new(BIO_f_buffer());
    MUST(link.tls && in && out && BIO_set_write_buffer_size(out, BUFFER_SIZE) && BIO_up_ref(in));
    SSL_set_bio(link.tls, in, BIO_push(out, in));
    shake_hands(&link, context);
    return link;
}

static void half_close(const connection *link) {
    if (link->tls)
        SSL_shutdown(link->tls);
    else
        shutdown(link->socket, SHUT_WR);
}

static void close_link(const connection *link) {
    half_close(link);
    SSL_free(link->tls);
    close(link->socket);
}

static void write_all(void *arg, const void *data, size_t size) {
    const connection *link = arg;
    ssize_t sent =
        link->tls ? SSL_write(link->tls, data, (int)size) : send(link->socket, data, size, 0);
    MUST(sent == (ssize_t)size && (!link->tls || BIO_flush(SSL_get_wbio(link->tls)) == 1));
}

static size_t read_some(void *arg, void *buffer, size_t capacity) {
    const connection *link = arg;
    ssize_t count = link->tls ? SSL_read(link->tls, buffer, (int)capacity)
                              : recv(link->socket, buffer, capacity, 0);
    MUST(count >= 0);
    return (size_t)count;
}

static void wait_until(int64_t until_ns, void *epoll) {
    int64_t left_ns = until_ns - bench_now_ns();
    struct timespec timeout = {.tv_nsec = left_ns > 0 ? left_ns : 0};
    struct epoll_event event;
    MUST(epoll_pwait2(*(int *)epoll, &event, 1, &timeout, NULL) == 0);
}

static void measure_lateness(void) {
    int epoll = epoll_create1(0);
    struct epoll_event readable = {.events = EPOLLIN};
    MUST(!epoll_ctl(epoll, EPOLL_CTL_ADD, bench_connect(port), &readable));
    bench_lateness(wait_until, &epoll);
}

static void *send_bulk(void *arg) {
    connection link = secure(bench_connect(port), client_tls);
    bench_send_stream(write_all, &link);
    half_close(&link);
    char byte;
    MUST(!read_some(&link, &byte, 1));
    close_link(&link);
    return arg;
}

static void receive_bulk(void) {
    connection link = secure(bench_accept(listener), server_tls);
    bench_receive_stream(read_some, &link);
    close_link(&link);
}

static void *fetch_greetings(void *arg) {
    for (int index = 0; index < HANDSHAKE_COUNT; index++) {
        connection link = secure(bench_connect(port), client_tls);
        char byte;
        MUST(read_some(&link, &byte, 1) == 1 && byte == 'x' && !read_some(&link, &byte, 1));
        close_link(&link);
    }
    return arg;
}

static void greet(void) {
    int64_t start_ns = bench_now_ns();
    for (int index = 0; index < HANDSHAKE_COUNT; index++) {
        connection link = secure(bench_accept(listener), server_tls);
        write_all(&link, "x", 1);
        close_link(&link);
    }
    printf("{\"value\": %f}\n", HANDSHAKE_COUNT * 1e9 / (double)(bench_now_ns() - start_ns));
}

static size_t traded_size;

/* As small as OpenSSL alone can make a connection that stays open. */
static void trade_and_keep(int socket, SSL_CTX *context) {
    connection link = {socket, SSL_new(context)};
    MUST(link.tls && SSL_set_fd(link.tls, socket));
    SSL_set_mode(link.tls, SSL_MODE_RELEASE_BUFFERS);
    shake_hands(&link, context);
    bench_trade(read_some, write_all, &link, traded_size, context == client_tls);
}

static void *keep_clients(void *arg) {
    for (int index = 0; index < KEPT_FOR_WARMTH + KEPT_COUNT; index++)
        trade_and_keep(bench_connect(port), client_tls);
    return arg;
}

_Noreturn static void keep_servers(void) {
    pthread_t client;
    MUST(!pthread_create(&client, NULL, keep_clients, NULL));
    int64_t before = 0;
    for (int index = 0; index < KEPT_FOR_WARMTH + KEPT_COUNT; index++) {
        if (index == KEPT_FOR_WARMTH) before = bench_resident_bytes();
        trade_and_keep(bench_accept(listener), server_tls);
    }
    bench_report_kept(before);
}

static void set_up_tls(const char *pem) {
    client_tls = SSL_CTX_new(TLS_client_method());
    server_tls = SSL_CTX_new(TLS_server_method());
    MUST(client_tls && server_tls && SSL_CTX_load_verify_file(client_tls, pem));
    MUST(SSL_CTX_use_certificate_chain_file(server_tls, pem));
    MUST(SSL_CTX_use_PrivateKey_file(server_tls, pem, SSL_FILETYPE_PEM));
    SSL_CTX_set_verify(client_tls, SSL_VERIFY_PEER, NULL);
    MUST(SSL_CTX_set1_groups_list(client_tls, BENCH_TLS_GROUP));
    MUST(SSL_CTX_set1_groups_list(server_tls, BENCH_TLS_GROUP));
    if (traded_size) return;
    /* Without read-ahead, each record takes two system calls. */
    SSL_CTX_set_read_ahead(client_tls, 1);
    SSL_CTX_set_read_ahead(server_tls, 1);
    SSL_CTX_set_default_read_buffer_len(server_tls, BUFFER_SIZE);
}

int main(int argc, char **argv) {
    MUST(argc >= 2 && argc <= 4);
    if (argc == 4) traded_size = strtoul(argv[3], NULL, 10);
    signal(SIGPIPE, SIG_IGN);
    if (argc >= 3) set_up_tls(argv[2]);
    listener = bench_listen(&port);
    if (traded_size) keep_servers();
    bool sharp = strcmp(argv[1], "lateness") == 0;
    if (sharp) MUST(!prctl(PR_SET_TIMERSLACK, 1));
    if (sharp || strcmp(argv[1], "lateness-with-slack") == 0) {
        measure_lateness();
        return 0;
    }
    bool bulk = strcmp(argv[1], "bulk") == 0;
    pthread_t client;
    MUST(!pthread_create(&client, NULL, bulk ? send_bulk : fetch_greetings, NULL));
    if (bulk)
        receive_bulk();
    else
        greet();
    return pthread_join(client, NULL);
}
