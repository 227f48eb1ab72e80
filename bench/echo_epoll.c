/* The floor: edge-triggered epoll, one recv and one send a request. Since every deadline is the
 * same distance away, they form a queue, and one clock read serves a whole batch of events.
 *
 * With WITH_TASKS it is the floor for a library of tasks whose deadlines are never early. Each
 * connection then has a stack of its own and reads the clock for itself, and nothing else is added.
 */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"
#include "platform/fiber.h"

enum { BATCH = 512, STACK_SIZE = 256 * 1024 };

typedef struct connection {
    int socket;
    int64_t deadline_ms;
    TAILQ_ENTRY(connection) link;
    os_fiber *task;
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

static void serve(const struct epoll_event *event, int64_t batch_ms) {
    connection *client = event->data.ptr;
    TAILQ_REMOVE(&by_deadline, client, link);
    if (echo(client, event->events != EPOLLIN))
        set_deadline(client, WITH_TASKS ? now_ms() : batch_ms);
    else
        close(client->socket);
}

static os_fiber loop;
static const struct epoll_event *next_event, *end_of_events;

/* As in rouse, one task switches straight to the next. */
static os_fiber *next_task(void) {
    return next_event < end_of_events ? ((connection *)next_event->data.ptr)->task : &loop;
}

static os_fiber *serve_in_task(os_fiber *self) {
    (void)self;
    serve(next_event++, 0);
    return next_task();
}

int main(int argc, char **argv) {
    int count = bench_connection_count(argc, argv), epoll = epoll_create1(0), port;
    int listener = bench_listen(&port);
    bench_announce(port);
    connection *clients = calloc((size_t)count, sizeof *clients);
    os_fiber_kind tasks = {
        .stack_size = STACK_SIZE, .record_size = sizeof loop, .job = serve_in_task};
    MUST(clients && !rouse_os_fiber_enter(&loop));
    for (connection *client = clients; client < clients + count; client++) {
        client->socket = bench_accept(listener);
        struct epoll_event event = {.events = EPOLLIN | EPOLLRDHUP | EPOLLET, .data.ptr = client};
        MUST(!epoll_ctl(epoll, EPOLL_CTL_ADD, client->socket, &event));
        if (WITH_TASKS) MUST(!rouse_os_fiber_create(&tasks, &client->task));
        set_deadline(client, now_ms());
    }
    for (int64_t now = now_ms(); !TAILQ_EMPTY(&by_deadline);) {
        int timeout_ms = (int)(TAILQ_FIRST(&by_deadline)->deadline_ms - now);
        MUST(timeout_ms > 0);
        static struct epoll_event events[BATCH];
        int ready = epoll_wait(epoll, events, BATCH, timeout_ms);
        now = now_ms();
        next_event = events;
        end_of_events = events + (ready > 0 ? ready : 0);
        if (WITH_TASKS && ready > 0) rouse_os_fiber_switch(&loop, next_task());
        while (next_event < end_of_events)
            serve(next_event++, now);
    }
    free(clients);
    return 0;
}
