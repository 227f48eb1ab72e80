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

/* Calls `wait`, which must not return before its instant, and prints how late it returns. */
void bench_lateness(void (*wait)(int64_t until_ns, void *arg), void *arg);

/* sockets.c: blocking loopback sockets with TCP_NODELAY. */

int bench_listen(int *port);
int bench_accept(int listener);
int bench_connect(int port);

/* transfer.c: one fixed stream of bytes, checked as it arrives. */

enum { HANDSHAKE_COUNT = 500 };
void bench_send_stream(void (*write_all)(void *stream, const void *data, size_t size),
                       void *stream);

/* `read_some` gives 0 at the end. This prints the rate. */
void bench_receive_stream(size_t (*read_some)(void *stream, void *buffer, size_t capacity),
                          void *stream);

#endif
