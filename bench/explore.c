/* The cost of the simulated network, for a test in which a client asks a server and reads the
 * reply.
 *
 * Usage: bench-explore explore            milliseconds to explore one request in full
 *        bench-explore BACKEND REQUESTS   microseconds for a whole run with that many requests */
#include <rouse.h>

#include <string.h>

#include "bench.h"

enum { MESSAGE_SIZE = 64, RUNS = 300 };

static int answer(rouse_stream *stream, void *arg) {
    (void)arg;
    char message[MESSAGE_SIZE];
    int status;
    while (!(status = rouse_read_exactly(stream, message, sizeof message)))
        if ((status = rouse_write(stream, message, sizeof message))) break;
    return status == ROUSE_EOF ? 0 : status;
}

static int serve(void *listener) {
    return rouse_serve(listener, answer, NULL, NULL);
}

static int ask(const char *address, long requests) {
    static const char request[MESSAGE_SIZE] = "request";
    char reply[MESSAGE_SIZE];
    rouse_scope *scope;
    rouse_stream *stream;
    MUST(!rouse_scope_open(&scope, rouse_after(ROUSE_SEC(30)), NULL));
    int status = rouse_tcp_connect(&stream, address);
    for (; requests && !status; requests--) {
        status = rouse_write(stream, request, sizeof request);
        if (!status) status = rouse_read_exactly(stream, reply, sizeof reply);
        MUST(status || memcmp(request, reply, sizeof reply) == 0);
    }
    rouse_close(stream);
    return rouse_scope_close(scope, status);
}

static int converse(void *requests) {
    rouse_listener *listener;
    rouse_scope *scope;
    char address[32];
    MUST(!rouse_tcp_listen(&listener, "127.0.0.1:0"));
    snprintf(address, sizeof address, "127.0.0.1:%d", rouse_listener_port(listener));
    MUST(!rouse_scope_open(&scope, rouse_never(), NULL));
    MUST(!rouse_spawn(scope, serve, listener));
    int status = ask(address, *(long *)requests);
    rouse_scope_cancel(scope);
    MUST(!rouse_scope_close(scope, 0));
    return status;
}

static int converse_or_fail_properly(void *requests) {
    (void)converse(requests);
    return 0;
}

int main(int argc, char **argv) {
    MUST(argc == 2 || argc == 3);
    long requests = argc == 3 ? strtol(argv[2], NULL, 10) : 1;
    int64_t start_ns = bench_cpu_ns();
    if (argc == 2) {
        rouse_explore_summary summary;
        const rouse_explore_options options = {.summary = &summary};
        MUST(!rouse_explore(converse_or_fail_properly, &requests, &options) && !summary.cut_short);
        printf("{\"value\": %f, \"runs\": %zu}\n", (double)(bench_cpu_ns() - start_ns) / 1e6,
               summary.runs);
        return 0;
    }
    for (int run = 0; run < RUNS; run++)
        MUST(!rouse_run(converse, &requests, &(rouse_options){.backend = argv[1]}));
    printf("{\"value\": %f}\n", (double)(bench_cpu_ns() - start_ns) / 1e3 / RUNS);
    return 0;
}
