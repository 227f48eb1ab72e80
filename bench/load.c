/* Usage: bench-load PORT CONNECTIONS SERVER_PID
 * Keeps one request in flight on each connection to an echo server, and checks every reply. It
 * polls without sleeping, so that the server never pays for waking it. */
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

enum { BATCH = 256, WARM_UP_NS = 300000000, MEASURED_NS = 1000000000 };

typedef struct {
    int socket;
    uint64_t request[8];
} connection;

typedef struct {
    double time_ns, cpu_ns, system_calls, allocations, replies;
} sample;

static void send_request(connection *client) {
    client->request[0]++;
    MUST(send(client->socket, client->request, sizeof client->request, 0) ==
         sizeof client->request);
}

static void check_reply(const connection *client) {
    char reply[sizeof client->request];
    MUST(recv(client->socket, reply, sizeof reply, MSG_WAITALL) == sizeof reply);
    MUST(memcmp(reply, client->request, sizeof reply) == 0);
}

static double run_for(int epoll, int64_t duration_ns) {
    double requests = 0;
    for (int64_t end_ns = bench_now_ns() + duration_ns; bench_now_ns() < end_ns;) {
        struct epoll_event events[BATCH];
        int count = epoll_wait(epoll, events, BATCH, 0);
        for (int index = 0; index < count; index++, requests++) {
            check_reply(events[index].data.ptr);
            send_request(events[index].data.ptr);
        }
    }
    return requests;
}

static sample take_sample(clockid_t server_clock, const bench_counts *counts) {
    struct timespec cpu;
    MUST(!clock_gettime(server_clock, &cpu));
    return (sample){(double)bench_now_ns(), (double)cpu.tv_sec * 1e9 + (double)cpu.tv_nsec,
                    counts ? (double)counts->system_calls : 0,
                    counts ? (double)counts->allocations : 0, counts ? (double)counts->replies : 0};
}

static void measure(int epoll, pid_t server) {
    clockid_t server_clock;
    MUST(!clock_getcpuclockid(server, &server_clock));
    const char *path = getenv("BENCH_COUNTS");
    const bench_counts *counts =
        path ? mmap(NULL, sizeof *counts, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0) : NULL;
    MUST(counts != MAP_FAILED);

    run_for(epoll, WARM_UP_NS);
    sample start = take_sample(server_clock, counts);
    double requests = run_for(epoll, MEASURED_NS);
    sample end = take_sample(server_clock, counts);
    MUST(requests > 0);
    /* Requests in flight at either end would skew a count for each, so the server's own serves. */
    double replies = end.replies - start.replies;
    if (counts)
        printf("{\"system_calls\": %f, \"allocations\": %f}\n",
               (end.system_calls - start.system_calls) / replies,
               (end.allocations - start.allocations) / replies);
    else
        printf("{\"value\": %f, \"cpu_ns\": %f}\n", requests * 1e9 / (end.time_ns - start.time_ns),
               (end.cpu_ns - start.cpu_ns) / requests);
}

int main(int argc, char **argv) {
    MUST(argc == 4);
    int port = (int)strtol(argv[1], NULL, 10), epoll = epoll_create1(0);
    size_t count = strtoul(argv[2], NULL, 10);
    connection *clients = calloc(count, sizeof *clients);
    MUST(clients);
    for (size_t index = 0; index < count; index++) {
        clients[index] = (connection){bench_connect(port), {0, index}};
        struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.ptr = &clients[index]};
        MUST(!epoll_ctl(epoll, EPOLL_CTL_ADD, clients[index].socket, &event));
    }
    for (size_t index = 0; index < count; index++)
        send_request(&clients[index]);
    measure(epoll, (pid_t)strtol(argv[3], NULL, 10));
    for (size_t index = 0; index < count; index++) {
        check_reply(&clients[index]);
        /* A reset leaves nothing in TIME_WAIT to slow the next run's connects. */
        struct linger abortive = {1, 0};
        setsockopt(clients[index].socket, SOL_SOCKET, SO_LINGER, &abortive, sizeof abortive);
        close(clients[index].socket);
    }
    free(clients);
    return 0;
}
