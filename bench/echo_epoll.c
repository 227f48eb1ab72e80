/* The floor: edge-triggered epoll, one recv and one send a request. Since every deadline is the
 * same distance away, they form a queue, and one clock read serves a whole batch of events. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

enum { BATCH = 512 };

typedef struct connection {
    int socket;
    int64_t deadline_ms;
    TAILQ_ENTRY(connection) link;
} connection;

static TAILQ_HEAD(, connection) by_deadline = TAILQ_HEAD_INITIALIZER(by_deadline);

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void set_deadline(connection *client, int64_t now) {
    client->deadline_ms = now + ECHO_TIMEOUT_MS;
    TAILQ_INSERT_TAIL(&by_deadline, client, link);
}

/* False when the connection has ended. */
static bool echo(const connection *client, bool read_to_the_end) {
    for (;;) {
        char buffer[ECHO_BUFFER_SIZE];
        ssize_t count = recv(client->socket, buffer, sizeof buffer, MSG_DONTWAIT);
        if (count <= 0) return count < 0 && errno == EAGAIN;
        if (send(client->socket, buffer, (size_t)count, MSG_NOSIGNAL) != count) return false;
        if (count < ECHO_BUFFER_SIZE && !read_to_the_end) return true;
    }
}

int main(int argc, char **argv) {
    int count = bench_connection_count(argc, argv), epoll = epoll_create1(0), port;
    int listener = bench_listen(&port);
    bench_announce(port);
    connection *clients = calloc((size_t)count, sizeof *clients);
    MUST(clients);
    for (connection *client = clients; client < clients + count; client++) {
        client->socket = bench_accept(listener);
        struct epoll_event event = {.events = EPOLLIN | EPOLLRDHUP | EPOLLET, .data.ptr = client};
        MUST(!epoll_ctl(epoll, EPOLL_CTL_ADD, client->socket, &event));
        set_deadline(client, now_ms());
    }
    for (int64_t now = now_ms(); !TAILQ_EMPTY(&by_deadline);) {
        int timeout_ms = (int)(TAILQ_FIRST(&by_deadline)->deadline_ms - now);
        MUST(timeout_ms > 0);
        struct epoll_event events[BATCH];
        int ready = epoll_wait(epoll, events, BATCH, timeout_ms);
        now = now_ms();
        for (int index = 0; index < ready; index++) {
            connection *client = events[index].data.ptr;
            TAILQ_REMOVE(&by_deadline, client, link);
            if (echo(client, events[index].events != EPOLLIN))
                set_deadline(client, now);
            else
                close(client->socket);
        }
    }
    free(clients);
    return 0;
}
