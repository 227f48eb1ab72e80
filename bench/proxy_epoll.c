/* Usage: bench-proxy-epoll UPSTREAM_PORT [half-close]
 * The floor for a proxy of small messages: the fewest system calls that move them, and nothing
 * else. It has no timeouts and no way to wait for a slow reader or for a connect. With "half-close"
 * it passes the end of each direction on, and otherwise it closes both sockets at the first end. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "bench.h"

enum { MOST_SOCKETS = 4096, EVENT_BATCH = 512 };

static int epoll, partners[MOST_SOCKETS];
static bool passes_half_close, has_ended[MOST_SOCKETS];

static void watch(int socket, int partner) {
    struct epoll_event event = {.events = EPOLLIN, .data.fd = socket};
    MUST(socket < MOST_SOCKETS && !epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &event));
    partners[socket] = partner;
    has_ended[socket] = false;
}

static void forward(int from) {
    static char buffer[65536];
    int to = partners[from];
    if (!to) return; /* its partner's event came first in this batch, and closed both */
    ssize_t count = recv(from, buffer, sizeof buffer, MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) return;
    if (count > 0 && send(to, buffer, (size_t)count, MSG_NOSIGNAL) == count) return;
    if (passes_half_close && !count && !has_ended[to]) {
        has_ended[from] = true;
        MUST(!epoll_ctl(epoll, EPOLL_CTL_DEL, from, NULL));
        if (!shutdown(to, SHUT_WR)) return;
    }
    close(from);
    close(to);
    partners[from] = partners[to] = 0;
}

int main(int argc, char **argv) {
    MUST(argc == 2 || argc == 3);
    passes_half_close = argc == 3;
    int upstream_port = (int)strtol(argv[1], NULL, 10), port, listener = bench_listen(&port);
    epoll = epoll_create1(0);
    watch(listener, 0);
    bench_announce(port);
    for (;;) {
        struct epoll_event events[EVENT_BATCH];
        int count = epoll_wait(epoll, events, EVENT_BATCH, -1);
        for (int index = 0; index < count; index++) {
            if (events[index].data.fd != listener) {
                forward(events[index].data.fd);
                continue;
            }
            int client = bench_accept(listener), upstream = bench_connect(upstream_port);
            watch(client, upstream);
            watch(upstream, client);
        }
    }
}
