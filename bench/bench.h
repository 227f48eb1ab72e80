/* What the benchmark programs share. Each prints its figures as one JSON object, or fails. */
#ifndef ROUSE_BENCH_H
#define ROUSE_BENCH_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MUST(condition) ((condition) ? (void)0 : bench_die(__FILE__, __LINE__, #condition))

_Noreturn static inline void bench_die(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    exit(1);
}

/* An echo server takes the number of connections to serve, prints its port, and gives each read
   this long. It ends when all those connections have. */
enum { ECHO_TIMEOUT_MS = 30000, ECHO_BUFFER_SIZE = 1024 };

/* The exit status of a program whose work does not fit this machine. */
enum { BENCH_NO_ROOM = 3 };

static inline int bench_connection_count(int argc, char **argv) {
    MUST(argc == 2);
    return (int)strtol(argv[1], NULL, 10);
}

static inline void bench_announce(int port) {
    printf("%d\n", port);
    fflush(stdout);
}

/* count.c keeps these in the file $BENCH_COUNTS, where load.c reads them. */
typedef struct {
    volatile uint64_t system_calls, allocations, replies;
} bench_counts;

/* measure.c */

int64_t bench_now_ns(void);
int64_t bench_cpu_ns(void);
int64_t bench_resident_bytes(void);
int64_t bench_page_faults(void);

/* Prints the growth since `resident_before` for each end of KEPT_COUNT connections, and exits. */
_Noreturn void bench_report_kept(int64_t resident_before);

/* Calls `wait`, which must not return before its instant, and prints how late it returns. */
void bench_lateness(void (*wait)(int64_t until_ns, void *arg), void *arg);

/* sockets.c: blocking loopback sockets with TCP_NODELAY. */

int bench_listen(int *port);
int bench_accept(int listener);
int bench_connect(int port);

/* transfer.c: one fixed stream of bytes, checked as it arrives. */

enum { STREAM_CHUNK_SIZE = 65536, STREAM_CHUNK_COUNT = 16384, HANDSHAKE_COUNT = 1000 };

/* The memory of a connection is measured over this many, after a few that warm the heap up. */
enum { KEPT_COUNT = 400, KEPT_FOR_WARMTH = 20 };

/* The quickest key exchange, so that it hides as little as it can of the rest of a handshake. */
#define BENCH_TLS_GROUP "X25519"

typedef void (*bench_writer)(void *stream, const void *data, size_t size);
typedef size_t (*bench_reader)(void *stream, void *buffer, size_t capacity); /* 0 at the end */

void bench_send_stream(bench_writer write_all, void *stream);

/* This prints the rate. */
void bench_receive_stream(bench_reader read_some, void *stream);

/* Sends the first `size` bytes of the stream and receives as many, or the other way round. */
void bench_trade(bench_reader read_some, bench_writer write_all, void *stream, size_t size,
                 bool speaks_first);

/* The same stream in pieces, for a program with callbacks. Every chunk is the same. */
const unsigned char *bench_stream_chunk(void);

typedef struct {
    int64_t start_ns, start_cpu_ns;
    size_t total;
} bench_arrival;

bench_arrival bench_await_arrival(void);
void bench_check_arrival(bench_arrival *arrival, const void *data, size_t size);
void bench_report_arrival(const bench_arrival *arrival);

#endif
